"""The fast ways to a curve give what one sort of all the rows gives."""

import numpy as np
import pytest

from urace import Metric
from urace.metrics import AUCBlock, _curve, resolve_metric


@pytest.mark.parametrize("metric", ["roc_auc", "average_precision", Metric.partial_auc(0.1)])
@pytest.mark.parametrize("seed", range(12))
def test_a_coarse_curve_changes_no_value_or_influence(metric, seed, monkeypatch):
    rng, measure = np.random.default_rng(seed), resolve_metric(metric)
    y = rng.permutation(2100) < [1, 2, 65, 700, 2000, 2099][seed % 6]
    scores = (y + rng.normal(size=len(y))).round([0, 2, 9][seed % 3])
    scores[:4] = np.inf, -np.inf, 0.0, -0.0
    weights = rng.exponential(size=len(y)) if seed >= 6 else None
    ranks = AUCBlock(y, scores[None]).ranks() if metric == "roc_auc" else []
    fast = [measure.assess_one(y, each, weights) for each in (scores, *ranks)]
    monkeypatch.setattr(type(measure), "curve", staticmethod(_curve.roc_curve))
    value, influence = measure.assess_one(y, scores, weights)
    for fast_value, fast_influence in fast:
        assert fast_value == pytest.approx(value, abs=1e-12)
        np.testing.assert_allclose(fast_influence, influence, atol=1e-12)
