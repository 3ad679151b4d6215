"""The nightly job gives what the class gives, and survives a kill."""

import errno
import json
import os
import subprocess
import sys
from contextlib import suppress
from datetime import date, timedelta
from unittest.mock import Mock

import numpy as np
import polars as pl
import pytest

from urace.cli import main
from urace.online import ShadowRace

RNG = np.random.default_rng(0)
Y = RNG.random(1000) < 0.4
TABLE = pl.DataFrame(
    {
        "id": [f"{row // 2:0{3 + row % 2}}" for row in range(1000)],  # 007 and 0007 differ
        "scored_at": [date(2024, 1, 1) + timedelta(row // 50) for row in range(1000)],
        "customer_id": RNG.integers(100, size=1000),
        "prod": Y + RNG.normal(size=1000),
        "new": 3 * Y + RNG.normal(size=1000),
        "weight": RNG.random(1000),
    }
)
LABELS = TABLE.select("id", outcome=pl.Series(np.where(Y, "Fraud", "fine")))
JOB = "shadow s.db --champion prod --wait 1D --positive Fraud --scores s.csv --labels l.csv"


@pytest.fixture
def run(capsys):
    TABLE.write_csv("s.csv")
    LABELS.write_csv("l.csv")

    def run(command, code=0):
        assert main([*command.split(), "--json"]) == code
        out, err = capsys.readouterr()
        return err if code else json.loads(out)

    return run


def test_it_gives_what_the_class_gives(run, tmp_path):
    shadow = ShadowRace("t.db", champion="prod", wait="1D", pos_label="Fraud")
    shadow.add_scores(TABLE["id"], TABLE["scored_at"], TABLE["prod", "new"], TABLE["weight"])
    shadow.add_labels(*LABELS)
    result = run(f"{JOB} --weight weight --html page.html")
    assert result == shadow.result().to_dict() == run("shadow s.db")
    assert (result["decisions"], result["periods"]) == ({"new": "promote"}, 18)
    assert (tmp_path / "page.html").read_text(encoding="utf-8") == shadow.result().to_html()
    TABLE.write_parquet("s.parquet")
    LABELS.clear().write_csv("none.csv")
    again = run("shadow s.db --scores s.parquet --labels none.csv")
    assert (again["standings"], again["counts"]["repeated"]) == (result["standings"], 1000)
    promoted = run("shadow s.db --promote new --now 2024-02-01")
    assert (promoted["champion"], promoted["periods"]) == ("new", 2)
    assert run("shadow s.db --remove prod")["decisions"] == {}
    assert run("shadow s.db --readmit prod")["decisions"] == {"prod": "hold"}


def test_a_clip_is_kept_with_the_store(run):
    assert "--clip) is for the rule 'betting'" in run(f"{JOB} --clip 0.05", code=2)
    result = run(f"{JOB} --rule betting --clip 0.05")
    assert result == run("shadow s.db")
    assert (result["clip"], result["decisions"]) == (0.05, {"new": "promote"})


@pytest.mark.parametrize("spelling", ["%d.%m.%Y", "%d %b %Y", "%Y/%m/%d %H:%M", "%m/%d/%Y"])
def test_dates_and_headings_as_people_write_them(run, spelling):
    expected = run(JOB.replace("s.db", "iso.db"))
    times = pl.col("scored_at").cast(pl.Datetime).dt.strftime(spelling)
    TABLE.with_columns(times).rename({"prod": "PROD"}).write_csv("s.csv")
    doubtful = spelling.startswith("%m")
    if doubtful:
        assert "row 2, column 'scored_at'" in run(JOB, code=2)
    assert run(JOB + f" --time-format {spelling}" * doubtful) == expected


def test_ids_that_were_saved_as_floats_join(run):
    TABLE.with_columns(id=pl.int_range(1000)).write_csv("s.csv")
    LABELS.with_columns(id=pl.int_range(1000).cast(float)).write_csv("l.csv")
    result = run(f"{JOB} --unlabelled fine")
    assert (result["counts"]["unlabelled"], result["decisions"]) == (0, {"new": "promote"})


def test_classes_give_the_order_of_columns_and_are_kept(run):
    y = RNG.integers(1, 4, size=1000)
    columns = {"prod": np.eye(4)[y - 1], "new": np.eye(4)[y]}
    TABLE.select("id", "scored_at").hstack(pl.DataFrame(columns)).write_parquet("s.parquet")
    LABELS.with_columns(outcome=y).write_csv("l.csv")
    job = "shadow s.db --champion prod --metric accuracy --scores s.parquet --columns prod,new"
    assert "--classes" in run(f"{job} --labels l.csv")["problem"]
    assert run("shadow s.db --classes 1,2,3,4")["standings"][0]["gain"] == -1
    assert "has classes=[1, 2, 3, 4]" in run("shadow s.db --classes a,b,1", code=2)


def test_a_flag_takes_several_files(run):
    TABLE.drop("prod").write_csv("new.csv")
    TABLE.drop("new").write_csv("prod.csv")
    LABELS[:500].write_csv("a.csv")
    LABELS[500:].write_csv("b.csv")
    split = JOB.replace("s.csv", "new.csv prod.csv").replace("l.csv", "a.csv b.csv")
    assert run(split) == run(JOB.replace("s.db", "whole.db"))


def test_periods_from_a_warehouse(run):
    pl.DataFrame({"day": range(30), "a": 2 + RNG.random(30), "b": RNG.random(30)}).write_csv(
        "p.csv"
    )
    result = run("shadow w.db --champion a --metric rmse --period 1 --periods p.csv")
    assert (result["decisions"], result["periods"]) == ({"b": "promote"}, 30)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("shadow s.db", "s.db: there is no store here yet. To start one, give --champion"),
        ("shadow s.csv", "s.csv: it cannot be used as a ShadowRace's store"),
        (JOB.replace(" --positive Fraud", ""), "l.csv: The labels are"),
        (f"{JOB} --id key", "s.csv: there is no column 'key'"),
        (JOB.replace("prod", "prd"), "'prd' has no scores"),
        ("shadow s.db --champion prd --wait 50D --scores s.csv", "'prd' has no scores"),
        (
            "shadow s.db --champion prod --scores l.csv --labels s.csv",
            "seems to hold labels",
        ),
        ("shadow s.db --champion prod --labels s.csv", "--scores and --labels swapped?"),
        (JOB.replace("prod", "prd"), "or give --champion again"),
        ("shadow s.db --champion prod --unlabelled fine", "the positive one with --positive."),
        (f"{JOB} --html s.db", "overwrite"),
        (f"{JOB} --html no/page.html", "no folder"),
    ],
)
def test_a_first_job_that_fails_leaves_no_store(run, command, message):
    assert message in run(command, code=2)
    assert sorted(os.listdir()) == ["l.csv", "s.csv"]


