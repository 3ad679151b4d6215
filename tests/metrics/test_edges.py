"""The log loss's clip, values on their bounds, and functions that some groups leave undefined."""

import warnings

import numpy as np
import pytest
from sklearn.metrics import log_loss

import urace

RNG = np.random.default_rng(0)
Y = RNG.random(3000) < 0.5
SURE = (Y ^ (RNG.random(3000) < 0.025)).astype(float)  # wrong on few rows, but with certainty
CAREFUL = np.where(Y ^ (RNG.random(3000) < 0.11), 0.89, 0.11)
SCORES = {"sure": SURE, "careful": CAREFUL}


def verdict(result):
    return " ".join(str(result).split())


@pytest.mark.parametrize("groups", [None, np.arange(3000) // 5])
def test_rank_warns_where_the_clip_changes_the_leader(groups):
    with pytest.warns(UserWarning, match="The clip changes the leader") as caught:
        result = urace.rank(Y, SCORES, metric="log_loss", groups=groups)
    assert result.winner == "sure"
    assert "clipped log loss, assuming" in verdict(result)
    assert f"'careful' of {log_loss(Y, CAREFUL):.4g}" in str(caught[0].message)


def test_a_race_warns_where_the_clip_may_change_the_leader():
    with pytest.warns(UserWarning, match="The clip may change the leader"):
        result = urace.run_race(Y, SCORES, metric="log_loss")
    assert "beats its clipped log loss" in verdict(result)


def test_a_label_race_and_a_shadow_race_warn_too():
    race = urace.LabelRace(SCORES, metric="log_loss", known=dict(enumerate(Y)))
    with pytest.warns(UserWarning, match="The clip may change the leader"):
        assert race.result().leader == "sure"
    shadow = urace.online.ShadowRace("s.db", champion="careful", metric="log_loss", wait="1D")
    shadow.add_scores(range(3000), np.datetime64("2026-01-01") + np.arange(3000) // 150, SCORES)
    shadow.add_labels(range(3000), Y)
    with pytest.warns(UserWarning, match="The clip changes the leader: without it, 'sure'"):
        assert "clipped log loss" in verdict(shadow.result())


@pytest.mark.parametrize("call", [urace.rank, urace.run_race])
def test_a_clip_that_changes_nothing_is_not_warned_of(call):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        call(Y, {"sure": SURE, "backward": 1 - CAREFUL}, metric="log_loss")
        assert call(Y, SCORES, metric=urace.Metric.log_loss(1e-15)).leader == "careful"


def test_the_default_bounds_may_be_spelt_out():
    assert urace.rank(Y, SCORES, bounds=(0.0, 1.0)) == urace.rank(Y, SCORES)
    with pytest.raises(ValueError, match="A metric has its own"):
        urace.rank(Y, SCORES, bounds=(0, 2))


@pytest.mark.parametrize("over", [2.3e-16, 1.2e-7])
def test_a_value_may_pass_its_bounds_by_rounding_and_no_more(over):
    def answers(value):
        by_row = urace.Metric(lambda y, p: np.full(len(y), value), (0, 1))
        whole = urace.Metric.from_function(lambda y, p: value, bounds=(0, 1))
        yield urace.rank(None, {"a": np.full(50, value)})
        yield urace.race_items(range(5), {"a": lambda item: value, "b": lambda item: 0})
        yield from (urace.rank(Y[:50], {"a": SURE[:50]}, metric=m) for m in (by_row, whole))

    assert [result.standings[0].estimate for result in answers(1 + over)] == [1, 1, 1, 1]
    with pytest.raises(ValueError, match=r"must lie in \[0, 1\]"):
        list(answers(1.0001))


def gap_between_classes(y, score):
    return score[y].mean() - score[~y].mean() if y.any() and not y.all() else np.nan


def test_groups_on_which_a_function_is_undefined_are_skipped_and_counted():
    y, groups = np.tile([True, False], 1500), np.arange(3000) // 20
    y[:20], y[200:220] = True, False
    scores = {"a": y + RNG.random(3000), "b": y + RNG.random(3000)}
    metric, kept = urace.Metric.from_function(gap_between_classes), ~np.isin(groups, [0, 10])
    models = {name: column.take for name, column in scores.items()}

    def stream(y, scores, metric, groups):
        race = urace.Race(scores, metric=metric)
        race.update(y, scores, groups=groups)
        return race.result()

    def of_models(y, scores, **options):
        return urace.run_race(y, models, X=np.flatnonzero(kept | (len(y) == 3000)), **options)

    for call in (urace.rank, urace.run_race, stream, of_models):
        result = call(y, scores, metric=metric, groups=groups)
        rest = {name: column[kept] for name, column in scores.items()}
        assert result.standings == call(y[kept], rest, metric=metric, groups=groups[kept]).standings
        assert any(note.startswith("2 ") and "skipped" in note for note in result.notes)


def test_kendall_says_which_tau_it_is():
    assert "τ-a" in str(urace.u_statistic("kendall", RNG.integers(3, size=(50, 2))))
