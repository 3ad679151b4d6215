"""The state of a race, and how checked rows change it."""

from dataclasses import dataclass

import numpy as np

from urace.race._interrupts import uninterrupted
from urace.race._ledger import Ledger, Page
from urace.results._race import BlockRecord, Settings
from urace.rules._choice import certifies, make_rule
from urace.rules._protocol import Verdict
from urace.stats._metrics import Measure

_THINNED_HISTORY = 256


@dataclass
class Entrant:
    """A candidate that has joined. It saw the rows from ``joined`` up to ``left``, or up to now."""

    name: str
    joined: int
    left: int | None = None
    dropped_by: int | None = None


class Controller:
    """Cuts rows into the rule's blocks and acts on its verdicts. Its input is already checked.

    A candidate's id is its place in ``entrants``. ``waiting`` names those who will join when the
    next block opens.
    """

    def __init__(self, starters: int, settings: Settings, measure: Measure) -> None:
        self.settings = settings
        self.measure = measure
        self.starters = starters
        self.rule = make_rule(settings, starters, measure.pairwise)
        self.ledger = Ledger(keep=not settings.bounded_memory)
        self.entrants: list[Entrant] = []
        self.waiting: list[str] = []
        self.live = np.empty(0, np.int64)
        self.rows = 0
        self.winner: int | None = None
        self.history: list[BlockRecord] = []
        self.checkpoints = 0
        self.history_stride = 1

    @classmethod
    def started(cls, names: list[str], settings: Settings, measure: Measure) -> "Controller":
        """A race whose starters have entered."""
        controller = cls(len(names), settings, measure)
        controller.add(names)
        controller._admit()
        return controller

    @property
    def alive(self) -> list[str]:
        """Those whose values ``feed`` needs, in its order."""
        return [self.entrants[index].name for index in self.live.tolist()] + self.waiting

    @property
    def may_still_enter(self) -> bool:
        limit = self.settings.late_entrants
        return limit is None or len(self.entrants) + len(self.waiting) < self.starters + limit

    @property
    def stopped(self) -> str:
        """Why the race is over, or "running"."""
        out_of_rows = self.rows == self.settings.n
        if self.winner is not None and (out_of_rows or not self.may_still_enter):
            return "winner"
        if out_of_rows:
            return "rows"
        if len(self.live) == 1 and not certifies(self.settings.rule):
            return "budget"
        return "running"

    @property
    def done(self) -> bool:
        return self.stopped != "running"

    def add(self, names: list[str]) -> None:
        """Queue entrants, who void a certificate."""
        self.winner = None
        self.waiting = self.waiting + names

    def block_end(self, ahead: np.ndarray) -> int | None:
        """How many of the rows with labels ``ahead`` close the block; None if they do not."""
        if self.settings.n is None:
            return self.rule.block_end(self.ledger.held, ahead)
        room = self.settings.n - self.rows
        end = self.rule.block_end(self.ledger.held, ahead[:room])
        # The horizon was fixed beforehand, so a short block that ends there counts.
        return room if end is None and len(ahead) >= room else end

    def rows_wanted(self, ahead: np.ndarray) -> int:
        """How many of these rows to score before looking at ``alive`` again."""
        return 0 if self.done else self.block_end(ahead) or len(ahead)

    def feed(self, y: np.ndarray, values: np.ndarray) -> int:
        """Take rows until they run out or the race is done, and say how many.

        ``values`` has a line for each of ``alive``. For a mean metric ``y`` is all False.
        """
        waiting = len(self.entrants) + np.arange(len(self.waiting))
        given = np.concatenate([self.live, waiting])
        first = self.rows
        while (start := self.rows - first) < len(y) and not self.done:
            with uninterrupted():
                if self.waiting and not self.ledger.held.rows:
                    self._admit()
                end = self.block_end(y[start:])
                rows = slice(start, None if end is None else start + end)
                lines = (
                    slice(None) if len(given) == len(self.live) else given.searchsorted(self.live)
                )
                page = Page(self.rows, self.live, y[rows], values[lines, rows])
                if end is None:
                    self.ledger.hold(page)
                    self.rows += len(page.y)
                else:
                    self._close(self.ledger.completed_by(page))
        return self.rows - first

    def _admit(self) -> None:
        self.rule.enter(len(self.waiting))
        self.live = np.append(self.live, len(self.entrants) + np.arange(len(self.waiting)))
        self.entrants += [Entrant(name, self.rows) for name in self.waiting]
        self.waiting = []
        self._look_for_winner()

    def _close(self, block: Page) -> None:
        verdict = self.rule.observe(block.ids, block.y, self.measure.to_unit(block.values))
        used = slice(verdict.rows)
        self.ledger.close(block._replace(y=block.y[used], values=block.values[:, used]))
        self.rows = block.start + verdict.rows
        if verdict.dropped:
            for index, rival in verdict.dropped.items():
                self.entrants[index].left = self.rows
                self.entrants[index].dropped_by = rival
            self.live = np.setdiff1d(self.live, list(verdict.dropped))
        self._look_for_winner()
        if verdict.checkpoint:
            self._record(block.ids, verdict)

    def _look_for_winner(self) -> None:
        if self.waiting or not certifies(self.settings.rule):
            return
        certified = self.live if len(self.live) == 1 else self.rule.certified(self.live)
        if not len(certified):
            self.winner = None
        elif self.winner not in certified:
            estimates = np.nan_to_num(self.rule.estimates().estimate[certified])
            self.winner = int(certified[estimates.argmax()])

    def _record(self, ids: np.ndarray, verdict: Verdict) -> None:
        self.checkpoints += 1
        if self.checkpoints % self.history_stride and not verdict.dropped and not self.done:
            return
        estimates = self.rule.estimates()
        estimate = self.measure.from_unit(estimates.estimate[ids])
        self.history.append(BlockRecord(self.rows, ids, estimate, estimates.evidence[ids]))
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
