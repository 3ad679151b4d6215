"""What labelled draws tell of each pair's total gap on a pool. docs/labelling.md has the proof.

Each draw gives Z, an unbiased estimate of the total gap. For any centre c and stake λ chosen before
the draw, ``(1 + λ(Z - c))·exp(-λ(gap - c))`` then has mean at most 1.
So the product of these factors, the *wealth*, is an e-value. Its logarithm is
``gain - gap·stake``, where ``gain`` and ``stake`` are the two sums that ``bet`` returns.
"""

import math
from typing import NamedTuple

import numpy as np

from urace.labelling._outcomes import NO_LABEL, UNTOLD, Outcomes, differences

MOST_LOST = 0.95  # the largest share of a wealth that one draw may lose
_PRIOR_DRAWS = 50.0  # pseudo-draws with a gap of 0, which shrink the first estimates
_POSITIVES_SHARE = 0.1  # of δ, for the interval of the number of positives
_TINY = 1e-12
_LEAST_PRECISION = 1e-100  # stands in for 0, where no draw has been made for a pair
_SAVED = ("counted", "floor", "low", "precision", "weighted", "variance", "gain", "stake")


class Draws(NamedTuple):
    """A batch of rows drawn without replacement, with all that was fixed before their labels came.

    A draw's *surprise* is its importance-weighted residual: (value - guess) / chance of the draw.

    Attributes
    ----------
    columns : those of the ``Outcomes`` that the other arrays cover
    rows, chance : each row drawn, and the chance that it had
    left : the sum of the first draw's chances, over the rows not drawn before this one
    guess : shape (draws, columns): the guess at the row's values
    rest : shape (draws, columns): the total of the guesses over the row and all not yet drawn
    variance : for each pair, that of the first draw's surprise, if the guess is right
    worst : for each pair, the least surprise that the first draw could have had
    """

    columns: np.ndarray
    rows: np.ndarray
    chance: np.ndarray
    left: np.ndarray
    guess: np.ndarray
    rest: np.ndarray
    variance: np.ndarray
    worst: np.ndarray

    def part(self, draws: slice) -> "Draws":
        names = ("rows", "chance", "left", "guess", "rest")
        return self._replace(**{name: getattr(self, name)[draws] for name in names})


class DrawEstimates(NamedTuple):
    """The estimates Z from a block of labelled draws. Each array has shape (draws, f, g).

    Attributes
    ----------
    z, least, variance : Z, the least that it could have been, and its variance under the guess.
        The variance is infinite, and so every stake is 0, for a pair that the rows were not drawn
        for. That happens when a corrected label keeps in a candidate who had been dropped.
    gap, least_gap : the pair's gap on the row itself, and the least that it could have been
    """

    z: np.ndarray
    least: np.ndarray
    variance: np.ndarray
    gap: np.ndarray
    least_gap: np.ndarray

    def bet(self, stake: np.ndarray, centre: np.ndarray | float) -> tuple[np.ndarray, np.ndarray]:
        """``Σ [ln(1 + λ(Z - c)) + λc]`` and ``Σ λ`` after each draw.

        Each λ is cut so that its factor is positive for every row and label that could have come.
        """
        stake = np.minimum(stake, MOST_LOST / np.maximum(centre - self.least, _TINY))
        total = stake.cumsum(axis=0)
        return np.log1p(stake * (self.z - centre)).cumsum(axis=0) + total * centre, total


class Divisors(NamedTuple):
    """What turns a total gap into the metric's units: its interval, and its estimate."""

    least: float
    likely: float
    most: float


