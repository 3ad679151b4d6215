"""Rule ``rejects``: successive rejects on shared items, for a fixed budget. It proves nothing."""

from bisect import bisect_right

import numpy as np

from urace.rules._bettor import Bettor
from urace.rules._games import MeanGame
from urace.rules._intervals import RunningIntervals
from urace.rules._protocol import Estimates, OpenBlock, Terms, Verdict
from urace.rules._state import nest, part_of


def phase_ends(candidates: int, budget: int, items: int) -> np.ndarray:
    """Items read by the end of phase j = 1 … K − 1: ⌈c/(K + 1 − j)⌉, the largest c in budget."""
    live = np.arange(candidates, 1, -1)

    def ends(c: int) -> np.ndarray:
        return np.minimum(-(-c // live), items)

    def cost(c: int) -> int:
        return int(ends(c).sum() + ends(c)[-1:].sum())  # the last phase has two candidates

    return ends(max(bisect_right(range(candidates * items + 1), budget, key=cost) - 1, 1))


class RejectsRule:
    """After each phase, drop the candidate with the lowest total; of equals, the last to enter."""

    def __init__(self, terms: Terms) -> None:
        assert terms.budget is not None
        assert terms.horizon is not None
        self._terms = terms
        self._ends = phase_ends(terms.starters, terms.budget, terms.horizon)
        self._bettor = Bettor()
        self._intervals = RunningIntervals()

    def enter(self, count: int) -> None:
        self._bettor.grow(count)
        self._intervals.enter(count, self._terms.delta)

    def block_end(self, held: OpenBlock, ahead: np.ndarray) -> int | None:
        read = int(self._bettor.units.max())
        wanted = int(self._ends[self._ends > read][0]) - read - held.rows
        return wanted if wanted <= len(ahead) else None

    def observe(self, ids: np.ndarray, y: np.ndarray, values: np.ndarray) -> Verdict:
        game = MeanGame(values)
        self._intervals.update(ids, game, self._bettor)
        self._bettor.learn(ids, game)
        staying = self._terms.starters - np.count_nonzero(self._ends <= self._bettor.units.max())
        # Rounded, so that equal totals stay equal whatever order they were added in.
        order = ids[np.argsort(-self._bettor.totals[ids].round(9), kind="stable")].tolist()
        return Verdict(len(y), dict.fromkeys(order[staying:], order[0]))

    def certified(self, ids: np.ndarray) -> np.ndarray:
        return ids[:0]

    def estimates(self) -> Estimates:
        estimate = self._bettor.estimate()
        return Estimates(estimate, *self._intervals.ends(), np.full(len(estimate), np.nan))

    def state(self) -> dict[str, np.ndarray]:
        return nest(bettor=self._bettor.state(), intervals=self._intervals.state())

    def restore(self, state: dict[str, np.ndarray]) -> None:
        self._bettor.restore(part_of(state, "bettor"))
        self._intervals.restore(part_of(state, "intervals"))