@pytest.mark.parametrize("fails", [True, False])
def test_two_first_jobs_at_once_lose_nothing(run, monkeypatch, fails):
    TABLE[:500].write_csv("a.csv")
    TABLE[500:].write_csv("b.csv")
    LABELS.with_columns(outcome=pl.col("id") if fails else "outcome").write_csv("own.csv")
    second = subprocess.Popen(
        [sys.executable, "-c", ON_A_WORD, *JOB.replace("s.csv", "b.csv").split()],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    )

    def add_labels(shadow, *columns, add_labels=ShadowRace.add_labels):
        if not second.stdin.closed:  # the second job runs in the middle of the first
            second.stdin.close()
            second.stdout.readline()
            with suppress(subprocess.TimeoutExpired):
                second.wait(3)
        add_labels(shadow, *columns)

    def challengers(shadow, get=ShadowRace.challengers.fget):
        names = get(shadow)
        if second.stdin.closed and not names:  # the first job has failed, and tidies up slowly
            second.wait()
        return names

    with second, monkeypatch.context() as patch:
        patch.setattr(ShadowRace, "add_labels", add_labels)
        patch.setattr(ShadowRace, "challengers", property(challengers))
        run(JOB.replace("s.csv", "a.csv").replace("l.csv", "own.csv"), code=2 * fails)
        second.stdout.read()
    counts = run("shadow s.db")["counts"]
    assert second.returncode == 0
    assert counts["judged"] + counts["waiting"] + counts["late_scores"] == (500 if fails else 1000)


ON_A_WORD = """
import sys
import urace.online, urace.tables._read
from urace.cli import main

sys.stdin.read()
print("started", flush=True)
sys.exit(main(sys.argv[1:]))
"""


@pytest.mark.parametrize("output", ["--html out.png", "--plot out.png"])
def test_a_job_whose_output_cannot_be_written_changes_nothing(run, output, tmp_path):
    before = run(JOB)
    os.mkdir("out.png")
    for flags in ("--promote new", "--now 2024-02-01"):
        assert "is a folder" in run(f"shadow s.db {flags} {output}", code=2)
    os.rmdir("out.png")
    with pytest.MonkeyPatch.context() as patch:
        for name in (
            "pathlib.Path.write_text",
            "matplotlib.backend_bases.FigureCanvasBase.print_figure",
        ):
            patch.setattr(name, Mock(side_effect=OSError(errno.ENOSPC, "No space left")))
        assert "No space left" in run(f"shadow s.db --promote new {output}", code=2)
    assert run(f"shadow s.db {output}") == before
    assert (tmp_path / "out.png").stat().st_size


