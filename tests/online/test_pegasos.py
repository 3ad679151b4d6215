import pickle

import numpy as np
import pytest
from scipy import sparse, stats
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC

from experiments.papers.figure_2013_1 import true_risks
from urace.online import Pegasos, RiskMonitor


def table(n=2000, d=4, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-0.5, 0.5, (n, d)) * (rng.random((n, d)) < 0.7)
    return X, np.where(X[:, 0] + X[:, 1] + 0.1 * rng.normal(size=n) > 0, 1, -1)


def slow_pegasos(X, y, alpha):
    """Algorithm 1, line by line: each hypothesis before its step."""
    w, path = np.zeros(X.shape[1]), []
    for t, (x, label) in enumerate(zip(X, y, strict=True), start=1):
        path.append(w)
        w = (1 - 1 / t) * w + (label * (w @ x) < 1) * label * x / (alpha * t)
        w = w / max(1, np.sqrt(alpha * (w @ w)))
    return np.array(path)


def hinge(margins):
    return np.maximum(0, 1 - margins)


@pytest.mark.parametrize("alpha", [1e-6, 1e-3, 0.7])
@pytest.mark.parametrize(
    "form", [np.asarray, np.asfortranarray, sparse.csr_array, sparse.coo_matrix]
)
@pytest.mark.parametrize("intercept", [False, True])
def test_steps_average_and_bound_match_the_algorithm(alpha, form, intercept):
    X, y = table()
    svm = Pegasos(alpha=alpha, max_norm=1, fit_intercept=intercept, keep_path=True)
    svm.partial_fit(form(X), y)
    full = np.c_[X, np.ones(len(X))] if intercept else X
    path = slow_pegasos(full, y, alpha)
    np.testing.assert_allclose(svm.coef_path_, path, rtol=1e-6, atol=1e-7)
    np.testing.assert_allclose(svm.decision_function(X), full @ path.mean(axis=0), atol=1e-6)
    losses = hinge(y * (path * full).sum(axis=1))
    monitor = RiskMonitor(bounds=(0, 1 + np.sqrt((1 + intercept) / alpha))).update(losses)
    assert (svm.mean_loss_, svm.risk_bound_) == pytest.approx((monitor.mean, monitor.upper), 1e-5)


def test_the_average_nears_the_least_svm_objective():
    X, y = table(200)
    exact = LinearSVC(C=1 / (0.01 * len(y)), loss="hinge", fit_intercept=False, random_state=0)
    least, reached = (
        0.01 / 2 * (w @ w) + hinge(y * (X @ w)).mean()
        for w in (exact.fit(X, y).coef_[0], Pegasos(alpha=0.01).fit(X, y).coef_[0])
    )
    assert reached == pytest.approx(least, rel=0.001)


def test_batching_and_pickling_change_nothing():
    X, y = table()
    whole = Pegasos(max_norm=1, target=0.75).partial_fit(X, y)
    parts = Pegasos(max_norm=1, target=0.75)
    for rows in np.split(np.arange(len(y)), [1, 2, 64, 100, 777, 1900]):
        parts = pickle.loads(pickle.dumps(parts.partial_fit(X[rows], y[rows])))
    assert whole.reached_target_
    assert (parts.n_steps_, parts.risk_bound_) == (whole.n_steps_, whole.risk_bound_)
    assert np.array_equal(parts.coef_, whole.coef_)
    assert np.array_equal(*(svm.predict_gibbs(X, random_state=0) for svm in (parts, whole)))


def test_certificate_covers_the_average_and_gibbs_risks_at_every_check():
    X, y = table(100)
    failed = 0
    for seed in range(40):
        svm = Pegasos(alpha=0.05, delta=0.1, max_steps=4000, keep_path=True, random_state=seed)
        risks = hinge(svm.fit(X, y).coef_path_ @ X.T * y).mean(axis=1)
        steps = svm.history_["steps"]
        failed += (risks.cumsum()[steps - 1] / steps > svm.history_["risk_bound"]).any()
        assert hinge(y * svm.decision_function(X)).mean() <= risks.mean() + 1e-12
        assert svm.risk_bound_ < risks.mean() + 0.06
    assert failed <= 4


