"""A sheet that ``urace label`` wrote in version 0.2.0 can still be handed in."""

import csv
import shutil
from pathlib import Path

import urace
from release import KEPT
from release.objects import GUESSES, Y
from urace.cli import main

LABEL = ["label", "pool.csv", "--state", "race.state"]


def write_pool():
    columns = [range(len(Y)), *(column.astype(int) for column in GUESSES.values())]
    lines = [",".join(map(str, row)) for row in [["id", *GUESSES], *zip(*columns, strict=True)]]
    Path("pool.csv").write_text("\n".join(lines) + "\n", encoding="utf-8")


def fill_in(sheet):
    with open(sheet, encoding="utf-8-sig", newline="") as file:
        lines = [f"{int(Y[int(row['id'])])},{row['ticket']}\n" for row in csv.DictReader(file)]
    Path(sheet).write_text("label,ticket\n" + "".join(lines), encoding="utf-8")


def keep(folder):
    write_pool()
    main([*LABEL, "--ask", "12"])
    fill_in("race-1.csv")
    main([*LABEL, "--tell", "race-1.csv", "--ask", "12"])
    for name in ("race.state", "race-2.csv"):
        shutil.copyfile(name, folder / name)


def test_a_sheet_that_was_out_is_taken():
    for name in ("race.state", "race-2.csv"):
        shutil.copyfile(KEPT / "0.2" / name, name)
    write_pool()
    fill_in("race-2.csv")
    assert main([*LABEL, "--tell", "race-2.csv"]) == 0
    result = urace.load("race.state").result()
    assert (result.rows, result.rows_open) == (24, 0)


def test_a_sheet_that_was_out_outlives_a_correction(capsys):
    for name in ("race.state", "race-2.csv"):
        shutil.copyfile(KEPT / "0.2" / name, name)
    write_pool()
    main([*LABEL, "--export", "all.csv"])
    with open("all.csv", encoding="utf-8-sig", newline="") as file:
        first = next(csv.DictReader(file))
    Path("all.csv").write_text(f"label,ticket\n?,{first['ticket']}\n", encoding="utf-8")
    assert main([*LABEL, "--tell", "all.csv", "--correct"]) == 0
    assert "new chance of error" in capsys.readouterr().err
    fill_in("race-2.csv")
    assert main([*LABEL, "--tell", "race-2.csv"]) == 0
    result = urace.load("race.state").result()
    assert (result.rows, result.rows_unlabellable, result.rows_open) == (23, 1, 0)
