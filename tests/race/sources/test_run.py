"""``run_race`` on tables and on models."""

import warnings
from collections import Counter
from decimal import Decimal

import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from samples import by_name, table
from scipy import sparse
from scipy.special import expit
from sklearn import metrics
from sklearn.datasets import make_classification
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.multiclass import OutputCodeClassifier

import urace
from urace import run_race

RULES = ["betting", "bernstein", "hoeffding"]


@pytest.fixture(scope="module")
def data():
    return make_classification(3000, 8, n_informative=5, random_state=0)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize(
    ("scores", "auc"),
    [
        ([0.1, 0.5, 0.5, 0.9], 0.875),
        ([0.8, 0.35, 0.4, 0.1], 0.25),
        ([98, 99, 98.5, 100], 0.75),
        ([-np.inf, 0.4, 0.35, np.inf], 0.75),
        ([0, 0, 1, 1], 1.0),
        ([7, 7, 7, 7], 0.5),
        (np.array([0, 2, 1, 3]) + 2**62, 0.75),
        (np.array([0, 2, 1, 3], np.uint64) + np.uint64(2**63), 0.75),
        ([1 + Decimal(k) / 10**20 for k in (0, 2, 1, 3)], 0.75),
        (np.array([0, 2, 1, 3], np.float16), 0.75),
        (np.array([False, True, True, True]), 0.75),
    ],
)
def test_known_aucs(scores, auc, rule):
    for seed in range(3):
        result = run_race(
            [0, 0, 1, 1], {"s": scores, "t": [1, 2, 3, 4]}, rule=rule, random_state=seed
        )
        entry = by_name(result)["s"]
        assert (entry.estimate, result.winner) == (auc, None)
        assert entry.low < entry.high


@pytest.mark.parametrize("rule", RULES)
def test_scores_that_a_float_would_round_decide_a_race(rule):
    y, _ = table(6000, positives=0.5)
    result = run_race(y, {"flat": np.full(len(y), 2**62), "fine": 2**62 + y}, rule=rule)
    assert result.winner == "fine"


def test_a_file_sorted_by_label_is_shuffled_repeatably():
    y, scores = table(4000)
    order = np.argsort(y, kind="stable")
    y, scores = y[order], {name: column[order] for name, column in scores.items()}
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        result = run_race(y, scores)
    assert (result.winner, result.settings.random_state) == ("d", 0)
    assert result.work == sum(entry.rows for entry in result.standings) / 16_000 < 0.5
    assert result == run_race(y, scores) != run_race(y, scores, random_state=1)
    drawn = run_race(y, scores, random_state=None)
    assert drawn == run_race(y, scores, random_state=drawn.settings.random_state)


def test_tables_of_every_kind_agree():
    y, scores = table()
    expected = run_race(y, scores)
    for frame in (
        pd.DataFrame(scores),
        pl.DataFrame(scores),
        pl.LazyFrame(scores),
        pa.table(scores),
    ):
        assert run_race(y, frame) == expected
    assert run_race(y, np.column_stack(list(scores.values()))).winner == "3"


@pytest.mark.parametrize(
    ("y", "scores", "message"),
    [
        ([], {"a": []}, "no rows"),
        ([1, 1], {"a": [1, 2]}, "one class only"),
        ([0, 1, 2], {"a": [1, 2, 3]}, "3 classes"),
        (["healthy", "cancer"], {"a": [1, 2]}, "pos_label"),
        ([1, 2], {"a": [1, 2]}, "pos_label"),
        ([0, 1, 1], {"a": [1, 2, np.nan]}, "'a'.*row 2"),
        ([0, 1], {"a": pd.array([1, None], "Int64")}, "'a'.*row 1"),
        ([0, 1], {"a": np.ma.array([1, 2], mask=[1, 0])}, "'a'.*row 0"),
        ([0, 1], {"a": [1, 2, 3]}, "lengths differ.*'a'"),
        ([0, 1], {"a": [[1, 2], [3, 4]]}, "'a' must be one value a row"),
        ([0, 1], pd.DataFrame([[1, 2], [3, 4]], columns=["a", "a"]), "duplicate"),
        (pd.Series([0, 1], [5, 6]), pd.DataFrame({"a": [1, 2]}, [6, 5]), "indexes"),
        ([0, 1], {"a": len}, "X="),
    ],
)
def test_bad_input(y, scores, message):
    with pytest.raises(ValueError, match=message):
        run_race(y, scores)


