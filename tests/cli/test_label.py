"""``urace label``: sheets go out, are filled in and saved in any way, and come back."""

import csv
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import urace
from urace.cli import main

ANIMALS = np.array(["cat", "dog", "none"])
_rng = np.random.default_rng(0)
Y = _rng.integers(3, size=300)
POOL = pd.DataFrame(
    {
        "id": [f"{row:04}" for row in range(300)],
        "text": [f'=cmd|"é, {row}"' for row in range(300)],
        **{
            name: ANIMALS[(Y + (_rng.random(300) < rate)) % 3]
            for name, rate in {"good": 0.05, "fair": 0.2, "poor": 0.4}.items()
        },
    }
)


@pytest.fixture
def label(capsys):
    """Run the command in a folder with ``pool.csv``: its exit code, its result and its messages."""
    POOL.to_csv("pool.csv", index=False)

    def run(*flags, file="pool.csv", state="race.state"):
        code = main(["label", file, "--state", state, "--json", *flags])
        out, err = capsys.readouterr()
        return code, json.loads(out) if out else None, err

    return run


def filled(path, truth=ANIMALS[Y]):
    sheet = pd.read_csv(path, dtype=str, keep_default_na=False)
    return sheet.assign(label=truth[sheet["ticket"].str.extract(r"r(\d+)")[0].astype(int)])


def test_sheets_go_back_and_forth_until_there_is_a_winner(label):
    _, result, _ = label("--ask", "30", "--show", "text")
    number = 1
    while result["stopped"] == "running":
        sheet = filled(f"race-{number}.csv")
        assert list(sheet) == ["id", "text", "label", "ticket"]
        assert (sheet["label"] == ANIMALS[Y][sheet["id"].astype(int)]).all()
        sheet.to_csv("back.csv", index=False)
        (_, result, err), number = label("--tell", "back.csv", "--ask", "30"), number + 1
    assert (result["winner"], len(result["standings"])) == ("good", 3)
    assert "no new sheet" in err
    assert urace.load("race.state").result().rows == result["rows"] < 150


def test_text_in_the_sheet_stays_text(label):
    POOL.rename(columns={"text": "@text"}).to_csv("pool.csv", index=False)
    label("--ask", "5", "--show", "@text")
    with open("race-1.csv", encoding="utf-8-sig", newline="") as file:
        heading, *rows = csv.reader(file)
    assert heading[1] == "'@text"
    assert [row[1] for row in rows] == [f'\'=cmd|"é, {int(row[0])}"' for row in rows]
    assert all(len(row[0]) == 4 and not row[2] for row in rows)


@pytest.mark.parametrize(
    "save",
    [
        lambda sheet: sheet.to_csv("back", index=False, sep=";", encoding="cp1252"),
        lambda sheet: sheet.to_csv("back", index=False, sep="\t", encoding="utf-16"),
        lambda sheet: sheet.to_excel(open("back", "wb"), engine="xlsxwriter"),  # noqa: SIM115
        lambda sheet: sheet.iloc[::-1, ::-1].assign(remark="hm").to_csv("back"),
        lambda sheet: sheet.assign(id=1, label=" " + sheet["label"].str.upper()).to_csv("back"),
    ],
)
def test_a_sheet_is_read_however_it_was_saved(label, save):
    label("--ask", "12", "--show", "text")
    sheet = filled("race-1.csv")
    sheet.loc[[3, 11], "label"] = ""
    sheet.loc[5, "label"] = "?"
    save(sheet)
    code, result, err = label("--tell", "back")
    assert (code, result["rows"], result["rows_open"], result["rows_unlabellable"]) == (0, 9, 2, 1)
    assert "10 new labels, and 2 still blank" in err
    labels = urace.load("race.state")._source.labels
    assert (labels == Y)[labels >= 0].all()
    assert "0 new labels" in label("--tell", "back")[2]


