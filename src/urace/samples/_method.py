"""What a method of intervals and tests must do, and the variances that all of them use."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

import numpy as np

from urace.metrics import AUCBlock, Batch, Measure, gap_variances, independent_terms

# A weighted sum of candidates' metrics, as {candidate: weight}: {0: 1, 1: -1} is a gap.
Contrast = Mapping[int, float]

_ROUNDING = 1e-12  # a row's influence is known to this share of the metric's size, at worst
_CANCELLED = 1e-5  # a gap's variance below this share of the candidates' own is summed afresh


class Method(ABC):
    """Intervals and tests on one batch. Every figure is in the metric's own units.

    Attributes
    ----------
    estimates : each candidate's metric
    strengths : the same, negated for a loss, so that higher is better
    errors : a term for each candidate and row, or group, whose squares sum to the variance
    notes : why the method cannot tell, if it cannot
    """

    name: str
    guaranteed = False
    notes: tuple[str, ...] = ()

    def __init__(self, measure: Measure, batch: Batch, inflation: float = 1.0) -> None:
        """``inflation`` multiplies every variance."""
        self.measure, (self.estimates, self.errors) = measure, measure.assess(batch)
        if np.isnan(self.estimates).any():
            raise ValueError(f"The metric {measure.name!r} is undefined (NaN) on these rows.")
        self.strengths = self.estimates if measure.greater_is_better else -self.estimates
        sizes = np.array(measure.terms(batch))
        self.errors = independent_terms(self.errors, batch)
        if measure.block_kind is AUCBlock and batch.groups is None and batch.y is not None:
            # DeLong's variance is a sum over the two classes.
            sizes = np.where(batch.y, batch.y.sum(), batch.rows - batch.y.sum())
        bessel = sizes / np.where(sizes > 1, sizes - 1, np.nan)
        self.errors *= np.sqrt(bessel * inflation)
        self._covariance = self.errors @ self.errors.T
        self._gap_variances = gap_variances(self._covariance)
        size = np.maximum(abs(self.estimates), measure.keeps_labels and measure.is_bounded)
        self._rounding = (_ROUNDING * size) ** 2 / batch.rows

    def variance(self, contrast: Contrast) -> float:
        """The variance of the estimate, DeLong's for the AUC; NaN with one row of a class."""
        ids, weights = list(contrast), np.array(list(contrast.values()))
        covariance = self._covariance[ids][:, ids]
        variance = float(weights @ covariance @ weights)
        if variance <= _CANCELLED * covariance.trace():
            errors = combine(self.errors, contrast)
            variance = float(errors @ errors)
        return 0.0 if variance <= self._rounding[ids].max() else variance

    def gap_variances(self, index: int) -> np.ndarray:
        """``variance`` for the gap between each candidate and this one."""
        own, variances = self._covariance.diagonal(), self._gap_variances[index].copy()
        doubtful = variances <= _CANCELLED * own + self._rounding + self._rounding[index]
        for rival in np.flatnonzero(doubtful).tolist():  # perhaps lost to rounding
            variances[rival] = 0.0 if rival == index else self.variance({rival: 1.0, index: -1.0})
        return np.asarray(variances)

    def cautions(self, contrast: Contrast) -> tuple[str, ...]:
        """What a reader should know before relying on this contrast's figures."""
        return self.notes

    def gap(self, first: int, second: int, delta: float) -> tuple[float, float, float, float]:
        """The first's metric less the second's: its estimate, two ends and two-sided p-value."""
        if first == second:
            return 0.0, 0.0, 0.0, 1.0
        gap = {first: 1.0, second: -1.0}
        return float(combine(self.estimates, gap)), *self.interval(gap, delta), self.p_value(gap)

    @abstractmethod
    def interval(self, contrast: Contrast, delta: float) -> tuple[float, float]:
        """An interval that misses the contrast with chance ``delta`` or less."""

    @abstractmethod
    def p_value(self, gap: Contrast) -> float:
        """The two-sided p-value of a true gap of 0."""

    @abstractmethod
    def is_beaten(self, index: int, delta: float) -> bool:
        """Whether some rival is shown to be better, allowing for their number."""


def combine(by_candidate: np.ndarray, contrast: Contrast) -> np.ndarray:
    """The contrast of an array whose first axis runs over the candidates."""
    return np.asarray(sum(weight * by_candidate[index] for index, weight in contrast.items()))
