"""The loop that feeds a race just the values that it wants."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from urace.evaluation._order import Order
from urace.race._controller import Controller
from urace.race._dependence import SAMPLE_ROWS, Sample
from urace.race._ledger import Page
from urace.race._standings import result_of, span
from urace.report._progress import progress_bar
from urace.results._race import RaceResult


class OutOfBudget(Exception):
    """Raised by a source of values that may make no more calls."""


class Drive:
    """One run of a race over ``order``, whose schedule sees ``labels``, one an item."""

    def __init__(
        self, race: Controller, order: Order, labels: np.ndarray, budget: int | None = None
    ) -> None:
        self._race = race
        self._order = order
        self._labels = labels
        self._budget = budget
        self._values_taken = 0
        self._spent: Callable[[], int] = lambda: self._values_taken
        self._stopped: str | None = None

    def run(
        self,
        values: Callable[[np.ndarray, np.ndarray], np.ndarray],
        progress: Any,
        unit: str,
        max_seconds: float | None = None,
        spent: Callable[[], int] | None = None,
    ) -> None:
        """Go on to the end. ``values(ids, rows)`` is asked for one block of live ones at a time.

        ``spent`` says how many calls have been made, where that is not one for each value.
        """
        self._spent = spent or self._spent
        race, order = self._race, self._order
        deadline = time.monotonic() + (math.inf if max_seconds is None else max_seconds)
        try:
            with progress_bar(progress, len(order.rows), unit) as bar:
                while not race.done:
                    if time.monotonic() >= deadline:
                        self._stopped = "time"
                        return
                    self._feed_block(values)
                    bar.update(order.rows_before(race.rows), len(race.live))
        except OutOfBudget:
            self._stopped = "budget"
        except KeyboardInterrupt:
            self._stopped = None if race.done else "interrupted"

    def _feed_block(self, values: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> None:
        race, order = self._race, self._order
        start = race.rows
        stop = start + race.rows_wanted(self._labels[start:])
        if self._budget is not None:
            affordable = order.rows_before(start) + (self._budget - self._spent()) // len(race.live)
            stop = min(stop, order.items_within(affordable))
            if stop == start:
                raise OutOfBudget
        block = values(race.live, order.rows_of(start, stop))
        self._values_taken += block.size
        race.feed(self._labels[start:stop], order.item_values(start, stop, block))

    def describe_alone(self, column: np.ndarray) -> None:
        """Measure a lone candidate, who wins unseen, since its ``column`` costs nothing to read."""
        order = self._order
        count = len(order) if self._budget is None else order.items_within(self._budget)
        values = order.item_values(0, count, column[None, order.rows_of(0, count)])
        self._race.ledger.hold(Page(0, self._race.live, self._labels[:count], values))
        self._race.rows, self._values_taken = count, order.rows_before(count)

    def result(self, **settings: Any) -> RaceResult:
        """The result in the user's rows, with the ``settings`` that the race did not know."""
        result = self._order.in_rows(result_of(self._race))
        calls = self._spent()
        return replace(
            result,
            calls=calls,
            work=calls / (len(result.standings) * result.rows_available),
            stopped=self._stopped or result.stopped,
            settings=replace(result.settings, **settings),
        )

    def sample(self, pair: list[int], y: np.ndarray, columns: dict[int, np.ndarray]) -> Sample:
        """Two candidates' values in the user's order: their ``columns``, or else what they saw."""
        if all(index in columns for index in pair):
            middle = slice(max((len(y) - SAMPLE_ROWS) // 2, 0), (len(y) + SAMPLE_ROWS) // 2)
            return y[middle], np.stack([columns[index][middle] for index in pair])
        start, stop = span(self._race, *pair)
        rows = self._order.rows[start:stop]
        by_row = np.argsort(rows)[:SAMPLE_ROWS]
        return y[rows[by_row]], self._race.ledger.read(pair, start, stop)[1][:, by_row]
