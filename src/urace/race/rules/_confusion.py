"""Betting on metrics of predicted labels: F1, precision, recall and balanced accuracy.

The first three are a ratio E a / E b, where a is 1 on a true positive, and b is the row's part of
the divisor. With B an estimate of E b from earlier blocks, a bet that f exceeds g less s gains

    D(θ) = (a_f - (θ - s)·b_f) / B_f - (a_g - θ·b_g) / B_g.

If that claim is false, D has a mean of at most 0 at θ = g's true value. That is unknown, so the
wealth that counts is the least over an interval for it. docs/guarantees.md has the proof.
"""

import math
from typing import NamedTuple

import numpy as np

from urace.metrics import AUCBlock, Batch, Bets, HitRatio, MeanBlock, Measure
from urace.race.rules._betting import BettingRule
from urace.race.rules._games import AUCGame, MeanGame
from urace.race.rules._protocol import Ahead, Claim, Held
from urace.race.rules._state import Saved
from urace.race.rules._weighted import WeightedIntervals

GRID = np.linspace(0.0, 1.0, 41)  # the values of θ at which a wealth is kept: a saved format
INTERVAL_SHARE = 0.1  # of a claim's α, spent on the two sides of the interval for θ


class Curves:
    """For each pair (f, g) of one claim, the log wealth on ``GRID``, less the least of it.

    f is -1 where any rival will do. A θ that g's interval has once ruled out has infinity.
    """

    def __init__(self) -> None:
        self._curves: dict[tuple[int, ...], np.ndarray] = {}

    def read(self, pairs: np.ndarray) -> np.ndarray:
        """The curves of these pairs, one a row."""
        new = np.zeros(len(GRID))
        curves = [self._curves.get(tuple(pair), new) for pair in pairs.tolist()]
        return np.reshape(curves, (len(pairs), len(GRID)))

    def write(self, pairs: np.ndarray, curves: np.ndarray) -> None:
        self._curves.update(zip(map(tuple, pairs.tolist()), map(np.copy, curves), strict=True))

    def state(self) -> dict[str, np.ndarray]:
        pairs = np.array(list(self._curves), np.int64).reshape(-1, 2)
        return {"pairs": pairs, "curves": self.read(pairs)}

    def restore(self, state: dict[str, np.ndarray]) -> None:
        self._curves = {}
        self.write(state["pairs"], state["curves"])


class RatioRows(NamedTuple):
    """A block of a ratio. ``mean_divisor`` is each candidate's B, from earlier blocks alone."""

    measure: HitRatio
    batch: Batch
    mean_divisor: np.ndarray
    intervals: WeightedIntervals


class RatioGame(MeanGame):
    """The bets of one claim on a block of a ratio. ``block`` is what the bettor learns from."""

    SMALLEST = 16

    def __init__(self, block: MeanBlock, rows: RatioRows, claim: Claim, curves: Curves) -> None:
        super().__init__(block)
        self._rows, self._claim, self._curves = rows, claim, curves
        self.unit_range = 1 / float(np.median(rows.mean_divisor))

    def most_stake(self, slack: float) -> float:
        """Only a guide for the bettor: ``settle`` cuts each bet to what it can afford."""
        return 2 * super().most_stake(slack) / self.unit_range

    def settle(self, bets: Bets) -> tuple[np.ndarray, np.ndarray]:
        pairs = self._rows.batch.ids[bets.scorers[:, [0, -1]]]
        if self._claim.better is None:
            pairs[:, 0] = -1
        curves = self._curves.read(pairs)
        gains, counts = self._gains_by_kind(bets)
        gains *= np.isfinite(curves)[:, None]
        # The cut goes by every kind of row that could come, not by those that did.
        gains *= self.LIMIT / np.maximum(-gains.min(axis=(1, 2), keepdims=True), self.LIMIT)
        curves += np.einsum("qk,qkg->qg", counts, np.log1p(gains))
        narrowed = np.where(self._is_possible(pairs), curves, np.inf)
        # An interval that has left its earlier self has failed, and must not show the claim.
        curves = np.where(np.isfinite(narrowed).any(axis=1, keepdims=True), narrowed, curves)
        least = curves.min(axis=1)
        self._curves.write(pairs, curves - least[:, None])
        return least, least

    def _gains_by_kind(self, bets: Bets) -> tuple[np.ndarray, np.ndarray]:
        """Each bet's gain for each kind of row and each θ, and how many rows are of each kind.

        A kind is a number whose binary digits are the label and the bet's candidates' predictions.
        """
        measure, batch, mean_divisor, _ = self._rows
        count, terms = bets.scorers.shape
        kinds = 2 ** (terms + 1)
        digits = (np.arange(kinds) >> np.arange(terms + 1)[:, None]) & 1
        hits, divisor = measure.ratio_terms(digits[0], digits[1:])
        stakes = bets.weights / mean_divisor[bets.scorers]
        at_zero = stakes @ hits + self._claim.slack * stakes[:, :-1] @ divisor[:-1]
        gains = at_zero[..., None] - (stakes @ divisor)[..., None] * GRID

        predicted = batch.values.astype(np.uint8)
        label = np.asarray(batch.y, np.uint8)
        kind = sum((predicted[bets.scorers[:, t]] << (t + 1) for t in range(terms)), label)
        counts = np.bincount(
            (kind + kinds * np.arange(count)[:, None]).ravel(), minlength=count * kinds
        )
        return gains, counts.reshape(count, kinds)

    def _is_possible(self, pairs: np.ndarray) -> np.ndarray:
        """A mask of the grid for each pair: the interval for g's value, rounded outwards.

        A log wealth is concave in θ, so between two points it is at least the lesser of theirs.
        """
        whole = self._claim.alpha[pairs.max(axis=1)] / (1 - INTERVAL_SHARE)
        low, high = self._rows.intervals.ends(pairs[:, 1], np.log(2 / (INTERVAL_SHARE * whole)))
        return np.asarray((low[:, None] - GRID[1] < GRID) & (high[:, None] + GRID[1] > GRID))


