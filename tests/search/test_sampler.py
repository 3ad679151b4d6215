"""``sampler=`` and ``start=``."""

import os
import sys
import threading
from pathlib import Path

import joblib
import numpy as np
import pytest
from scipy import stats
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import FitFailedWarning

from urace import RaceSearchCV, RandomizedRaceSearchCV

optuna = pytest.importorskip("optuna")
KEPT = Path(__file__).parent / "kept"
X = (np.arange(200.0) * 7 % 31)[:, None] / 10
y = 2 * X[:, 0] + np.arange(200) * 3 % 7 - 3
SPACE = {"slope": stats.uniform(-10, 30), "height": stats.uniform(-9, 18)}


class Line(RegressorMixin, BaseEstimator):
    """Notes each fit, by its setting and fold."""

    fits = []  # noqa: RUF012
    limit = np.inf

    def __init__(self, slope=1.0, height=0.0, kind=None):
        self.slope, self.height, self.kind = slope, height, kind

    def fit(self, X, y):
        if len(Line.fits) >= Line.limit:
            raise KeyboardInterrupt
        Line.fits.append((self.slope, self.height, X.tobytes()))
        return self

    def predict(self, X):
        return self.slope * X[:, 0] + self.height


Line.__module__ = "own"  # as in the kept journal, however this file is imported


@pytest.fixture(autouse=True)
def _no_fits_yet(monkeypatch):
    monkeypatch.setattr(Line, "fits", [])


def search(space=SPACE, model=None, **options):
    options = {"sampler": "tpe", "n_iter": 14, "random_state": 0, "refit": False} | options
    return RandomizedRaceSearchCV(model or Line(), space, **options).fit(X, y)


def test_it_learns_spares_folds_and_takes_turns_at_the_first():
    found = search(n_iter=60)
    results = found.cv_results_
    misses = abs(np.array(results["param_slope"], float) - 2)
    assert np.median(misses[30:]) < np.median(misses[:10]) / 2
    assert results["n_folds"][found.best_index_] == 5
    assert found.best_score_ == np.nanmax(results["mean_test_score"])
    assert len(Line.fits) == len(set(Line.fits)) == results["n_folds"].sum() < 150
    scores = np.array([results[f"split{fold}_test_score"] for fold in range(5)]).T
    assert {*np.nanargmax(scores[results["n_folds"] == 1], axis=1)} == {0, 1, 2, 3, 4}
    for entry in found.race_.standings:
        np.testing.assert_array_equal(entry.scores, scores[entry.index, : len(entry.scores)])
    assert "60 settings tried, which TPE proposed" in found.race_.verdict


def test_a_seed_repeats_it():
    assert search().race_ == search().race_ != search(random_state=1).race_


def test_any_values_families_and_samplers():
    kinds = [None, (1, 2), Line(), "text", {"a": 1}]
    space = [
        {"kind": kinds, "slope": stats.norm(2, 1)},
        {"kind": ["other"], "height": optuna.distributions.IntDistribution(-3, 3)},
    ]
    found = search(
        space, sampler=optuna.samplers.NSGAIISampler(population_size=5, seed=0), n_iter=20
    )
    for params in found.cv_results_["params"]:
        if "slope" in params:
            assert any(params["kind"] is kind for kind in kinds)
        else:
            assert params.keys() == {"kind", "height"}
    counts = [count for _, count in found.race_.families]
    assert sum(counts) == 20
    assert min(counts) >= 4


@pytest.mark.parametrize("sampler", ["tpe", None])
def test_a_huge_range_is_not_listed(sampler):
    assert search({"kind": range(2**31)}, sampler=sampler, n_iter=3).race_.tried == 3


def test_a_finite_space_is_tried_once_and_then_ends():
    found = search({"slope": [1, 2, 3], "height": [0, 1]}, n_iter=50)
    assert len({tuple(params.values()) for params in found.cv_results_["params"]}) == 6
    assert len(found.cv_results_["params"]) == 6
    assert found.best_params_ == {"slope": 2, "height": 0}


@pytest.mark.parametrize(
    "options", [{}, {"sampler": None}, {"sampler": None, "screen": True, "max_seconds": 99}]
)
def test_given_settings_come_first(options):
    start = [{"slope": 50.0}, {"slope": 2.0, "height": 0.0}]
    found = search(start=start, **options)
    assert [fit[0] for fit in Line.fits[:2]] == [50, 2]
    assert found.cv_results_["params"][:2] == start
    assert len(found.cv_results_["params"]) == 16
    assert found.best_index_ == 1


