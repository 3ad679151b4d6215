"""What a method of intervals and tests must do, and DeLong's method."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from statistics import NormalDist

import numpy as np

from urace.metrics import Batch, Measure

# A weighted sum of candidates' metrics, as {candidate: weight}: {0: 1, 1: -1} is a gap.
Contrast = Mapping[int, float]

_ROUNDING = 1e-12  # a row's influence is known to this share of the metric's size, at worst


class Method(ABC):
    """Intervals and tests on one batch. Every figure is in the metric's own units."""

    guaranteed = False

    def __init__(self, measure: Measure, batch: Batch) -> None:
        self.measure, self.estimates = measure, measure.value(batch)
        self.strengths = self.estimates if measure.greater_is_better else -self.estimates
        # Bessel's correction, within each class where the labels are taken as given.
        y = batch.y
        sizes = batch.rows if y is None else np.where(y, y.sum(), batch.rows - y.sum())
        with np.errstate(divide="ignore", invalid="ignore"):
            self._errors = measure.influence(batch) * np.sqrt(np.divide(sizes, sizes - 1))
        self._covariance = self._errors @ self._errors.T
        size = np.maximum(abs(self.estimates), measure.needs_both_classes)
        self._rounding = (_ROUNDING * size) ** 2 / batch.rows

    def variance(self, contrast: Contrast) -> float:
        """The variance of the estimate, DeLong's for the AUC; NaN with one row of a class."""
        errors = combine(self._errors, contrast)
        variance = float(errors @ errors)
        return 0.0 if variance <= self._rounding[list(contrast)].max() else variance

    def gap_variances(self, index: int) -> np.ndarray:
        """``variance`` for the gap between each candidate and this one."""
        own = self._covariance.diagonal()
        variances = own + own[index] - 2 * self._covariance[index]
        doubtful = variances <= 1e-9 * own + self._rounding + self._rounding[index]
        for rival in np.flatnonzero(doubtful).tolist():  # perhaps lost to rounding
            variances[rival] = 0.0 if rival == index else self.variance({rival: 1.0, index: -1.0})
        return np.asarray(variances)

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


class DeLong(Method):
    """The normal approximation of DeLong, DeLong and Clarke-Pearson (1988), as in R's pROC."""

    def interval(self, contrast: Contrast, delta: float) -> tuple[float, float]:
        estimate = float(combine(self.estimates, contrast))
        return normal_interval(estimate, self.variance(contrast), delta, unit_limits(contrast))

    def p_value(self, gap: Contrast) -> float:
        lead, variance = abs(combine(self.estimates, gap)), self.variance(gap)
        return math.erfc(lead / math.sqrt(2 * variance)) if variance > 0 else 1.0

    def is_beaten(self, index: int, delta: float) -> bool:
        leads, variances = self.strengths - self.strengths[index], self.gap_variances(index)
        z = max(-NormalDist().inv_cdf(delta / (len(leads) - 1)), 0.0)
        return bool(((leads > z * np.sqrt(variances)) & (variances > 0)).any())


def combine(by_candidate: np.ndarray, contrast: Contrast) -> np.ndarray:
    """The contrast of an array whose first axis runs over the candidates."""
    return np.asarray(sum(weight * by_candidate[index] for index, weight in contrast.items()))


def unit_limits(contrast: Contrast) -> tuple[float, float]:
    """The least and the most that the contrast can be, for metrics between 0 and 1."""
    weights = contrast.values()
    return sum(min(weight, 0.0) for weight in weights), sum(max(weight, 0.0) for weight in weights)


def normal_interval(
    estimate: float, variance: float, delta: float, limits: tuple[float, float]
) -> tuple[float, float]:
    """The estimate ± z standard errors within ``limits``; all, if the variance is 0 or NaN."""
    if not variance > 0:
        return limits
    radius = -NormalDist().inv_cdf(delta / 2) * math.sqrt(variance)
    return max(estimate - radius, limits[0]), min(estimate + radius, limits[1])
