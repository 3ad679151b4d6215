"""Which column is which class."""

import pickle
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import accuracy_score, f1_score

import urace

ROWS = 600
GRADES = ["low", "mid", "high"]  # which is not their sorted order


def draw(classes=3, held=None, skill=2.5, seed=0):
    """Column numbers as labels, and probabilities of a good model and of a poor one."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(held or classes, size=ROWS)
    logits = [s * np.eye(classes)[truth] + rng.normal(size=(ROWS, classes)) for s in (skill, 0.5)]
    return truth, *(np.exp(each) / np.exp(each).sum(axis=1, keepdims=True) for each in logits)


def loss(truth, probabilities):
    return -np.log(probabilities[np.arange(ROWS), truth].clip(1e-3, 1 - 1e-3)).mean()


def estimates(result):
    return {place.name: place.estimate for place in result.standings}


@pytest.fixture(autouse=True)
def warnings_are_errors():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        yield


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame, dict])
@pytest.mark.parametrize(
    ("labels", "headings"),
    [
        (GRADES, ["p_low", "p_mid", "p_high"]),
        (GRADES, ["Low", "Mid", "High"]),
        (GRADES, ["LOW_prob", "MID_prob", "HIGH_prob"]),
        (GRADES, ["P(low)", "P(mid)", "P(high)"]),
        (GRADES, ["probLow", "probMid", "probHigh"]),
        (["high", "very_high", "low"], ["p_high", "p_very_high", "p_low"]),
        (["b", "a", "A"], ["p_b", "p_a", "p_A"]),
        ([1, -1, 0], ["p_1", "p_-1", "p_0"]),
        ([30, 10, 20], ["class30", "class10", "class20"]),
        ([2, 0, 1], ["m0_2", "m0_0", "m0_1"]),
        ([2.0, 0.0, 1.0], ["m1.2", "m1.0", "m1.1"]),
    ],
)
def test_headings_name_their_classes(kind, labels, headings):
    truth, good, poor = draw()
    tables = {"good": good, "poor": poor}
    frames = {name: kind(dict(zip(headings, p.T, strict=True))) for name, p in tables.items()}
    y = np.array(labels)[truth]
    result = urace.rank(y, frames, metric="log_loss")
    assert estimates(result) == pytest.approx({name: loss(truth, p) for name, p in tables.items()})
    assert urace.run_race(y, frames, metric="log_loss").winner == "good"
    race = urace.Race(frames, metric="log_loss")
    race.update(y, frames)
    assert race.result().winner == "good"


def test_headings_that_name_no_class_keep_the_sorted_order_and_warn():
    truth, good, _ = draw()
    y = np.array(sorted(GRADES))[truth]
    with pytest.warns(UserWarning, match=r"taken to be those of 'high', 'low', 'mid'.*classes="):
        result = urace.rank(y, {"m": pd.DataFrame(good, columns=list("xyz"))}, metric="log_loss")
    assert estimates(result)["m"] == pytest.approx(loss(truth, good))
    # pandas' own numbering is no heading, even where some labels are those numbers.
    result = urace.rank(truth + 1, {"m": pd.DataFrame(good)}, metric="log_loss")
    assert estimates(result)["m"] == pytest.approx(loss(truth, good))


def test_headings_that_contradict_the_sorted_order_are_refused():
    truth, good, _ = draw()
    frame = pd.DataFrame(good, columns=["p_low", "p_medium", "p_high"])
    with pytest.raises(ValueError, match="a column 'p_low' for the class 'low'"):
        urace.rank(np.array(GRADES)[truth], {"m": frame}, metric="log_loss")
    result = urace.rank(np.array(GRADES)[truth], {"m": frame}, metric="log_loss", classes=GRADES)
    assert estimates(result)["m"] == pytest.approx(loss(truth, good))


@pytest.mark.parametrize("batch", [ROWS, 100])
def test_labels_from_one_are_not_taken_for_column_numbers(batch):
    truth, good, poor = draw(classes=4, held=3)
    y, scores = truth + 1, {"good": good, "poor": poor}
    first = {name: p[:batch] for name, p in scores.items()}
    for call in (urace.rank, urace.run_race):
        with pytest.raises(ValueError, match=r"no label is 0.*classes="):
            call(y[:batch], first, metric="accuracy")
    with pytest.raises(ValueError, match=r"no label is 0.*classes="):
        urace.rank(y, {"good": pd.DataFrame(good)}, metric="accuracy")
    with pytest.raises(ValueError, match=r"no label is 0.*classes="):
        urace.Race(scores, metric="accuracy").update(y[:batch], first)
    result = urace.rank(y, scores, metric="accuracy", classes=[1, 2, 3, 4])
    assert estimates(result)["good"] == accuracy_score(truth, good.argmax(axis=1))


def test_a_stream_of_single_rows_is_warned_until_the_label_zero_has_come():
    race, row = urace.Race(["a", "b"], metric="accuracy"), np.array([[0.7, 0.1, 0.1, 0.1]])
    with pytest.warns(UserWarning, match="no label has been 0 yet"):
        race.update([1], {"a": row, "b": row})
    for label in (0, 1, 2):
        race.update([label], {"a": row, "b": row})
    assert race.result().standings[0].estimate == 0.25


def test_labels_are_column_numbers_where_nothing_contradicts_it():
    truth, good, _ = draw(classes=3, skill=8)
    padded = {"m": np.column_stack([np.zeros(ROWS), good]), "flat": np.full((ROWS, 4), 0.25)}
    assert estimates(urace.rank(truth + 1, padded, metric="accuracy")) == {"m": 1, "flat": 0}


@pytest.mark.parametrize("columns", [2, 4])
def test_a_class_0_that_is_predicted_but_has_not_come_is_only_warned_of(columns):
    y = np.arange(ROWS) % (columns - 1) + 1
    guesses = np.where(np.arange(ROWS) < (ROWS if columns == 2 else 60), 0, y)
    with pytest.warns(UserWarning, match="no label has been 0 yet"):
        result = urace.rank(y, {"m": np.eye(columns)[guesses]}, metric="accuracy")
    assert estimates(result)["m"] == pytest.approx((guesses == y).mean())


@pytest.mark.parametrize("metric", ["log_loss", "brier", "accuracy", "f1_macro", "roc_auc_ovr"])
def test_classes_give_the_order_in_every_call(metric):
    truth, good, poor = draw()
    y, scores = np.array(GRADES)[truth], {"good": good, "poor": poor}
    right, told = urace.rank(truth, scores, metric=metric), {"metric": metric, "classes": GRADES}
    assert estimates(urace.rank(y, scores, **told)) == pytest.approx(estimates(right))
    counted = {name: pd.DataFrame(p).add_prefix("p_") for name, p in scores.items()}
    moved = urace.rank((truth + 1) % 3, counted, metric=metric, classes=[1, 2, 0])
    assert estimates(moved) == pytest.approx(estimates(right))
    assert urace.compare(y, good, poor, **told).first == pytest.approx(estimates(right)["good"])
    raced = estimates(urace.run_race(truth, scores, metric=metric))
    assert estimates(urace.run_race(y, scores, **told)) == pytest.approx(raced)
    race = urace.Race(scores, **told)
    race.update(y[:1], {name: p[:1] for name, p in scores.items()})
    race = pickle.loads(pickle.dumps(race))
    race.update(y[1:], {name: p[1:] for name, p in scores.items()})
    assert race.result().winner == "good"


def test_classes_do_not_overrule_headings_that_the_predictions_fit():
    truth, good, _ = draw()
    frame = pd.DataFrame(good, columns=["p_1", "p_2", "p_3"])
    with pytest.raises(ValueError, match="the predictions fit the headings"):
        urace.rank(truth + 1, {"m": frame}, metric="accuracy", classes=[3, 2, 1])


def test_a_class_that_a_batch_lacks_is_the_same_class_later():
    truth, _, poor = draw()
    order = np.argsort(truth == 2, kind="stable")
    y, race = np.array(GRADES)[truth], urace.Race(["m"], metric="f1_macro", late_entrants=1)
    for rows in np.split(order, [300]):
        race.update(y[rows], {"m": pd.DataFrame(poor[rows], columns=["Low", "Mid", "High"])})
    expected = f1_score(truth, poor.argmax(axis=1), average="macro")
    assert race.result().standings[0].estimate == pytest.approx(expected)


@pytest.mark.parametrize(
    ("classes", "message"),
    [
        (["low", "mid", "hi"], "'high' is not among classes"),
        (["low", "low", "mid"], "each label once"),
        ([*GRADES, "top"], "3 columns, which do not match the 4 classes"),
    ],
)
def test_classes_that_do_not_fit_are_refused(classes, message):
    truth, good, _ = draw()
    with pytest.raises(ValueError, match=message):
        urace.rank(np.array(GRADES)[truth], {"m": good}, metric="log_loss", classes=classes)


@pytest.mark.parametrize("metric", ["accuracy", "log_loss"])
def test_headings_that_count_from_zero_are_doubted_where_labels_count_from_one(metric):
    truth, good, _ = draw(classes=4, held=3)
    with pytest.raises(ValueError, match=r"no label is 0.*classes="):
        urace.rank(truth + 1, {"m": pd.DataFrame(good).add_prefix("p_")}, metric=metric)


def test_headings_that_count_from_one_are_classes_unless_the_predictions_belie_it():
    truth, good, _ = draw(classes=4, held=3)
    expected, headings = accuracy_score(truth, good.argmax(axis=1)), ["V1", "V2", "V3", "V4"]
    for columns in (good, np.roll(good, 1, axis=1)):  # for the classes 1 to 4, and 0 to 3
        frame = pd.DataFrame(columns, columns=headings)
        with warnings.catch_warnings(action="ignore"):
            result = urace.rank(truth + 1, {"m": frame}, metric="accuracy")
        assert estimates(result)["m"] == expected