def test_a_given_setting_of_the_grid_is_not_listed_twice():
    found = RaceSearchCV(Line(), {"slope": [1, 2, 3]}, start=[{"slope": 3}]).fit(X, y)
    assert found.cv_results_["param_slope"].tolist() == [3, 1, 2]


def test_a_time_limit_is_an_ordinary_end(recwarn):
    found = search(n_iter=None, max_seconds=0.3)
    assert (found.race_.stopped, found.race_.standings[0].n_folds) == ("time", 5)
    assert not recwarn


@pytest.mark.parametrize("limit", [3, 17])
def test_a_killed_search_repeats_no_fit(monkeypatch, limit):
    broken = RandomizedRaceSearchCV(Line(), SPACE, sampler="tpe", n_iter=14, journal="log")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(Line, "limit", limit)
        broken.fit(X, y)
    assert (broken.race_.stopped, broken.race_.fits) == ("interrupted", limit)
    found = search(journal="log", random_state=None)
    assert len(Line.fits) == len(set(Line.fits)) == found.race_.fits
    assert found.cv_results_["params"][:3] == broken.cv_results_["params"][:3]
    assert len(found.cv_results_["params"]) == 14
    again = search(journal="log", random_state=None)
    assert again.race_ == found.race_
    assert len(Line.fits) == found.race_.fits


def kept_search(path):
    return search({"slope": stats.uniform(0, 4), "kind": ["a", "b"]}, n_iter=3, cv=2, journal=path)


@pytest.mark.filterwarnings("ignore:The search goes on")
def test_a_kept_journal_of_proposals_is_read():
    Path("log").write_bytes((KEPT / "format-2-proposals.journal").read_bytes())
    race = kept_search("log").race_
    assert not Line.fits
    assert race.fits_replayed == race.fits > 3


def test_proposals_outside_a_changed_space_are_left_out():
    search(journal="log")
    with pytest.warns(UserWarning, match="14 of the journal's settings are outside this space"):
        found = search({"slope": stats.uniform(0, 4), "height": [5, 6]}, journal="log")
    for params in found.cv_results_["params"]:
        assert 0 <= params["slope"] <= 4
        assert params["height"] in (5, 6)


def test_a_free_worker_waits_for_no_other():
    others_are_done = threading.Event()

    class Slow(Line):
        def fit(self, X, y):
            if self.slope == 99:
                assert others_are_done.wait(30)
            elif len({fit[0] for fit in Line.fits}) >= 10:
                others_are_done.set()
            return super().fit(X, y)

    with joblib.parallel_config(backend="threading"):
        found = search(model=Slow(), start=[{"slope": 99}], n_jobs=2, error_score="raise")
    assert found.race_.tried == 15


def test_a_setting_that_kills_its_worker_ranks_last():
    class Mortal(RegressorMixin, BaseEstimator):
        def __init__(self, slope=1.0):
            self.slope = slope

        def fit(self, X, y):
            return os._exit(1) if self.slope == 3 else self

        def predict(self, X):
            return self.slope * X[:, 0]

    with pytest.warns((FitFailedWarning, UserWarning)) as caught:
        found = search({"slope": [1, 2, 3, 4]}, Mortal(), n_jobs=2)
    assert "The worker died" in str(caught[0].message)
    assert found.best_params_ == {"slope": 2}
    assert [entry.name for entry in found.race_.standings if entry.status == "failed"] == [
        "slope=3"
    ]


@pytest.mark.parametrize("sampler", ["tpe", None])
@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ([], "'slope' is empty"),
        (stats.uniform(0, -1), "'slope' cannot be drawn from"),
        (3.0, "'slope'"),
    ],
)
def test_a_bad_space_names_its_parameter(sampler, values, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        search(SPACE | {"slope": values}, sampler=sampler)
    assert not Line.fits


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"sampler": "TPE"}, "sampler must be 'tpe'"),
        ({"sampler": optuna.samplers.GridSampler({"slope": [1]})}, "names the values itself"),
        ({"n_iter": None}, "no end"),
        ({"screen": True}, "only one"),
        ({"start": ["slope"]}, "each a dict"),
        ({"start": [{"slop": 1}]}, "slop"),
        ({"scoring": ["r2", "max_error"], "refit": False}, "max_error"),
    ],
)
def test_bad_arguments_are_refused(options, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        search(**options)
    assert not Line.fits


def test_without_optuna_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "optuna", None)
    with pytest.raises(ImportError, match="optuna"):
        search()
