"""The source that feeds a race with labels: it draws rows, and passes them on in that order."""

from collections.abc import Sequence

import numpy as np

from urace.labelling._outcomes import NO_LABEL, UNTOLD
from urace.labelling._plan import Plan
from urace.labelling._pool import Pool
from urace.labelling._pool_gaps import Draws
from urace.labelling._rule import LabelRule
from urace.metrics import Batch, Measure
from urace.race import Ahead, Controller


def rule_from(pool: Pool, measure: Measure, labels: np.ndarray, asked: np.ndarray) -> LabelRule:
    """The rule before any draw, when it knows only the labels that were not asked for."""
    known = np.where(labels < 0, labels, pool.outcome(np.arange(len(labels)), labels.clip(0)))
    known[asked] = UNTOLD
    return LabelRule(measure, pool.outcomes, known)


class LabelSource:
    """A pool's labels and draws, and the ``race`` and ``rule`` that they feed.

    Attributes
    ----------
    labels : each row's class; ``NO_LABEL`` if it cannot be labelled, ``UNTOLD`` while not known
    drawn : each batch of draws, kept so that it can be counted again after a correction
    asked : the rows drawn, in order. The race has counted the first ``race.rows``.
    replaced : for each correction in turn, the row and the label that it had before
    """

    def __init__(
        self,
        pool: Pool,
        rule: LabelRule,
        race: Controller,
        labels: np.ndarray,
        drawn: Sequence[Draws] = (),
        replaced: np.ndarray | None = None,
    ) -> None:
        self.pool, self.rule, self.race = pool, rule, race
        self.labels, self.drawn = labels, list(drawn)
        self.asked = np.concatenate([np.empty(0, np.int64), *(draws.rows for draws in drawn)])
        self.replaced = np.empty((0, 2), np.int64) if replaced is None else replaced
        self._useful = np.ones(len(labels), bool)
        self._useful_to = 0  # the number of live candidates when `_useful` was last updated

    @property
    def open_rows(self) -> np.ndarray:
        """The rows that have been asked for and not yet told, in the order drawn."""
        return np.asarray(self.asked[self.labels[self.asked] == UNTOLD])

    @property
    def known(self) -> int:
        """How many labels were given from the start. No correction changes it."""
        return int((self.labels != UNTOLD).sum() - (self.labels[self.asked] != UNTOLD).sum())

    @property
    def done(self) -> bool:
        return self.race.done or not (len(self.open_rows) or len(self._useful_rows()))

    def _undrawn(self) -> np.ndarray:
        undrawn = np.asarray(self.labels == UNTOLD)
        undrawn[self.asked] = False
        return undrawn

    def _useful_rows(self) -> np.ndarray:
        """The undrawn rows whose label could change a gap between two live candidates."""
        rows, outcomes = np.flatnonzero(self._undrawn() & self._useful), self.pool.outcomes
        if len(rows) and self._useful_to != len(self.race.live):
            places, starts = outcomes.of_rows(rows)
            values = outcomes.table(places, outcomes.columns(self.race.live))
            gaps = values[:, 1:] - values[:, :1]
            differs = (gaps != np.repeat(gaps[starts[:-1]], np.diff(starts), axis=0)).any(axis=1)
            self._useful[rows] = np.logical_or.reduceat(differs, starts[:-1])
            self._useful_to = len(self.race.live)
        return np.asarray(rows[self._useful[rows]])

    def plan(self) -> Plan | None:
        """How the next rows would be drawn; None if no row is left that could matter."""
        if not len(rows := self._useful_rows()):
            return None
        is_counted = self.labels >= 0
        is_counted[self.asked[self.race.rows :]] = False
        counted = np.flatnonzero(is_counted)
        guess = self.pool.guess(rows, self.pool.outcome(counted, self.labels[counted]))
        return Plan(self.race, self.rule, self.pool.outcomes, rows, guess)

    def draw(self, count: int) -> None:
        """Ask for ``count`` more rows, or for all that could still matter."""
        if (plan := self.plan()) is not None:
            # A race that starts again from another's labels must not reuse that one's draws.
            seed = [self.race.settings.random_state or 0, self.known, len(self.asked)]
            self.take(plan, plan.order(count, np.random.default_rng(seed)))

    def take(self, plan: Plan, places: np.ndarray) -> None:
        """Ask for the rows that were drawn from ``plan``."""
        values, starts, _ = self.pool.outcomes
        # A row whose label cannot matter gives the same gaps at any outcome, so take its first.
        is_settled = np.zeros(len(values))
        is_settled[starts[:-1]] = self._undrawn() & ~self._useful
        draws = plan.draws(places, is_settled @ values)
        self.rule.queue.append(draws)
        self.drawn.append(draws)
        self.asked = np.append(self.asked, draws.rows)

    def recounted(self, labels: np.ndarray) -> "LabelSource":
        """The race that the same draws would have given with other ``labels``."""
        race = self.race
        rule = rule_from(self.pool, race.measure, labels, self.asked)
        rule.queue = list(self.drawn)
        again = Controller(race.lineup.names, race.settings, race.measure, race.goal, rule)
        source = LabelSource(self.pool, rule, again, labels, self.drawn, self.replaced)
        source.feed()
        return source

    def feed(self) -> None:
        """Give the race each block whose labels are all in, until one is not."""
        race = self.race
        while not race.done:
            waiting = self.asked[race.rows :]
            size = race.block_end(Ahead(len(waiting)))
            if size is None or (self.labels[waiting[:size]] == UNTOLD).any():
                return
            race.feed(self._batch(waiting[:size]))

    def _batch(self, rows: np.ndarray) -> Batch:
        has_label, ids = self.labels[rows] != NO_LABEL, self.race.live
        outcomes = self.pool.outcome(rows, np.maximum(self.labels[rows], 0))
        values = np.where(has_label, self.pool.outcomes.table(outcomes, ids).T, np.nan)
        return Batch(ids, np.where(has_label, outcomes, NO_LABEL), values)
