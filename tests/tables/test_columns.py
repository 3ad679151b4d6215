"""Which column is the label and which are candidates: taken where plain, asked where not."""

import pytest
from score_files import HEADINGS, SCORES, Y, assert_right, lines, read, said, save, text

import urace
from urace.tables import FileError


def table(**columns):
    rows = zip(*columns.values(), strict=True)
    return [",".join(map(str, row)) for row in [columns, *rows]]


@pytest.mark.parametrize(
    "classes",
    [("0.0", "1.0"), ("-1", "+1"), ("FALSE", "true"), (" No", "YES "), ("n", "y"), ("neg", "pos")],
)
def test_labels_that_say_which_is_positive(tmp_path, classes):
    assert_right(read(tmp_path, text(label=classes.__getitem__)))


def test_one_class_typed_many_ways(tmp_path):
    ways = ["good", "Poor", " Good", "GOOD", "poor ", "POOR", "Good", "Poor"]
    rows = table(outcome=ways, score=range(10, 90, 10))
    scores = read(tmp_path, rows, positive="poor")
    assert scores.y.tolist() == [False, True, False, False, True, True, False, True]
    assert "'Poor' is positive, in 4 rows" in said(scores)


@pytest.mark.parametrize("classes", [("healthy", "cancer"), ("1", "2")])
def test_other_labels_ask_for_the_positive_one(tmp_path, classes):
    contents = text(label=classes.__getitem__)
    with pytest.raises(FileError, match=f"'{classes[0]}' and '{classes[1]}'.*--positive"):
        read(tmp_path, contents)
    with pytest.raises(FileError, match="not 'sick'"):
        read(tmp_path, contents, positive="sick")
    assert_right(read(tmp_path, contents, positive=classes[1]))


def test_the_only_column_of_two_values_is_the_label(tmp_path):
    scores = read(tmp_path, text(headings=["died", *SCORES]))
    assert_right(scores)
    assert "Label 'died'" in said(scores)


def test_two_such_columns_need_a_choice(tmp_path):
    rows = table(smoker=Y[::-1], died=Y, **SCORES)
    with pytest.raises(FileError, match=r"'smoker' and 'died'.*--label"):
        read(tmp_path, rows)
    assert_right(read(tmp_path, rows, label=" DIED", ignore=["smoker"]))
    assert_right(read(tmp_path, rows, ignore=["smoker"]))


def test_a_feature_with_a_labels_name(tmp_path):
    with pytest.raises(FileError, match="any of 'y' and 'died'"):
        read(tmp_path, table(y=SCORES["forest"], died=Y))


def test_a_slip_in_the_label_does_not_hand_its_place_to_another_column(tmp_path):
    rows = table(smoker=Y[::-1], died=[*Y[:-1], 11], **SCORES)
    with pytest.raises(FileError, match="'smoker' and 'died'"):
        read(tmp_path, rows)
    with pytest.raises(FileError, match="row 13, column 'died': '11' is a third label"):
        read(tmp_path, rows, label="died")


@pytest.mark.parametrize(
    ("rows", "request_", "message"),
    [
        (table(**SCORES), {}, "plainly the label.*--label"),
        (table(label=[1] * 12, **SCORES), {}, "one class only"),
        (table(label=Y, name="abcdefghijkl"), {}, r"no column of scores.*'name' \(text\)"),
        (table(label=[*Y[:-1], ""], **SCORES), {}, "row 13, column 'label'.*missing"),
        (lines(), {"label": "lable"}, "Did you mean 'label'"),
        (lines(), {"columns": ["forest,label"], "label": "label"}, "cannot be a candidate"),
        (lines(), {"lower_is_positive": ["label"]}, "not a column of scores"),
        (table(label=Y, a=[0.5, ""] * 6, b=["", 0.5] * 6), {"drop_missing": True}, "every row"),
        (table(label=Y, p=[0.5] * 11 + [1.5]), {"metric": "brier"}, "row 13.*1.5 is outside"),
    ],
)
def test_refusals(tmp_path, rows, request_, message):
    with pytest.raises(FileError, match=message):
        read(tmp_path, rows, **request_)


def test_columns_are_chosen_in_the_order_typed(tmp_path):
    contents = text(headings=["label", '"C=1, linear"', "Bayes"])
    scores = read(tmp_path, contents, columns=["bayes", "C=1, linear"])
    assert list(scores.candidates) == ["Bayes", "C=1, linear"]
    assert "'forest' (not asked for)" in said(read(tmp_path, text(), columns=[HEADINGS[2]]))


