"""Searches in which a race must hold back, or must act as scikit-learn's own search does."""

import numpy as np
import pytest
from sklearn.datasets import make_classification, make_regression
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, KFold, LeaveOneOut
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from urace import RaceSearchCV, RandomizedRaceSearchCV

X, y = make_classification(400, 6, n_informative=4, weights=[0.7], random_state=0)
TREE = DecisionTreeClassifier(random_state=0)
GRID = {"max_depth": [1, 2, 4, 6], "class_weight": [None, {0: 1, 1: 200}]}


@pytest.mark.parametrize(
    ("rows", "cv"), [(25, LeaveOneOut()), (45, LeaveOneOut()), (60, KFold(15))]
)
def test_nobody_rests_on_a_handful_of_test_rows(rows, cv):
    features, target = (part[:rows] for part in make_regression(120, 8, noise=30, random_state=1))
    arguments = Ridge(), {"alpha": [1000, 1, 0.01]}
    options = {"cv": cv, "scoring": "neg_mean_squared_error"}
    search = RaceSearchCV(*arguments, **options).fit(features, target)
    whole = GridSearchCV(*arguments, **options).fit(features, target)
    assert search.cv_results_["n_folds"].min() * rows / search.n_splits_ >= min(rows, 30)
    assert search.best_params_ == whole.best_params_
    assert (search.race_.fits_saved > 0) == (rows > 30)


def test_a_metric_that_was_not_raced_ranks_only_if_every_setting_finished():
    options = {"scoring": ["roc_auc", "recall"], "refit": "roc_auc"}
    search = RaceSearchCV(TREE, GRID, **options).fit(X, y)
    whole = GridSearchCV(TREE, GRID, **options).fit(X, y).cv_results_
    assert search.cv_results_["n_folds"][whole["rank_test_recall"].argmin()] < 5
    assert np.isnan(search.cv_results_["rank_test_recall"]).all()
    assert search.cv_results_["rank_test_roc_auc"][search.best_index_] == 1
    assert "rank_test_recall" in str(search.race_)
    unraced = search.set_params(caution=np.inf).fit(X, y).cv_results_
    np.testing.assert_array_equal(unraced["rank_test_recall"], whole["rank_test_recall"])


class Log:
    """A callback that is handed down to every estimator inside the one that it is set on."""

    max_propagation_depth = None

    def __init__(self):
        self.events = []

    def setup(self, estimator, context):
        self.events.append("setup")

    def teardown(self, estimator, context):
        self.events.append("teardown")

    def on_fit_task_begin(self, estimator, context):
        self.events.append(("begin", context.task_name))

    def on_fit_task_end(self, estimator, context):
        self.events.append(("end", context.task_name))


@pytest.mark.parametrize("in_pipeline", [False, True])
def test_callbacks_hear_what_they_hear_from_grid_search(in_pipeline):
    pytest.importorskip("sklearn.callback")

    def heard(search):
        model = make_pipeline(StandardScaler(), search) if in_pipeline else search
        model.set_callbacks(log := Log()).fit(X, y)
        return log.events

    arguments = LogisticRegression(), {"C": [1e-4, 1]}
    ours = heard(RaceSearchCV(*arguments, cv=2, caution=np.inf))
    theirs = heard(GridSearchCV(*arguments, cv=2))
    assert sorted(ours, key=str) == sorted(theirs, key=str)
    assert (ours[0], ours[-1]) == ("setup", "teardown")


def test_scikit_learns_progress_bar_follows_a_search_on_two_workers(capsys):
    callback = pytest.importorskip("sklearn.callback")
    search = RaceSearchCV(LogisticRegression(), {"C": [1e-9, 1e-4, 1]}, n_jobs=2)
    search.set_callbacks(callback.ProgressBar()).fit(X, y)
    assert "RaceSearchCV" in capsys.readouterr().out


def test_a_subclass_that_picks_its_own_way_is_given_every_score():
    class Worst(RaceSearchCV):
        @staticmethod
        def _select_best_index(refit, refit_metric, results):
            return results[f"mean_test_{refit_metric}"].argmin()

    search = Worst(TREE, GRID).fit(X, y)
    means = GridSearchCV(TREE, GRID).fit(X, y).cv_results_["mean_test_score"]
    assert (search.best_index_, search.best_score_) == (means.argmin(), means.min())
    assert "_select_best_index" in search.race_.notes[0]
    assert "best mean" not in search.race_.verdict


@pytest.mark.parametrize("base", [RaceSearchCV, RandomizedRaceSearchCV])
@pytest.mark.parametrize("hook", ["_run_search", "_format_results"])
def test_a_hook_that_a_race_cannot_call_is_refused(base, hook):
    with pytest.raises(TypeError, match=hook):
        type("Own", (base,), {hook: lambda self, *args: None})(TREE, GRID).fit(X, y)
