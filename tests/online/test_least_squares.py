import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.metrics import log_loss
from sklearn.metrics.pairwise import rbf_kernel

from experiments.benchmarks.learners import exact_weights, timestamps
from urace.online import KernelPairwiseLeastSquares, PairwiseLeastSquares

FORMS = pytest.mark.parametrize("pairs", ["all", "arriving"])


def table(n=61, d=3, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.random(n) < 0.35
    return rng.normal(size=(n, d)) + y[:, None], y


def slow_weights(X, y, alpha, pairs="all"):
    """Ridge regression on every ordered pair of the objective."""
    i, j = np.nonzero(~np.eye(len(y), dtype=bool))
    if pairs == "arriving":
        i, j = i[i // 2 == j // 2], j[i // 2 == j // 2]
    design = (2.0 * y[i] - 2.0 * y[j])[:, None] * (X[i] - X[j])
    return np.linalg.solve(alpha * np.eye(X.shape[1]) + design.T @ design, design.sum(axis=0))


@FORMS
@pytest.mark.parametrize("alpha", [0.01, 300.0])
def test_weights_minimise_the_loss_over_explicit_pairs(pairs, alpha):
    X, y = table()
    expected = slow_weights(X, y, alpha, pairs)
    for rows in (X, sparse.csr_array(X)):
        ranker = PairwiseLeastSquares(alpha=alpha, pairs=pairs).fit(rows, y)
        assert ranker.coef_[0] == pytest.approx(expected)


@FORMS
def test_batching_and_pickling_change_nothing(pairs):
    X, y = table()
    batches, singles = PairwiseLeastSquares(pairs=pairs), PairwiseLeastSquares(pairs=pairs)
    for rows in np.split(np.arange(len(y)), [1, 2, 5, 30]):
        batches = pickle.loads(pickle.dumps(batches.partial_fit(X[rows], y[rows])))
    for x, label in zip(X, y, strict=True):
        singles.learn_one(dict(enumerate(x)), label)
    expected = PairwiseLeastSquares(pairs=pairs).fit(X, y).predict_proba(X)
    assert batches.predict_proba(X) == pytest.approx(expected)
    assert [singles.predict_proba_one(dict(enumerate(x)))[True] for x in X] == pytest.approx(
        expected[:, 1]
    )


@FORMS
def test_late_and_missing_features_are_zero(pairs):
    X, y = table()
    X[0], X[:21, 1], X[:40, 2], X[50:, 0] = 0, 0, 0, 0
    ranker = PairwiseLeastSquares(pairs=pairs)
    for x, label in zip(X, y, strict=True):
        row = {name: value for name, value in zip("abc", x, strict=True) if value}
        ranker.predict_proba_one(row)
        ranker.learn_one(row, label)
    assert ranker.coef_[0] == pytest.approx(slow_weights(X, y, 1, pairs))
    served = ranker.predict_proba(pd.DataFrame({"a": [0], "b": [2], "c": [0]}))[0, 1]
    assert ranker.predict_proba_one({"new": 9, "b": 2})[True] == pytest.approx(served)


@FORMS
def test_a_million_unscaled_rows_stay_accurate(pairs):
    """Two timestamps whose small difference is the signal, against exact rational arithmetic."""
    X, y = timestamps(10**6)
    ranker = PairwiseLeastSquares(pairs=pairs)
    for rows in np.split(np.arange(len(y)), 200):
        ranker.partial_fit(X[rows], y[rows])
    assert ranker.coef_[0] == pytest.approx(exact_weights(X, y, pairs), rel=1e-6)


@FORMS
@pytest.mark.parametrize("labels", [(False, True), (0, 1), (-1, 1)])
@pytest.mark.parametrize("first", [0, 1])
def test_a_run_of_one_class_waits(pairs, labels, first):
    ranker = PairwiseLeastSquares(pairs=pairs)
    assert ranker.predict_proba_one({"a": 1}) == {False: 0.5, True: 0.5}
    for a in range(51):
        ranker.learn_one({"a": a}, labels[first])
    assert ranker.predict_proba_one({"a": 0}) == ranker.predict_proba_one({"a": 99})
    assert ranker.predict_one({"a": 0}) == labels[first]
    ranker.learn_one({"a": 99}, labels[1 - first])
    assert ranker.classes_.tolist() == list(labels)
    assert np.sign(ranker.coef_[0, 0]) == 1 - 2 * first


@FORMS
def test_probabilities_are_near_the_truth_for_normal_classes(pairs):
    X, y = table(5000)
    truth = 1 / (1 + np.exp(1.5 - X.sum(axis=1) - np.log(0.35 / 0.65)))
    served = PairwiseLeastSquares(pairs=pairs).fit(X, y).predict_proba(X)[:, 1]
    assert log_loss(y, served) == pytest.approx(log_loss(y, truth), abs=0.005)


@FORMS
@pytest.mark.parametrize(
    ("refused", "message"),
    [
        (lambda r: r.learn_one({0: 1.0, 7: np.nan}, True), "feature 7 must be a finite"),
        (lambda r: r.learn_one({0: "3"}, True), "feature 0"),
        (lambda r: r.learn_one({0: 1e300}, True), "too large"),
        (lambda r: r.learn_one({0: 1.0}, 2), "neither of the two"),
        (lambda r: r.learn_one({0: 1.0}, None), "neither of the two"),
        (lambda r: r.predict_proba_one({"a": 1.0}), "by number"),
        (lambda r: r.partial_fit([[1, 2, np.nan]], [1]), "NaN"),
        (lambda r: r.partial_fit([[1, 2, 3]], [1], classes=[1, 2]), "neither of the two"),
        (lambda r: r.fit([[1], [2]], [1, 1]), "one class"),
        (lambda r: r.fit(pd.DataFrame([1, 2]), pd.Series([0, 1], [1, 0])), "pandas indexes"),
    ],
)
def test_bad_input_leaves_the_state_intact(pairs, refused, message):
    ranker = PairwiseLeastSquares(pairs=pairs).fit(*table())
    before = pickle.dumps(ranker)
    with pytest.raises(ValueError, match=message):
        refused(ranker)
    assert pickle.dumps(ranker) == before


def test_named_classes_and_changed_settings():
    with pytest.raises(ValueError, match="Name both"):
        PairwiseLeastSquares().learn_one({"a": 1}, "spam")
    ranker = PairwiseLeastSquares().partial_fit([[1]], ["spam"], classes=["spam", "ham"])
    assert list(ranker.predict_proba_one({0: 1})) == ["ham", "spam"]
    with pytest.raises(ValueError, match="cannot change"):
        ranker.set_params(alpha=2).partial_fit([[1]], ["ham"])


def test_it_ends_a_river_pipeline():
    from river import evaluate, metrics, preprocessing

    X, y = table(300)
    stream = [(dict(enumerate(x)), label) for x, label in zip(X.tolist(), y.tolist(), strict=True)]
    model = preprocessing.StandardScaler() | PairwiseLeastSquares(alpha=3)
    assert evaluate.progressive_val_score(stream, model, metrics.LogLoss()).get() < 0.5
    x = stream[0][0]
    assert model.clone(include_attributes=True).predict_proba_one(x) == model.predict_proba_one(x)
    assert model.clone().predict_proba_one(x) == {False: 0.5, True: 0.5}
    assert model.clone()[-1].alpha == 3


def test_a_first_row_that_is_bad_is_named():
    with pytest.raises(TypeError, match="dict of features; got list"):
        PairwiseLeastSquares().learn_one([1, 2], True)
    with pytest.raises(ValueError, match="missing"):
        PairwiseLeastSquares().learn_one({"a": 1}, None)
    with pytest.raises(ValueError, match="gamma"):
        KernelPairwiseLeastSquares(gamma=-1).fit(*table())


def test_kernel_ranker_is_the_linear_one_in_feature_space():
    X, y = table(40)
    gram = rbf_kernel(X, gamma=0.5)
    features = np.linalg.cholesky(gram)
    expected = features @ slow_weights(features, y, 2.0)
    for ranker, rows in [
        (KernelPairwiseLeastSquares(alpha=2, gamma=0.5), X),
        (KernelPairwiseLeastSquares(alpha=2, kernel="precomputed"), gram),
        (KernelPairwiseLeastSquares(alpha=2, kernel=np.dot), features),
    ]:
        ranker.fit(rows, y)
        assert ranker.decision_function(rows) - ranker.intercept_ == pytest.approx(expected)
    linear = PairwiseLeastSquares(alpha=2).fit(features, y)
    assert ranker.predict_proba(features) == pytest.approx(linear.predict_proba(features))


@pytest.mark.parametrize("pairs", ["all", "arriving"])
@pytest.mark.parametrize("scale", [1e-160, 1.0, 1e152])
def test_the_compiled_row_path_matches_lapack_after_every_row(pairs, scale):
    rng = np.random.default_rng(0)
    y = rng.random(60) < 0.4
    X = (rng.normal(size=(60, 5)) + y[:, None]) * [1, 1e-3, 1, 0, 1] * scale
    X[rng.random(X.shape) < 0.2] = 0
    by_row, by_table = (PairwiseLeastSquares(pairs=pairs, alpha=max(scale, 1) ** 2) for _ in "ab")
    for index, (row, label) in enumerate(zip(X, y, strict=True)):
        x = dict(enumerate(row.tolist()))
        if index % 3 == 2:  # in another order, and with its zeros left out
            x = {name: value for name, value in reversed(x.items()) if value}
        before = copy.copy(by_row)
        held = pickle.dumps(before)
        by_row.learn_one(x, label)
        assert pickle.dumps(before) == held  # no array is changed in place
        by_table.partial_fit(row[None], [label])
        np.testing.assert_allclose(by_row.coef_, by_table.coef_, rtol=1e-7, atol=1e-300)
        chances = list(by_row.predict_proba_one(x).values())
        np.testing.assert_allclose(chances, by_table.predict_proba(row[None])[0], rtol=1e-7)
