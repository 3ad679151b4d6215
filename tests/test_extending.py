"""A new metric and a new goal are one class each, as docs/architecture.md shows."""

import numpy as np
import pytest

import urace
from urace.metrics import MeanBlock, Measure
from urace.race.goals._protocol import Decision, Goal
from urace.race.rules._protocol import Claim


class WithinOne(Measure):
    """The share of predictions that are less than 1 off."""

    name, block_kind = "within one", MeanBlock

    def values(self, targets, prediction, classes, name, rows=None):
        return (np.abs(prediction - targets) < 1).astype(float)

    def value(self, batch):
        return batch.values.mean(axis=1)

    def influence(self, batch):
        return (batch.values - self.value(batch)[:, None]) / batch.rows

    def block(self, batch):
        return MeanBlock(batch.values)


class BeatsTheFirst(Goal):
    """Any candidate that is better than the first."""

    def claims(self, lineup):
        alpha = lineup.delta / (len(lineup.names) - 1)
        return {"ahead": Claim(lineup.alive[1:], lineup.alive[:1], 0.0, alpha)}

    def decide(self, lineup, shown, prefer):
        ahead = shown["ahead"][:, 0]
        return Decision({}, (prefer(ahead)[0],) if len(ahead) else None)


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    y = rng.normal(size=5000)
    return y, {f"noise {s}": y + s * rng.normal(size=5000) for s in (2.0, 4.0, 1.0, 1.01)}


def test_a_toy_metric_is_raced_and_ranked(table):
    y, guesses = table
    result = urace.run_race(y, guesses, metric=WithinOne())
    assert set(result.survivors) == {"noise 1.0", "noise 1.01"}
    assert result.standings[0].estimate == np.mean(abs(guesses[result.leader] - y) < 1)
    assert set(urace.rank(y, guesses, metric=WithinOne()).survivors) == set(result.survivors)


def test_a_toy_goal_ends_where_the_best_is_still_open(table):
    result = urace.run_race(*table, metric=WithinOne(), goal=BeatsTheFirst())
    assert result.winner in ("noise 1.0", "noise 1.01")
    assert result.rows < 500
    assert len(result.survivors) == 4