def test_bad_input_is_an_error_and_leaves_the_race_as_it_was(label):
    label("--ask", "10", "--seed", "1", state="other.state")
    label("--ask", "10")
    before_any = Path("race.state").read_bytes()
    sheet = filled("race-1.csv")
    sheet[:3].to_csv("first.csv")
    label("--tell", "first.csv", "--ask", "20")
    filled("other-1.csv").to_csv("foreign.csv")
    sheet.assign(label=ANIMALS[(Y[sheet["id"].astype(int)] + 1) % 3])[::-1].to_csv("second.csv")
    sheet.assign(label=[*sheet["label"][:9], "eel"]).to_csv("eel.csv")
    sheet.drop(columns="ticket").to_csv("bare.csv")
    sheet.to_csv("fine.csv")
    POOL.assign(fair=POOL["poor"]).to_csv("changed.csv", index=False)
    POOL[::-1].to_csv("reversed.csv", index=False)
    POOL[:-1].to_csv("shorter.csv", index=False)
    pd.DataFrame({"a": [0.5] * 19 + [7.5], "b": 0.25}).to_csv("slip.csv", index=False)
    Path("old.state").write_bytes(before_any)
    urace.save(urace.Race(["a"]), "plain.state")
    before = Path("race.state").read_bytes()
    for flags, where, message in [
        (["--tell", "foreign.csv"], {}, "no ticket of this race"),
        (["--tell", "second.csv"], {}, "before, so it cannot now be"),
        (["--tell", "fine.csv", "--tell", "eel.csv"], {}, "eel.csv: row 11, column 'label': 'eel'"),
        (["--tell", "bare.csv"], {}, "no column 'ticket', which ties"),
        (["--tell", "race-2.csv"], {"state": "old.state"}, "has not been asked for"),
        (["--tell", "fine.csv"], {"state": "typo.state"}, "no such race"),
        (["--tell", "fine.csv"], {"state": "plain.state"}, "another kind of race"),
        (["--tell", "fine.csv"], {"state": "pool.csv"}, "not a race saved"),
        (["--tell", "fine.csv"], {"file": "changed.csv"}, "predictions of 'fair'"),
        (["--tell", "fine.csv"], {"file": "reversed.csv"}, "rows' order"),
        (["--tell", "fine.csv"], {"file": "shorter.csv"}, "299 rows"),
        (["--tolerance", "0.1"], {}, "cannot change"),
        (["--classes", "cat,dog"], {}, "cannot change"),
        (["--top", "2"], {}, "cannot change"),
        (["--ask", "50", "--show", "good"], {}, "stays off the sheet"),
        (["--ask", "50", "--out", "fine.csv"], {}, "may hold labels"),
        (["--tell", "fine.csv", "--ask", "50", "--out", "no/new.csv"], {}, "no folder"),
        (["--tell", "fine.csv", "--export", "fine.csv"], {}, "may hold labels"),
        (["--export", "race.state"], {}, "may hold labels"),
        (["--export", "all.xlsx"], {}, "writes CSV"),
        (["--export", "new.state"], {"state": "new.state"}, "another flag"),
        (["--ask", "50", "--out", "x.csv", "--export", "x.csv"], {}, "another flag"),
        ([], {"file": "slip.csv", "state": "new.state"}, "'a' must lie in [0, 1]"),
        (["--metric", "f1"], {"state": "new.state"}, "cannot race by 'f1'"),
    ]:
        code, _, err = label(*flags, **where)
        assert code == 2
        assert message in err
        assert Path("race.state").read_bytes() == before


@pytest.mark.parametrize("metric", ["accuracy", "brier", "roc_auc"])
def test_probabilities_and_known_labels_give_the_race_that_python_does(label, metric):
    rng, words = np.random.default_rng(1), np.array(["ham", "spam"])[Y % 2]
    chances = {name: (0.3 * (Y % 2) + 0.7 * rng.random(300)).round(3) for name in "ab"}
    known = np.where(np.arange(300) < 20, words, None)
    frame = pd.DataFrame({"case": np.arange(300) + 7, **chances, "label": known, "age": Y + 40})
    frame.to_csv("pool.csv", index=False, sep=";", decimal=",")
    flags = ["--metric", metric, "--positive", "spam", "--ignore", "age"]
    assert label("--ask", "15", *flags)[0] == 0
    filled("race-1.csv", words).to_csv("back.csv")
    result = label("--tell", "back.csv", *flags)[1]
    race = urace.LabelRace(
        chances, metric=metric, classes=["ham", "spam"], pos_label="spam", known=known
    )
    race.tell(rows := race.ask(15), words[rows])
    assert result == race.result().to_dict()
    assert filled("race-1.csv")["row"].astype(int).tolist() == (rows + 2).tolist()


