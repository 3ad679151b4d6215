"""The evidence for a claim: a wealth that starts at 1, and is unlikely to grow if it is false.

By Ville's inequality, the wealth of a false claim ever reaches 1/α with probability at most α. A
wealth may pause, but is never reset. Wealths and thresholds are kept as logarithms.
"""

import math
from typing import ClassVar

import numpy as np

from urace.race.rules._bettor import Bettor
from urace.race.rules._games import MeanGame
from urace.race.rules._protocol import Claim, pairs
from urace.race.rules._state import Arrays


class Wealths(Arrays):
    """The wealths of one ``Claim``, whose ``slack`` is on the blocks' scale."""

    threshold = np.empty(0)

    def watch(self, claim: Claim) -> None:
        """Follow the claim as candidates come and go. An entrant's α never changes."""
        self.claim = claim
        if new := claim.alpha[len(self.threshold) :].tolist():
            levels = [math.log(1 / alpha) if alpha else math.inf for alpha in new]
            self.threshold = np.append(self.threshold, levels)
            self.grow(len(new))


class AnyRivalWealths(Wealths):
    """One wealth against each candidate, whichever rivals are backed: so no union bound."""

    PER_CANDIDATE: ClassVar = {"wealth": ("wealth", 0.0), "rival": ("rival", -1)}

    wealth: np.ndarray
    rival: np.ndarray  # the one with the largest stake when the claim was shown; -1 until then

    def update(self, ids: np.ndarray, game: MeanGame, bettor: Bettor) -> None:
        """Bet on a block that ``bettor`` has not seen."""
        slack, missing = self.claim.slack, self.threshold[ids] - self.wealth[ids]
        bets = bettor.for_last_row(ids, bettor.against_each(ids, game, slack), game, slack, missing)
        final, peak = game.settle(bets)
        reached = self.wealth[ids] + peak >= self.threshold[ids]
        self.wealth[ids] += np.where(reached, peak, final)
        for g in (reached & (self.rival[ids] < 0)).nonzero()[0]:
            self.rival[ids[g]] = ids[bets.scorers[g, bets.weights[g].argmax()]]

    def concede(self, ids: np.ndarray, rival: int) -> None:
        """Count the claim as shown against ``ids``, because it is certain."""
        self.wealth[ids], self.rival[ids] = self.threshold[ids], rival

    def shown(self) -> np.ndarray:
        beaten = self.claim.worse[self.rival[self.claim.worse] >= 0]
        return pairs(self.rival[beaten], beaten)


class PairWealths(Wealths):
    """For each f that has been bet on, a wealth against each g; infinite once it is shown."""

    def __init__(self) -> None:
        self._wealth: dict[int, np.ndarray] = {}

    def watch(self, claim: Claim) -> None:
        super().watch(claim)
        assert claim.better is not None
        self._is_better, self._is_worse = np.zeros((2, len(claim.alpha)), bool)
        self._is_better[claim.better] = self._is_worse[claim.worse] = True
        self._wealth = {f: row for f, row in self._wealth.items() if self._is_better[f]}

    def grow(self, count: int) -> None:
        self._wealth = {f: np.append(row, np.zeros(count)) for f, row in self._wealth.items()}

    def update(self, ids: np.ndarray, game: MeanGame, bettor: Bettor) -> None:
        """Bet on a block that ``bettor`` has not seen."""
        if not (self.claim.alpha[0] and (leaders := self._leaders(ids, bettor))):
            return
        rows = [self._row(int(ids[position])) for position in leaders]
        wealth = np.stack([row[ids] for row in rows])
        which, rival = (np.isfinite(wealth) & self._is_worse[ids]).nonzero()
        played = pairs(np.array(leaders)[which], rival)
        before, threshold = wealth[which, rival], self.threshold[ids[played.max(axis=1)]]
        bets = bettor.on_pairs(ids, played, game, self.claim.slack)
        bets = bettor.for_last_row(ids, bets, game, self.claim.slack, threshold - before)
        final, peak = game.settle(bets)
        reached = before + peak >= threshold
        wealth[which, rival] = np.where(reached, np.inf, before + final)
        for row, new in zip(rows, wealth, strict=True):
            row[ids] = new

    def _leaders(self, ids: np.ndarray, bettor: Bettor) -> list[int]:
        """Whom to bet on: the strongest, and the nearest to beating all. Any choice is valid."""
        known = np.flatnonzero((bettor.units[ids] > 0) & self._is_better[ids])
        order = np.argsort(-bettor.strength(ids[known]), kind="stable")
        leaders = known[order[: self.claim.leaders]].tolist()
        position = dict(zip(ids.tolist(), range(len(ids)), strict=True))
        if running := [f for f in self._wealth if f in position]:
            leaders.append(position[max(running, key=lambda f: self._wealth[f][ids].min())])
        return sorted(set(leaders))

    def _row(self, leader: int) -> np.ndarray:
        if leader not in self._wealth:
            self._wealth[leader] = np.zeros(len(self.threshold))
            self._wealth[leader][leader] = np.inf
        return self._wealth[leader]

    def shown(self) -> np.ndarray:
        if not self._wealth:
            return np.empty((0, 2), np.int64)
        saved = self.state()
        which, worse = ((saved["wealth"] == np.inf) & self._is_worse).nonzero()
        better = saved["leaders"][which]
        return pairs(better, worse)[better != worse]

    def state(self) -> dict[str, np.ndarray]:
        return {
            "leaders": np.array(list(self._wealth), np.int64),
            "wealth": np.array(list(self._wealth.values())),
        }

    def restore(self, state: dict[str, np.ndarray]) -> None:
        self._wealth = dict(zip(state["leaders"].tolist(), state["wealth"].copy(), strict=True))
