"""Gaffke's test of a bounded mean, which holds at any size and is nearly as sharp as the t-test.

For independent draws x ≥ L and standard exponentials E, the p-value against a mean of at most m
is the chance that Σ E·(x − m) + E₀·(L − m) ≤ 0. See docs/guarantees.md for its standing.
"""

import math
from statistics import NormalDist

import numpy as np

from urace.bounds import log_gaffke
from urace.metrics import Batch, Measure
from urace.samples._method import Contrast, Proved, combine, highest_ruled_out

# A gap's ln p is no lower than a normal one at its t statistic over 0.78, since no row's gain
# outweighs the unseen row's loss. A rival whose t falls short of this share of z is not tested.
_HOPELESS = 0.7
_GLANCE = 200  # rows. If they are all distinct, sorting for ties will save little.


class _Values:
    """A contrast's value on each row, after that of one unseen row, which is the least there is."""

    def __init__(self, values: np.ndarray, counts: np.ndarray, weights: np.ndarray) -> None:
        self._values, self._counts, self._weights = values, counts, weights

    def evidence(self, null: float) -> float:
        return -log_gaffke(self._weights * (self._values - null), self._counts)

    def lower_end(self, level: float) -> float:
        shares, rows = self._weights / (self._counts @ self._weights), self._counts.sum()
        mean = float(self._counts @ (shares * self._values))
        # The first guess is Cornish and Fisher's, from the moments of the sum at its mean.
        terms = shares * (self._values - mean)
        squares = self._counts * terms * terms
        if not (variance := squares.sum()) > 0:
            return float(self._values[0])
        z, error = -NormalDist().inv_cdf(math.exp(-level)), math.sqrt(variance * rows / (rows + 1))
        guess = mean - z * error + (z * z - 1) * (squares @ terms) / (3 * variance)
        slope = (z + math.sqrt(z * z + 4)) / (2 * error)
        span = float(self._values[0]), float(self._values.max())
        tolerance = min(1e-5 * math.sqrt(rows), 1e-3)
        guess -= tolerance / (2 * slope)
        return highest_ruled_out(lambda m: (self.evidence(m), slope), level, guess, span, tolerance)


class Gaffke(Proved):
    """With weights w of at most 1, it tests that the mean of w·(x − m) is at most 0."""

    name = "gaffke"

    def __init__(self, measure: Measure, batch: Batch, max_weight: float | None = None) -> None:
        batch = self.lightened(batch, max_weight)
        super().__init__(measure, batch)
        self._columns, self._weights = measure.to_unit(batch.values), batch.weights

    def test(self, contrast: Contrast) -> _Values:
        values = combine(self._columns, contrast)
        counts: np.ndarray = np.ones(len(values))
        if self._weights is None and len(np.unique(values[:_GLANCE])) < _GLANCE:
            values, counts = np.unique(values, return_counts=True)  # equal values are one term
        least = sum(min(weight, 0.0) for weight in contrast.values())
        weights = np.ones(len(values)) if self._weights is None else self._weights
        return _Values(np.append(least, values), np.append(1.0, counts), np.append(1.0, weights))

    def is_beaten(self, index: int, delta: float) -> bool:
        """Whether any rival leads by a one-sided test, with Bonferroni's share of ``delta``."""
        leads, share = self.strengths - self.strengths[index], delta / (len(self.strengths) - 1)
        with np.errstate(divide="ignore", invalid="ignore"):
            t = leads / np.sqrt(np.nan_to_num(self.gap_variances(index)))
        hopeful = np.flatnonzero((leads > 0) & (t > -_HOPELESS * NormalDist().inv_cdf(share)))
        rivals = hopeful[np.argsort(-t[hopeful], kind="stable")].tolist()
        tests = (self.test({rival: 1.0, index: -1.0}) for rival in rivals)
        return any(test.evidence(0.0) >= -math.log(share) for test in tests)
