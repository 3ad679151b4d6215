import math
import pickle

import numpy as np
import pytest
from river import (
    anomaly,
    bandit,
    datasets,
    evaluate,
    linear_model,
    metrics,
    model_selection,
    optim,
    preprocessing,
)
from sklearn.metrics import roc_auc_score

from urace.integrations.river import ExactROCAUC


def fed(rows, **settings):
    metric = ExactROCAUC(**settings)
    for row in rows:
        metric.update(*row)
    return metric


@pytest.mark.parametrize("window", [None, 50])
def test_it_is_exact_at_every_row_and_across_a_pickle(window):
    rng = np.random.default_rng(0)
    y, scores = rng.random(200) < 0.5, 98 + rng.integers(9, size=200) / 1e6
    metric = fed(zip(y[:20], scores[:20], strict=True), window_size=window)
    for stop in range(21, 201):
        metric.update(y[stop - 1], {True: scores[stop - 1]})
        held = slice(max(stop - (window or stop), 0), stop)
        assert metric.get() == pytest.approx(roc_auc_score(y[held], scores[held]))
        if stop == 100:
            metric = pickle.loads(pickle.dumps(metric))
    assert (metric.clone().window_size, math.isnan(metric.clone().get())) == (window, True)


def test_in_progressive_validation_beside_other_metrics():
    model = preprocessing.StandardScaler() | linear_model.LogisticRegression()
    both = ExactROCAUC() + metrics.ROCAUC(n_thresholds=100)
    exact, binned = evaluate.progressive_val_score(datasets.Phishing().take(300), model, both).get()
    assert exact == pytest.approx(binned, abs=0.003)
    assert ExactROCAUC().works_with(anomaly.HalfSpaceTrees())
    assert not ExactROCAUC().works_with(linear_model.LinearRegression())


def test_revert_undoes_an_update():
    metric = fed([(0, 0.1), (1, 0.9), (1, {False: 1.0})])
    assert metric.get() == 0.5
    metric.revert(1, {False: 1.0})
    assert metric.get() == 1
    with pytest.raises(ValueError, match="never added"):
        metric.revert(1, 0.3)


def test_the_positive_label_picks_its_own_chance():
    rows = [("spam", {"spam": 0.8, "ham": 0.2}), ("ham", {"ham": 1.0}), ("ham", {"spam": 0.1})]
    assert fed(rows, pos_val="spam").get() == 1
    assert fed([(0, {0: 0.8, 1: 0.2}), (1, {0: 0.3, 1: 0.7}), (1, {1: 1.0})], pos_val=0).get() == 1


def test_one_class_waits_and_loses_to_any_auc():
    waiting, poor = fed([(1, 0.5)] * 3), fed([(1, 0.1), (0, 0.9)])
    assert math.isnan(waiting.get())
    assert poor.is_better_than(waiting)
    assert not waiting.is_better_than(poor)


@pytest.mark.parametrize("row", [(1, math.nan), (math.nan, 0.5), (None, 0.5), (1, 0.5, 2.0)])
def test_bad_rows_are_refused_with_the_state_intact(row):
    metric = fed([(0, 0.6), (1, 0.9)])
    with pytest.raises(ValueError, match=r"missing|weights"):
        metric.update(*row)
    assert metric.get() == 1


@pytest.mark.parametrize("policy", [bandit.UCB(delta=1, seed=0), bandit.EpsilonGreedy(0.2, seed=0)])
def test_a_bandit_chooses_by_it_from_the_first_row(policy):
    models = [linear_model.LogisticRegression(optim.SGD(rate)) for rate in (0.0, 0.1)]
    chooser = model_selection.BanditClassifier(models, ExactROCAUC(), policy)
    model = preprocessing.StandardScaler() | chooser
    evaluate.progressive_val_score(datasets.Phishing().take(400), model, ExactROCAUC())
    assert chooser.best_model is models[1]


def test_no_auc_is_never_the_greatest_reading():
    readings = [ExactROCAUC().get(), fed([(1, 0.1), (0, 0.9)]).get()]
    assert max(readings) == max(reversed(readings)) == 0
