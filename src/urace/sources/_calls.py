"""Paid calls: within a budget, retried, journalled, and never made twice."""

import asyncio
import inspect
import math
import threading
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from urace._validation import ScorerError
from urace._validation.warn import warn
from urace.metrics import Measure
from urace.race._account import Account
from urace.report._words import listed
from urace.sources._protocol import Reading, Source, Stop
from urace.storage._journal import Journal, Outcome


class CallSource(Source):
    """Calls scorers on items. ``spent`` counts every attempt, made now or read from the journal."""

    def __init__(
        self,
        scorers: Mapping[str, Callable[[Any], Any]],
        items: Sequence[Any],
        measure: Measure,
        reading: Reading,
        *,
        parts: dict[str, Any],
        worst: float | None,
        retries: int,
        threads: int,
    ) -> None:
        super().__init__(list(scorers), measure, reading, len(items), parts)
        self._scorers = list(scorers.items())
        self._items = items
        self._bounds = measure.bounds
        self._worst = worst
        self._attempts = retries + 1
        self._threads = threads
        self._lock = threading.Lock()
        self._halted = False
        self._loop: _Loop | None = None
        self._failed: dict[tuple[str, int], str | None] = {}  # what each raised last
        self.journal: Journal | None = None

    @contextmanager
    def running(self) -> Iterator[None]:
        self._pool = ThreadPoolExecutor(self._threads)
        try:
            yield
        finally:  # wait for the calls in flight: they are paid for, so they belong in the journal
            self._halted = True
            self._pool.shutdown()
            if self._loop is not None:
                self._loop.close()

    def _count(self, values: int) -> None:
        """Calls are counted as they are made."""

    def values(self, ids: np.ndarray, rows: np.ndarray) -> np.ndarray:
        tasks = [(scorer, item) for item in rows.tolist() for scorer in ids.tolist()]
        if self._threads == 1:  # on the caller's thread, where its connections and debugger live
            values = [self._value(*task) for task in tasks]
        else:
            values = list(self._pool.map(self._value_or_halt, tasks))
        return np.array(values).reshape(len(rows), len(ids)).T

    def _value_or_halt(self, task: tuple[int, int]) -> float:
        """Once one task has raised, the block is lost: the others return without paying."""
        try:
            return self._value(*task)
        except BaseException:
            self._halted = True
            raise

    def _value(self, scorer: int, item: int) -> float:
        name = self._scorers[scorer][0]
        failures, raised = 0, None
        for outcome in self.journal.past(name, item) if self.journal else ():
            self._spend()
            if self._is_valid(outcome):
                return float(outcome.value)  # type: ignore[arg-type]
            failures += outcome.raised is not None
            raised = outcome.raised or raised
        if self._worst is None:  # a rerun after an error gets its retries again
            failures %= self._attempts
        for attempt in range(failures + 1, self._attempts + 1):
            if self._halted:
                return math.nan
            self._spend()
            outcome, error = self._call(scorer, item)
            if self._is_valid(outcome):
                return float(outcome.value)  # type: ignore[arg-type]
            if error is None:
                raise ValueError(
                    f"{name!r} returned {outcome.returned or outcome.value} for item {item}, but "
                    f"must return a number in [{self._bounds[0]:g}, {self._bounds[1]:g}]. "
                    "Mend the scorer, or state its range with bounds=."
                )
            if attempt == self._attempts and self._worst is None:
                raise ScorerError(
                    f"{name!r} failed on item {item} after {attempt} attempt{'s' * (attempt > 1)}: "
                    f"{outcome.raised}. An item is never skipped: allow more retries=, or run "
                    "the race again when the cause is gone. A journal= keeps the calls made."
                ) from error
            raised = outcome.raised
        assert self._worst is not None
        with self._lock:
            self._failed[name, item] = raised
        return self._worst

    def account(self, account: Account) -> Account:
        """With a note, and a warning, on the calls that were given the ``worst`` value."""
        if not self._failed:
            return super().account(account)
        names = sorted({name for name, _ in self._failed})
        note = (
            f"{len(self._failed):,} calls failed, and were given the worst value. They were of "
            f"{listed(names)}; one raised {self._failed[min(self._failed)]}"
        ).rstrip(".")
        again = " The journal keeps failures too: to try them again, raise retries."
        note = f"{note}.{again if self.journal else ''}"
        warn(f"Nothing is certified: {note}")
        notes = (*account.notes, note)
        return super().account(account._replace(notes=notes, failed_calls=len(self._failed)))

    def _is_valid(self, outcome: Outcome) -> bool:
        return outcome.value is not None and self._bounds[0] <= outcome.value <= self._bounds[1]

    def _spend(self) -> None:
        with self._lock:
            if self.spent == self.reading.budget:
                raise Stop("budget")
            self.spent += 1

    def _call(self, scorer: int, item: int) -> tuple[Outcome, Exception | None]:
        name, function = self._scorers[scorer]
        error = None
        try:
            answer = function(self._items[item])
            outcome = _as_outcome(self._wait(answer) if inspect.isawaitable(answer) else answer)
        except Exception as raised:
            outcome, error = Outcome(raised=f"{type(raised).__name__}: {raised}"[:500]), raised
        if self.journal:
            self.journal.record(name, item, outcome)
        return outcome, error

    def _wait(self, answer: Awaitable[Any]) -> Any:
        with self._lock:
            self._loop = self._loop or _Loop()
        return self._loop.wait(answer)


def _as_outcome(answer: Any) -> Outcome:
    if hasattr(answer, "item") and math.prod(getattr(answer, "shape", (0,))) == 1:
        answer = answer.item()  # a scalar of numpy or torch
    if isinstance(answer, Real | Decimal) and math.isfinite(answer):
        return Outcome(value=float(answer))
    return Outcome(returned=repr(answer)[:200])


class _Loop:
    """One event loop for all async scorers, on a thread of its own: a notebook's is taken."""

    def __init__(self) -> None:
        self._ready = threading.Event()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve()), daemon=True)
        self._thread.start()
        self._ready.wait()

    async def _serve(self) -> None:
        self._running, self._stop = asyncio.get_running_loop(), asyncio.Event()
        self._ready.set()
        await self._stop.wait()

    def wait(self, answer: Awaitable[Any]) -> Any:
        async def resolve() -> Any:
            return await answer

        return asyncio.run_coroutine_threadsafe(resolve(), self._running).result()

    def close(self) -> None:
        self._running.call_soon_threadsafe(self._stop.set)
        self._thread.join()
