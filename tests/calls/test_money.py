"""``costs``, ``Scored`` and ``max_cost``."""

import json
import threading
from collections import Counter

import pytest
from samples import Paid

from urace import Scored, Scorer, race_items

PRICES = {"a": 0.1, "b": 0.002, "c": 0.03, "d": 0.7}


def returning_costs(paid, cost):
    return {
        name: lambda item, name=name: Scored(paid.scorers[name](item), cost(name, item))
        for name in paid.table
    }


def test_the_result_gives_each_scorers_cost_and_that_of_calling_everything():
    paid = Paid()
    result = race_items(paid.items, paid.scorers, costs=PRICES)
    calls = Counter(name for name, _ in paid.calls)
    assert result.costs == pytest.approx({name: calls[name] * PRICES[name] for name in PRICES})
    assert result.cost == pytest.approx(sum(result.costs.values()))
    assert result.full_cost == pytest.approx(600 * 0.832)
    assert "calling everything would have cost about 499.2" in " ".join(repr(result).split())
    assert json.loads(json.dumps(result.to_dict()))["costs"] == result.costs
    assert race_items(None, paid.table, costs=PRICES) == result
    assert race_items(paid.items, paid.scorers).cost is None


@pytest.mark.usefixtures("clock")
@pytest.mark.parametrize("n_jobs", [1, 8])
@pytest.mark.parametrize("failures", [0, 1])
@pytest.mark.parametrize("limit", [0.5, 0.832, 5, 20.3])
def test_stated_costs_never_pass_the_limit(limit, failures, n_jobs):
    paid = Paid()
    scorers = {name: paid.failing(name, failures) for name in paid.table}
    result = race_items(paid.items, scorers, costs=PRICES, max_cost=limit, retries=1, n_jobs=n_jobs)
    assert result.cost == pytest.approx(sum(PRICES[name] for name, _ in paid.calls))
    assert limit - 0.832 < result.cost <= limit
    assert (result.stopped, result.winner) == ("cost", None)


def test_a_limit_that_the_prices_add_up_to_is_spent_in_full():
    result = race_items(range(99), {"a": bool, "b": bool}, costs={"a": 0.1, "b": 0.2}, max_cost=3)
    assert (result.rows, result.cost) == (10, 3)


@pytest.mark.parametrize("limit", [1, 7.9, 30])
def test_returned_costs_pass_the_limit_only_by_the_calls_in_flight(limit):
    results = {}
    for n_jobs in (1, 8):
        paid = Paid()
        scorers = returning_costs(paid, lambda name, item: 0.25)
        result = results[n_jobs] = race_items(paid.items, scorers, max_cost=limit, n_jobs=n_jobs)
        assert limit <= result.cost == 0.25 * len(paid.calls) < limit + 0.25 * n_jobs
        assert result.stopped == "cost"
    assert repr(results[1].standings) == repr(results[8].standings)


@pytest.mark.parametrize("n_jobs", [1, 4])
def test_a_block_that_passes_the_limit_counts_for_nothing_even_if_it_was_all_in_flight(n_jobs):
    together = threading.Barrier(n_jobs, timeout=30)
    scorers = dict.fromkeys("ab", lambda item: Scored(together.wait() * 0, 0.25))
    result = race_items(range(9), scorers, max_cost=0.6, n_jobs=n_jobs)
    assert (result.rows, result.calls) == (0, 3 if n_jobs == 1 else 4)


def test_a_returned_cost_replaces_the_price_and_is_journalled(tmp_path):
    def run(limit):
        paid = Paid()
        scorers = returning_costs(paid, lambda name, item: item % 2 / 1000)
        options = {"costs": dict.fromkeys(PRICES, 0.001), "journal": tmp_path / "calls"}
        return race_items(paid.items, scorers, max_cost=limit, **options), paid.calls

    first, calls = run(0.05)
    assert first.cost == pytest.approx(sum(item % 2 for _, item in calls) / 1000)
    assert run(0.05) == (first, [])
    assert not set(run(9)[1]) & set(calls)


def test_a_batch_is_charged_for_each_item():
    scorers = {name: Scorer(lambda items: [1] * len(items), batch_size=3) for name in "ab"}
    result = race_items(range(99), scorers, costs={"a": 1, "b": 2}, max_cost=50)
    assert (result.calls, result.costs) == (32, {"a": 16, "b": 32})


def test_a_limit_with_no_cost_to_count_is_refused_at_the_first_call():
    paid = Paid()
    with pytest.raises(ValueError, match="'a' gave no cost"):
        race_items(paid.items, paid.scorers, max_cost=5)
    assert len(paid.calls) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"costs": {"a": 1}}, "no price for 'b', 'c' and 'd'"),
        ({"costs": {**PRICES, "a": -1}}, r"costs\['a'\]"),
        ({"costs": 0.1}, "costs must map"),
        ({"costs": PRICES, "max_cost": 0}, "max_cost"),
        ({"costs": PRICES, "max_cost": 1, "run_ahead": True}, "run_ahead"),
        ({"budget": 99, "run_ahead": True}, "run_ahead"),
        ({"timeout": 0}, "timeout"),
    ],
)
def test_bad_settings_cost_no_call(options, message):
    paid = Paid()
    with pytest.raises((TypeError, ValueError), match=message):
        race_items(paid.items, paid.scorers, **options)
    assert not paid.calls
