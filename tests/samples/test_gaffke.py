"""Method "gaffke", against exact distributions and a simulation of its definition."""

import math
from fractions import Fraction

import numpy as np
import pytest
from scipy import stats

import urace
from urace.bounds import _gaffke as integral, log_gaffke
from urace.samples import _gaffke as method

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def right_or_wrong(wins, losses, ties):
    counts = [wins, losses, ties]
    order = np.random.default_rng(0).permutation(sum(counts))
    return np.repeat([1, 0, 1], counts)[order], np.repeat([0, 1, 1], counts)[order]


def own_interval(values, **given):
    place = urace.rank(None, {"a": values}, method="gaffke", **given).standings[0]
    return place.low, place.high


def exactly(a):
    """P(Σ a·E ≤ 0) for distinct ``a``, by partial fractions."""
    a = [Fraction(each) for each in a]
    return float(sum(math.prod(x / (x - y) for y in a if y != x) for x in a if x < 0))


@pytest.mark.parametrize(
    "counts", [(1, 0, 0), (0, 0, 3), (6, 0, 0), (3, 3, 1), (2, 9, 40), (41, 0, 5), (700, 500, 9000)]
)
def test_on_right_or_wrong_items_it_is_the_sign_test(counts):
    wins, losses, _ = counts
    expected = stats.binomtest(wins, wins + losses).pvalue if wins + losses else 1
    result = urace.compare(None, *right_or_wrong(*counts), method="gaffke")
    assert result.p_value == pytest.approx(expected, rel=1e-6)
    assert result.guaranteed


