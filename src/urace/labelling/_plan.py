"""Each row's chance of being drawn. The labels spent depend on this; validity does not."""

import numpy as np

from urace.labelling._outcomes import Outcomes, least_differences
from urace.labelling._pool import row_sums
from urace.labelling._pool_gaps import MOST_LOST, Draws
from urace.labelling._rule import LabelRule, Prospects
from urace.metrics import gap_variances
from urace.race import Controller

# The chances are a mixture, in which the variance and the worst case each have weight 1.
_UNIFORM = 0.05  # the weight of equal chances
_FOR_POSITIVES = 0.5  # that of estimating the number of positives, if a slack depends on it
_SMOOTHING = 0.01  # added to each outcome's guessed chance
_STEPS = 5
_MOST_PAIRS = 128
_TINY = 1e-30


class Plan:
    """How to draw from ``rows``: the undrawn rows whose label could matter.

    ``guess`` has the chance of each of their outcomes. ``chances`` follows the pairs that are
    furthest from being settled: in part the variance of their gaps under the guess, and in part
    the worst surprise that a row could give them, which limits their stakes.

    Attributes
    ----------
    chances : each row's chance of being the next draw
    draws_needed : about how many draws it would take, if the pool were infinite
    """

    def __init__(
        self,
        race: Controller,
        rule: LabelRule,
        outcomes: Outcomes,
        rows: np.ndarray,
        guess: np.ndarray,
    ) -> None:
        ids = race.live
        self.rows, self._guess, self._columns = rows, guess, outcomes.columns(ids)
        places, self._starts = outcomes.of_rows(rows)
        self._sizes = np.diff(self._starts)
        self._residuals = outcomes.table(places, self._columns)
        self._means = row_sums(guess, self._starts) @ self._residuals
        self._residuals -= np.repeat(self._means, self._sizes, axis=0)

        self.chances, self.draws_needed = np.full(len(rows), 1 / len(rows)), np.inf
        latest = rule.gaps.variance[np.ix_(ids, ids)]
        variance = latest if latest.all() else self._variance()
        variance = variance[: len(ids), : len(ids)]
        base = _UNIFORM * self.chances
        if outcomes.counts_positives:
            spread = self._root_sum(self._residuals[:, -2], guess + _SMOOTHING)
            has_slack = any(claim.slack for claim in rule.claims.values())
            base += (_FOR_POSITIVES if has_slack else _UNIFORM) * spread / spread.sum()
        f, g, to_win, margin = _awaited(race, rule.prospects(ids, variance))
        if len(f):
            self._balance(f, g, to_win, margin, base)

    def _root_sum(self, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """For each column and row, the root of the weighted sum of its outcomes' squares."""
        sums = row_sums(weights.astype(values.dtype), self._starts) @ values**2
        return np.ascontiguousarray(np.sqrt(sums).T)

    def _balance(
        self, f: np.ndarray, g: np.ndarray, to_win: np.ndarray, margin: np.ndarray, base: np.ndarray
    ) -> None:
        """Move weight to the pairs (f, g) that would finish last, until all finish together."""
        contrasts = np.eye(len(self._columns))[:, f] - np.eye(len(self._columns))[:, g]
        surprises = (self._residuals @ contrasts).astype(np.float32)  # it only guides the draws
        spread = self._root_sum(surprises, self._guess + _SMOOTHING) ** 2
        worst = self._root_sum(np.minimum(surprises, 0), np.ones(len(surprises)))
        weights = np.array([to_win / margin**2, to_win / margin])
        for _ in range(_STEPS):
            for_spread, for_worst = (weights / weights.max(axis=1)[:, None]).astype(np.float32)
            parts = np.sqrt(for_spread @ spread), (for_worst[:, None] * worst).max(axis=0)
            chances = base + sum(part / (part.sum() + _TINY) for part in parts)
            self.chances = chances / chances.sum()
            inverse = (1 / self.chances).astype(np.float32)
            variance = (spread @ inverse).astype(float) + _TINY
            loss = np.maximum((worst * inverse).max(axis=1) - margin, _TINY)
            stake = np.minimum(margin / variance, MOST_LOST / loss)
            draws = to_win / (stake * (margin - stake * variance / 2))
            self.draws_needed = float(draws.max())
            weights *= np.sqrt(draws / self.draws_needed)

    def _variance(self) -> np.ndarray:
        weights = self._guess / np.repeat(self.chances, self._sizes)
        return gap_variances((self._residuals.T * weights) @ self._residuals)

    def order(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """The places in ``rows`` of ``count`` draws without replacement."""
        # Of exponential clocks, each is the next to ring with a chance in proportion to its rate.
        return np.argsort(rng.exponential(size=len(self.rows)) / self.chances)[:count]

    def draws(self, places: np.ndarray, settled: np.ndarray) -> Draws:
        """The record of drawing the rows at ``places`` in turn.

        ``settled`` is each column's total over the undrawn rows whose labels cannot matter.
        """
        others = np.ones(len(self.rows))
        others[places] = 0
        chances, means = self.chances[places], self._means[places]
        left = others @ self.chances + chances[::-1].cumsum()[::-1]
        rest = settled[self._columns] + others @ self._means + means[::-1].cumsum(axis=0)[::-1]
        worst = least_differences(self._residuals / np.repeat(self.chances, self._sizes)[:, None])
        rows, variance = self.rows[places], self._variance()
        return Draws(self._columns, rows, chances / left, left, means, rest, variance, worst)


def _awaited(race: Controller, claims: dict[str, Prospects]) -> tuple[np.ndarray, ...]:
    """Index pairs (f, g) of the live candidates whose claims the goal still needs.

    With them come ``to_win`` and ``margin`` of each pair's claim that is nearest to being shown.
    """
    names, is_awaited = race.goal.awaited(race.lineup, {n: c.draws for n, c in claims.items()})
    stacked = np.array([claims[name] for name in names])
    draws, to_win, margin = np.take_along_axis(stacked, stacked[:, :1].argmin(axis=0)[None], 0)[0]
    f, g = (is_awaited & (draws > 0) & np.isfinite(draws)).nonzero()
    hardest = np.argsort(-draws[f, g], kind="stable")[:_MOST_PAIRS]
    f, g = f[hardest], g[hardest]
    return f, g, to_win[f, g], margin[f, g]
