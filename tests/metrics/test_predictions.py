"""Which predictions can serve which metric, and what is said of those that cannot."""

import math

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import metrics as sk

from urace import Metric
from urace._validation import Classes, as_weights, group_codes
from urace.metrics import resolve_metric

Y = ["b", "a", "c", "b"]
TABLE = np.array([[0.2, 0.5, 0.3], [0.6, 0.1, 0.3], [0.5, 0.2, 0.3], [0.1, 0.1, 0.8]])
OF_CLASSES = ["log_loss", "brier", "accuracy", "roc_auc_ovr", "f1_macro", "balanced_accuracy"]


def judged(metric, y, prediction, weights=None, pos_label=None):
    measure = resolve_metric(metric)
    targets, classes = measure.targets(y, Classes(pos_label))
    measure = measure.suited_to(classes)
    measure.require_defined(targets, weights, classes)
    values = measure.values(targets, prediction, classes, "m")[None]
    return measure, measure.batch(np.arange(1), targets, values, weights)


def value(*given, **options):
    measure, batch = judged(*given, **options)
    return measure.value(batch)[0]


@pytest.mark.parametrize("metric", OF_CLASSES)
def test_columns_go_by_name_by_sorted_label_or_by_number(metric):
    expected, named = value(metric, Y, TABLE), dict(zip("cba", TABLE.T[::-1], strict=True))
    for table in (named, pd.DataFrame(named), pl.DataFrame(named), pd.DataFrame(TABLE)):
        assert value(metric, Y, table) == pytest.approx(expected)
    assert value(metric, [2, 1, 3, 2], pd.DataFrame(TABLE)) == pytest.approx(expected)
    as_text = pl.DataFrame(dict(zip("321", TABLE.T[::-1], strict=True)))
    assert value(metric, [2, 1, 3, 2], as_text) == pytest.approx(expected)
    with_absent_class = np.insert(TABLE, 2, 0, axis=1)
    assert value(metric, [1, 0, 3, 1], with_absent_class) == pytest.approx(expected)


@pytest.mark.parametrize("metric", [*OF_CLASSES, "f1", "precision", "recall"])
@pytest.mark.parametrize("pos_label", [0, 1])
def test_two_columns_say_what_the_positive_ones_does(metric, pos_label):
    y, p = [0, 1, 1, 0, 1], np.array([0.2, 0.9, 0.4, 0.6, 0.7])
    table = np.column_stack([1 - p, p])
    expected = value(metric, y, table[:, pos_label], pos_label=pos_label)
    assert value(metric, y, table, pos_label=pos_label) == pytest.approx(expected)


def test_edges_are_as_in_scikit_learn():
    assert value("precision", [0, 1], [0, 0]) == value("f1", [0, 1], [0, 0]) == 0
    assert value("recall", [1, 1], [0, 1]) == 0.5
    assert value("average_precision", [1, 1], [3, 4]) == 1
    y, guess = ["a", "b", "b"], ["a", "b", "z"]
    assert value("f1_macro", y, guess) == pytest.approx(sk.f1_score(y, guess, average="macro"))
    assert value("log_loss", [0, 1, 2], np.eye(3)[[0, 1, 1]]) == pytest.approx(
        -(math.log(1e-3) + 2 * math.log(0.999)) / 3
    )
    y = np.arange(101) == 29  # 0.29 × 100 rounds to just under 29
    assert value(Metric.recall_at_fpr(0.29), y, -np.arange(101)) == 1


