"""The state of a search, on rows whose noise is known."""

import numpy as np
import pytest

from urace.search import sketch
from urace.search._gaps import FoldGaps
from urace.search._state import SearchState


def race(values, by_rows=True, **options):
    """``values`` has a score for each setting, fold and row."""
    rule = SearchState(*values.shape[:2], **options)
    while fits := rule.ask():
        for setting, fold in fits:
            score, influence = sketch.assess_mean(values[setting, fold])
            rule.tell(setting, fold, score, sketch.sketch(influence) if by_rows else None)
    return rule


def regret(values, rule):
    means = values.mean(axis=(1, 2))
    return means.max() - means[rule.leader]


def centred(rng, *shape):
    noise = rng.normal(size=shape)
    return noise - noise.mean(axis=-1, keepdims=True)


@pytest.mark.parametrize("by_rows", [True, False])
def test_the_pick_is_nearly_always_the_exhaustive_one_unless_caution_is_off(by_rows):
    rng = np.random.default_rng(0)
    tables = rng.normal(size=(100, 16, 5, 100)) - np.linspace(0, 0.6, 16)[:, None, None]
    rules = [race(values, by_rows) for values in tables]
    assert np.mean([regret(*pair) > 0 for pair in zip(tables, rules, strict=True)]) <= 0.05
    assert np.mean([rule.told.mean() for rule in rules]) < (0.6 if by_rows else 0.9)
    assert (
        np.mean([regret(values, race(values, by_rows, caution=0)) > 0 for values in tables]) > 0.1
    )


def test_a_setting_rests_behind_a_similar_one_though_the_leader_cannot_shake_it():
    rng = np.random.default_rng(0)
    values = centred(rng, 12, 5, 100) - 0.001 * np.arange(12)[:, None, None]
    values[11] = values[10] - 0.001 + 1e-4 * centred(rng, 5, 100)
    assert race(values).folds.tolist() == [5] * 11 + [1]


def test_an_outlier_in_a_later_fold_of_the_leaders_keeps_others_in():
    values = centred(np.random.default_rng(0), 8, 5, 100) - 0.5 * (np.arange(8) > 0)[:, None, None]
    assert race(values).folds.min() == 1
    values[:7, 4, 0] -= 400  # only the last setting is spared
    values[7] -= 0.01
    assert race(values).leader == 7


def test_the_error_is_that_of_the_whole_mean_given_the_folds_seen():
    run, own = np.arange(5)[None] < 2, np.array([1.0, 1, 4, 4, 4])
    weights = np.where(run[0], 1 / 2 - 1 / 5, 1 / 5)
    error = np.sqrt(weights**2 @ own)
    for gap, rests in [(1.99 * error, False), (2.01 * error, True)]:
        gaps = FoldGaps.measure(np.full(5, gap), np.zeros((1, 5)), np.ones((1, 5)), run, own)
        assert gaps.may_rest(5, 2.0, 1.0).tolist() == [rests]


def test_asking_changes_nothing_and_the_order_of_telling_does_not_matter():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(16, 5, 100)) - np.linspace(0, 0.6, 16)[:, None, None]
    state = SearchState(16, 5)
    while tasks := state.ask():
        state.ask_to_finish()
        assert state.ask() == tasks
        for setting, fold in sorted(tasks, key=lambda task: (-task.setting, task.fold)):
            score, influence = sketch.assess_mean(values[setting, fold])
            state.tell(setting, fold, score, sketch.sketch(influence))
    np.testing.assert_array_equal(state.scores, race(values).scores)


def test_a_fold_out_of_turn_is_refused():
    with pytest.raises(ValueError, match="fold 0 next"):
        SearchState(2, 5).tell(0, 1, 0.5)