class PoolGaps:
    """What is known of f's total less g's, at ``[f, g]`` of each array.

    A row that cannot be labelled counts, for each pair, as its worst outcome. A pair's entries
    freeze when one of the two leaves.

    Attributes
    ----------
    counted : the gap on the rows whose labels have been counted
    floor : the least that the gap can come to, whatever the other labels are
    low : a lower bound that holds for all pairs at all times, with probability 1 - δ
    precision, weighted : the sums of 1/variance and of Z/variance over the draws
    variance : that of the latest Z; 0 if the latest draw gave none
    gain, stake : the sums of the bets that give ``low``
    share_of_delta : what is left of δ once the number of positives has had its part
    """

    def __init__(self, outcomes: Outcomes, known: np.ndarray, span: float) -> None:
        self._outcomes, self._span = outcomes, span
        self.share_of_delta = 1 - _POSITIVES_SHARE * outcomes.counts_positives
        self.counted = differences(outcomes.values[known[known >= 0]].sum(axis=0))
        self.counted += outcomes.least_gaps(np.flatnonzero(known == NO_LABEL))
        self.floor = self.counted + outcomes.least_gaps(np.flatnonzero(known == UNTOLD))
        self.low = self.floor.copy()
        zeros = np.zeros((5, *self.floor.shape))
        self.precision, self.weighted, self.variance, self.gain, self.stake = zeros

    def split_delta(self, count: int, delta: float) -> None:
        """Share ``delta`` among the bounds of ``count`` candidates' gaps, and of the positives."""
        level = math.log(max(count * (count - 1), 1) / (self.share_of_delta * delta))
        self._level = np.full(self.floor.shape, level)
        self._level[count:, count:] = math.log(2 / (_POSITIVES_SHARE * delta))

    def estimates_of(self, draws: Draws, labels: np.ndarray, columns: np.ndarray) -> DrawEstimates:
        """The Z of each of the next draws, whose outcomes are ``labels``."""
        values, starts, _ = self._outcomes
        options = (values[starts[row] : starts[row + 1], columns] for row in draws.rows.tolist())
        least_gap = np.stack([differences(each).min(axis=0) for each in options])
        has_label = (labels != NO_LABEL)[:, None, None]
        gap = np.where(has_label, differences(values[labels][:, columns]), least_gap)
        at = draws.columns[:-1].searchsorted(columns)
        is_drawn_for = draws.columns[at] == columns
        before = np.concatenate([self.counted[np.ix_(columns, columns)][None], gap[:-1]])
        expected = before.cumsum(axis=0) + differences(draws.rest[:, at])
        surprise = (gap - differences(draws.guess[:, at])) / draws.chance[:, None, None]
        left, square = draws.left[:, None, None], np.ix_(at, at)
        least = expected + left * draws.worst[square]
        variance = draws.variance[square] * left**2 + _TINY
        variance[:, ~np.outer(is_drawn_for, is_drawn_for)] = np.inf
        return DrawEstimates(expected + surprise, least, variance, gap, least_gap)

    def update(self, columns: np.ndarray, block: DrawEstimates) -> None:
        """Add a block to the sums. The claims must have bet on it already."""
        square = np.ix_(columns, columns)
        centre, level = self.shrunk(columns, block.variance[0])[0], self._level[square]
        # A later draw's variance depends on the earlier rows, so no stake may use it.
        precision = self.precision[square] + (1 / block.variance).cumsum(axis=0)
        scale = np.sqrt(level / (2 * np.maximum(precision, _LEAST_PRECISION)))
        gain, stake = block.bet(scale / block.variance, centre)
        self.precision[square] = precision[-1]
        self.gain[square] += gain[-1]
        self.stake[square] += stake[-1]
        self.weighted[square] += (block.z / block.variance).sum(axis=0)
        self.variance[square] = np.nan_to_num(block.variance[-1], posinf=0)
        self.counted[square] += block.gap.sum(axis=0)
        self.floor[square] += (block.gap - block.least_gap).sum(axis=0)
        with np.errstate(divide="ignore"):
            by_bets = (self.gain[square] - level) / self.stake[square]
        floor = self.floor[square]
        self.low[square] = np.clip(np.maximum(self.low[square], by_bets), floor, -floor.T)

    def shrunk(self, ids: np.ndarray, variance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each gap among ``ids``, shrunk towards 0 for choosing stakes; and its standard error."""
        square = np.ix_(ids, ids)
        precision = self.precision[square] + _PRIOR_DRAWS / variance + _LEAST_PRECISION
        floor = self.floor[square]
        return np.clip(self.weighted[square] / precision, floor, -floor.T), precision**-0.5

    def estimate(self, count: int | None = None) -> np.ndarray:
        """Each gap's estimate, for the first ``count`` columns: a weighted mean of the Z's.

        Before any draw it is the middle of what is possible.
        """
        seen = self.precision > 0
        mean = np.where(seen, self.weighted / np.where(seen, self.precision, 1), self.floor)
        return np.clip((mean - mean.T) / 2, self.low, -self.low.T)[:count, :count]

    def divisors(self) -> Divisors:
        """For the AUC, positives × negatives / rows. Otherwise rows / the metric's span."""
        rows = self._outcomes.rows
        if not self._outcomes.counts_positives:
            return Divisors(*[rows / self._span] * 3)
        # The bounds on the number of positives cross only if one of them has failed.
        least, most = np.clip(sorted([self.low[-2, -1], -self.low[-1, -2]]), 0, rows).tolist()
        mean = self.weighted[-2, -1] / self.precision[-2, -1] if self.precision[-2, -1] else 0
        likely, middle = (min(max(count, least), most) for count in (mean, rows / 2))
        pairs = [count * (rows - count) / rows for count in (least, most, likely, middle)]
        return Divisors(min(pairs[:2]), pairs[2], pairs[3])

    def advantages(self, reference: int, count: int) -> np.ndarray:
        """Each one's advantage over ``reference``, in the metric's units: estimate, low, high."""
        least, likely, most = self.divisors()
        if not least:
            return np.tile([[math.nan], [-self._span], [self._span]], count)
        low, high = np.sort([self.low[:count, reference], -self.low[reference, :count]], axis=0)
        low, high = low / np.where(low < 0, least, most), high / np.where(high > 0, least, most)
        is_known = (self.precision[:count, reference] > 0) | np.isclose(low, high, 0, _TINY)
        estimate = np.where(is_known, self.estimate()[:count, reference] / likely, math.nan)
        return np.clip([estimate, low, high], -self._span, self._span)

    def state(self) -> dict[str, np.ndarray]:
        return {key: getattr(self, key) for key in _SAVED}

    def restore(self, state: dict[str, np.ndarray]) -> None:
        for key in _SAVED:
            setattr(self, key, state[key].copy())
