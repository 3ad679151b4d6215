"""A weighted mean is proved only with a limit on the weights that no sample can show."""

import numpy as np
import pytest

import urace

HEAVY = 300.0


def draw(seed, rows=1000):
    """A is right on 60% of light rows and B on 40%. Only B is right on the heavy ones, and wins."""
    rng = np.random.default_rng(seed)
    heavy, first = rng.random(rows) < 0.001, rng.random(rows) < 0.6
    return {"A": first & ~heavy, "B": ~first | heavy}, np.where(heavy, HEAVY, 1.0)


CALLS = {
    "rank": lambda right, **more: urace.rank(np.ones(1000, bool), right, metric="accuracy", **more),
    "run_race": lambda right, **more: urace.run_race(
        np.ones(1000, bool), right, metric="accuracy", **more
    ),
    "race_items": lambda right, **more: urace.race_items(None, right, **more),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_rare_heavy_rows_fool_only_answers_that_are_not_guaranteed(call):
    fooled = 0
    for seed in range(30):
        right, weights = draw(seed)
        assumed = call(right, sample_weight=weights)
        fooled += assumed.winner == "A"
        assert (assumed.guaranteed, assumed.assumed_max_weight) == (False, weights.max())
        assert f"weighs more than {weights.max():g}" in str(assumed).replace("\n", " ")
        proved = call(right, sample_weight=weights, max_weight=HEAVY)
        assert proved.guaranteed
        assert proved.winner != "A"
    assert fooled > 4


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_the_figures_are_those_of_the_largest_weight_given(call):
    right, weights = draw(0)[0], np.random.default_rng(0).integers(1, 4, 1000)
    stated = call(right, sample_weight=weights, max_weight=3)
    assert stated.standings == call(right, sample_weight=weights).standings
    assert call(right, sample_weight=np.ones(1000), max_weight=1).standings == call(right).standings
    with pytest.raises(ValueError, match=r"max_weight=2 must be the largest.*weight of 3"):
        call(right, sample_weight=weights, max_weight=2)
    assert call(right, sample_weight=weights * 10 / 9, max_weight=3.33333).guaranteed  # as printed
    with pytest.raises(ValueError, match="no weights were given"):
        call(right, max_weight=2)


def test_weights_by_class_and_within_groups_need_no_limit():
    rng = np.random.default_rng(0)
    y, a, b = rng.random(400) < 0.4, rng.random(400), rng.random(400)
    by_class, days = np.where(y, 1, 20), np.arange(400) // 10
    assert urace.auc(y, a, sample_weight=by_class).guaranteed
    assert urace.compare(y, a, b, sample_weight=by_class).guaranteed
    assert not urace.compare(y, a, b, sample_weight=by_class, metric="brier").guaranteed
    for call in (urace.rank, urace.run_race):
        assert call(y, {"a": a, "b": b}, sample_weight=by_class).guaranteed
        assert call(y, {"a": a, "b": b}, metric="brier", sample_weight=a, groups=days).guaranteed
