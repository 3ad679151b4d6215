"""What a search shows while it runs and afterwards, and what it does when the time is up."""

import json
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.base import BaseEstimator
from sklearn.datasets import make_classification
from sklearn.svm import SVC

from urace import RaceSearchCV
from urace.search import _base, _run

X, y = make_classification(300, random_state=0)
GRID = {"C": [0.1, 1, 10], "gamma": [0.01, 0.1, 1, 10]}


class Scripted(BaseEstimator):
    """Scores ``script[fold]``, where the rows of fold i all hold i."""

    def __init__(self, script=()):
        self.script = script

    def fit(self, X):
        return self

    def score(self, X):
        return self.script[X[0]]


def scripted(scripts, **options):
    folds = len(scripts[0])
    return RaceSearchCV(Scripted(), {"script": scripts}, cv=folds, **options).fit(
        np.arange(folds).repeat(30)
    )


def test_a_lucky_partial_mean_never_outranks_a_whole_one():
    search = scripted([[9, 9, 9, 0, 0], [8, 8, 8, 0, 0], [9, 9, 9, 0, -1]])
    results = search.cv_results_
    assert results["n_folds"].tolist() == [5, 3, 5]
    assert results["rank_test_score"].tolist() == [1, 3, 2]
    np.testing.assert_allclose(results["mean_test_score"], [5.4, np.nan, 5.2])
    np.testing.assert_allclose(results["partial_mean_test_score"], [5.4, 8, 5.2])
    race = search.race_
    assert [(s.index, s.status, s.n_folds) for s in race.standings] == [
        (0, "best", 5),
        (2, "finished", 5),
        (1, "dropped", 3),
    ]
    assert [s.gap for s in race.standings] == pytest.approx([0, 0.2, 1])
    assert (race.fits, race.fits_saved, race.evidence) == (13, 2, "folds")


def test_the_record_says_that_it_is_an_approximation():
    race = RaceSearchCV(SVC(), GRID).fit(X, y).race_
    assert "approximat" in str(race)
    assert race.standings[-1].name in str(race)
    assert json.loads(json.dumps(race.to_dict(), allow_nan=False))["certified"] is False


def test_folds_that_disagree_are_explained():
    rng = np.random.default_rng(0)
    features = rng.standard_normal((2000, 2))
    drifting = np.where(np.arange(2000) // 400 % 2, features[:, 0], features[:, 1]) > 0

    class Column(Scripted):
        def fit(self, X, y):
            return self

        def predict(self, X):
            return X @ self.script > 0

    grid = {"script": [(1, 0), (0, 1), (1, 1), (-1, 0), (0, -1)]}
    search = RaceSearchCV(Column(), grid, scoring="accuracy").fit(features, drifting)
    assert search.cv_results_["n_folds"].min() >= 3
    assert "folds disagree" in search.race_.notes[0]


@pytest.fixture
def clock(monkeypatch):
    """A clock that gains a second each time it is read, which is once a fit."""
    ticks = iter(range(10**6))
    for module in (_base, _run):
        monkeypatch.setattr(
            module, "time", SimpleNamespace(monotonic=ticks.__next__, perf_counter=float)
        )


@pytest.mark.usefixtures("clock")
@pytest.mark.parametrize(
    ("seconds", "folds"), [(0.5, [4, 0, 0]), (2.5, [1, 4, 0]), (3.5, [1, 1, 4])]
)
def test_when_the_time_is_up_the_leader_finishes(seconds, folds):
    search = scripted([[1] * 4, [2] * 4, [3] * 4], max_seconds=seconds)
    assert search.cv_results_["n_folds"].tolist() == folds
    assert search.best_index_ == np.argmax(folds)
    assert search.race_.stopped == "time"
    assert [s.status for s in search.race_.standings] == ["best", "unfinished", "unfinished"]
    assert search.race_.leader in str(search.race_)


@pytest.mark.usefixtures("clock")
@pytest.mark.filterwarnings("ignore:One or more")
def test_when_the_time_is_up_and_the_leader_fails_another_finishes():
    search = scripted([[5, 5, np.nan], [np.nan] * 3, [1] * 3, [2] * 3], max_seconds=1.5)
    assert search.cv_results_["n_folds"].tolist() == [3, 1, 3, 0]
    assert search.best_score_ == 1


def test_a_search_is_silent_unless_asked(capsys):
    scripted([[1] * 4, [2] * 4])
    assert capsys.readouterr() == ("", "")
    scripted([[1] * 4, [2] * 4], progress=True)
    assert "/8 fits" in capsys.readouterr().err
    race = scripted([[1] * 4, [2] * 4], verbose=2).race_
    assert capsys.readouterr().out.count("] END script=") == race.fits
