"""Each proved inequality fails at most δ of the time.

Each test also finds a share of the radius that fails more often, so it would notice a breach.
"""

import numpy as np
import pytest
from scipy import stats

import urace
from urace import bounds
from urace.bounds._anytime import _BETS, _PENALTIES

DELTA = 0.1


def assert_covers(errors, radius, *, too_little, chances=None):
    """``errors`` has a line for each run, and in it any number of claims that must all hold."""

    def failure(share):
        failed = (errors > share * radius).reshape(len(errors), -1).any(axis=1)
        return np.average(failed, weights=chances)

    assert failure(1) <= DELTA < failure(too_little)


@pytest.mark.parametrize(("order", "n", "p"), [(1, 3000, 0.5), (2, 100_001, 0.7), (3, 10**7, 0.6)])
def test_bounds_on_u_statistics_hold_exactly(order, n, p):
    """For the product of Bernoulli(p) rows, every estimate is a function of the count of ones."""
    ones = np.arange(*stats.binom.interval(1 - 1e-12, n, p))

    def all_ones(size):
        return np.prod([(ones - i) / (n - i) for i in range(size)], axis=0)

    mean, options = p**order, {"n": n, "order": order, "delta": DELTA}
    radii = [
        bounds.hoeffding(**options),
        bounds.bernstein(mean * (1 - mean), **options),
        bounds.arcones(p ** (2 * order - 1) * (1 - p), **options),
        bounds.empirical_bernstein(2 * (all_ones(order) - all_ones(2 * order)), **options),
        bounds.empirical_arcones(all_ones(2 * order - 1), **options),
    ]
    errors, chances = abs(all_ones(order) - mean), stats.binom.pmf(ones, n, p)
    for radius, share in zip(radii, [0.25, 0.45, 0.15, 0.3, 0.1], strict=True):
        assert_covers(errors, radius, too_little=share, chances=chances)


def ranking_errors(runs, checks, rate=0.3):
    """|R̂ − R| and Σ̂² after each count of rows, for a scorer with three values, and so ties."""
    rng = np.random.default_rng(0)
    risk = 2 * rate * (1 - rate) / 8
    found = []
    for _ in range(runs):
        y = rng.random(checks[-1]) < rate
        scores = y + rng.integers(0, 2, len(y))
        running = urace.RunningAUC()
        for rows in np.split(np.arange(len(y)), checks[:-1]):
            running.update(y[rows], scores[rows])
            found.append([abs(running.risk - risk), running.kernel_variance])
    return np.transpose(found).reshape(2, runs, -1)


def test_the_test_set_bound_holds():
    errors, variances = ranking_errors(300, [4000])
    assert_covers(errors, bounds.ranking_test_set(variances, 4000, delta=DELTA), too_little=0.1)


def test_the_online_ranking_bound_holds_at_all_times():
    pairs = 2 ** np.arange(1, 13)
    errors, variances = ranking_errors(100, 2 * pairs)
    radius = bounds.ranking_online(variances, pairs, 2 * pairs[-1], delta=DELTA)
    assert_covers(errors, radius, too_little=0.04)


@pytest.fixture(scope="module")
def learner():
    """Risks and losses of 2,000 runs, in which a loss makes the next hypothesis worse.

    A row is a uniform number, and the loss is 1 if it is below the hypothesis's risk. The last
    array holds each hypothesis's loss on the row after its own.
    """
    rows = np.random.default_rng(0).random((2001, 2000))
    risks = np.full(rows.shape, 0.35)
    for t in range(2000):
        risks[t + 1] += 0.3 * (rows[t] < risks[t])
    return risks[:-1].T, (rows < risks)[:-1].T, (rows[1:] < risks[:-1]).T


def test_bounds_on_martingales_hold(learner):
    risks, losses, _ = learner
    n, excess = 2000, (risks - losses).sum(axis=1)
    for radius, share in [
        (bounds.azuma_hoeffding(n * 0.65**2, delta=DELTA), 0.35),
        (bounds.azuma_mean(n, limit=0.65, delta=DELTA) * n, 0.35),
        (bounds.freedman(n * 0.35 * 0.65, delta=DELTA), 0.5),
        (bounds.cesa_bianchi_gentile(losses.mean(axis=1), n, delta=DELTA) * n, 0.04),
    ]:
        assert_covers(excess, radius, too_little=share)


def test_the_variance_estimate_is_unbiased_and_its_bound_holds(learner):
    risks, losses, later = learner
    variance = bounds.instantaneous_variance(losses, later)
    truth = (risks * (1 - risks)).sum(axis=1)
    assert 2000 * variance.mean() == pytest.approx(truth.mean(), rel=0.002)
    margin = bounds.variance_sum_bound(variance, 2000, delta=DELTA) - 2000 * variance
    assert_covers(truth - 2000 * variance, margin, too_little=0.2)


def test_the_step_that_proves_the_anytime_bound():
    """exp(λξ − ψ(λ)ξ²) ≤ 1 + λξ, with equality at ξ = −1. Its simulation is `RiskMonitor`'s."""
    xi = np.linspace(-1, 1, 2001)[:, None]
    slack = 1 + _BETS * xi - np.exp(_BETS * xi - _PENALTIES * xi**2)
    assert slack.min() > -1e-15
    assert slack[0] == pytest.approx(0, abs=1e-15)