def wrong(sheet, *places):
    """The sheet, with another label in each of ``places``."""
    other = sheet["label"].map({"cat": "dog", "dog": "none", "none": "cat"})
    return sheet.assign(label=other.where(sheet.index.isin(places), sheet["label"]))


def labels_of(*sheets):
    sheet = pd.concat(sheets)
    return dict(zip(sheet["id"].astype(int), sheet["label"], strict=True))


def test_tickets_outlive_corrections(label):
    label("--ask", "12", "--tolerance", "0.001")
    first = filled("race-1.csv")
    wrong(first, 0, 1).to_csv("slips.csv")
    wrong(first, 1).to_csv("slip.csv")
    first.to_csv("mended.csv")
    label("--tell", "slips.csv", "--ask", "5")
    (second := filled("race-2.csv")).to_csv("colleague.csv")
    assert "add --correct. That would change 2 labels" in label("--tell", "mended.csv")[2]
    code, _, err = label("--tell", "slip.csv", "--correct")
    was, now = wrong(first, 0)["label"][0], first["label"][0]
    assert (code, f"slip.csv: row 2: corrected from '{was}' to '{now}'" in err) == (0, True)
    assert label("--tell", "colleague.csv")[0] == 0
    code, result, err = label("--tell", "mended.csv", "--correct")
    assert (code, result["rows"], "1 label corrected" in err) == (0, 17, True)
    assert urace.load("race.state").labels == labels_of(first, second)


@pytest.mark.parametrize("flags", [[], ["--correct"]])
@pytest.mark.parametrize("is_told", [False, True])
def test_labels_that_disagree_are_both_named(label, flags, is_told):
    label("--ask", "6")
    sheet = filled("race-1.csv")
    sheet.to_csv("ann.csv")
    wrong(sheet, 1)[::-1].to_csv("bob.csv")
    pd.concat([sheet, wrong(sheet, 1)]).to_csv("both.csv")
    if is_told:
        label("--tell", "ann.csv")
    before = Path("race.state").read_bytes()
    for sheets, places in [
        (["--tell", "ann.csv", "--tell", "bob.csv"], ["ann.csv: row 3", "bob.csv: row 6"]),
        (["--tell", "both.csv"], ["both.csv: row 3", "both.csv: row 9"]),
    ]:
        code, _, err = label(*sheets, *flags)
        assert (code, [place in err for place in places]) == (2, [True, True])
        assert "--correct" not in err
        assert "new label" not in err
        assert Path("race.state").read_bytes() == before


@pytest.mark.parametrize("name", ["back.csv", "back.xlsx"])
@pytest.mark.parametrize("text", ["Total", "mean:", "Accuracy"])
def test_a_row_with_a_ticket_is_never_taken_for_a_total(label, name, text):
    label("--ask", "6", "--show", "text")
    sheet = filled("race-1.csv")
    expected = labels_of(sheet)
    sheet.loc[5, "text"] = text
    sheet.loc[6] = ["", "Count", "6", ""]  # a real total
    (sheet.to_csv if name == "back.csv" else sheet.to_excel)(
        name, columns=[*sheet][1:], index=False
    )
    assert label("--tell", name)[0] == 0
    assert urace.load("race.state").labels == expected


@pytest.mark.parametrize(
    "typed", [["?", "0", "1", "1"], ["", "?", "1", "0"], ["yes", "0", "1", "1"]]
)
def test_a_row_with_a_ticket_is_never_taken_for_headings_or_units(label, typed):
    classes = ["0", "1", "yes"]
    pool = POOL.replace(dict(zip(ANIMALS, classes, strict=True)))
    pool.assign(id="case " + POOL["id"]).to_csv("pool.csv", index=False)
    label("--ask", "4")
    filled("race-1.csv").assign(label=typed).to_csv("back.csv", index=False)
    assert label("--tell", "back.csv")[0] == 0
    told = urace.load("race.state").labels.values()
    assert sorted(each or "?" for each in told) == sorted(filter(None, typed))


