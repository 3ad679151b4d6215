"""What every source promises, with and without groups."""

import threading

import numpy as np
import pytest

from urace.calls._session import Session, Spending
from urace.calls._source import CallSource
from urace.calls._workers import Loop
from urace.metrics import Mean, Metric
from urace.race.sources._protocol import Reading, Stop
from urace.race.sources._rows import RowSource

TABLE = np.random.default_rng(0).random((3, 60))
MEASURE = Mean(Metric(None, (0, 1)))
FUNCTIONS = {str(k): row.__getitem__ for k, row in enumerate(TABLE)}


def calls(reading):
    spending = Spending(list(FUNCTIONS), reading.budget, None, None)
    session = Session(range(60), (0, 1), spending, 1, None, None, Loop(None), threading.Event())
    return CallSource(
        FUNCTIONS, MEASURE, reading, {}, session, n_jobs=2, run_ahead=False, max_seconds=None
    )


SOURCES = {
    "columns": lambda reading: RowSource(
        None, dict(zip("012", TABLE, strict=True)), MEASURE, reading
    ),
    "models": lambda reading: RowSource(None, FUNCTIONS, MEASURE, reading, np.arange(60)),
    "calls": calls,
}
EVERY = pytest.mark.parametrize("make", SOURCES.values(), ids=SOURCES)


@EVERY
@pytest.mark.parametrize("size", [1, 4])
def test_each_item_comes_once_for_those_asked_and_is_counted(make, size):
    source = make(Reading(3, np.arange(60) // size if size > 1 else None))
    items = 60 // size
    with source.running():
        first = source.next(np.arange(3), 5)
        assert source.ahead().rows == items - 5
        rest = source.next(np.array([0, 2]), items - 5)
    assert (first.y, rest.ids.tolist(), source.ahead().rows) == (None, [0, 2], 0)
    read = np.concatenate([first.values[2], rest.values[1]])
    expected = TABLE[2].reshape(items, size).mean(axis=1)
    assert np.sort(read) == pytest.approx(np.sort(expected))
    assert read != pytest.approx(expected)
    assert source.spent == size * (3 * 5 + 2 * (items - 5))


@EVERY
def test_a_budget_is_never_passed(make):
    source = make(Reading(0, budget=20))
    with source.running():
        assert source.next(np.arange(3), 10).rows == 6
        with pytest.raises(Stop, match="budget"):
            source.next(np.arange(3), 10)
    assert source.spent == 18
