"""``race_items``: scopes, rules, budgets, failures and threads."""

import asyncio
import threading

import numpy as np
import pandas as pd
import polars as pl
import pytest
from samples import Paid, by_name

import urace
from urace import race_items

pytestmark = pytest.mark.usefixtures("clock")


@pytest.fixture
def paid():
    return Paid()


@pytest.mark.parametrize("scope", ["population", "this_set"])
@pytest.mark.parametrize("n_jobs", [None, 4])
def test_scorers_give_what_their_table_gives_and_are_called_once_an_item(paid, scope, n_jobs):
    result = race_items(paid.items, paid.scorers, scope=scope, n_jobs=n_jobs)
    assert result == race_items(None, paid.table, scope=scope)
    assert result.winner == "d"
    assert len(set(paid.calls)) == len(paid.calls) == result.calls


def test_a_loss_with_its_own_range(paid):
    costs = {name: 20 - 10.0 * column for name, column in paid.table.items()}
    result = race_items(None, costs, bounds=(10, 20), greater_is_better=False)
    gains = race_items(None, paid.table)
    for cost, gain in zip(result.standings, gains.standings, strict=True):
        assert (cost.name, cost.rows) == (gain.name, gain.rows)
        assert (cost.estimate, cost.low) == pytest.approx(
            20 - 10 * np.array([gain.estimate, gain.high])
        )


@pytest.mark.parametrize(
    "options",
    [
        {"bounds": None, "costs": dict.fromkeys("abcd", 1)},  # a free table would be read whole
        {"sample_weight": 1 + np.arange(600) % 3, "max_weight": 3},
        {"groups": np.arange(600) // 4, "pooled": True},
    ],
)
def test_unbounded_weighted_and_pooled_calls_give_what_their_table_gives(paid, options):
    result = race_items(paid.items, paid.scorers, **options)
    assert result == race_items(None, paid.table, **options) != race_items(None, paid.table)
    assert (result.winner, result.guaranteed) == ("d", "sample_weight" in options)


def test_this_set_settles_what_a_population_cannot():
    rank = np.random.default_rng(0).permutation(200)
    table = {"a": rank < 120, "b": rank >= 79}
    assert race_items(None, table, delta=1e-6).winner is None
    assert race_items(None, table, delta=1e-6, scope="this_set").winner == "b"


def test_this_set_drops_one_that_cannot_catch_up():
    result = race_items(None, {"a": [1] * 11, "b": [0] * 11}, scope="this_set", delta=1e-9)
    assert (result.winner, result.rows) == ("a", 6)


def test_this_set_reports_a_tie():
    result = race_items(None, {"a": [1, 0] * 9, "b": [1, 0] * 9}, scope="this_set")
    assert (result.winner, result.tied) == ("a", ("b",))


@pytest.mark.parametrize("rule", ["betting", "rejects"])
@pytest.mark.parametrize("budget", [4, 5, 37, 150])
def test_the_budget_is_never_overspent(paid, rule, budget):
    result = race_items(paid.items, paid.scorers, rule=rule, budget=budget, n_jobs=3)
    assert budget - 5 < len(paid.calls) == result.calls <= budget
    assert (result.stopped, result.winner) == ("budget", None)


@pytest.mark.parametrize("n_jobs", [1, 4])
def test_retries_count_against_the_budget(paid, n_jobs):
    flaky = {name: paid.failing(name, times=2) for name in paid.table}
    result = race_items(paid.items, flaky, retries=2, budget=100, n_jobs=n_jobs)
    assert len(paid.calls) == result.calls <= 100
    assert result.rows in (6, 7, 8)


def test_rejects_follows_its_plan(paid):
    result = race_items(None, paid.table, rule="rejects", budget=600)
    assert (result.leader, result.winner, result.survivors) == ("d", None, ("d",))
    assert [entry.rows for entry in result.standings] == [189, 189, 126, 95]
    assert "certifies nothing" in result.verdict


def test_groups_stay_in_budget_and_count_once(paid):
    result = race_items(paid.items, paid.scorers, groups=np.arange(600) // 7, budget=100)
    assert (result.groups, result.rows, len(paid.calls)) == (3, 21, 84)


def test_a_scorer_that_keeps_failing_is_named(paid):
    scorers = {**paid.scorers, "c": paid.failing("c", times=3)}
    with pytest.raises(urace.ScorerError, match=r"'c' failed on item \d+ after 3") as caught:
        race_items(paid.items, scorers, retries=2)
    assert isinstance(caught.value.__cause__, ConnectionError)
    assert "worst" not in str(caught.value)


@pytest.mark.parametrize(("greater", "worst"), [(True, 0), (False, 1)])
def test_a_failed_call_can_count_as_the_worst(paid, greater, worst):
    scorers = {"ok": lambda item: 0.5, "down": paid.failing("d", times=1)}
    with pytest.warns(UserWarning, match="Nothing is certified"):
        result = race_items(paid.items, scorers, on_error="worst", greater_is_better=greater)
    assert f"rests on {result.rows} failed calls" in result.verdict.split(". ")[0]
    assert "95%" not in repr(result)
    assert (result.winner, by_name(result)["down"].estimate) == ("ok", worst)
    assert f"{result.rows} calls failed" in result.notes[0]


@pytest.mark.parametrize("value", [1.5, -1, float("nan"), None, "1", [1, 0]])
def test_a_bad_value_is_an_error_even_where_failures_are_forgiven(value):
    with pytest.raises(ValueError, match=r"'bad' returned .* for item \d+"):
        race_items(range(9), {"ok": lambda item: 1, "bad": lambda item: value}, on_error="worst")


def test_threads_overlap_their_calls():
    together = threading.Barrier(4, timeout=30)
    scorers = dict.fromkeys("ab", lambda item: together.wait() * 0)
    assert race_items(range(2), scorers, n_jobs=4).calls == 4


def test_async_scorers_work_inside_a_running_loop_too(paid):
    def waiting(scorer):
        async def score(item):
            await asyncio.sleep(0)
            return scorer(item)

        return score

    async def notebook():
        return race_items(paid.items, {name: waiting(s) for name, s in paid.scorers.items()})

    assert asyncio.run(notebook()) == race_items(None, paid.table)


def as_dask(frame):
    return pytest.importorskip("dask.dataframe").from_pandas(frame, 2)


@pytest.mark.parametrize("kind", [pd.DataFrame, as_dask, lambda f: pl.from_pandas(f).lazy()])
def test_a_frames_rows_are_dicts(kind):
    frame = pd.DataFrame({"x": np.arange(99) % 3}, index=np.arange(99)[::-1])
    scorers = {"zero": lambda row: row["x"] == 0, "other": lambda row: row["x"] != 0}
    assert race_items(kind(frame), scorers, scope="this_set").winner == "other"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"budget": 3}, "takes 4 to give each"),
        ({"rule": "rejects"}, "budget="),
        ({"rule": "bernstein"}, "rule must be"),
        ({"scope": "all"}, "scope must be"),
        ({"bounds": (1, 0)}, "bounds must be"),
        ({"on_error": "skip"}, "on_error must be"),
        ({"on_error": "worst", "bounds": None}, "needs a worst value"),
        ({"groups": [1, 2]}, "lengths differ"),
    ],
)
def test_bad_settings_cost_no_call(paid, options, message):
    with pytest.raises(ValueError, match=message):
        race_items(paid.items, paid.scorers, **options)
    assert not paid.calls