class RatioRule(BettingRule):
    """Rule ``betting`` for F1, precision and recall.

    Each is a mean of right or wrong, weighted by b, and so has the intervals of a weighted mean.
    """

    _measure: HitRatio

    def __init__(self, measure: HitRatio, last_row: int | None) -> None:
        super().__init__(measure, RatioGame, last_row)
        self._weighted = WeightedIntervals()
        self._curves: dict[str, Curves] = {}

    def enter(self, count: int, delta: float) -> None:
        self._bettor.grow(count)
        self._weighted.enter(count, delta)

    def watch(self, claims: dict[str, Claim]) -> None:
        self._curves = {name: Curves() for name in claims} | self._curves
        rest = 1 - INTERVAL_SHARE
        super().watch({name: c._replace(alpha=rest * c.alpha) for name, c in claims.items()})

    def _bet_on(self, block: Batch) -> None:
        ids = block.ids
        hits, divisor = self._measure.ratio_terms(block.y, block.values)
        # Both estimates start from one imagined row, which is half right.
        divisor_sum, hit_sum = (self._weighted.plain[ids] + [1.0, 0.5]).T
        seen, estimate = self._bettor.units[ids], (hit_sum / divisor_sum)[:, None]
        # The bettor learns each row's linearised value, whose running mean is the ratio itself.
        scale = (seen + block.rows + 1) / (divisor_sum + divisor.sum(axis=1))
        linearised = MeanBlock(estimate + (hits - estimate * divisor) * scale[:, None])
        rows = RatioRows(self._measure, block, divisor_sum / (seen + 1), self._weighted)
        self._weighted.update(ids, hits, divisor)
        games = {
            name: RatioGame(linearised, rows, wealths.claim, self._curves[name])
            for name, wealths in self._wealths.items()
        }
        self._play(ids, linearised, games)

    def estimates(self) -> tuple[np.ndarray, np.ndarray]:
        # With no predicted positive the precision is 0, as in scikit-learn.
        means = np.where(self._bettor.units > 0, np.nan_to_num(self._weighted.means()), np.nan)
        return means, super().estimates()[1]

    def intervals(self) -> np.ndarray:
        return self._weighted.ends()

    def _parts(self) -> dict[str, Saved]:
        curves = {f"{name}_curves": each for name, each in self._curves.items()}
        return {**super()._parts(), "intervals": self._weighted, **curves}


class BalancedRule(BettingRule):
    """Rule ``betting`` for balanced accuracy on two classes, which is the AUC of the labels given.

    Its blocks end by their count of rows, since neither class need be called the positive one.
    """

    def __init__(self, measure: Measure, last_row: int | None) -> None:
        super().__init__(measure, AUCGame, last_row)

    def block_end(self, held: Held, ahead: Ahead) -> int | None:
        units, least_rows = AUCGame.block_size(self._units)
        rows = math.ceil(units * (self._rows + 2) / (self._units + 1))
        wanted = min(max(rows, least_rows), AUCGame.MOST_ROWS) - held.rows
        return wanted if wanted <= ahead.rows else None

    def _block(self, batch: Batch) -> AUCBlock | None:
        assert batch.y is not None
        is_first = batch.y == batch.y.min()
        # A label of neither class is wrong on both, so the score comes from being right.
        scores = ((batch.values == batch.y) == is_first).astype(np.float64)
        return None if is_first.all() else AUCBlock(is_first, scores)
