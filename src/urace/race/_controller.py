"""The state of a race, and how checked rows change it."""

import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from urace.metrics import Batch, Measure
from urace.race._ledger import Ledger, Reread
from urace.race._result import BlockRecord, Settings
from urace.race.goals._protocol import Goal, Lineup, cohort_delta
from urace.race.rules._choice import RULES, make_rule
from urace.race.rules._protocol import Ahead, Rule

_THINNED_HISTORY = 256


class Entrant(NamedTuple):
    """A candidate that has joined. It saw the rows from ``joined`` up to ``left``, or up to now."""

    name: str
    joined: int
    left: int | None = None
    dropped_by: int | None = None
    accepted: bool = False


class Controller:
    """Cuts rows into the rule's blocks, and does what the goal decides. Its input is checked.

    A candidate's id is its place in ``entrants``. ``waiting`` names those who will join when the
    next block opens. ``chosen`` is the goal's answer, once it has one. ``rule`` is made from the
    settings unless it is given, and with ``reread`` the race keeps no copy of closed rows.
    ``item_size`` is how many calls one candidate's value takes, where that is a group's.
    Rule "normal" shows nothing before the row ``first_look``.
    """

    def __init__(
        self,
        names: list[str],
        settings: Settings,
        measure: Measure,
        goal: Goal,
        rule: Rule | None = None,
        reread: Reread | None = None,
        item_size: Fraction | int = 1,
        first_look: int = 0,
    ) -> None:
        self.settings, self.measure, self.goal = settings, measure, goal
        self.starters = len(names)
        goal.check(names, measure.bounds[1] - measure.bounds[0])
        self.traits = RULES[settings.rule]
        self.ledger = Ledger(not settings.bounded_memory, reread)
        self.rule = rule or make_rule(
            settings, measure, len(names), self.ledger.read, item_size, first_look
        )
        self.entrants: list[Entrant] = []
        self.waiting = list(names)
        none, is_set = np.empty(0, np.int64), settings.scope == "this_set"
        self.lineup = Lineup([], none, none, none, settings.tolerance, is_set)
        self.checkpoints = 0
        self.chosen: tuple[int, ...] | None = None
        self.history: list[BlockRecord] = []
        self.history_stride = 1
        self.admit()

    @property
    def rows(self) -> int:
        """The rows taken so far, those of the open block included."""
        return self.ledger.closed_rows + self.ledger.held.rows

    @property
    def live(self) -> np.ndarray:
        """The ids of those still in the race."""
        return self.lineup.alive

    @property
    def alive(self) -> list[str]:
        """Those whose values ``feed`` needs, in its order."""
        return [self.entrants[index].name for index in self.live.tolist()] + self.waiting

    @property
    def needed(self) -> np.ndarray:
        """The ids of ``alive``, with those that the waiting will get."""
        if not self.waiting:
            return self.live
        return np.append(self.live, len(self.entrants) + np.arange(len(self.waiting)))

    @property
    def may_still_enter(self) -> bool:
        limit = self.settings.late_entrants
        return limit is None or len(self.entrants) + len(self.waiting) < self.starters + limit

    @property
    def stopped(self) -> str:
        """Why the race is over, or "running"."""
        out_of_rows = self.settings.n is not None and self.rows == self.settings.n
        if self.chosen is not None and (out_of_rows or not self.may_still_enter):
            return "winner"
        if out_of_rows:
            return "rows"
        return "budget" if len(self.live) == 1 and not self.traits.certifies else "running"

    @property
    def done(self) -> bool:
        return self.stopped != "running"

    def add(self, name: str) -> None:
        """Queue an entrant, who voids the answer so far."""
        self.chosen, self.waiting = None, [*self.waiting, name]

    def block_end(self, ahead: Ahead) -> int | None:
        """How many of the rows ``ahead`` close the block; None if they do not."""
        if self.settings.n is None:
            return self.rule.block_end(self.ledger.held, ahead)
        room = self.settings.n - self.rows
        end = self.rule.block_end(self.ledger.held, ahead.part(0, room))
        # The horizon was fixed beforehand, so a short block that ends there counts.
        return room if end is None and ahead.rows >= room else end

    def rows_wanted(self, ahead: Ahead) -> int:
        """How many of these rows to score before looking at ``alive`` again."""
        return 0 if self.done else self.block_end(ahead) or ahead.rows

    def feed(self, batch: Batch) -> int:
        """Take rows of all who are ``needed`` until they run out or the race is done: how many."""
        first = self.rows
        while (count := batch.rows) and not self.done:
            if self.waiting and not self.ledger.held.rows:
                with uninterrupted():
                    self.admit()
            end = self.block_end(Ahead(count, batch.y, batch.groups))
            part = batch if end in (None, count) else batch.take(slice(end))
            part = part if len(part.ids) == len(self.live) else part.of(self.live)
            if end is None:
                self.ledger.hold(part)
                break
            start = self.rows
            with uninterrupted():
                self._close(self.ledger.completed_by(part))
            batch = batch.take(slice(self.rows - start, None))
        return self.rows - first

    def span(self, ids: Sequence[int]) -> tuple[int, int]:
        """The first row that all of ``ids`` saw, and the one after their last."""
        entrants = [self.entrants[index] for index in ids]
        left = (self.rows if entrant.left is None else entrant.left for entrant in entrants)
        return max(entrant.joined for entrant in entrants), min(left)

    def shared_rows(self, ids: Sequence[int], most: int | None = None) -> Batch | None:
        """The kept rows that all of ``ids`` saw, or the last ``most``; None if there are none."""
        start, stop = self.span(ids)
        return self.ledger.read(ids, max(start, stop - (most or stop)), stop)

    def admit(self) -> None:
        """Let those who are waiting enter, as one cohort."""
        count, cohort = len(self.waiting), len(set(self.lineup.entered))
        delta = cohort_delta(self.settings.delta, self.settings.late_entrants, cohort)
        self.rule.enter(count, delta)
        self.entrants += [Entrant(name, self.rows) for name in self.waiting]
        self.waiting = []
        self.lineup = self.lineup._replace(
            names=[entrant.name for entrant in self.entrants],
            delta=np.append(self.lineup.delta, [delta] * count),
            entered=np.append(self.lineup.entered, [len(self.entrants)] * count),
        )
        self.update_lineup()
        self._decide()

    def update_lineup(self) -> None:
        """Tell the rule which claims matter, now that someone has come or gone."""
        alive = np.flatnonzero([entrant.left is None for entrant in self.entrants])
        accepted = tuple(index for index, entrant in enumerate(self.entrants) if entrant.accepted)
        self.lineup = self.lineup._replace(alive=alive, accepted=accepted)
        self.rule.watch(self.goal.claims(self.lineup))

    def _close(self, block: Batch) -> None:
        progress = self.rule.observe(block)
        self.ledger.close(
            block if progress.rows == block.rows else block.take(slice(progress.rows))
        )
        self._decide()
        if progress.checkpoint:
            self._record(block.ids)

    def _decide(self) -> None:
        while True:
            decision = self.goal.decide(self.lineup, self.rule.shown(), self._prefer)
            if not (decision.leaving or decision.accepted):
                break
            for index in (*decision.leaving, *decision.accepted):
                name, joined, *_ = self.entrants[index]
                fate = decision.leaving.get(index), index in decision.accepted
                self.entrants[index] = Entrant(name, joined, self.rows, *fate)
            self.update_lineup()
        self.chosen = decision.chosen if self.traits.certifies and not self.waiting else None

    def _prefer(self, ids: np.ndarray) -> list[int]:
        sign = -1 if self.measure.greater_is_better else 1
        order = ids[np.argsort(sign * self.rule.estimates()[0][ids], kind="stable")].tolist()
        return sorted(order, key=lambda index: index not in (self.chosen or ()))

    def _record(self, ids: np.ndarray) -> None:
        self.checkpoints += 1
        if self.checkpoints % self.history_stride and len(ids) == len(self.live) and not self.done:
            return
        estimate, evidence = self.rule.estimates()
        self.history.append(BlockRecord(self.rows, ids, estimate[ids], evidence[ids]))
        if self.settings.bounded_memory:
            self._thin_history()

    def _thin_history(self) -> None:
        """Keep every drop, and half of the other blocks once there are too many."""
        if len(self.history) > _THINNED_HISTORY + len(self.entrants) - len(self.live):
            drops = {entrant.left for entrant in self.entrants}
            others = [record.rows for record in self.history if record.rows not in drops]
            kept = drops.union(others[::-2])
            self.history = [record for record in self.history if record.rows in kept]
            self.history_stride *= 2


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold back Ctrl-C until the body has finished."""
    on_main_thread = threading.current_thread() is threading.main_thread()
    if not (on_main_thread and callable(signal.getsignal(signal.SIGINT))):
        yield
        return
    received: list[int] = []
    previous = signal.signal(signal.SIGINT, lambda number, frame: received.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
        if received:
            signal.raise_signal(signal.SIGINT)
