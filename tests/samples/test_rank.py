import numpy as np
import pandas as pd
import polars as pl
import pytest
import slow_intervals as slow
from pair_counts import delong, ordered_right
from scipy.stats import norm

import urace

PAIRED = pytest.mark.parametrize("method", ["betting", "delong"])


def table(skills, rows=300, seed=0):
    rng = np.random.default_rng(seed)
    y, shared = rng.random(rows) < 0.35, rng.normal(size=rows)
    return y, {
        f"m{index}": norm.cdf(skill * y + shared + rng.normal(size=rows) / 2).round(2)
        for index, skill in enumerate(skills)
    }


def ruled_out(result):
    return {place.name for place in result.standings if place.status == "dropped"}


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("metric", ["roc_auc", "brier"])
def test_ruling_out_matches_its_slow_twin(metric, seed):
    y, scores = table(np.linspace(0.4, 1.4, 8), seed=seed)
    h = {
        name: ordered_right(y, s) if metric == "roc_auc" else -((s - y) ** 2)
        for name, s in scores.items()
    }
    for name in ("m2", "m4", "m5"):
        e = np.mean([slow.e_value(h[f] - h[name], 0, -1, slow.GAP) for f in h if f != name])
        if e > 1.1:
            assert name in ruled_out(urace.rank(y, scores, metric=metric, delta=1.01 / e))
        delta = min(0.999 / e, 0.99)
        assert name not in ruled_out(urace.rank(y, scores, metric=metric, delta=delta))


def test_delong_rules_out_by_bonferroni():
    y, scores = table(np.linspace(0.4, 1.4, 12))
    h = {name: ordered_right(y, s) for name, s in scores.items()}
    z = norm.isf(0.05 / 11)
    expected = {g for g in h for f in h if (h[f] - h[g]).mean() > z * delong(h[f] - h[g]) ** 0.5}
    assert 0 < len(expected) < 11
    assert ruled_out(urace.rank(y, scores, method="delong")) == expected


@PAIRED
@pytest.mark.parametrize("baseline", [None, "m0"])
def test_standings_agree_with_auc_and_compare(method, baseline):
    y, scores = table([0.2, 2.5, 1.0])
    result = urace.rank(y, scores, baseline=baseline, method=method)
    assert (result.winner, result.survivors, result.reference) == ("m1", ("m1",), baseline or "m1")
    assert [place.status for place in result.standings] == ["winner", "dropped", "dropped"]
    assert [place.name for place in result.standings] == ["m1", "m2", "m0"]
    for place in result.standings:
        own = urace.auc(y, scores[place.name], method=method)
        assert place.estimate == own.estimate
        assert (place.low, place.high) == pytest.approx((own.low, own.high), abs=1e-4)
        gap = urace.compare(y, scores[place.name], scores[result.reference], method=method)
        expected = gap.difference, gap.low, gap.high, gap.p_value
        if place.name == result.reference:
            expected = 0, 0, 0, 1
        assert (place.gap, place.gap_low, place.gap_high, place.p_value) == pytest.approx(expected)


def test_a_loss_ranks_the_lowest_first():
    y, scores = table([0.0, 3.0])
    best, worst = urace.rank(y, scores, metric="brier").standings
    losses = (scores["m1"] - y) ** 2
    assert (best.name, best.status) == ("m1", "winner")
    expected = losses.mean(), *slow.interval(losses, 0, slow.SINGLE)
    assert (best.estimate, best.low, best.high) == pytest.approx(expected, abs=1e-4)
    assert 0 < worst.gap_low < worst.gap == pytest.approx(worst.estimate - best.estimate)


def test_values_may_come_ready_made():
    metric = urace.Metric(None, bounds=(0, 10), greater_is_better=True)
    assert urace.rank(None, {"a": [2, 3] * 20, "b": [9, 8] * 20}, metric=metric).winner == "b"


@PAIRED
def test_copies_tie_and_a_constant_loses(method):
    y, scores = table([2.0])
    s = scores["m0"]
    result = urace.rank(y, {"flat": 0 * s, "a": s, "b": s, "c": 3 * s}, method=method)
    assert (result.winner, result.leader, result.tied) == (None, "a", ("b", "c"))
    assert (result.standings[-1].estimate, ruled_out(result)) == (0.5, {"flat"})


@PAIRED
def test_one_candidate_and_one_positive_are_no_error(method):
    assert urace.rank([0, 1], {"only": [1, 2]}, method=method).winner == "only"
    lone = urace.rank([0, 0, 1], {"a": [3, 2, 1], "b": [1, 2, 3]}, method=method)
    assert lone.survivors == ("b", "a")


def test_any_table_will_do():
    y, scores = table([0.5, 1.0])
    expected = urace.rank(y, scores)
    assert urace.rank(y, pd.DataFrame(scores)) == urace.rank(y, pl.DataFrame(scores)) == expected
    assert urace.rank(y, np.column_stack(list(scores.values())), baseline=0).reference == "0"
    with pytest.raises(ValueError, match="baseline must be one of 'm0', 'm1'"):
        urace.rank(y, scores, baseline="m2")
    scores["m1"][7] = np.nan
    with pytest.raises(ValueError, match=r"'m1'.* row 7"):
        urace.rank(y, scores)


def test_the_best_is_rarely_ruled_out():
    results = [urace.rank(*table([1.0] * 4, 150, seed), delta=0.3) for seed in range(100)]
    assert np.mean(["m0" in ruled_out(result) for result in results]) <= 0.3
    assert np.mean([result.leader != "m0" for result in results]) > 0.5
