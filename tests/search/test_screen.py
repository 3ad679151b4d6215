"""Screening, and the places and the order of settings that it rests on."""

import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.decomposition import PCA
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, ParameterGrid
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeClassifier

from urace import RaceSearchCV, RandomizedRaceSearchCV
from urace.search._screen import Screen
from urace.search._settings import SettingTable

X, y = make_classification(300, 8, n_informative=5, random_state=0)
CUBE = SettingTable(
    list(ParameterGrid({"a": range(8), "b": np.logspace(0, 9, 6), "c": ["x", "y"]}))
)


def screened(scores, **options):
    screen, tried = Screen(CUBE, [0] * len(CUBE), **options), np.zeros(len(scores), bool)
    while chosen := screen.choose(np.where(tried, scores, np.nan), tried.astype(int)):
        assert not tried[chosen].any()
        tried[chosen] = True
    return tried


def hill(peak):
    return -np.square(CUBE.places - CUBE.places[peak]).sum(axis=1)


def test_the_top_of_a_hill_is_found_with_a_third_of_the_settings():
    tried = {peak: screened(hill(peak)) for peak in range(0, 96, 7)}
    assert np.mean([each[peak] for peak, each in tried.items()]) >= 0.85
    assert np.mean(list(tried.values())) < 1 / 3


def test_a_tolerance_ends_it_sooner():
    assert screened(hill(40), tolerance=0.5).sum() < screened(hill(40)).sum()


@pytest.mark.parametrize("elsewhere", [0.5, np.nan, -np.inf])
def test_while_all_tie_or_fail_it_keeps_looking(elsewhere):
    needle = CUBE.spread[50]
    assert screened(np.where(np.arange(96) == needle, 1, elsewhere))[needle]
    assert screened(np.full(96, elsewhere)).all()


def test_numbers_lie_by_rank_with_none_past_them_and_words_apart():
    depths = SettingTable([{"depth": depth} for depth in (1, 1000, 3, None)]).places
    np.testing.assert_allclose(depths[:, 1], [0, 2 / 3, 1 / 3, 1])
    words = SettingTable([{"kind": kind} for kind in ("a", "b", PCA(), (1, 2))] + [{}]).places
    distances = np.linalg.norm(words[:, None] - words, axis=2)
    np.testing.assert_allclose(distances, 1 - np.eye(5))


def test_the_spread_order_has_every_setting_once():
    for count in (1, 2, 150, 1200):
        assert sorted(SettingTable([{"a": a} for a in range(count)]).spread) == list(range(count))


def test_a_list_of_grids_with_estimators_words_and_none_is_screened():
    model = Pipeline([("reduce", None), ("model", LogisticRegression())])
    grid = [
        {"reduce": [PCA(1), PCA(2), "passthrough"], "model__C": np.logspace(-3, 2, 4)},
        {
            "model": [DecisionTreeClassifier(random_state=0)],
            "model__max_depth": [1, 2, 4, 6, None],
            "model__criterion": ["gini", "entropy"],
            "model__min_samples_leaf": [1, 60, 100],
        },
    ]
    options = {"scoring": "roc_auc", "cv": 3}
    search = RaceSearchCV(model, grid, screen=True, **options).fit(X, y)
    race, untried = search.race_, search.cv_results_["n_folds"] == 0
    assert search.best_score_ > GridSearchCV(model, grid, **options).fit(X, y).best_score_ - 0.02
    assert 0 < untried.sum() == sum(entry.status == "untried" for entry in race.standings)
    assert f"{race.tried} of 42 settings tried" in race.verdict
    assert search.cv_results_["rank_test_score"][untried].min() == race.tried + 1


def test_a_random_search_is_screened_and_fewer_trees_come_with_each_fit():
    space = {"n_estimators": [1, 2, 4], "min_samples_leaf": range(1, 100, 5)}
    trees = ExtraTreesClassifier(random_state=0)
    options = {"n_iter": 60, "cv": 2, "screen": True, "random_state": 0}
    race = RandomizedRaceSearchCV(trees, space, **options).fit(X, y).race_
    assert race.tried < 60
    assert race.fits_shared > 0


@pytest.mark.parametrize("max_seconds", [None, 600])
def test_under_a_time_limit_a_random_search_goes_on_past_small_chances(max_seconds):
    space = {"min_samples_leaf": range(1, 100, 3)}
    options = {"n_iter": 33, "cv": 2, "screen": True, "max_seconds": max_seconds}
    search = RandomizedRaceSearchCV(DecisionTreeClassifier(), space, scoring="roc_auc", **options)
    assert (search.fit(X, y).race_.tried == 33) == (max_seconds is not None)


def test_a_pick_that_may_read_any_score_is_given_every_setting():
    grid = {"min_samples_leaf": range(1, 100, 5)}
    search = RaceSearchCV(DecisionTreeClassifier(), grid, cv=2, screen=True, refit=lambda _: 0)
    assert search.fit(X, y).race_.fits_saved == 0


def test_each_family_has_its_own_first_fits_and_the_verdict_counts_them():
    trees = {"model": [DecisionTreeClassifier(random_state=0)], "model__max_depth": range(1, 9)}
    trees["model__min_samples_leaf"] = [1, 3, 9, 27]
    # Poor in the middle of its range, so that one fit would rule the family out.
    lines = {"model": [LogisticRegression()], "model__C": np.logspace(-8, 0, 9)}
    wide, labels = make_classification(
        300, 20, n_informative=15, n_clusters_per_class=1, random_state=1
    )
    model = Pipeline([("model", LogisticRegression())])
    search = RaceSearchCV(model, [trees, lines], scoring="neg_log_loss", screen=True)
    race = search.fit(wide, labels).race_
    assert search.best_params_["model__C"] > 0.01
    (_, of_trees), (_, of_lines) = race.families
    assert 6 <= of_trees < 32
    assert of_lines >= 6
    assert f"{of_trees} of DecisionTreeClassifier, {of_lines} of LogisticRegression" in race.verdict
