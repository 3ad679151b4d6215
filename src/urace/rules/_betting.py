"""Rule ``betting``: drop a candidate once bets against it have multiplied a wealth by 1/δ.

The best candidate's wealth is a supermartingale whichever rivals are backed, so by Ville's
inequality it is ever dropped with probability at most δ, with no union bound over candidates.
"""

import math
from typing import ClassVar

import numpy as np

from urace.rules._bettor import Bettor
from urace.rules._certificates import Certificates
from urace.rules._games import AUCGame, Game, MeanGame, SetGame
from urace.rules._intervals import RunningIntervals
from urace.rules._protocol import Estimates, OpenBlock, Terms, Verdict
from urace.rules._state import Arrays, nest, part_of

_STARTERS_SHARE = 0.9


class _Wealths(Arrays):
    """Each candidate's wealth and thresholds, as logarithms."""

    PER_CANDIDATE: ClassVar = {"wealth": 0.0, "to_drop": 0.0, "to_certify": 0.0}
    SCALARS = ("groups", "units")

    wealth: np.ndarray
    to_drop: np.ndarray
    to_certify: np.ndarray
    groups: int
    units: int


class _BettingRule:
    """The wealths, whatever the game."""

    _kind: type[AUCGame] | type[MeanGame]
    _temper: tuple[float, ...] = ()  # the bettor's caution and patience

    def __init__(self, terms: Terms) -> None:
        self._terms = terms
        self._book = _Wealths()
        self._bettor = Bettor(*self._temper)
        self._intervals = RunningIntervals()
        self._certificates = Certificates(terms.tolerance)

    def enter(self, count: int) -> None:
        book = self._book
        delta = self._delta_of_group(book.groups)
        book.groups += 1
        for part in (book, self._bettor, self._certificates):
            part.grow(count)
        self._intervals.enter(count, delta)
        # With a tolerance, half of δ goes to drops and half to the certificates against the best.
        book.to_drop[-count:] = math.log((2 if self._terms.tolerance else 1) / delta)
        book.to_certify[-count:] = math.log(2 * max(len(book.wealth) - 1, 1) / delta)

    def _delta_of_group(self, group: int) -> float:
        if self._terms.late_entrants == 0:
            return self._terms.delta
        share = (1 - _STARTERS_SHARE) / (group * (group + 1)) if group else _STARTERS_SHARE
        return share * self._terms.delta

    def block_end(self, held: OpenBlock, ahead: np.ndarray) -> int | None:
        return self._kind.block_end(self._book.units, held, ahead)

    def _play(self, ids: np.ndarray, game: Game, leverage: float = 1.0) -> dict[int, int]:
        """Settle a block. Return those whose wealth reached the threshold, with their rivals."""
        book, bettor, limit = self._book, self._bettor, self._kind.LIMIT
        # Every bet is chosen and settled before the bettor learns anything of the block.
        bets = bettor.against_each(ids, limit, leverage)
        final, peak = game.settle(bets)
        if self._terms.tolerance:
            self._certificates.update(ids, game, bettor, book.to_certify, limit, leverage)
        self._intervals.update(ids, game, bettor)
        bettor.learn(ids, game)
        book.units += game.units

        beaten = book.wealth[ids] + peak >= book.to_drop[ids]
        book.wealth[ids] += np.where(beaten, peak, final)
        return {
            int(ids[g]): int(ids[bets.scorers[g, bets.weights[g].argmax()]])
            for g in beaten.nonzero()[0]
        }

    def _verdict(self, ids: np.ndarray, rows: int, beaten: dict[int, int]) -> Verdict:
        if len(beaten) == len(ids):
            del beaten[int(ids[self._bettor.strength(ids).argmax()])]
        for dropped in beaten:
            self._certificates.forget(dropped)
        return Verdict(rows, beaten)

    def certified(self, ids: np.ndarray) -> np.ndarray:
        return np.array(self._certificates.complete(ids), np.int64)

    def estimates(self) -> Estimates:
        evidence = np.minimum(self._book.wealth / self._book.to_drop, 1.0)
        return Estimates(self._bettor.estimate(), *self._intervals.ends(), evidence)

    def _parts(self) -> dict[str, Arrays | Certificates]:
        return {
            "book": self._book,
            "bettor": self._bettor,
            "intervals": self._intervals,
            "certificates": self._certificates,
        }

    def state(self) -> dict[str, np.ndarray]:
        return nest(**{name: part.state() for name, part in self._parts().items()})

    def restore(self, state: dict[str, np.ndarray]) -> None:
        for name, part in self._parts().items():
            part.restore(part_of(state, name))


class AUCBetting(_BettingRule):
    """Betting on the AUC of a population."""

    _kind = AUCGame

    def observe(self, ids: np.ndarray, y: np.ndarray, values: np.ndarray) -> Verdict:
        has_both_classes = 0 < np.count_nonzero(y) < len(y)
        beaten = self._play(ids, AUCGame(y, values)) if has_both_classes else {}
        return self._verdict(ids, len(y), beaten)


class MeanBetting(_BettingRule):
    """Betting on the mean of a population."""

    _kind = MeanGame
    _temper = (1.0, 100.0)

    def observe(self, ids: np.ndarray, y: np.ndarray, values: np.ndarray) -> Verdict:
        return self._verdict(ids, len(y), self._play(ids, MeanGame(values)))


class SetBetting(_BettingRule):
    """Betting on the mean of a finite set, read in random order, with no late entrants.

    What is unread is bounded, so some drops and certificates need no luck at all.
    """

    _kind = SetGame
    _temper = (4.0, 0.0)

    def __init__(self, terms: Terms) -> None:
        super().__init__(terms)
        assert terms.horizon is not None
        self._size = terms.horizon
        self._rounding = 1e-12 * self._size  # totals closer than this may be equal

    def observe(self, ids: np.ndarray, y: np.ndarray, values: np.ndarray) -> Verdict:
        read = self._book.units
        game = SetGame(values, self._size, read, self._bettor.totals[ids])
        beaten = self._play(ids, game, leverage=self._size / (self._size - read))
        totals = self._bettor.totals[ids]
        for hopeless in ids[totals + self._unread() < totals.max() - self._rounding].tolist():
            beaten[hopeless] = int(ids[totals.argmax()])
            self._book.wealth[hopeless] = self._book.to_drop[hopeless]
        return self._verdict(ids, len(y), beaten)

    def _unread(self) -> int:
        return self._size - self._book.units

    def certified(self, ids: np.ndarray) -> np.ndarray:
        totals = self._bettor.totals[ids]
        second, first = np.sort(totals)[-2:].tolist()
        reach = np.where(totals == first, second, first) + self._unread()
        safe = reach <= totals + self._terms.tolerance * self._size + self._rounding
        return np.union1d(super().certified(ids), ids[safe])

    def estimates(self) -> Estimates:
        estimates = super().estimates()
        least = self._bettor.totals / self._size
        most = least + (self._size - self._bettor.units) / self._size
        return estimates._replace(
            low=np.clip(estimates.low, least, most), high=np.clip(estimates.high, least, most)
        )
