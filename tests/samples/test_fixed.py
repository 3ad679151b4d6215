import json
import math

import numpy as np
import pandas as pd
import pytest
import slow_intervals as slow
from pair_counts import by_definition, delong, ordered_right
from scipy.stats import norm

import urace

METHODS = pytest.mark.parametrize("method", ["betting", "delong", "bernstein", "hoeffding"])
PAIRED = pytest.mark.parametrize("method", ["betting", "delong"])
SHAPES = [(1, 1), (1, 30), (4, 5), (12, 60), (70, 25), (150, 150)]


def sample(positives, negatives, skill, seed=0, places=1):
    rng = np.random.default_rng(seed)
    y = rng.permutation(positives + negatives) < positives
    return y, (skill * y + rng.normal(size=len(y))).round(places)


def assert_just_wider(result, exact):
    margin = 1e-3 * (exact[1] - exact[0])
    assert exact[0] - margin <= result.low <= exact[0] + 1e-8
    assert exact[1] - 1e-8 <= result.high <= exact[1] + margin


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("skill", "delta"), [(-9, 0.05), (0, 0.5), (1, 0.05), (3, 1e-4)])
def test_the_betting_interval_matches_its_slow_twin(shape, skill, delta):
    y, s = sample(*shape, skill)
    exact = slow.interval(ordered_right(y, s), 0, slow.SINGLE, delta)
    assert_just_wider(urace.auc(y, s, delta=delta), exact)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("skill", "noise"), [(0, 0), (0.5, 0.1), (-2, 1), (-20, 0)])
def test_a_comparison_matches_its_slow_twin(shape, skill, noise):
    y, first = sample(*shape, 1)
    second = first + skill * y + noise * sample(*shape, 0, seed=1)[1]
    h = ordered_right(y, first) - ordered_right(y, second)
    result = urace.compare(y, first, second)
    assert_just_wider(result, slow.interval(h, -1, slow.GAP))
    e_value = max(slow.e_value(side, 0, -1, slow.GAP) for side in (h, -h))
    assert result.p_value == pytest.approx(min(1, 2 / e_value), rel=1e-3, abs=0)
    assert (result.difference, result.variance) == pytest.approx((h.mean(), delong(h)), nan_ok=True)


def test_a_loss_is_compared_in_its_own_units():
    y, s = sample(100, 200, 1.5)
    first, second = 1 / (1 + np.exp(1 - 1.5 * s)), np.full(len(y), 0.5)
    metric = urace.Metric(lambda y, p: 2 + 3 * (p - y) ** 2, bounds=(2, 5))
    result = urace.compare(y, first, second, metric=metric)
    gaps = (first - y) ** 2 - (second - y) ** 2
    assert_just_wider(result, 3 * np.array(slow.interval(gaps, -1, slow.GAP)))
    assert (result.second, result.difference) == pytest.approx((2.75, 3 * gaps.mean()))
    assert result.variance == pytest.approx(9 * gaps.var(ddof=1) / len(y))
    assert result.verdict.startswith("The first is better")
    with pytest.raises(ValueError, match="AUC only"):
        urace.compare(y, first, second, metric="brier", method="delong")


def test_delong_is_the_normal_approximation():
    (y, first), second = sample(30, 50, 1), sample(30, 50, 0, seed=1)[1]
    h, other = ordered_right(y, first), ordered_right(y, second)
    result = urace.auc(y, first, method="delong", delta=0.1)
    assert (result.low, result.high) == pytest.approx(
        norm.interval(0.9, h.mean(), delong(h) ** 0.5)
    )
    gap, error = (h - other).mean(), delong(h - other) ** 0.5
    paired = urace.compare(y, first, second, method="delong")
    assert (paired.low, paired.high) == pytest.approx(norm.interval(0.95, gap, error))
    assert paired.p_value == pytest.approx(2 * norm.sf(abs(gap) / error))
    assert not result.guaranteed
    assert not paired.guaranteed


