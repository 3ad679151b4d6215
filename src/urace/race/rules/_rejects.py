"""Rule ``rejects``: successive rejects on shared items, for a fixed budget. It proves nothing."""

from bisect import bisect_right

import numpy as np

from urace.metrics import Measure
from urace.race.rules._betting import BettingRule
from urace.race.rules._protocol import Ahead, Claim, Held, Shown, pairs


def phase_ends(candidates: int, budget: int, items: int) -> np.ndarray:
    """Items read by the end of phase j = 1 … K − 1: ⌈c/(K + 1 − j)⌉, the largest c in budget."""
    live = np.arange(candidates, 1, -1)

    def ends(c: int) -> np.ndarray:
        return np.minimum(-(-c // live), items)

    def cost(c: int) -> int:
        return int(ends(c).sum() + ends(c)[-1:].sum())  # the last phase has two candidates

    return ends(max(bisect_right(range(candidates * items + 1), budget, key=cost) - 1, 1))


class RejectsRule(BettingRule):
    """After each phase, drop the candidate with the lowest total; of equals, the last to enter.

    It takes its estimates and intervals from the betting rule, and bets on no claim.
    """

    def __init__(self, measure: Measure, starters: int, budget: int, items: int) -> None:
        super().__init__(measure)
        self._ends = phase_ends(starters, budget, items)

    def watch(self, claims: dict[str, Claim]) -> None:
        self._claims = claims

    def block_end(self, held: Held, ahead: Ahead) -> int | None:
        wanted = int(self._ends[self._ends > self._units][0]) - self._units - held.rows
        return wanted if wanted <= ahead.rows else None

    def shown(self) -> Shown:
        staying = 1 + np.count_nonzero(self._ends > self._units)
        shown = {}
        for name, claim in self._claims.items():
            # Rounded, so that equal totals stay equal whatever order they were added in.
            totals = self._bettor.totals[claim.worse].round(9)
            order = claim.worse[np.argsort(-totals, kind="stable")]
            shown[name] = pairs(order[0], order[staying:] if claim.better is None else order[:0])
        return shown
