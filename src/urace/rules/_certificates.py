"""Evidence that nobody beats a leader by more than the tolerance."""

import numpy as np

from urace.rules._bettor import Bettor
from urace.rules._games import Game

_LEADERS = 2


class Certificates:
    """For each candidate f that has led, a wealth against each rival g, which pauses but never
    resets. It grows only if g beats f by less than the tolerance. Kept as logarithms, with
    infinity for one that has reached its threshold.
    """

    def __init__(self, tolerance: float) -> None:
        self._tolerance = tolerance
        self._wealth: dict[int, np.ndarray] = {}

    def grow(self, count: int) -> None:
        """Make room for entrants, against whom nobody has evidence yet."""
        self._wealth = {f: np.append(row, np.zeros(count)) for f, row in self._wealth.items()}

    def update(
        self,
        ids: np.ndarray,
        game: Game,
        bettor: Bettor,
        thresholds: np.ndarray,
        limit: float,
        leverage: float,
    ) -> None:
        """Bet on a block that ``bettor`` has not seen. A pair has its later entrant's threshold."""
        leaders = self._leaders(ids, bettor)
        if not leaders:
            return
        rows = [self._row(int(ids[position]), len(thresholds)) for position in leaders]
        wealth = np.stack([row[ids] for row in rows])
        which, rival = np.isfinite(wealth).nonzero()
        pairs = np.column_stack([np.array(leaders)[which], rival])
        bets = bettor.within_tolerance(ids, pairs, self._tolerance, limit, leverage)
        final, peak = game.settle(bets)
        before = wealth[which, rival]
        reached = before + peak >= thresholds[ids[pairs.max(axis=1)]]
        wealth[which, rival] = np.where(reached, np.inf, before + final)
        for row, new in zip(rows, wealth, strict=True):
            row[ids] = new

    def _leaders(self, ids: np.ndarray, bettor: Bettor) -> list[int]:
        """Positions of the strongest, and of the one nearest its certificate: any will do."""
        known = ids[bettor.units[ids] > 0]
        leaders = np.argsort(-bettor.strength(known), kind="stable")[:_LEADERS].tolist()
        if self._wealth:
            nearest = max(self._wealth, key=lambda f: self._wealth[f][ids].min())
            leaders.append(int(np.searchsorted(ids, nearest)))
        return sorted(set(leaders))

    def _row(self, leader: int, entered: int) -> np.ndarray:
        if leader not in self._wealth:
            self._wealth[leader] = np.zeros(entered)
            self._wealth[leader][leader] = np.inf
        return self._wealth[leader]

    def forget(self, dropped: int) -> None:
        """Free the wealths of a candidate that has left."""
        self._wealth.pop(dropped, None)

    def complete(self, ids: np.ndarray) -> list[int]:
        """The leaders whose wealths against all of the live ``ids`` have reached the threshold."""
        return [f for f, row in self._wealth.items() if np.isposinf(row[ids]).all()]

    def state(self) -> dict[str, np.ndarray]:
        """The leaders, and a row of wealths for each."""
        return {
            "leaders": np.array(list(self._wealth), np.int64),
            "wealth": np.array(list(self._wealth.values())),
        }

    def restore(self, state: dict[str, np.ndarray]) -> None:
        """The inverse of ``state``."""
        self._wealth = dict(zip(state["leaders"].tolist(), state["wealth"].copy(), strict=True))
