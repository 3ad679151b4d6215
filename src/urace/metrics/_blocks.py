"""What can be bet on, with a proof: the AUC of some rows, or the mean of their bounded values."""

import math
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np


class Bets(NamedTuple):
    """Several bets on one block. ``scorers`` are positions among the block's candidates.

    Bet q gains ``D = offset[q] + Σ_t weights[q, t]·(value of scorers[q, t])``. It is fair, or
    worse, when the expectation of D is at most 0. D must be above -1 whatever the values are.
    """

    offset: np.ndarray
    scorers: np.ndarray
    weights: np.ndarray


class Block(Protocol):
    """Candidates' values on the same rows, on the scale from 0 to 1 on which higher is better.

    The values are ``columns``, a row for each candidate. The first ``units`` columns are the
    independent draws that count: all the rows for a mean, and those of the rarer class for the AUC.
    """

    units: int

    @property
    def columns(self) -> np.ndarray: ...

    def log_growth(self, bets: Bets, precision: float) -> np.ndarray:
        """ln of a factor whose expectation is at most ``exp(Σ over units of E D)``.

        Where that takes iteration, the answer is a lower bound, within about ``precision``.
        """


class AUCBlock:
    """Scores on rows of both classes. A bet's factor is its capacity: see docs/guarantees.md."""

    def __init__(self, y: np.ndarray, scores: np.ndarray) -> None:
        from urace.stats import RankedBlock  # late, since it loads numba

        self._ranked = RankedBlock(y, scores)
        self.units = self._ranked.rare

    def ranks(self) -> np.ndarray:
        """Scores with the same AUC and influences, which ``AUC`` need not sort again."""
        return self._ranked.ranks()

    @cached_property
    def columns(self) -> np.ndarray:
        return self._ranked.placements()

    def log_growth(self, bets: Bets, precision: float) -> np.ndarray:
        return self._ranked.log_capacity(1 + bets.offset, bets.scorers, bets.weights, precision)


class MeanBlock:
    """One value a row. A bet's factor is the product of 1 + w·D, with weights w from 0 to 1."""

    def __init__(self, values: np.ndarray, weights: np.ndarray | None = None) -> None:
        self.units, self.weights = values.shape[1], weights
        self.columns = np.ascontiguousarray(values)

    def log_growth(self, bets: Bets, precision: float) -> np.ndarray:
        if len(bets.offset) > 1:
            return self.log_products(bets, 1.0)[0]
        # One bet on a long sample is quicker in numpy, and then nothing need be compiled.
        gain = bets.offset[0] + bets.weights[0] @ self.columns[bets.scorers[0]]
        return np.array([np.log1p(gain if self.weights is None else self.weights * gain).sum()])

    def log_products(
        self, bets: Bets, limit: float, owed: np.ndarray | None = None, remaining: float = math.inf
    ) -> tuple[np.ndarray, np.ndarray]:
        """ln of each product and of its highest partial product: see the kernel of this name."""
        from urace._kernels import betting

        final, peak = np.empty((2, len(bets.offset)))
        owed = np.zeros(len(final)) if owed is None else owed
        weights = np.empty(0) if self.weights is None else np.array(self.weights, np.float64)
        betting.log_products(self.columns, weights, *bets, owed, remaining, limit, final, peak)
        return final, peak
