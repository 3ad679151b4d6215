"""What can be bet on: the AUC of a block's rows, or the mean of its items.

A bet is ``D = offset + Σ_t weights[t]·(value of scorers[t])``, a row of each array. It is fair,
or worse, when the expectation of D is at most 0, and D must be above -1 whatever the values are.
"""

import math
from typing import NamedTuple, Protocol

import numpy as np

from urace._kernels import betting
from urace.rules._protocol import OpenBlock
from urace.stats._capacity import RankedBlock

_MOST_ROWS = 65_536


class Bets(NamedTuple):
    """Several bets on one block. ``scorers`` are positions among the block's candidates."""

    offset: np.ndarray
    scorers: np.ndarray
    weights: np.ndarray


class Game(Protocol):
    """One finished block.

    Its values are ``columns``, of which the first ``units`` are the independent draws that count:
    the items, or the rows of the rarer class. The expectations of a candidate's units add up to
    ``exposure × (its true metric) - carry``.
    """

    units: int
    columns: np.ndarray
    exposure: float
    carry: np.ndarray | float

    def log_growth(self, bets: Bets) -> np.ndarray:
        """ln of a factor whose expectation is at most ``exp(Σ over units of E D)``."""

    def settle(self, bets: Bets) -> tuple[np.ndarray, np.ndarray]:
        """ln of an e-value against each bet being fair, and the most it reached on the way."""


class AUCGame:
    """A block of both classes, judged by its capacity."""

    LIMIT = 0.98  # a row's loss is averaged over the other class, so ruin on one row is remote
    GROWTH = 0.025  # a block's size, as a share of all that came before it
    SMALLEST = 4  # of each class
    AMPLE_ROWS = 256  # in a shorter block, the noise of single pairs has not averaged out

    def __init__(self, y: np.ndarray, scores: np.ndarray) -> None:
        self._block = RankedBlock(y, scores)
        self.units = self._block.rare
        self.columns = self._block.placements()
        self.exposure = float(self.units)
        self.carry: np.ndarray | float = 0.0

    @classmethod
    def block_end(cls, units_seen: int, held: OpenBlock, ahead: np.ndarray) -> int | None:
        """Close once both classes have enough rows, or at a cap that keeps memory bounded."""
        enough = min(max(math.ceil(cls.GROWTH * units_seen), cls.SMALLEST), 2048)
        positives, negatives = enough - held.positives, enough - (held.rows - held.positives)
        room = _MOST_ROWS - held.rows
        rows = min(32 + 2 * units_seen, cls.AMPLE_ROWS) - held.rows
        least = max(max(positives, 0) + max(negatives, 0), rows)
        if len(ahead) < min(least, room):
            return None
        window = 16 * enough  # look no further ahead than needed: `ahead` may be millions of rows
        while True:
            labels = ahead[: min(window, room)]
            end = max(least, _rows_until(labels, positives), _rows_until(~labels, negatives))
            if end <= len(labels):
                return end
            if len(labels) == room:
                return room
            if len(labels) == len(ahead):
                return None
            window *= 8

    def log_growth(self, bets: Bets) -> np.ndarray:
        # The lower bound on ln cap is certified at any precision. An interval divides it by
        # thousands of rows, and can afford a loose one.
        return self._block.log_capacity(1 + bets.offset, bets.scorers, bets.weights, 0.02)

    def settle(self, bets: Bets) -> tuple[np.ndarray, np.ndarray]:
        # Capacity is no supermartingale inside a block, so only its end counts.
        final = self._block.log_capacity(1 + bets.offset, bets.scorers, bets.weights, 1e-3)
        return final, final


def _rows_until(matches: np.ndarray, count: int) -> int:
    """How many rows hold ``count`` matches; one more than there are, if they do not."""
    if count <= 0:
        return 0
    found = matches.nonzero()[0]
    return int(found[count - 1]) + 1 if count <= len(found) else len(matches) + 1


class MeanGame:
    """A block of items with values in [0, 1], drawn from a population."""

    LIMIT = 0.9
    GROWTH = 0.05
    SMALLEST = 2

    def __init__(self, values: np.ndarray) -> None:
        self.units = values.shape[1]
        self.columns = np.ascontiguousarray(values)
        self.exposure = float(self.units)
        self.carry: np.ndarray | float = 0.0

    @classmethod
    def block_end(cls, units_seen: int, held: OpenBlock, ahead: np.ndarray) -> int | None:
        """Close by the count of items alone."""
        wanted = min(max(math.ceil(cls.GROWTH * units_seen), cls.SMALLEST), 4096) - held.rows
        return wanted if wanted <= len(ahead) else None

    def log_growth(self, bets: Bets) -> np.ndarray:
        return self._products(bets, np.zeros(len(bets.offset)), math.inf, 1.0)[0]

    def settle(self, bets: Bets) -> tuple[np.ndarray, np.ndarray]:
        return self._products(bets, np.zeros(len(bets.offset)), math.inf, self.LIMIT)

    def _products(
        self, bets: Bets, owed: np.ndarray, remaining: float, limit: float
    ) -> tuple[np.ndarray, np.ndarray]:
        final, peak = np.empty((2, len(owed)))
        betting.log_products(self.columns, *bets, owed, remaining, limit, final, peak)
        return final, peak


class SetGame(MeanGame):
    """A block from a set of ``size`` items in random order, after ``read`` with these ``totals``.

    The next item's expectation is the mean of those not yet read. Blocks are short, because such
    sets are small and their items dear.
    """

    LIMIT = 0.8
    GROWTH = 0.02
    SMALLEST = 1

    def __init__(self, values: np.ndarray, size: int, read: int, totals: np.ndarray) -> None:
        super().__init__(values)
        self._size, self._read, self._totals = size, read, totals
        share = 1 / (size - read - np.arange(self.units))
        before = totals[:, None] + np.cumsum(values, axis=1) - values
        self.exposure = size * float(share.sum())
        self.carry = (before * share).sum(axis=1)

    def settle(self, bets: Bets) -> tuple[np.ndarray, np.ndarray]:
        won = bets.offset * self._read + (bets.weights * self._totals[bets.scorers]).sum(axis=1)
        return self._products(bets, -won, float(self._size - self._read), self.LIMIT)