def test_a_class_of_one_gives_an_estimate_and_a_wide_interval():
    entry = run_race(np.arange(50) == 40, {"a": np.arange(50), "b": np.zeros(50)}).standings[0]
    assert entry.estimate == pytest.approx(40 / 49)
    assert entry.high - entry.low > 0.9


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_a_dropped_model_is_never_called_again(n_jobs):
    y, scores = table(4000)
    scored = Counter()

    def model(name):
        def score(rows):
            scored[name] += len(rows)
            return scores[name][rows]

        return score

    result = run_race(y, {name: model(name) for name in scores}, X=np.arange(4000), n_jobs=n_jobs)
    assert scored == {entry.name: entry.rows for entry in result.standings}
    assert result == run_race(y, scores)


@pytest.mark.parametrize("wrap", [np.asarray, pd.DataFrame, sparse.coo_matrix, np.ndarray.tolist])
def test_fitted_models_give_what_their_scores_give(data, wrap):
    X, y = data
    models = {
        "logistic": LogisticRegression().fit(X, y),
        "ridge": RidgeClassifier().fit(X[:30], y[:30]),
        "constant": DummyClassifier().fit(X, y),
        "booster": lightgbm.train({"verbose": -1, "num_threads": 1}, lightgbm.Dataset(X, y), 10),
    }
    scores = {
        "logistic": models["logistic"].predict_proba(X)[:, 1],
        "ridge": models["ridge"].decision_function(X),
        "constant": np.zeros(len(y)),
        "booster": models["booster"].predict(X),
    }
    result = run_race(y, models, X=wrap(X))
    assert result.standings == run_race(y, scores).standings
    assert (result.winner, by_name(result)["constant"].estimate) == ("booster", 0.5)


@pytest.mark.parametrize("positive", ["cancer", "healthy"])
def test_pos_label_picks_the_side_of_each_model(data, positive):
    X, y = data
    words = np.array(["cancer", "healthy"])[y]
    logistic = LogisticRegression().fit(X, words)
    models = {"p": logistic, "d": RidgeClassifier().fit(X, words), "m": logistic.predict_proba}
    result = run_race(words, models, X=X, pos_label=positive)
    assert all(entry.estimate > 0.7 for entry in result.standings)


def test_models_that_misbehave_are_named(data):
    X, y = data
    good = LogisticRegression().fit(X, y)
    with pytest.raises(urace.ScorerError, match="'bad' raised ZeroDivisionError") as caught:
        run_race(y, {"good": good, "bad": lambda X: 1 / 0}, X=X)
    assert isinstance(caught.value.__cause__, ZeroDivisionError)
    for bad, message in [
        (lambda X: X[:3, 0], "'bad' was given"),
        (lambda X: X, "'bad' must be one value a row"),
        (OutputCodeClassifier(good).fit(X, y), "'bad' is a classifier with no predict_proba"),
        (LogisticRegression().fit(X, y + 5), "'bad' was fitted on the classes"),
    ]:
        with pytest.raises(ValueError, match=message):
            run_race(y, {"good": good, "bad": bad}, X=X)


def test_a_models_nan_is_reported_at_the_users_row():
    y, scores = table(200, skills=(1, 1))
    scores["b"][123] = np.nan
    with pytest.raises(ValueError, match=r"'b'.*row 123"):
        run_race(y, {n: s.__getitem__ for n, s in scores.items()}, X=np.arange(200), delta=1e-9)


@pytest.mark.parametrize(
    ("metric", "reference"),
    [
        ("accuracy", lambda y, p: metrics.accuracy_score(y, p > 0.5)),
        ("brier", metrics.brier_score_loss),
        ("log_loss", lambda y, p: metrics.log_loss(y, np.clip(p, 1e-3, 1 - 1e-3))),
        (urace.Metric.log_loss(0.1), lambda y, p: metrics.log_loss(y, np.clip(p, 0.1, 0.9))),
        (urace.Metric(lambda y, p: abs(y - p), (0, 1)), metrics.mean_absolute_error),
    ],
)
def test_mean_metrics_match_scikit_learn(metric, reference):
    y, scores = table(4000, skills=(0.3, 1, 2.5))
    chances = {name: expit(3 * column - 3) for name, column in scores.items()}
    result = run_race(y, chances, metric=metric, shuffle=False)
    assert result.winner == "c"
    for entry in result.standings:
        seen = slice(entry.rows)
        assert entry.estimate == pytest.approx(reference(y[seen], chances[entry.name][seen]))
        assert entry.low <= reference(y, chances[entry.name]) <= entry.high


