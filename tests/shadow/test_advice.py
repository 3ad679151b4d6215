"""The tests on a challenger's gaps: against a slow twin, and their error rates."""

import itertools
import math
from functools import partial

import numpy as np
import pytest
from scipy import integrate, signal, stats

from urace.bounds import anytime_bernstein
from urace.shadow._advice import Rule, _Betting, _log_e_value, advise, schedule


def advice(gaps, reach=None, margin=0.0, delta=0.05, skew=True):
    starts, shares = schedule(np.ones((1, len(gaps)), bool))
    return advise(
        gaps, starts, delta * shares[0], np.arange(1, len(gaps) + 1), margin, Rule(reach, skew)
    )


def slow_normal(gaps, first, value, skew):
    """The evidence that the mean of ``gaps[first:]`` is not ``value``, for one side."""
    window = gaps[first:]
    n, deviations = len(window), window - window.mean()
    if n < 5:
        return 0.0
    r = deviations[1:] @ deviations[:-1] / (deviations @ deviations)
    rho = min(max(r + (1 + 3 * r) / n, 0), 0.95)
    worth, c = (1 - rho) / (1 + rho), 1 + n / 10
    variance = window.var(ddof=1) / n
    t = abs(window.mean() - value) * (worth / variance) ** 0.5
    if skew:
        a = min(stats.skew(window if window.mean() > value else -window), 0) / n**0.5
        t = max(0, min(t, t + a * t**2 / 3 + a**2 * t**3 / 27 + a / 6))
    t2, dof = t**2, worth * (n - 1)
    return 2 * c**-0.5 * ((1 + t2 / dof) / (1 + t2 / dof / c)) ** ((dof + 1) / 2)


def slow_betting(gaps, first, value, reach):
    assert abs(gaps).max() <= reach
    guesses = [gaps[:t].sum() / (t + 1) for t in range(first, len(gaps))]
    lead = abs((gaps[first:] - value).sum()) / (2 * reach)
    errors = (((gaps[first:] - guesses) / (2 * reach)) ** 2).sum()
    return integrate.quad(lambda b: math.exp(b * lead + (math.log1p(-b) + b) * errors), 0, 1)[0]


def contradicted(window, side):
    """``window`` is less the margin."""
    half = len(window) // 2
    spans = {min(2**power, half) for power in range(half.bit_length())}
    return side * window[-half:].mean() <= 0 or any(
        side * window[-span:].mean() < -2 * window[:-span].std(ddof=1) / span**0.5 for span in spans
    )


@pytest.mark.parametrize(
    ("reach", "skew"), [(None, True), (None, False), (1.0, True), (0.55, True)]
)
@pytest.mark.parametrize("margin", [0.0, 0.05])
def test_every_decision_and_interval_against_a_slow_twin(reach, skew, margin):
    evidence = partial(slow_betting, reach=reach) if reach else partial(slow_normal, skew=skew)
    rng = np.random.default_rng(0)
    noise = signal.lfilter([1], [1, -0.3], rng.normal(size=110)) * (0.1 if reach else 0.35)
    gaps = np.clip(
        np.repeat([0.6, -0.6, 0.0], [30, 65, 15] if reach else [45, 50, 15]) + noise, -1, 1
    )
    fast, seen = advice(gaps, reach, margin, skew=skew), set()
    gaps = np.array([min(max(gap, -reach), reach) for gap in gaps]) if reach else gaps
    for end in range(5, len(gaps) + 1):
        past, side, gain_shown = gaps[:end], 0, False
        alphas = {
            first: 0.05 * (1.5 / (k + 1.5) - 1.5 / (k + 2.5))
            for k, first in enumerate(range(0, end, 10))
        }
        for first, alpha in alphas.items():
            if evidence(past, first, margin) > 1 / alpha:
                shown = np.sign(past[first:].mean() - margin)
                gain_shown |= shown == 1
                side = side if contradicted(past[first:] - margin, shown) else shown
        at, first = end - 1, fast.first[end - 1]
        assert (fast.side[at], fast.stale[at]) == (side, gain_shown and not side)
        assert fast.gain[at] == pytest.approx(past[first:].mean())
        for limit in filter(np.isfinite, (fast.low[at], fast.high[at])):
            assert evidence(past, first, limit) == pytest.approx(1 / alphas[first], rel=1e-6)
        assert (fast.low[at] > margin) == (side == 1 or fast.stale[at])
        seen.add((side, fast.stale[at]))
    assert seen == {(1, False), (0, False), (0, True), (-1, False)}


@pytest.mark.parametrize("day", [0, 3])
def test_a_huge_early_gap_does_not_blur_the_skew_of_later_tests(day):
    gaps = 2 - np.random.default_rng(0).exponential(size=80)
    gaps[day] = -1e6
    fast = advise(gaps, np.array([0, 10]), np.array([0.01, 0.01]), np.array([70, 80]), 0.0, Rule())
    assert list(fast.first) == [10, 10]
    for end, low in zip([70, 80], fast.low, strict=True):
        assert slow_normal(gaps[:end], 10, low, skew=True) == pytest.approx(100, rel=0.01)