def test_a_workbook_with_a_tab_for_each_person_is_read(label):
    label("--ask", "12", "--show", "text")
    sheet = filled("race-1.csv")

    def hand_in(bob):
        with pd.ExcelWriter("back.xlsx", engine="xlsxwriter") as book:
            pd.DataFrame({"label": ANIMALS, "means": "..."}).to_excel(book, sheet_name="Help")
            sheet[:9].to_excel(book, sheet_name="Ann", index=False)
            bob[8:][["label", "ticket"]].to_excel(book, sheet_name="Bob", index=False, startrow=2)
            sheet[:0].to_excel(book, sheet_name="Cy", index=False)
            wrong(sheet, 0).to_excel(book, sheet_name="Draft")
            book.sheets["Draft"].hide()
        return label("--tell", "back.xlsx")

    code, _, err = hand_in(wrong(sheet, 8))
    assert (code, "tab 'Bob': row 4" in err, "tab 'Ann': row 10" in err) == (2, True, True)
    code, _, err = hand_in(sheet)
    assert (code, "'Help' and 'Draft'" in err, "tab 'Bob': 3 new labels" in err) == (0, True, True)
    assert urace.load("race.state").labels == labels_of(sheet)


def test_the_export_has_every_label_and_can_be_handed_back(label):
    classes = np.array(["-1", "+", "=x"])
    pool = POOL.replace(dict(zip(ANIMALS, classes, strict=True)))
    pool.assign(label=np.where(np.arange(300) < 3, classes[Y], "")).to_csv("pool.csv", index=False)
    label("--ask", "12")
    sheet = filled("race-1.csv", classes[Y])
    sheet.loc[[0, 1], "label"] = "", "?"
    sheet.to_csv("back.csv")
    assert label("--tell", "back.csv", "--export", "race-2.csv", "--ask", "5")[0] == 0
    expected = dict(enumerate(classes[Y[:3]])) | labels_of(sheet[1:])
    export = pd.read_csv("race-2.csv", dtype=str)
    as_text = {"+": "'+", "=x": "'=x"}
    assert labels_of(export) == {row: as_text.get(each, each) for row, each in expected.items()}
    assert "0 new labels" in label("--tell", "race-2.csv")[2]

    export.loc[0, "label"] = "?"  # a label that was known from the start
    export.to_csv("mended.csv")
    assert label("--tell", "mended.csv", "--correct")[1]["rows_known"] == 2
    filled("race-3.csv", classes[Y]).to_csv("back.csv")
    assert label("--tell", "back.csv")[1]["rows_open"] == 0


def test_an_export_with_no_labels_has_its_headings(label):
    label("--export", "all.csv")
    assert Path("all.csv").read_text(encoding="utf-8-sig") == "id,label,ticket\n"


def test_a_race_goes_on_if_its_pool_began_without_the_last_row(label):
    POOL[:-1].to_csv("shorter.csv", index=False)
    label("--ask", "8", file="shorter.csv")
    filled("race-1.csv").to_csv("back.csv")
    code, result, err = label("--tell", "back.csv")
    assert (code, result["rows"], result["rows_available"]) == (0, 8, 299)
    assert "pool ends at row 300" in err


def test_classes_that_a_spreadsheet_would_mix_up_are_warned_of(label):
    pool = POOL.replace(dict(zip(ANIMALS, ["1", "01", "x"], strict=True)))
    pool.to_csv("pool.csv", index=False)
    urace.save(urace.LabelRace(pool[["good", "poor"]]), "race.state")
    assert "takes '01' and '1' for numbers" in label("--ask", "8")[2]


def test_a_forgotten_sheet_is_mentioned(label):
    assert "earlier sheets" not in label("--ask", "8")[2]
    assert "8 rows of earlier sheets" in label("--ask", "8")[2]


def test_a_gate_sets_the_exit_code(label):
    assert label("--ask", "200", "--gate", "fair")[0] == 3
    filled("race-1.csv").to_csv("back.csv")
    code, result, _ = label("--tell", "back.csv")
    assert (code, result["decisions"]) == (1, {"good": "pass", "poor": "fail"})
