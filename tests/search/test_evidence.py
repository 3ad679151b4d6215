import itertools
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn import metrics
from sklearn.datasets import make_classification, make_regression
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import check_scoring, make_scorer
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from urace import RaceSearchCV
from urace.search import _evidence
from urace.search._evidence import Scoring
from urace.search._recorder import Recorder
from urace.search.sketch import variance

X, y = make_classification(120, 6, random_state=0)
WORDS = X, np.array(["no", "yes"])[y]
THREE = make_classification(120, 6, n_informative=4, n_classes=3, random_state=0)
REAL = make_regression(120, 6, noise=30, random_state=0)
TWO_OUTPUTS = make_regression(120, 6, n_targets=2, noise=30, random_state=0)
LABEL_METRICS = [None, "accuracy", "balanced_accuracy", "neg_log_loss"]
ERRORS = [f"neg_{name}_error" for name in ("mean_squared", "mean_absolute")]


def scored(scoring, model, data, params):
    recorder = Recorder(model, data[0])
    score = scoring.scorer(recorder if scoring.only_predicts else model, *data, **params)
    return score, scoring.evidence(score, recorder, data, params)


def evidence(model, scoring, data, **params):
    model.fit(*data)
    scorer = check_scoring(model, scoring)
    before = list(vars(model))
    score, rows = scored(Scoring(scorer), model, data, params)
    assert list(vars(model)) == before
    assert score == scorer(model, *data, **params)
    return rows


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("model", "scoring", "data"),
    [
        *((GaussianNB(), name, data) for name in LABEL_METRICS for data in (WORDS, THREE)),
        *((Ridge(), name, data) for name in (None, "r2", *ERRORS) for data in (REAL, TWO_OUTPUTS)),
        (Ridge(), "neg_root_mean_squared_error", REAL),
        (Ridge(), None, (REAL[0], REAL[1][:, None])),
        (GaussianNB(), "roc_auc", WORDS),
        *((GaussianNB(), name, (X[:, :2], y)) for name in ("f1", "precision", "recall")),
        (GaussianNB(), "average_precision", (X, y)),
        (GaussianNB(), "f1_macro", THREE),
        (GaussianNB(), make_scorer(metrics.f1_score, pos_label="no"), WORDS),
        (LogisticRegression(), "roc_auc", WORDS),
        (GaussianNB(), "roc_auc_ovr", THREE),
        (GaussianNB(), "neg_brier_score", (X, y)),
        (GaussianNB(), make_scorer(metrics.accuracy_score), WORDS),
        (KNeighborsClassifier(), None, (X, np.c_[y, X[:, 0] > 0])),
        (make_pipeline(StandardScaler(), make_pipeline(GaussianNB())), None, WORDS),
    ],
)
def test_these_scorers_have_rows(model, scoring, data, weighted):
    params = {"sample_weight": np.arange(120) % 4} if weighted else {}
    rows = evidence(model, scoring, data, **params)
    assert rows.shape == (120,)
    by_formula = np.ndim(data[1]) == 1 or data[1].shape[1] == 1
    assert rows[20:].any() == by_formula  # a jackknife has twenty terms


@pytest.mark.parametrize(
    "scoring",
    [
        "matthews_corrcoef",
        "jaccard",
        make_scorer(metrics.roc_auc_score, response_method="predict_proba", max_fpr=0.1),
        make_scorer(metrics.accuracy_score, normalize=False),
        make_scorer(partial(metrics.fbeta_score, beta=2)),
        lambda model, X, y: model.score(X, y),
    ],
)
def test_other_scorers_are_jackknifed_on_predictions_made_once(scoring):
    calls = []

    class Counted(GaussianNB):
        def _joint_log_likelihood(self, X):
            calls.append(len(X))
            return super()._joint_log_likelihood(X)

    rows = evidence(Counted(), scoring, (X, y))
    assert rows[:20].any()
    assert not rows[20:].any()
    assert set(calls) == {120}
    assert len(calls) <= 3  # one is this test's own, and one gives a user's scorer the true model


@pytest.mark.parametrize(("name", "weighted"), [("average_precision", False), ("f1", True)])
def test_the_jackknife_of_a_users_scorer_agrees_with_the_formula(name, weighted):
    def own(model, X, y, sample_weight=None):
        return metrics.get_scorer(name)(model, X, y, sample_weight=sample_weight)

    params = {"sample_weight": np.arange(300) % 4} if weighted else {}
    ratios = []
    for seed in range(10):
        data = make_classification(300, 6, flip_y=0.3, random_state=seed)
        ours, exact = (evidence(GaussianNB(), each, data, **params) for each in (own, name))
        ratios.append(variance(ours) / variance(exact))
    assert 0.7 < np.mean(ratios) < 1.4


def test_a_score_that_does_not_follow_from_the_rows_has_no_evidence():
    ticks = itertools.count()
    assert evidence(GaussianNB(), lambda model, X, y: model.var_.sum(), (X, y)) is None
    drifting = Scoring(lambda model, X, y: next(ticks))
    assert scored(drifting, GaussianNB().fit(X, y), (X, y), {}) == (0, None)


def test_a_slow_scorer_is_not_called_twenty_times(monkeypatch):
    calls = []
    monkeypatch.setattr(_evidence, "time", SimpleNamespace(perf_counter=lambda: len(calls)))
    slow = Scoring(lambda model, X, y: calls.append(1) or model.score(X, y))
    assert scored(slow, GaussianNB().fit(X, y), (X, y), {})[1] is None
    assert len(calls) == 4


def test_an_estimators_own_score_is_not_taken_for_accuracy():
    class ByF1(GaussianNB):
        def score(self, X, y):
            return metrics.f1_score(y, self.predict(X))

    assert not evidence(ByF1(), None, (X, y))[20:].any()


def test_a_frozen_estimator_has_rows_and_is_left_untouched():
    assert evidence(FrozenEstimator(GaussianNB().fit(X, y)), "accuracy", (X, y)).any()


@pytest.mark.parametrize("scoring", [None, "accuracy", ["accuracy", "f1"]])
def test_one_prediction_a_fold(scoring):
    calls = []

    class Counted(KNeighborsClassifier):
        def predict(self, X):
            calls.append(len(X))
            return super().predict(X)

    grid = {"n_neighbors": [1, 5, 90]}
    race = RaceSearchCV(Counted(), grid, scoring=scoring, refit="accuracy").fit(X, y).race_
    assert race.evidence == "rows"
    assert len(calls) == race.fits


def test_a_users_scorer_beside_the_raced_one_finds_the_model_untouched():
    scoring = {"auc": "roc_auc", "extras": lambda model, X, y: "predict_proba" in vars(model)}
    search = RaceSearchCV(GaussianNB(), {}, scoring=scoring, refit="auc").fit(X, y)
    assert search.race_.evidence == "rows"
    assert search.cv_results_["mean_test_extras"] == 0