def test_the_figures_true_risk_is_the_mean_loss_on_many_rows():
    X, normal = np.random.default_rng(0).uniform(-1, 1, (400_000, 2)), np.array([0.3, -0.8])
    path = np.array([[0, 0], [1, -3], [-4, 2], [10, 0]])
    sampled = hinge(np.sign(X @ normal) * (path @ X.T)).mean(axis=1)
    assert true_risks(path, normal) == pytest.approx(sampled, rel=0.01)


def test_gibbs_draws_are_uniform_over_the_hypotheses():
    X, y = np.ones((8, 1)), np.ones(8)
    svm = Pegasos(alpha=0.013, gibbs_draws=4000, keep_path=True).partial_fit(X, y)
    counts = (np.array(svm._draws)[:, :1] == svm.coef_path_[:, 0]).sum(axis=0)
    assert counts.sum() == 4000
    assert stats.chisquare(counts).pvalue > 0.001
    # Only the first hypothesis, which is 0, does not say "positive".
    labels = svm.predict_gibbs(np.ones((4000, 1)), random_state=0)
    assert labels.mean() == pytest.approx(7 / 8, abs=0.03)


def test_it_stops_at_the_first_check_under_the_target(capsys):
    X, y = table()
    svm = Pegasos(target=0.7, verbose=True).fit(X, y)
    assert svm.history_["risk_bound"][:-1].min() > 0.7 >= svm.risk_bound_
    assert svm.n_steps_ == svm.history_["steps"][-1]
    assert len(capsys.readouterr().out.splitlines()) == len(svm.history_)
    with pytest.warns(ConvergenceWarning, match="above the target"):
        assert not Pegasos(target=0.01, max_steps=500).fit(X, y).reached_target_


def test_a_stream_never_inherits_a_tables_certificate():
    X, y = table()
    assert Pegasos().fit(X, y).partial_fit(X, y).risk_bound_ == np.inf
    svm = Pegasos(max_norm=1, max_steps=5000, keep_path=True).fit(X, y)
    svm.partial_fit(*table(5, seed=1))
    assert svm.risk_bound_ > 5
    assert svm.coef_[0] == pytest.approx(svm.coef_path_[-5:].mean(axis=0))


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        ([[0, 0, 0, 0], [1, 1, 0, 0]], [1, 1], "Row 1 has norm 1.414214, beyond max_norm=1"),
        (sparse.csr_array(([0.6, 0.6], [0, 0], [0, 2]), (1, 4)), [1], "norm 1.2"),
        ([[0, 0, 0, np.nan]], [1], "NaN"),
        ([[0, 0, 0, 0]], [np.nan], "NaN"),
        ([[0, 0, 0, 0]], [0], "neither of the two"),
        ([[0, 0, 0]], [1], "features"),
    ],
)
def test_bad_input_leaves_the_state_intact(X, y, message):
    svm = Pegasos(max_norm=1).partial_fit(*table(100))
    before = pickle.dumps(svm)
    with pytest.raises(ValueError, match=message):
        svm.partial_fit(X, y)
    assert pickle.dumps(svm) == before


def test_an_interrupted_batch_is_undone(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    svm = Pegasos(max_norm=1, keep_path=True).partial_fit(*table(100))
    before = pickle.dumps(svm)
    monkeypatch.setattr(RiskMonitor, "upper", property(interrupt))
    with pytest.raises(KeyboardInterrupt):
        svm.partial_fit(*table())
    assert pickle.dumps(svm) == before


def test_settings_that_would_void_the_bound_are_refused():
    X, y = table(100)
    with pytest.raises(ValueError, match="needs max_norm"):
        Pegasos(target=0.5).partial_fit(X, y)
    with pytest.raises(ValueError, match="cannot change"):
        Pegasos(max_norm=1).partial_fit(X, y).set_params(max_norm=2).partial_fit(X, y)
    with pytest.raises(ValueError, match="alpha"):
        Pegasos(alpha=0).fit(X, y)
    with pytest.raises(ValueError, match="overflow"):
        Pegasos(alpha=1e-300).fit(X, y)


@pytest.mark.parametrize("intercept", [False, True])
def test_the_last_iterate_is_the_algorithms_output(intercept):
    X, y = table()
    svm = Pegasos(alpha=0.01, fit_intercept=intercept).partial_fit(X[:-1], y[:-1])
    last = slow_pegasos(np.c_[X, np.full(len(X), intercept)], y, 0.01)[-1]
    np.testing.assert_allclose(np.r_[svm.last_coef_[0], svm.last_intercept_], last, atol=1e-9)