def test_a_score_with_the_name_of_an_identifier_stays(tmp_path):
    grades = [3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8]
    rows = table(label=Y, patient_id=grades, charlson_index=grades, model_id=SCORES["forest"])
    scores = read(tmp_path, rows)
    assert list(scores.candidates) == ["charlson_index", "model_id"]
    assert list(read(tmp_path, rows, columns=["patient_id"]).candidates) == ["patient_id"]


def test_lower_is_positive_reverses_the_order_exactly(tmp_path):
    rows = table(label=[0, 1, 0], whole=[-(2**63), 0, 5], p=[0.25, 0.5, 1.0])
    turned = read(tmp_path, rows, lower_is_positive=["whole,p"]).candidates
    assert [column.argsort().tolist() for column in turned.values()] == [[2, 1, 0]] * 2
    chances = read(tmp_path, rows, lower_is_positive=["p"], columns=["p"], metric="brier")
    assert chances.candidates["p"].tolist() == [0.75, 0.5, 0]


def test_accuracy_takes_predicted_classes(tmp_path):
    rows = table(
        id=[1, 2, 3, 4],
        label=["cat", "dog", "owl", "cat"],
        first=["Cat", "dog", "dog", "fox"],
        second=["cat", "dog", "owl", "owl"],
        seconds=[0.1, 0.4, 0.2, 0.3],
    )
    scores = read(tmp_path, rows, metric="accuracy")
    hits = {name: (column == scores.y).tolist() for name, column in scores.candidates.items()}
    assert hits == {"first": [True, True, False, False], "second": [True, True, True, False]}


def test_accuracy_takes_classes_beside_probabilities(tmp_path):
    rows = table(label=["no", "yes", "no"], hard=["yes", "yes", "no"], soft=[0.2, 0.7, 0.6])
    scores = read(tmp_path, rows, metric="accuracy")
    assert scores.y.tolist() == [False, True, False]
    assert [c.tolist() for c in scores.candidates.values()] == [[1, 1, 0], [0.2, 0.7, 0.6]]


def test_groups_are_keys_and_no_candidate(tmp_path):
    rows = table(label=Y, visit=["1.1", "1.10", "NA"] * 4, **SCORES)
    scores = read(tmp_path, rows, group="visit")
    assert_right(scores)
    assert scores.groups.tolist() == [0, 1, 2] * 4


def test_items_need_no_label(tmp_path):
    rows = table(
        question=["Why?", "How?", "When?"],
        id=[1, 2, 3],
        a=[1, 0, 1],
        b=["pass", "FAIL", "fail"],
        c=["50%", "100%", "0%"],
    )
    scores = read(tmp_path, rows, metric=None)
    assert scores.y is None
    assert {name: column.tolist() for name, column in scores.candidates.items()} == {
        "a": [1, 0, 1],
        "b": [1, 0, 0],
        "c": [0.5, 1, 0],
    }


def test_items_outside_their_bounds(tmp_path):
    rows = table(a=[1, 5, 3], b=[2, 2, 4])
    with pytest.raises(FileError, match=r"row 3, column 'a'.*--bounds"):
        read(tmp_path, rows, metric=None)
    assert read(tmp_path, rows, metric=None, bounds=(1, 5)).candidates["a"].tolist() == [1, 5, 3]


def test_items_that_are_all_words(tmp_path):
    rows = table(a=["pass", "fail", "pass"], b=["fail", "fail", "pass"])
    assert read(tmp_path, rows, metric=None).candidates["a"].tolist() == [1, 0, 1]


def test_true_beside_pred_is_the_label(tmp_path):
    scores = read(tmp_path, table(true=Y, pred=Y[::-1]), metric="accuracy")
    assert (list(scores.candidates), len(scores.y)) == (["pred"], len(Y))


@pytest.mark.parametrize("heading", ["rownames", "row.names", "Row name"])
def test_row_names_are_no_candidate(tmp_path, heading):
    assert_right(read(tmp_path, table(**{heading: range(1, 13)}, label=Y, **SCORES)))


@pytest.mark.parametrize("name", ["class_weight", "weights", "ipw"])
def test_a_model_that_is_named_after_its_weights(tmp_path, name):
    path = save(tmp_path, text(headings=["label", "forest", name]))
    with pytest.warns(UserWarning, match="looks like weights"):
        assert list(urace.read_scores(path).candidates) == ["forest", name]
    path = save(tmp_path, table(label=Y, **SCORES, **{name: [1 + 2.5 * y for y in Y]}))
    with pytest.warns(UserWarning, match="--weight .*If it is a model.*--columns"):
        assert_right(urace.read_scores(path))
