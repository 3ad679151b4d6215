"""Long form: a row for each case and model."""

import random

import pytest
from score_files import SCORES, Y, assert_right, read, said

from urace.tables import FileError

LONG = ["case", "model", "p"]


def long_lines():
    body = [
        f"c{case},{name},{Y[case]},{column[case]}"
        for name, column in SCORES.items()
        for case in range(len(Y))
    ]
    return ["case,model,label,p", *body]


def changed(row, line):
    rows = long_lines()
    rows[row - 1 : row] = [line] if line else []
    return rows


def test_values_are_matched_by_case_in_any_order(tmp_path):
    rows = long_lines()
    rows[13:] = random.Random(0).sample(rows[13:], 12)
    scores = read(tmp_path, rows, long=LONG)
    assert_right(scores)
    assert "12 cases by 'case', 2 models by 'model'" in said(scores)


def test_long_form_is_never_read_as_one_candidate(tmp_path):
    with pytest.raises(FileError, match="Give --long case,model,p"):
        read(tmp_path, long_lines())
    assert len(read(tmp_path, long_lines(), columns=["p"]).y) == 24


def test_numbered_models_are_noticed_too(tmp_path):
    rows = [line.replace("forest", "1").replace("naïve bayes", "2") for line in long_lines()]
    with pytest.raises(FileError, match="Give --long case,model,p"):
        read(tmp_path, rows)


def test_models_with_no_column_of_cases_are_not_pooled_in_silence(tmp_path):
    rows = [line.partition(",")[2] for line in long_lines()]
    assert "pooled, whatever their 'model'" in said(read(tmp_path, rows))


def test_names_of_models_ignore_case_and_spaces(tmp_path):
    assert_right(read(tmp_path, changed(3, " c1 , Forest,1,0.75"), long=LONG))


def test_a_label_need_be_given_only_once_a_case(tmp_path):
    assert_right(read(tmp_path, changed(3, "c1,forest,,0.75"), long=LONG))


def test_cases_are_text(tmp_path):
    rows = ["case,model,label,p", "1.1,a,0,0.1", "1.10,a,1,0.2", "1.10,b,1,0.4", "1.1,b,0,0.3"]
    assert read(tmp_path, rows, long=LONG).candidates["b"].tolist() == [0.3, 0.4]


@pytest.mark.parametrize(
    ("row", "line", "message"),
    [
        (15, "c0,naïve bayes,0,0.5", "row 15.*'c0' already has a value.*in row 14"),
        (15, "c1,naïve bayes,0,0.5", "row 15, column 'label'.*'0' here, but '1' in row 3"),
        (15, None, "'c1' has no row for 'naïve bayes'.*--drop-missing"),
        (15, "c1,naïve bayes,1,", "row 15, column 'p'.*missing"),
        (15, ",naïve bayes,1,0.5", "row 15, column 'case'.*empty"),
        (15, "c1,naïve bayes.,1,0.5", "row 15, column 'model'.*only 1 of the 12.*misspelt"),
        (15, "c1,naïve bayes,1,7", "row 15, column 'p'.*outside 0 to 1"),
    ],
)
def test_a_fault_is_shown_in_its_own_row(tmp_path, row, line, message):
    with pytest.raises(FileError, match=message):
        read(tmp_path, changed(row, line), long=LONG, metric="brier")


def test_an_empty_column_of_models(tmp_path):
    with pytest.raises(FileError, match=r"row 2, column 'model'.*empty"):
        read(tmp_path, ["case,model,label,p", "a,,0,0.1", "b,,1,0.2"], long=LONG)


def test_an_absent_pair_can_be_dropped_for_all(tmp_path):
    scores = read(tmp_path, changed(15, None), long=LONG, drop_missing=True)
    assert scores.candidates["forest"].tolist() == SCORES["forest"][:1] + SCORES["forest"][2:]
    assert "Dropped 1 of 12" in said(scores)


@pytest.mark.parametrize("choice", [{"ignore": ["draft"]}, {"columns": list(SCORES)}])
def test_a_model_left_out_may_be_faulty(tmp_path, choice):
    rows = [*long_lines(), "c0,draft,0,crashed", "c99,draft,1,0.5"]
    scores = read(tmp_path, rows, long=LONG, **choice)
    assert_right(scores)
    assert "Left out: 'draft'" in said(scores)


def test_groups_and_items_in_long_form(tmp_path):
    rows = [f"q{n},t{n // 2},{name},{n % 2}" for name in "ab" for n in range(4)]
    scores = read(tmp_path, ["case,topic,model,p", *rows], long=LONG, metric=None, group="topic")
    assert scores.groups.tolist() == [0, 0, 1, 1]
    assert "--group" not in " ".join(scores.notes)
    assert "--group set" in " ".join(
        read(tmp_path, RUNS, metric=None, long=RUNS[0].split(",")).notes
    )
    assert scores.candidates["b"].tolist() == [0, 1, 0, 1]


RUNS = ["set,seed,model,score", "x,1,a,1", "x,2,a,0", "x,1,b,0", "x,2,b,0"]
RUNS += ["y,1,a,1", "y,2,a,1", "y,2,b,1", "y,1,b,0.5"]


def test_repeats_of_an_item_are_averaged_and_counted(tmp_path):
    scores = read(tmp_path, RUNS, metric=None, long=["set", "model", "score"])
    assert [column.tolist() for column in scores.candidates.values()] == [[0.5, 1], [0, 0.75]]
    assert "8 rows make 4 values" in " ".join(scores.notes)


def test_a_case_may_be_keyed_by_several_columns(tmp_path):
    scores = read(tmp_path, RUNS, metric=None, long=RUNS[0].split(","), group="set")
    assert scores.candidates["b"].tolist() == [0, 0, 0.5, 1]
    assert scores.groups.tolist() == [0, 0, 1, 1]
    assert "--group" not in " ".join(scores.notes)
    assert "--group set" in " ".join(
        read(tmp_path, RUNS, metric=None, long=RUNS[0].split(",")).notes
    )
