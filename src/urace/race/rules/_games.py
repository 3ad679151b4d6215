"""Betting in a race: for each kind of block, where it ends, how much to stake, and how it pays."""

import math
from typing import Any

import numpy as np

from urace.metrics import Bets
from urace.race.rules._protocol import Ahead, Held


class MeanGame:
    """A finished ``block`` of items drawn from a population.

    Attributes
    ----------
    exposure, offset : the expectations of a candidate's units add up to
        ``exposure × (its true metric) - offset``
    leverage : how much a gap seen so far is expected to pay on these units
    mean_weight : where the values are weighted, a typical row's weight
    unit_range : about how far two candidates' values can differ on a typical unit
    units_left : about how many units the race has left, this block's included; None where the
        stakes are not to allow for its end
    """

    LIMIT = 0.9  # the most that a bet may lose on one unit, as a share of the wealth
    GROWTH = 0.05  # a block's size, as a share of all that came before it
    SMALLEST = 2
    PRIOR = (1.0, 100.0)  # the bettor's added variance and patience

    leverage = mean_weight = unit_range = 1.0
    offset: np.ndarray | float = 0.0
    units_left: float | None = None

    def __init__(self, block: Any) -> None:
        self.block = block
        self.exposure = float(block.units)

    @classmethod
    def block_end(cls, units_seen: int, held: Held, ahead: Ahead) -> int | None:
        """Close by the count of items alone."""
        wanted = min(max(math.ceil(cls.GROWTH * units_seen), cls.SMALLEST), 4096) - held.rows
        return wanted if wanted <= ahead.rows else None

    def most_stake(self, slack: float) -> float:
        """The largest total stake on a claim with this slack."""
        return self.LIMIT / (1 - min(slack, 0.0))

    def settle(self, bets: Bets) -> tuple[np.ndarray, np.ndarray]:
        """ln of an e-value against each bet being fair, and the most it reached on the way."""
        return self.block.log_products(bets, self.LIMIT)  # type: ignore[no-any-return]


class SetGame(MeanGame):
    """A block from a set of ``size`` items in random order, after ``read`` with these ``totals``.

    The next item's expectation is the mean of those not yet read. Blocks are short, because such
    sets are small and their items dear.
    """

    LIMIT, GROWTH, SMALLEST, PRIOR = 0.8, 0.02, 1, (4.0, 0.0)

    def __init__(self, block: Any, size: int, read: int, totals: np.ndarray) -> None:
        self.block, self._size, self._read, self._totals = block, size, read, totals
        share = 1 / (size - read - np.arange(block.units))
        before = totals[:, None] + np.cumsum(block.columns, axis=1) - block.columns
        self.exposure = size * float(share.sum())
        self.offset = (before * share).sum(axis=1)
        self.leverage = size / (size - read)

    def settle(self, bets: Bets) -> tuple[np.ndarray, np.ndarray]:
        won = bets.offset * self._read + (bets.weights * self._totals[bets.scorers]).sum(axis=1)
        unread = float(self._size - self._read)
        return self.block.log_products(bets, self.LIMIT, -won, unread)  # type: ignore[no-any-return]


class AUCGame(MeanGame):
    """A block of both classes, whose units are the rows of the rarer."""

    LIMIT = 0.98  # higher, since a row's loss is an average over the other class
    GROWTH, SMALLEST, PRIOR = 0.025, 4, (0.05, 1000.0)
    AMPLE_ROWS = 256  # in a shorter block, the noise of single pairs has not averaged out
    MOST_ROWS = 65_536

    @classmethod
    def block_size(cls, units_seen: int) -> tuple[int, int]:
        """The least units, and the least rows, of the next block."""
        units = min(max(math.ceil(cls.GROWTH * units_seen), cls.SMALLEST), 2048)
        return units, min(32 + 2 * units_seen, cls.AMPLE_ROWS)

    @classmethod
    def block_end(cls, units_seen: int, held: Held, ahead: Ahead) -> int | None:
        """Close once both classes have enough rows, or at a cap that keeps memory bounded."""
        assert ahead.y is not None
        enough, rows = cls.block_size(units_seen)
        positives, negatives = enough - held.positives, enough - (held.rows - held.positives)
        room = cls.MOST_ROWS - held.rows
        least = max(max(positives, 0) + max(negatives, 0), rows - held.rows)
        if ahead.rows < min(least, room):
            return None
        window = 16 * enough  # look no further ahead than needed: there may be millions of rows
        while True:
            labels = ahead.y[: min(window, room)]
            end = max(least, _rows_until(labels, positives), _rows_until(~labels, negatives))
            if end <= len(labels):
                return end
            if len(labels) in (room, ahead.rows):
                return room if len(labels) == room else None
            window *= 8

    def settle(self, bets: Bets) -> tuple[np.ndarray, np.ndarray]:
        # The AUC's e-value is valid only for a whole block, so no peak inside it counts.
        final = self.block.log_growth(bets, 1e-3)
        return final, final


def _rows_until(matches: np.ndarray, count: int) -> int:
    """How many rows hold ``count`` matches; one more than there are, if they do not."""
    if count <= 0:
        return 0
    found = matches.nonzero()[0]
    return int(found[count - 1]) + 1 if count <= len(found) else len(matches) + 1
