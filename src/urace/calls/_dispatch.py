"""Which calls are in flight, within ``n_jobs`` and each scorer's own concurrency."""

import math
import os
import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple

from urace._validation import check_count
from urace.calls._caller import Caller, NotNeeded
from urace.calls._scorer import is_async
from urace.calls._session import GRACE, Session
from urace.calls._workers import POLL_SECONDS
from urace.race import Stop

_ASYNC_CALLS = 8


class ScorerTask(NamedTuple):
    """One batch for one scorer. ``place`` is that of its first item in the reading order."""

    place: int
    caller: Caller
    items: list[int]


@dataclass(eq=False)
class _Lane:
    """Scorers that share a limit on their calls in flight. ``room`` is how many more may start."""

    room: int
    waiting: deque[ScorerTask] = field(default_factory=deque)


class Dispatcher:
    """Starts tasks in reading order, and takes them back on the thread of the race.

    Attributes
    ----------
    jobs : the most tasks in flight at once
    abandoned : the items that were still in flight when it closed
    """

    def __init__(self, callers: list[Caller], session: Session, n_jobs: Any) -> None:
        self._session = session
        unlimited = [caller.scorer for caller in callers if caller.scorer.concurrency is None]
        jobs = None if n_jobs is None else _checked_jobs(n_jobs)
        shared = _Lane(jobs or (_ASYNC_CALLS if all(map(is_async, unlimited)) else 1))
        own = {c.scorer: _Lane(c.scorer.concurrency) for c in callers if c.scorer.concurrency}
        self._lane_of = {caller: own.get(caller.scorer, shared) for caller in callers}
        self._lanes = list(dict.fromkeys(self._lane_of.values()))
        self.jobs = jobs or sum(lane.room for lane in self._lanes)
        self.abandoned = 0
        self._in_flight: dict[Future[None], ScorerTask] = {}
        self._due: set[tuple[Caller, int]] = set()  # what the current block still lacks
        self._finished: SimpleQueue[Future[None]] = SimpleQueue()

    def settle(self, callers: list[Caller], items: list[int], ahead: Sequence[int]) -> None:
        """Return once each caller has a value for each of ``items``, or raise why it cannot.

        Any spare jobs call the items ``ahead``, which later blocks may need.
        """
        for item in items:
            for caller in callers:
                caller.recall(item)
        self._due = {(caller, item) for caller in callers for item in items}
        for caller in callers:
            self._check(ScorerTask(0, caller, items))
        if not self._due:
            return
        tasks = self._plan(callers, items, ahead)
        if self._session.is_inline:
            for task in tasks:
                if task.place < len(items):
                    task.caller.settle(task.items)
                    self._check(task)
            return
        for lane in self._lanes:
            lane.waiting = deque(task for task in tasks if self._lane_of[task.caller] is lane)
        while self._due:
            self._launch(len(items))
            task, error = self._next_finished(self._session.deadline)
            if error is not None and not isinstance(error, NotNeeded):
                raise error
            if left := self._check(task):  # it ended early, while its scorer was not needed
                self._lane_of[task.caller].waiting.appendleft(ScorerTask(0, task.caller, left))

    def _plan(
        self, callers: list[Caller], items: list[int], ahead: Sequence[int]
    ) -> list[ScorerTask]:
        busy = {(task.caller, item) for task in self._in_flight.values() for item in task.items}
        journal, tasks = self._session.journal, []
        for caller in callers:
            wanted = [
                (place, item)
                for place, item in enumerate([*items, *ahead])
                if caller.is_open(item)
                and (caller, item) not in busy
                and not (place >= len(items) and journal and journal.past(caller.name, item))
            ]
            size = caller.scorer.batch_size or 1
            for first in range(0, len(wanted), size):
                places, batch = zip(*wanted[first : first + size], strict=True)
                if places[0] < len(items) or len(batch) == size:
                    tasks.append(ScorerTask(places[0], caller, list(batch)))
        return sorted(tasks, key=lambda task: task.place)

    def _launch(self, block: int) -> None:
        while len(self._in_flight) < self.jobs:
            ready = [lane for lane in self._lanes if lane.room and lane.waiting]
            if not ready:
                return
            lane = min(ready, key=lambda lane: lane.waiting[0].place)
            task = lane.waiting.popleft()
            if task.place >= block and task.caller.failures and self._session.worst is None:
                continue  # the race will stop at that failure, if it gets so far
            lane.room -= 1
            future = self._session.threads.submit(task.caller.settle, task.items)
            self._in_flight[future] = task
            future.add_done_callback(self._finished.put)

    def _next_finished(self, deadline: float) -> tuple[ScorerTask, BaseException | None]:
        while True:
            if self._session.cancelled.is_set():
                self._session.cancelled.clear()
                raise KeyboardInterrupt
            if time.monotonic() >= deadline:
                raise Stop("time")
            with suppress(Empty):
                future = self._finished.get(timeout=POLL_SECONDS)
                task = self._in_flight.pop(future)
                self._lane_of[task.caller].room += 1
                return task, future.exception()

    def _check(self, task: ScorerTask) -> list[int]:
        """Return the task's items that the block still lacks, or raise an item's failure."""
        caller, due = task.caller, self._due
        for item in task.items:
            if (caller, item) in due and not caller.is_open(item):
                due.remove((caller, item))
                failure = None if item in caller.answers else caller.failures[item]
                if failure and (self._session.worst is None or isinstance(failure, ValueError)):
                    raise failure
        return [item for item in task.items if (caller, item) in due]

    def close(self, is_interrupted: bool) -> None:
        """Start no more calls, and wait for those in flight: they are paid for.

        After Ctrl-C, or once the time is up, the wait is short. A call that was only made ahead
        is taken to hang once it has had twice as long as the slowest that answered.
        """
        session, now = self._session, time.monotonic()
        session.halted.set()
        deadline = min(now if is_interrupted else math.inf, session.deadline) + GRACE
        try:
            with suppress(Stop):
                while unanswered := self._unanswered():
                    patience = math.inf if unanswered & self._due else 2 * session.slowest + GRACE
                    self._next_finished(min(deadline, now + patience))
        finally:
            self.abandoned = len(self._unanswered())
            session.abandoned.set_result(None)
            session.threads.close()

    def _unanswered(self) -> set[tuple[Caller, int]]:
        tasks = (task for future, task in self._in_flight.items() if not future.done())
        return {(task.caller, item) for task in tasks for item in task.items}


def _checked_jobs(n_jobs: Any) -> int:
    if isinstance(n_jobs, int) and n_jobs < 0:  # joblib's convention: -1 is one for each core
        return max((os.cpu_count() or 1) + 1 + n_jobs, 1)
    return check_count("n_jobs", n_jobs)