@pytest.mark.parametrize("rows", [10**power for power in range(8)])
def test_the_integral_is_binomial_at_any_size_and_far_into_the_tail(rows):
    for p in (0.9, 0.4, 0.025, 1e-6, 1e-12):
        wins = max(int(stats.binom.isf(p, rows, 0.5)), 1)
        found = log_gaffke(np.array([1.0, -1.0]), np.array([wins, rows - wins + 1.0]))
        assert math.exp(found) == pytest.approx(stats.binom.sf(wins - 1, rows, 0.5), rel=1e-6)
        for hits in {1, rows // 10 + 1, rows}:
            mean = stats.beta.ppf(p, hits, rows - hits + 1)
            found = log_gaffke(np.array([1 - mean, -mean]), np.array([hits, rows - hits + 1.0]))
            assert math.exp(found) == pytest.approx(stats.binom.sf(hits - 1, rows, mean), rel=1e-6)


def test_the_integral_equals_partial_fractions_on_values_of_every_scale():
    rng = np.random.default_rng(0)
    for _ in range(100):
        size = rng.integers(2, 30)
        a = (rng.normal(size=size) + rng.uniform(-1, 2)) * rng.lognormal(0, rng.uniform(0, 4), size)
        assert math.exp(log_gaffke(a, np.ones(size))) == pytest.approx(exactly(a), rel=1e-6)


def test_the_series_changes_nothing(monkeypatch):
    rng = np.random.default_rng(0)
    sums = [
        np.append(-rng.uniform(1, 300), rng.standard_t(dof, 3000) + rng.uniform(0, 0.3))
        for dof in (1, 2, 3, 30) * 3
    ]
    quick = [log_gaffke(a, np.ones(3001)) for a in sums]
    monkeypatch.setattr(integral, "_FEW", math.inf)
    assert quick == pytest.approx([log_gaffke(a, np.ones(3001)) for a in sums], abs=1e-7)


@pytest.mark.parametrize(
    ("hits", "rows"), [(0, 1), (1, 1), (0, 50), (3, 50), (50, 50), (900, 5000)]
)
def test_the_interval_of_a_rate_is_that_of_clopper_and_pearson(hits, rows):
    values = np.random.default_rng(0).permutation(np.arange(rows) < hits)
    (low, high), exact = own_interval(values), stats.binomtest(hits, rows).proportion_ci()
    assert (low, high) == pytest.approx(exact, abs=1e-5)
    assert low <= exact.low <= exact.high <= high


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("kind", ["constant", "grades", "skewed"])
def test_the_ends_are_quantiles_of_its_definition(kind, weighted):
    rng = np.random.default_rng(0)
    values = {
        "constant": np.full(25, 2.0),
        "grades": rng.integers(1, 6, 25),
        "skewed": 1 + 4 * rng.random(25) ** 5,
    }[kind]
    weights = rng.uniform(0, 2, 25) if weighted else np.ones(25)
    given = {"sample_weight": weights, "max_weight": 3} if weighted else {}
    low, high = own_interval(values, bounds=(1, 5), greater_is_better=False, delta=0.2, **given)
    draws = rng.exponential(size=(40_000, 26)) * np.append(weights, given.get("max_weight", 1))
    assert np.mean(draws @ (np.append(values, 1) - low) <= 0) == pytest.approx(0.1, abs=0.005)
    assert np.mean(draws @ (np.append(values, 5) - high) >= 0) == pytest.approx(0.1, abs=0.005)


@pytest.mark.parametrize(
    ("usual", "rare", "chance"), [(0.1, 1, 0.05), (0.9, 0, 0.1), (0.3, 0, 0.3)]
)
def test_intervals_cover_on_two_point_data(usual, rare, chance):
    """The chance of a miss is summed over every sample of 15, so a breach cannot hide."""
    truth, below, above = usual + chance * (rare - usual), 0, 0
    for count in range(16):
        low, high = own_interval(np.repeat([rare, usual], [count, 15 - count]))
        below += stats.binom.pmf(count, 15, chance) * (high < truth)
        above += stats.binom.pmf(count, 15, chance) * (low > truth)
    assert max(below, above) <= 0.025


def test_a_heavy_row_that_was_never_drawn_is_allowed_for():
    """One row in 30 weighs 50 and is wrong. Half of all samples of 20 have none."""
    low, _ = own_interval(np.ones(20), sample_weight=np.ones(20), max_weight=50)
    assert low < 29 / (29 + 50)
    result = urace.rank(None, {"a": np.ones(20)}, method="gaffke", sample_weight=np.ones(20))
    assert not result.guaranteed
    assert "max_weight=" in str(result)


def random_table(rng, candidates):
    rows, skills = rng.integers(1, 300), rng.uniform(0, 0.3, candidates)
    values = (rng.random((rows, candidates)) + skills).clip(0, 1) ** rng.choice([1, 8])
    return values.round(rng.choice([0, 1, 9])) * rng.choice([1, 0.2])


def test_rank_shares_delta_among_the_rivals_and_skips_only_the_hopeless(monkeypatch):
    a, b = right_or_wrong(6, 0, 9)  # one-sided, p is 1/64
    assert urace.rank(None, {"a": a, "b": b}, method="gaffke", delta=1 / 63).winner == "a"
    for delta, count in ((2 / 63, 2), (2 / 65, 3)):
        result = urace.rank(None, {"a": a, "b": b, "c": a}, method="gaffke", delta=delta)
        assert len(result.survivors) == count

    def survivors():
        rng = np.random.default_rng(0)
        tables = [(random_table(rng, 4), 10 ** rng.uniform(-6, -0.3)) for _ in range(18)]
        return [urace.rank(None, t, method="gaffke", delta=d).survivors for t, d in tables]

    quick = survivors()
    monkeypatch.setattr(method, "_HOPELESS", 0)
    assert quick == survivors()
    assert {len(each) for each in quick} >= {2, 3, 4}


def test_for_a_pair_it_shows_all_that_betting_does_and_the_verdict_says_so():
    rng = np.random.default_rng(1)
    for trial in range(16):
        a, b = random_table(rng, 2).T
        given = {"sample_weight": rng.random(len(a)), "max_weight": 2} if trial % 2 else {}
        bet, sharp = (urace.compare(None, a, b, method=m, **given) for m in ("betting", "gaffke"))
        assert bet.low <= sharp.low <= sharp.high <= bet.high
        assert sharp.p_value <= bet.p_value
    a, b = right_or_wrong(30, 14, 100)
    assert "'gaffke' is proved too, and shows at least as much" in urace.compare(None, a, b).verdict
    assert urace.compare(None, a, b, method="gaffke").low > 0
    three = urace.rank(None, {"a": a, "b": b, "c": b}).verdict
    assert "new rows only" in three.partition("Test those by method 'gaffke'")[0]
    assert "gaffke" not in urace.compare(np.arange(144) % 2, a, b).verdict


def test_it_takes_any_bounded_mean_and_refuses_the_rest():
    rng = np.random.default_rng(0)
    y, day = rng.random(400) < 0.5, np.arange(400) // 20
    a, b = (0.2 * y + 0.8 * rng.random(400) for _ in "ab")
    brier = urace.compare(y, a, b, metric="brier", method="gaffke")
    losses = urace.compare(None, (a - y) ** 2, (b - y) ** 2, method="gaffke")
    assert (brier.low, brier.high) == pytest.approx((losses.low, losses.high), abs=1e-5)
    by_day = [urace.auc(y[day == each], a[day == each]).estimate for each in range(20)]
    grouped = urace.auc(y, a, groups=day, method="gaffke")
    assert (grouped.low, grouped.high) == pytest.approx(own_interval(by_day))
    for call, problem in [
        (lambda: urace.auc(y, a, method="gaffke"), "is for a mean"),
        (lambda: urace.compare(y, a, b, method="gaffke"), "is for a mean"),
        (lambda: urace.compare(y, a, b, method="gaffke", metric="mse"), "without finite bounds"),
        (lambda: urace.compare(None, a, b, method="gaffke", groups=day, pooled=True), "pooled"),
    ]:
        with pytest.raises(ValueError, match=problem):
            call()
