"""Each inequality at a point where its logarithm is a round number, worked out from the paper."""

from math import exp, log, sqrt

import numpy as np
import pytest
from scipy import optimize

from urace import bounds


def delta(a, logarithm=4):
    """The δ at which ln(a/δ) is ``logarithm``."""
    return a * exp(-logarithm)


def test_reversal():
    assert bounds.reversal(3, 100, 9, 5, delta=delta(3)) == pytest.approx(0.6 + 0.2)


def test_reversal_lies_between_the_tails_root_and_twice_it():
    a, b, c, d = 10 ** np.random.default_rng(0).uniform(-1, 3, (4, 500))
    radius = bounds.reversal(a, b, c, d, delta=0.05)

    def tail(epsilon):
        return a * np.exp(-b * epsilon**2 / (c + d * epsilon))

    assert (tail(radius) <= 0.05).all()
    assert (tail(radius / 2) > 0.05).all()


def test_hoeffding():
    assert bounds.hoeffding(200, delta=delta(2)) == pytest.approx(0.2)
    assert bounds.hoeffding(1009, order=10, delta=delta(2)) == pytest.approx(0.2)


def test_bernstein():
    assert bounds.bernstein(0.125, 302, order=3, delta=delta(2)) == pytest.approx(0.1 + 8 / 300)


def test_arcones():
    # b_2 = 32·2 + 1/6 and b_3 = 64·9 + 2/27.
    assert bounds.arcones(0.25, 20_000, delta=delta(4)) == pytest.approx(0.02 + 385 / 6 * 4e-4)
    assert bounds.arcones(1 / 6, 30_000, order=3, delta=delta(4)) == pytest.approx(
        0.02 + 15554 / 27 * 4e-4
    )


def test_arcones_constant_hides_its_smaller_variance():
    """Remark 3, for z·z' on uniform rows: Σ² = 7/144 and σ² = 1/48."""
    pairs = np.array([10**5, 10**9])
    ratio = bounds.arcones(1 / 48, 2 * pairs) / bounds.bernstein(7 / 144, 2 * pairs)
    assert ratio[0] > 2
    assert ratio[1] == pytest.approx(sqrt(6 / 7 * log(80) / log(40)), rel=0.03)


def test_empirical_bernstein():
    assert bounds.empirical_bernstein(0.5, 300, order=3, delta=delta(4)) == pytest.approx(0.2 + 0.2)


def test_empirical_arcones():
    # 5√4 + b_4 = 10 + 128·64 + 1/24.
    assert bounds.empirical_arcones(0.5, 4 * 10**6, order=4, delta=delta(8)) == pytest.approx(
        0.004 + (8202 + 1 / 24) * 4e-6
    )


def test_ranking_test_set():
    assert bounds.ranking_test_set(0.25, [400, 401], delta=delta(4)) == pytest.approx(0.1 + 0.1)


def test_ranking_online():
    assert bounds.ranking_online(0.25, 900, 1999, delta=delta(2000, 9)) == pytest.approx(0.1 + 0.1)


@pytest.mark.parametrize("n", [4, 100, 10**6])
def test_ranking_online_pays_for_its_intervals(n):
    pairs, variance = np.arange(2, min(n // 2, 500) + 1), np.linspace(0, 1, 5)[:, None]
    each = bounds.ranking_test_set(variance, 2 * pairs, delta=4 * 0.05 / (n + 1) ** 2)
    assert (bounds.ranking_online(variance, pairs, n) >= each).all()


def test_azuma_hoeffding():
    assert bounds.azuma_hoeffding(50, delta=delta(1)) == pytest.approx(20)


def test_azuma_mean():
    assert bounds.azuma_mean(200, limit=0.5, delta=delta(1)) == pytest.approx(0.1)


def test_freedman():
    assert bounds.freedman(50, delta=delta(1)) == pytest.approx(20 + 8 / 3)


def test_instantaneous_variance():
    first, second = [[0, 0.5, 1], [1, 1, 1]], [1, 0, 1]
    assert bounds.instantaneous_variance(first, second) == pytest.approx([1.25 / 6, 1 / 6])


def test_variance_sum_bound():
    assert bounds.variance_sum_bound(0.4, 200, delta=delta(1)) == pytest.approx(80 + 20)


@pytest.mark.parametrize(("form", "root"), [("printed", 20), ("corrected", sqrt(800))])
def test_martingale_bernstein(form, root):
    # β = 80 + 20.
    radius = bounds.martingale_bernstein(0.4, 200, form=form, delta=delta(2))
    assert radius == pytest.approx(root / 200 + 8 / 600)


@pytest.mark.parametrize(("form", "root"), [("printed", 20), ("corrected", sqrt(800))])
def test_online_bernstein(form, root):
    radius = bounds.online_bernstein(0.4, 201, form=form, delta=delta(2))
    assert radius == pytest.approx(root / 201 + 8 / 603)


def test_online_bernstein_has_the_rate_of_26():
    n, variance = 10.0 ** np.arange(2, 13), np.array([[0], [0.01], [0.5]])
    root = bounds.online_bernstein(variance, n, form="printed", delta=delta(2)) - 8 / (3 * n)
    rate = np.sqrt(4 * variance / n) + (4 / n) ** 0.75
    assert ((rate / 2 < root) & (root <= rate)).all()


def test_cesa_bianchi_gentile():
    radius = bounds.cesa_bianchi_gentile(0.25, 900, delta=delta(225 + 3, 9))
    assert radius == pytest.approx(0.1 + 0.36)


def total_at_bet(bet, squared_errors):
    return ((-log(1 - bet) - bet) * squared_errors + log(16 / 0.05)) / bet


@pytest.mark.parametrize("squared_errors", [0, 1, 30, 1e3, 1e5, 1e8])
def test_anytime_bernstein(squared_errors):
    odds = [2.0**power for power in range(3, -13, -1)]
    expected = min(total_at_bet(o / (1 + o), squared_errors) for o in odds)
    assert bounds.anytime_bernstein(squared_errors, 10**9) * 10**9 == pytest.approx(expected)


def test_anytime_bernstein_loses_little_to_its_grid_of_bets():
    for squared_errors in np.geomspace(1, 1e8, 100):
        best = optimize.minimize_scalar(total_at_bet, bounds=(1e-5, 0.999), args=(squared_errors,))
        assert bounds.anytime_bernstein(squared_errors, 10**9) * 10**9 < 1.07 * best.fun


def test_interval_scales_cuts_and_marks_what_says_nothing():
    low, high, vacuous = bounds.interval(0.5, [0.1, 0.5, 0.75, np.inf], bounds=(-1, 1))
    assert low == pytest.approx([0.3, -0.5, -1, -1])
    assert high == pytest.approx([0.7, 1, 1, 1])
    assert vacuous.tolist() == [False, False, True, True]
