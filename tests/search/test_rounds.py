"""``Rounds``: where it stops, what it costs, and what it refuses. Its scores are checked on random
settings in ``test_random_settings``."""

import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import get_scorer
from sklearn.model_selection import cross_val_score

from urace import RaceSearchCV, Rounds
from urace.search import _evidence, _staged
from urace.search._ladder import worth_trying

lightgbm = pytest.importorskip("lightgbm")
X, y = make_classification(300, 6, flip_y=0.2, random_state=0)
MODEL = lightgbm.LGBMClassifier(num_leaves=4, n_jobs=1, verbose=-1, force_col_wise=True)
GRID = {"n_estimators": Rounds(5000), "learning_rate": [0.1, 0.5]}


def search(grid=GRID, model=MODEL, **options):
    return RaceSearchCV(model, grid, **{"scoring": "neg_log_loss", "cv": 3} | options).fit(X, y)


def test_it_stops_once_enough_more_rounds_have_gained_nothing():
    rounds = Rounds(2000).values
    scores = -abs(np.log(np.array(rounds) / 49))
    assert rounds[worth_trying(rounds, scores[:8]) - 1] == 140  # the first past 1.6 · 49 + 30
    assert worth_trying(rounds, [0.5] * 12) > 12  # a score that has yet to move
    assert worth_trying(rounds, [0.5, 0.6, np.nan]) == 3


def test_one_fit_serves_a_fold_and_the_refit_is_ordinary(monkeypatch):
    fitted, fit = [], lightgbm.LGBMClassifier.fit
    monkeypatch.setattr(
        lightgbm.LGBMClassifier, "fit", lambda *a, **k: fitted.append(1) or fit(*a, **k)
    )
    found = search()
    rounds = found.cv_results_["param_n_estimators"]
    assert found.best_params_["n_estimators"] < rounds.max() < 300
    assert len(fitted) <= 2 * 3 + 1 + 2  # a fold each, the refit, and two for values that woke
    assert found.cv_results_["n_folds"].min() >= 1
    assert found.best_estimator_.booster_.current_iteration() == found.best_params_["n_estimators"]
    assert "Search of 2 settings" in repr(found.race_)


def test_without_sharing_the_race_is_the_same():
    grid = {"n_estimators": Rounds(100), "learning_rate": [0.5]}
    shared, alone = search(grid).cv_results_, search(grid, share=False).cv_results_
    assert shared["params"] == alone["params"]
    np.testing.assert_allclose(shared["split1_test_score"], alone["split1_test_score"], 1e-12)


def test_larger_values_are_tried_when_the_largest_leads():
    class Steps(HistGradientBoostingClassifier):
        def fit(self, X, y):
            return self

        def score(self, X, y):  # the first fold alone is best with the fewest rounds
            return -self.max_iter / 1000 if X[0, 0] == 0 else -abs(np.log(self.max_iter / 237))

    rows = np.arange(120.0)[:, None]
    found = RaceSearchCV(Steps(), {"max_iter": Rounds(2000)}, cv=3).fit(rows, np.arange(120) % 2)
    assert found.best_params_ == {"max_iter": 237}


@pytest.mark.parametrize("broken", ["formula", "predictions"])
def test_a_shortcut_that_goes_wrong_is_caught(monkeypatch, broken):
    if broken == "formula":
        monkeypatch.setattr(_evidence.Scoring, "by_formula", lambda *_: (-0.3, None))
    else:
        monkeypatch.setitem(_staged._LINKS, "binary", lambda raw: 1 / (1 + np.exp(-1.01 * raw)))
    found = search({"n_estimators": Rounds(20)})
    scores = cross_val_score(found.best_estimator_, X, y, scoring="neg_log_loss", cv=3)
    assert found.best_score_ == pytest.approx(scores.mean(), rel=1e-12)


def test_a_scorer_of_the_model_sees_real_models():
    def scoring(model, X, y):
        assert model.booster_.current_iteration() == model.n_estimators
        return get_scorer("roc_auc")(model, X, y)

    found = search({"n_estimators": Rounds(12)}, scoring=scoring, error_score="raise")
    assert found.cv_results_["param_n_estimators"].tolist() == [8, 10, 12]


def test_a_journal_gives_the_same_race_with_no_fit():
    first, again = search(journal="log").race_, search(journal="log").race_
    assert again == first
    assert again.fits_replayed == again.fits


@pytest.mark.parametrize(
    ("grid", "options", "cause"),
    [
        ({"num_leaves": Rounds(50)}, {}, "counts no rounds of LGBMClassifier. Put it on 'n_est"),
        ({"max_iter": Rounds(50)}, {"model": LogisticRegression()}, "Give a list of values"),
        ({"n_estimators": Rounds(9), "num_leaves": Rounds(9)}, {}, "Only one parameter"),
        (GRID, {"scoring": ["f1", "accuracy"], "refit": False}, "Give refit the name"),
    ],
)
def test_what_cannot_stop_early_is_refused(grid, options, cause):
    with pytest.raises(ValueError, match=cause):
        search(grid, **options)


@pytest.mark.parametrize("most", [0, 2.5, "100"])
def test_most_is_a_count(most):
    with pytest.raises((TypeError, ValueError), match="most"):
        Rounds(most)
