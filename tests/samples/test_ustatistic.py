import math
import pickle
from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats
from slow_ustatistics import slow_moments

from experiments.papers.figure_2010_1 import VARIANCES
from urace import bounds, u_statistic
from urace.samples._ustatistic_sums import draw_tuples


def moments(result):
    return result.estimate, result.kernel_variance, result.conditional_variance


def gap(a, b):
    return abs(a - b)


def concordance(a, b):
    return np.sign(a[0] - b[0]) * np.sign(a[1] - b[1])


@pytest.mark.parametrize(("order", "n"), [(1, 2), (1, 9), (2, 4), (2, 9), (3, 6), (3, 8), (4, 8)])
@pytest.mark.parametrize("vectorized", [False, True])
def test_exact_sums_match_the_definitions(order, n, vectorized):
    def kernel(*z):
        return 2 * np.sin(5 * sum(z)) + 1

    z = np.random.default_rng(n).random(n)
    result = u_statistic(kernel, z, order=order, bounds=(-1, 3), vectorized=vectorized)
    assert moments(result) == pytest.approx(slow_moments(kernel, z, order), abs=1e-11)


@pytest.mark.parametrize(("order", "n"), [(1, 5), (2, 4), (2, 9), (3, 8), (4, 8)])
def test_product_matches_the_definitions(order, n):
    z = np.random.default_rng(n).uniform(-1, 1, n)
    result = u_statistic("product", z, order=order, bounds=(-1, 1))
    assert moments(result) == pytest.approx(slow_moments(lambda *z: math.prod(z), z, order))


@pytest.mark.parametrize("seed", range(6))
def test_variance_and_kendall_match_the_definitions(seed):
    rows = np.random.default_rng(seed).integers(0, 2 + seed**2, (4 + seed, 2)).astype(float)
    assert moments(u_statistic("kendall", rows)) == pytest.approx(
        slow_moments(concordance, rows, 2)
    )
    z = rows[:, 0] + 1e12
    assert moments(u_statistic("variance", z, bounds=(0, 400))) == pytest.approx(
        slow_moments(lambda a, b: (a - b) ** 2 / 2, z, 2)
    )


@pytest.mark.parametrize(("order", "n"), [(2, 700), (3, 90), (6, 22), (10, 20)])
def test_exact_sums_over_many_chunks_match_the_fast_path(order, n):
    z = np.random.default_rng(0).uniform(0.5, 1, n)
    slow = u_statistic(lambda *z: math.prod(z), z, order=order, vectorized=True)
    fast = u_statistic("product", z, order=order)
    assert moments(slow) == pytest.approx(moments(fast), rel=1e-5)


def test_fast_paths_agree_with_numpy_and_scipy_on_many_rows():
    rows = np.random.default_rng(0).random((200_000, 2)).cumsum(axis=1) / 2
    tau = u_statistic("kendall", rows)
    assert tau.estimate == pytest.approx(stats.kendalltau(*rows.T).statistic)
    assert tau.high - tau.low < 0.03
    assert u_statistic("variance", rows[:, 0]).estimate == pytest.approx(rows[:, 0].var(ddof=1))


@pytest.mark.parametrize("order", [2, 3])
def test_the_product_kernel_has_the_variances_of_example_1(order):
    z = np.random.default_rng(0).random(10**6)
    for name, sample in [("Uniform", z), ("Bernoulli(0.15)", z < 0.15)]:
        result = u_statistic("product", sample, order=order)
        assert result.kernel_variance / 2 == pytest.approx(VARIANCES[name](order), rel=0.03)


def test_each_method_is_its_inequality_on_the_rescaled_kernel():
    rows = np.random.default_rng(0).random((50_000, 2))
    tau = u_statistic("kendall", rows)
    conditional = (tau.conditional_variance + 2 * tau.estimate + 1) / 4
    radii = {
        "bernstein": bounds.empirical_bernstein(tau.kernel_variance / 4, 50_000, delta=0.01),
        "arcones": bounds.empirical_arcones(conditional, 50_000, delta=0.01),
        "hoeffding": bounds.hoeffding(50_000, delta=0.01),
    }
    for method, radius in radii.items():
        result = u_statistic("kendall", rows, method=method, delta=0.01)
        assert result.high - result.estimate == pytest.approx(2 * radius)