@pytest.mark.parametrize("method", ["bernstein", "hoeffding"])
def test_the_papers_intervals_go_through_the_positive_rate(method):
    y, s = sample(12_000, 28_000, 1)
    n, log, running = len(y), math.log(4 / 0.025), urace.RunningAUC().update(y, s)
    radius = math.sqrt(4 * running.kernel_variance * log / n) + 10 * log / n
    if method == "hoeffding":
        radius = math.sqrt(math.log(2 / 0.025) / (n // 2))
    error = math.sqrt(4 * y.var(ddof=1) * log / n) + 5 * log / n
    least, most = (2 * rate * (1 - rate) for rate in (0.3 - error, 0.3 + error))
    expected = 1 - (running.risk + radius) / least, 1 - (running.risk - radius) / most
    result = urace.auc(y, s, method=method)
    assert (result.low, result.high) == pytest.approx(expected)


@METHODS
@pytest.mark.parametrize(
    ("scores", "expected"),
    [
        ([0.1, 0.5, 0.5, 0.9], 0.875),
        ([0.8, 0.35, 0.4, 0.1], 0.25),
        ([98, 99, 98.5, 100], 0.75),
        ([-math.inf, 0.4, 0.35, math.inf], 0.75),
        ([7, 7, 7, 7], 0.5),
        ([2**62, 2**62 + 2, 2**62 + 1, 2**62 + 3], 0.75),
    ],
)
def test_scores_are_taken_as_they_are(method, scores, expected):
    y = [0, 0, 1, 1]
    result = urace.auc(y, scores, method=method)
    assert 0 <= result.low <= result.estimate == expected <= result.high <= 1
    assert result.variance == pytest.approx(by_definition(y, scores)[4])
    assert urace.auc(y[::-1], scores[::-1], method=method) == result
    assert urace.compare(y, scores, [0] * 4).difference == expected - 0.5
    assert urace.rank(y, {"a": scores}).standings[0].estimate == expected


@METHODS
@pytest.mark.parametrize("y", [[0, 1], [0] * 40 + [1]])
def test_a_class_of_one_gives_a_wide_interval(method, y):
    result = urace.auc(y, range(len(y)), method=method)
    assert (result.estimate, result.high) == (1, 1)
    assert result.low < 0.1
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["variance"] is None


@PAIRED
def test_nothing_separates_copies_or_a_class_of_one(method):
    y, s = sample(50, 50, 1)
    copies = urace.compare(y, s, np.exp(s), method=method)
    assert (copies.difference, copies.variance, copies.p_value) == (0, 0, 1)
    lone = urace.compare([0, 0, 1], [1, 2, 3], [3, 2, 1], method=method)
    assert (lone.difference, lone.p_value, lone.high) == (1, 1, 1)
    assert lone.low < -0.9


def test_perfect_separation_still_has_a_width():
    result = urace.auc(*sample(300, 300, 50))
    assert 0.9 < result.low < result.estimate == result.high == 1


def test_a_large_sample_gives_a_narrow_interval():
    result = urace.auc(np.arange(100_000) % 2, np.arange(100_000) / 2)
    assert 0.49 < result.low < result.estimate == 0.50001 < result.high < 0.51


@pytest.mark.parametrize("skill", [0, 1, 1.8])
@pytest.mark.parametrize("shape", [(200, 200), (200, 4000), (5000, 5000)])
def test_the_guarantee_costs_little_width(shape, skill):
    y, s = sample(*shape, skill, places=9)
    betting, normal = urace.auc(y, s), urace.auc(y, s, method="delong")
    assert 1 < (betting.high - betting.low) / (normal.high - normal.low) < 1.7


def miss_rate(method, shape, skill, delta, trials=300):
    truth = norm.cdf(skill / math.sqrt(2))
    samples = (sample(*shape, skill, seed, places=9) for seed in range(trials))
    results = [urace.auc(y, s, method=method, delta=delta) for y, s in samples]
    return np.mean([not result.low <= truth <= result.high for result in results])


def test_betting_covers_where_delong_does_not():
    assert miss_rate("betting", (8, 60), 2.7, 0.05) <= 0.05
    assert miss_rate("delong", (8, 60), 2.7, 0.05) > 0.1
    assert miss_rate("betting", (100, 100), 0.5, 0.3) <= 0.3


@pytest.mark.parametrize("metric", ["roc_auc", "brier"])
def test_equal_scorers_rarely_differ(metric):
    rng, y = np.random.default_rng(0), np.arange(120) < 30
    pairs = (norm.cdf(y + rng.normal(size=(2, len(y)))) for _ in range(150))
    results = [urace.compare(y, *pair, metric=metric, delta=0.2) for pair in pairs]
    assert np.mean([result.p_value <= 0.2 for result in results]) <= 0.2
    assert np.mean([not result.low <= 0 <= result.high for result in results]) <= 0.2


CALLS = {
    "auc": urace.auc,
    "compare": lambda y, s, **options: urace.compare(y, s, s, **options),
    "rank": lambda y, s, **options: urace.rank(y, {"a": s, "b": s}, **options),
}


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize(
    ("y", "s", "options", "message"),
    [
        ([0, 1, 1], [1, math.nan, 2], {}, "scores.* missing value .* row 1"),
        ([0, 1, None], [1, 2, 3], {}, "labels have a missing value .* row 2"),
        ([1, 1], [1, 2], {}, "one class only"),
        ([], [], {}, "no rows"),
        ([0, 1, 2], [1, 2, 3], {}, "3 classes"),
        ([0, 1], [1, 2, 3], {}, "lengths differ"),
        ([0, 1], 0.5, {}, "lengths differ"),
        ([0, 1], [[1, 2], [3, 4]], {}, "one value a row"),
        ([0, 1], ["low", "high"], {}, "must be numbers"),
        (["healthy", "cancer"], [1, 2], {}, "pos_label"),
        (["healthy", "cancer"], [1, 2], {"pos_label": "Cancer"}, "Check pos_label"),
        (pd.Series([0, 1]), pd.Series([1, 2], [1, 0]), {}, "indexes"),
        ([0, 1], [1, 2], {"delta": 95}, "delta"),
        ([0, 1], [1, 2], {"method": "bootstrap"}, "method must be one of"),
    ],
)
def test_bad_input_is_named(call, y, s, options, message):
    with pytest.raises(ValueError, match=message):
        CALLS[call](y, s, **options)


@pytest.mark.parametrize("call", CALLS)
def test_labels_may_be_words_or_signs(call):
    y, s = sample(20, 30, 1)
    expected = CALLS[call](y, s)
    assert CALLS[call](np.where(y, "cancer", "healthy"), s, pos_label="cancer") == expected
    assert CALLS[call](iter(np.where(y, 1, -1)), s[:, None]) == expected
