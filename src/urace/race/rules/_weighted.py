"""Betting on a weighted mean, where the largest weight is known beforehand.

With u a row's weight over the largest, a bet's factor is 1 + u·D. If the weighted mean of D is at
most 0, so is the expectation of u·D, and everything else is as for a plain mean.
"""

import math
from typing import ClassVar

import numpy as np

from urace.metrics import Batch, Bets, MeanBlock, Measure
from urace.race.rules._betting import BettingRule
from urace.race.rules._games import MeanGame
from urace.race.rules._state import Arrays, Saved


class WeightedGame(MeanGame):
    """A block of weighted values. ``mean_weight`` is that of the earlier blocks."""

    def __init__(self, values: np.ndarray, weights: np.ndarray, mean_weight: float) -> None:
        super().__init__(MeanBlock(values * weights))
        self.mean_weight = self.unit_range = mean_weight
        self._with_weights = MeanBlock(values, weights)

    def settle(self, bets: Bets) -> tuple[np.ndarray, np.ndarray]:
        return self._with_weights.log_products(bets, self.LIMIT)


class WeightedIntervals(Arrays):
    """Intervals for weighted means, which hold for every candidate at every moment.

    With stakes λ ≤ 1/2 chosen before each block, x = ±λu(value - μ) has mean 0 at the true μ, and
    ln(1 + x) ≥ x - x². So μ is ruled out where Σx - Σx², a quadratic in μ, reaches the ``level``.
    """

    PER_CANDIDATE: ClassVar = {
        "level": ("level", 0.0),
        "plain": ("plain", np.zeros(2)),
        "scatter": ("scatter", 0.25),
        "linear": ("linear", np.zeros(2)),
        "square": ("square", np.zeros(3)),
    }

    level: np.ndarray
    plain: np.ndarray  # Σu and Σu·value
    scatter: np.ndarray  # Σu²(value - mean)², which sizes the stakes
    linear: np.ndarray  # Σλu and Σλu·value
    square: np.ndarray  # Σ(λu)² times 1, value and value²

    def enter(self, count: int, delta: float) -> None:
        """Admit a cohort whose intervals share ``delta``."""
        self.grow(count)
        self.level[-count:] = math.log(2 * count / delta)

    def update(self, ids: np.ndarray, values: np.ndarray, weights: np.ndarray) -> None:
        """Take in a block. The weights may be shared, or have a row for each candidate."""
        stake = np.minimum(np.sqrt(self.level[ids] / (2 * self.scatter[ids])), 0.5)[:, None]
        powers = np.stack([np.ones(values.shape), values, values**2], axis=1)
        sums = (powers[:, :2] @ weights[..., None])[..., 0]
        self.linear[ids] += stake * sums
        self.square[ids] += stake**2 * (powers @ weights[..., None] ** 2)[..., 0]
        self.plain[ids] += sums
        deviations = weights * (values - np.nan_to_num(self.means()[ids, None]))
        self.scatter[ids] += (deviations**2).sum(axis=1)

    def means(self) -> np.ndarray:
        """Each candidate's weighted mean; NaN before it has had any weight."""
        return np.asarray(
            self.plain[:, 1] / np.where(self.plain[:, 0] > 0, self.plain[:, 0], np.nan)
        )

    def ends(
        self, ids: np.ndarray | slice = slice(None), level: np.ndarray | None = None
    ) -> np.ndarray:
        """The low and high ends, within [0, 1]. Each ever fails with chance exp(-``level``)."""
        side, linear, square = np.array([[1.0], [-1.0]]), self.linear[ids], self.square[ids]
        a = square[:, 0]
        b = side * linear[:, 0] - 2 * square[:, 1]
        c = square[:, 2] + (self.level[ids] if level is None else level) - side * linear[:, 1]
        with np.errstate(divide="ignore", invalid="ignore"):
            root = (side * np.sqrt(b**2 - 4 * a * c) - b) / (2 * a)
        return np.where(np.isfinite(root), root.clip(0, 1), (1 - side) / 2)


class WeightedBettingRule(BettingRule):
    """Rule ``betting`` for a bounded mean whose weights are at most ``max_weight``."""

    def __init__(self, measure: Measure, max_weight: float, last_row: int | None) -> None:
        super().__init__(measure, last_row=last_row)
        self._max_weight = max_weight
        self._weighted = WeightedIntervals()

    def enter(self, count: int, delta: float) -> None:
        self._bettor.grow(count)
        self._weighted.enter(count, delta)

    def _bet_on(self, block: Batch) -> None:
        assert block.weights is not None
        values, weights = self._measure.to_unit(block.values), block.weights / self._max_weight
        first = block.ids[0]
        mean_weight = (self._weighted.plain[first, 0] + 1) / (self._bettor.units[first] + 1)
        game = WeightedGame(values, weights, mean_weight)
        self._play(block.ids, game.block, dict.fromkeys(self._wealths, game))
        self._weighted.update(block.ids, values, weights)

    def estimates(self) -> tuple[np.ndarray, np.ndarray]:
        return self._measure.from_unit(self._weighted.means()), super().estimates()[1]

    def intervals(self) -> np.ndarray:
        return self._measure.from_unit(self._weighted.ends())

    def _parts(self) -> dict[str, Saved]:
        return {**super()._parts(), "intervals": self._weighted}