@pytest.mark.parametrize(
    ("metric", "y", "prediction", "message"),
    [
        ("log_loss", Y, [0.1, 0.2, 0.3, 0.4], "3 classes.* a column for each class"),
        ("roc_auc_ovr", Y, [0, 1, 2, 1], "3 classes.* a column for each class"),
        ("f1_macro", Y, [0.1, 0.2, 0.3, 0.4], "3 classes.* a column for each class"),
        ("log_loss", Y, TABLE[:, :2], "2 columns, which do not match the 3 classes"),
        ("log_loss", [1, 2, 1, 2], TABLE, "3 columns, which do not match the 2 classes"),
        ("log_loss", Y, dict(zip("abz", TABLE.T, strict=True)), "do not match"),
        ("log_loss", Y, TABLE / 2, "sum to 1.* row 0 sum to 0.5"),
        ("brier", Y, TABLE * 2, r"must lie in \[0, 1\]"),
        ("brier", ["a", "b"], [0.1, 0.2], "pos_label"),
        ("f1", Y, Y, "3 classes.*'f1_macro'"),
        ("f1", [0, 1], [-1.5, 2.5], r"must lie in \[0, 1\]"),
        ("f1", [0, 1], [1, 2], "same two classes.* predicts 1, 2"),
        ("recall", [0, 0], [0, 1], "no row has the positive label 1"),
        ("balanced_accuracy", [0.5, 1.5], [0, 1], "needs classes.*'rmse'"),
        ("balanced_accuracy", [1, 1], [0, 1], "every row has the same label"),
        ("average_precision", [0, 1], ["a", "b"], "must be numbers"),
        (Metric.partial_auc(0.1), [1, 1], [0, 1], "one class only"),
        ("rmse", Y, [1, 2, 3, 4], "targets must be numbers"),
        ("mse", [1, 2], [1, math.inf], "must be finite, but row 1"),
        ("mse", [1, 2], [1, 1e200], "must be finite, but row 1"),
        ("r2", [3, 3], [1, 2], "every row has the same label"),
        (Metric.from_function(np.subtract), [0, 1], [0, 1], "one number for all the rows"),
        (Metric.from_function(sk.f1_score), [0, 1], [0.2, 0.7], "'f1_score' failed"),
        (Metric.from_function(np.dot, bounds=(0, 1)), [1, 1], [1, 1], "gave 2, outside"),
    ],
)
def test_what_cannot_serve_is_refused(metric, y, prediction, message):
    with pytest.raises(ValueError, match=message):
        value(metric, y, prediction)


def test_weights_can_leave_a_metric_undefined_or_unserved():
    with pytest.raises(ValueError, match="weight above 0"):
        value("roc_auc", [0, 1, 1], [1, 2, 3], np.array([0.0, 1, 2]))
    with pytest.raises(ValueError, match="sample_weight=weights"):
        value(Metric.from_function(lambda y, p: 1), [0, 1], [0, 1], np.array([1.0, 2]))


def test_weights_that_change_nothing_are_dropped():
    y, by_class = np.array([True, False, False]), np.array([1.0, 9, 9])
    auc, precision = resolve_metric("roc_auc"), resolve_metric("average_precision")
    assert auc.effective_weights(y, by_class) is None
    assert precision.effective_weights(y, by_class) is by_class
    assert precision.effective_weights(y, np.full(3, 2.0)) is None
    assert auc.effective_weights(y, by_class[::-1]) is not None


def test_support_counts_the_rows_that_matter():
    y, flagged = np.arange(1000) < 50, np.arange(1000) < 7
    expected = {"roc_auc": 50, "recall": 50, "precision": 7, "f1_macro": 50, "accuracy": 1000}
    for metric, count in {**expected, Metric.recall_at_fpr(0.001): 3}.items():
        measure, batch = judged(metric, y, flagged)
        assert measure.support(batch).tolist() == [count]


@pytest.mark.parametrize(
    ("weights", "message"),
    [([1, -2], "row 1 has -2"), ([1, math.nan], "NaN"), ([math.inf], "finite"), ([0, 0], "all 0")],
)
def test_bad_weights_are_refused(weights, message):
    with pytest.raises(ValueError, match=message):
        as_weights(weights)


def test_groups_are_numbered_as_they_come():
    assert group_codes([7, 3, 7, 5]).tolist() == group_codes(["z", 1, "z", 0.5]).tolist()
    assert group_codes([7, 3, 7, 5]).tolist() == [0, 1, 0, 2]