@pytest.mark.parametrize("samples", [None, 300])
@pytest.mark.parametrize("method", ["bernstein", "arcones", "hoeffding"])
def test_intervals_cover(method, samples):
    rng = np.random.default_rng(0)
    kernel = "product" if samples is None else np.multiply
    options = {"method": method, "delta": 0.2, "samples": samples, "vectorized": True}
    results = [u_statistic(kernel, rng.random(20_000) < 0.7, **options) for _ in range(60)]
    assert not any(result.vacuous for result in results)
    assert np.mean([result.low <= 0.49 <= result.high for result in results]) >= 0.8


def test_sampling_is_close_repeatable_and_wider():
    z = np.random.default_rng(0).random(1500)
    exact = u_statistic(gap, z, vectorized=True)
    sampled = u_statistic(gap, z, vectorized=True, samples=100_000)
    assert moments(sampled) == pytest.approx(moments(exact), rel=0.02)
    assert sampled.low < exact.low < exact.high < sampled.high
    assert (exact.samples, sampled.samples) == (None, 100_000)
    assert sampled == u_statistic(gap, z, vectorized=True, samples=100_000)
    assert pickle.loads(pickle.dumps(sampled)) == sampled


def test_drawn_tuples_are_uniform_and_distinct():
    counts = Counter(map(tuple, draw_tuples(np.random.default_rng(0), 5, 3, 30_000).T.tolist()))
    assert all(len(set(rows)) == 3 for rows in counts)
    assert len(counts) == 60
    assert stats.chisquare(list(counts.values())).pvalue > 0.001


def test_an_interval_that_says_nothing_is_marked():
    result = u_statistic(gap, [0.1, 0.5, 0.7, 0.9])
    assert (result.low, result.high, result.vacuous) == (0, 1, True)


def test_rows_may_be_any_objects_or_frames():
    words = [["a"], ["a", "b"], ["c"], ["b", "c", "d"]]
    assert u_statistic(lambda a, b: bool({*a} & {*b}), words).estimate == 0.5
    assert u_statistic(lambda a, b: a == b, iter("aabb")).estimate == pytest.approx(1 / 3)
    assert u_statistic(gap, {0, 0.25, 0.75, 1}).estimate == pytest.approx(3.5 / 6)
    columns = {"x": [1, 2, 3, 4], "y": [1.0, 3.0, 2.0, np.inf]}
    for frame in (pd.DataFrame(columns), pl.DataFrame(columns)):
        assert u_statistic("kendall", frame).estimate == pytest.approx(2 / 3)


@pytest.mark.parametrize("vectorized", [False, True])
def test_small_integers_do_not_wrap(vectorized):
    pixels = np.array([200, 100, 50, 250], np.uint8)
    result = u_statistic(np.multiply, pixels, bounds=(0, 255**2), vectorized=vectorized)
    assert result.estimate == pytest.approx(122_500 / 6)


Z = [0.1, 0.2, 0.4, 0.9]


@pytest.mark.parametrize(
    ("kernel", "sample", "options", "message"),
    [
        (gap, [0, 0, 0, 3], {}, r"3.0 on rows \[\d, \d\], outside its bounds"),
        (lambda a, b: math.nan, Z, {}, "nan on rows"),
        (lambda a, b: "x", Z, {}, "must be numbers"),
        (lambda a, b: 0.5, Z, {"vectorized": True}, "one number for each"),
        (lambda a, b: a > b, Z, {}, "not symmetric"),
        (gap, Z[:3], {}, "needs at least 4, but there are 3"),
        (gap, [], {}, "Too few rows"),
        (gap, [*Z, math.nan], {}, "missing value .* row 4"),
        (gap, np.zeros(5000), {}, r"1.25e\+7 evaluations.*samples="),
        (max, np.zeros(5000), {"order": 500}, "evaluations"),
        (gap, Z, {"samples": 1}, "samples"),
        (gap, Z, {"bounds": (1, 0)}, "bounds"),
        (gap, Z, {"method": "delong"}, "method"),
        ("gini", Z, {}, "'product', 'variance', 'kendall'"),
        ("product", [-0.1, *Z], {}, "outside its bounds"),
        ("product", [math.inf, *Z], {}, "infinity"),
        ("variance", [2, *Z], {}, "outside its bounds"),
        ("variance", Z, {"order": 1}, "has order 2"),
        ("kendall", Z, {}, "two columns"),
        ("kendall", np.c_[Z, Z[::-1]], {"bounds": (0, 1)}, "-1.0 on some rows"),
    ],
)
def test_bad_input_is_refused(kernel, sample, options, message):
    with pytest.raises(ValueError, match=message):
        u_statistic(kernel, sample, **options)