def test_accuracy_of_many_classes():
    X, y = make_classification(2000, n_informative=6, n_classes=4, random_state=0)
    words = np.array(list("wxyz"))[y]
    models = {"constant": DummyClassifier(), "logistic": LogisticRegression()}
    models = {name: model.fit(X, words) for name, model in models.items()}
    assert run_race(words, models, X=X, metric="accuracy").winner == "logistic"


def test_values_outside_their_range_are_refused():
    with pytest.raises(ValueError, match=r"'a' must lie in \[0, 1\], but row 1 has 1.5"):
        run_race([0, 1], {"a": [0.2, 1.5]}, metric="brier")
    with pytest.raises(ValueError, match=r"'a' must lie in \[0, 2\], but row 0"):
        run_race([0, 1], {"a": [5, 1]}, metric=urace.Metric(lambda y, p: abs(y - p), (0, 2)))
    with pytest.raises(TypeError, match="range of your loss"):
        run_race([0, 1], {"a": [5, 1]}, metric=metrics.mean_absolute_error)


def test_a_tolerance_is_in_the_metrics_own_units():
    y = np.zeros(3000)
    errors = {"a": np.full(3000, 10.0), "b": np.full(3000, 10.1)}
    results = [
        run_race(
            y,
            {n: e * s for n, e in errors.items()},
            tolerance=s,
            metric=urace.Metric(np.add, (0, 50 * s)),
        )
        for s in (1, 16)
    ]
    assert results[0].winner == "a"
    assert results[0].rows == results[1].rows < 3000


def test_stopping_says_why():
    y, scores = table(skills=(1, 1))
    short = run_race(y, scores, max_rows=100)
    assert (short.stopped, short.rows, short.work) == ("rows", 100, 0.05)
    assert run_race(y, scores, max_seconds=0).stopped == "time"

    def impatient(rows, calls=iter(range(5, -1, -1))):  # noqa: B008
        if not next(calls):
            raise KeyboardInterrupt
        return scores["a"][rows]

    cut = run_race(y, {"a": impatient, "b": scores["b"]}, X=np.arange(len(y)))
    assert cut.stopped == "interrupted"
    assert cut.standings == run_race(y, scores, max_rows=cut.rows).standings


def test_each_group_is_one_item():
    y, scores = table(3000, skills=(0.5, 1.5), positives=0.4)
    day = np.arange(3000) // 15
    y[day == 0] = False
    result = run_race(y, scores, groups=[f"day {d}" for d in day], shuffle=False)
    mixed = [d for d in range(200) if 0 < y[day == d].sum() < 15]
    aucs = [metrics.roc_auc_score(y[day == d], scores["b"][day == d]) for d in mixed]
    assert (result.winner, result.rows) == ("b", 15 * result.groups)
    assert result.standings[0].estimate == pytest.approx(np.mean(aucs[: result.groups]))
    assert f"{200 - len(mixed)} groups with one class" in result.notes[0]
    assert "over groups" in result.verdict


def test_groups_weigh_alike_under_a_mean_metric():
    guesses = {"a": [1, 1, 1, 0], "b": [0, 0, 0, 1]}
    result = run_race([1, 1, 1, 1], guesses, groups=[7, 7, 7, 8], metric="accuracy")
    assert [entry.estimate for entry in result.standings] == [0.5, 0.5]


def test_one_label_a_patient_points_to_a_mean_metric():
    patient = np.arange(100) // 5
    with pytest.raises(ValueError, match="mean metric"):
        run_race(patient % 2, {"a": np.arange(100)}, groups=patient)


def test_dependence_is_seen_through_the_shuffle_and_never_imagined():
    y, scores = table(6000, skills=(1, 1))
    day = np.arange(6000) // 30
    swapped = {"a": scores["a"] + 2 * y * (day % 2), "b": scores["b"] + 2 * y * (1 - day % 2)}
    with pytest.warns(urace.DependenceWarning, match="groups="):
        run_race(y, swapped)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        run_race(y, swapped, groups=day)
        for seed in range(30):
            run_race(*table(1500, skills=(1, 1), positives=0.05, seed=seed))