KILLED = """
import os, sqlite3, sys
from urace.cli import main

def connect(*args, connect=sqlite3.connect, **settings):
    connection = connect(*args, **settings)
    connection.execute("PRAGMA cache_size = 1")  # so that unfinished work reaches the disk
    connection.set_trace_callback(lambda sql: sys.argv[1] in sql and os._exit(9))
    return connection

sqlite3.connect = connect
main(sys.argv[2:])
"""


@pytest.mark.parametrize("statement", ["CREATE TABLE gaps", "INSERT INTO gaps VALUES (19730"])
def test_a_job_that_is_killed_and_run_again_gives_the_same(run, statement):
    killed = subprocess.run([sys.executable, "-c", KILLED, statement, *JOB.split()], check=False)
    assert killed.returncode == 9
    assert run(JOB) == run(JOB.replace("s.db", "whole.db"))


@pytest.mark.parametrize(
    "day", ["2024/3/4", "4.3.2024", "4 March 2024", "04-Mar-2024", "Mar 4, 2024"]
)
@pytest.mark.parametrize("hour", ["", " 08:30", " 08:30:15"])
def test_a_date_that_has_one_reading_needs_no_format(run, day, hour):
    pl.DataFrame({"date": [day + hour], "a": [0.7], "b": [0.8]}).write_csv("p.csv")
    assert run("shadow s.db --champion a --periods p.csv")["through"] == "2024-03-04"


@pytest.mark.parametrize("day", ["04/03/2024", "04-03-2024", "04.03.24"])
def test_day_and_month_are_never_guessed(run, day):
    pl.DataFrame({"date": [day], "a": [0.7], "b": [0.8]}).write_csv("p.csv")
    assert "--time-format" in run("shadow s.db --champion a --periods p.csv", code=2)


def test_a_job_that_fails_keeps_none_of_its_classes(run):
    before = run(JOB)
    assert "none.csv" in run("shadow s.db --classes Fraud,fine,typo --labels none.csv", code=2)
    assert run("shadow s.db --classes fine,Fraud") == before


def test_a_job_that_forgets_exact_labels_closes_nothing(run):
    y = pl.Series(RNG.choice(["07", "7", "8"], 1000))
    TABLE.select("id", "scored_at", prod=y, new=y.reverse()).write_csv("s.csv")
    LABELS.with_columns(outcome=y).write_csv("l.csv")
    run("shadow s.db --champion prod --metric accuracy --exact-labels --scores s.csv")
    assert "--exact-labels" in run("shadow s.db --labels l.csv", code=2)
    (standing,) = run("shadow s.db --labels l.csv --exact-labels")["standings"]
    assert (standing["champion_estimate"], standing["skipped"]) == (1, 0)


def test_the_advice_on_a_champion_that_writes_capitals_works(run):
    words = {"prod": np.where(Y, "Yes", "No"), "new": RNG.choice(["yes", "no"], 1000)}
    TABLE.select("id", "scored_at").hstack(pl.DataFrame(words)).write_csv("s.csv")
    LABELS.with_columns(outcome=pl.Series(np.where(Y, "yes", "no"))).write_csv("l.csv")
    job = "shadow s.db --champion prod --metric accuracy --scores s.csv --labels l.csv"
    assert "--classes" in run(job)["problem"]
    (standing,) = run(f"{job} --classes yes,no")["standings"]
    assert (standing["champion_estimate"], standing["counted"]) == (1, 12)


def test_a_class_with_a_comma_is_quoted(run):
    y = pl.Series(RNG.choice(["cat,wild", "dog", "owl"], 1000))
    TABLE.select("id", "scored_at", prod=y, new=y.reverse()).write_csv("s.csv")
    LABELS.with_columns(outcome=y).write_csv("l.csv")
    job = "shadow s.db --champion prod --metric accuracy --scores s.csv --labels l.csv"
    assert run(f'{job} --classes "cat,wild",dog,owl')["standings"][0]["champion_estimate"] == 1


@pytest.fixture
def by_class(run):
    """A job on a champion with a column for each class, and a challenger that gives words."""
    classes, y = np.array(["cat", "dog", "owl"]), np.arange(1000) % 3
    columns = {f"prod_{name}": 0.1 + 0.7 * (y == at) for at, name in enumerate(classes)}
    TABLE.select("id", "scored_at", **columns, llm=pl.Series(classes[y // 2])).write_csv("s.csv")
    LABELS.with_columns(outcome=pl.Series(classes[y])).write_csv("l.csv")
    return "shadow s.db --champion prod --metric accuracy --scores s.csv --labels l.csv"


def test_a_champion_with_a_column_for_each_class_is_asked_for_classes(run, by_class):
    assert "--classes" in run(by_class, code=2)
    assert run(f"{by_class} --classes cat,dog,owl")["champion"] == "prod"


def test_a_model_of_words_joins_beside_one_with_a_column_for_each_class(run, by_class):
    assert run(f"{by_class} --classes cat,dog,owl")["decisions"] == {"llm": "behind"}