@pytest.mark.parametrize("chance", [0.02, 0.2, 0.5, 0.9])
@pytest.mark.parametrize("earlier", [[], [9.0] * 30, [-9.0] * 30])
def test_the_clipped_bet_is_fair_over_every_path(chance, earlier):
    """Each gap is -50 with this chance, and else 3. The clip is 0.5, and the test takes 7 gaps."""
    mean, first, expected = 0.5 - chance, np.array(len(earlier)), np.zeros(2)
    for path in itertools.product([-50.0, 3.0], repeat=7):
        gaps = Rule(0.5).clipped(np.array([*earlier, *path]))
        lead, errors = (gaps[first:] - mean).sum(), _Betting(gaps, 0.5)._between(first, len(gaps))
        wealths = [
            integrate.quad(lambda b, s=s, v=errors: math.exp(b * (s + v)) * (1 - b) ** v, 0, 1)[0]
            for s in (lead, -lead)
        ]
        assert math.exp(_log_e_value(abs(lead), errors)) == pytest.approx(max(wealths))
        expected += np.prod(np.where(np.array(path) < 0, chance, 1 - chance)) * np.array(wealths)
    assert (expected <= 1).all()


def test_the_shares_sum_to_at_most_one_however_challengers_come_and_go():
    rng = np.random.default_rng(0)
    joins = np.append(0, rng.integers(3000, size=40))
    present = (np.arange(3000) >= joins[:, None]) & (rng.random((41, 3000)) < 0.9)
    present[0] = True
    starts, shares = schedule(present)
    assert 0.98 < shares.sum() <= 1
    assert np.diff(starts).max() == 10
    assert set(present.argmax(axis=1)) <= set(starts)
    # What was promised to a test never changes with what came after it.
    earlier = schedule(present[:, :500]).shares
    assert np.array_equal(earlier, shares[:, : earlier.shape[1]])


@pytest.mark.parametrize(
    ("draw", "reach", "delta"),
    [
        (lambda rng: rng.normal(size=150), None, 0.05),
        (lambda rng: signal.lfilter([1], [1, -0.3], rng.normal(size=150)), None, 0.1),
        (lambda rng: 1 - rng.exponential(size=150), None, 0.05),
        (lambda rng: np.where(rng.random(150) < 0.1, -0.9, 0.1), 1.0, 0.2),
        (lambda rng: rng.choice([-1.0, 1.0], 150), 1.0, 0.2),
        (lambda rng: rng.choice([-0.1, 0.0, 5.0], 150), 0.1, 0.2),
    ],
)
def test_with_nothing_to_gain_promotion_is_rarely_ever_advised(draw, reach, delta):
    rng = np.random.default_rng(1)
    alarms = [(advice(draw(rng), reach, delta=delta).side == 1).any() for _ in range(250)]
    assert np.mean(alarms) <= delta


def test_the_proved_interval_is_narrower_than_the_risk_monitors():
    gaps = np.random.default_rng(0).uniform(-0.2, 0.2, 5000)
    found = advise(gaps, np.array([0]), np.array([0.025]), np.array([5000]), 0.0, Rule(1.0))
    radius = found.gain[0] - found.low[0]
    assert 0.6 < radius / (2 * anytime_bernstein(gaps @ gaps / 4, 5000, delta=0.025)) < 0.9


def test_a_late_gain_is_found_and_an_old_one_lapses():
    noise = np.random.default_rng(0).normal(size=500)
    late = advice(noise + np.repeat([-0.5, 1.0], [400, 100]))
    assert (late.side[399], late.side[-1]) == (-1, 1)
    assert 380 <= late.first[-1] <= 430
    old = advice(noise + np.repeat([3.0, -0.2], [60, 440]))
    assert old.side[59] == 1
    assert not (old.side[130:] == 1).any()


@pytest.mark.parametrize("gap", [0.0, 0.1, 1e9])
def test_gaps_that_never_vary_show_nothing_under_normal(gap):
    assert not advice(np.full(60, gap)).side.any()


@pytest.mark.parametrize("reach", [None, 1.0, 0.3])
def test_the_quick_bound_never_hides_a_test_that_shows_a_gain(reach):
    gaps = np.random.default_rng(0).uniform(-1, 1, 400)
    one_test = gaps, np.array([0]), np.array([0.01]), np.arange(50, 401, 50)
    plain = advise(*one_test, 0.0, Rule(reach))
    for at, low in enumerate(plain.low):
        just_shown = advise(*one_test, low - 1e-6, Rule(reach))
        assert just_shown.side[at] == 1 or just_shown.stale[at]
