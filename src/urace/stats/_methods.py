"""Intervals and tests on a fixed sample: by betting, which is proved, or by DeLong's method."""

import math
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from urace._validation import check_choice
from urace.stats._metrics import Measure
from urace.stats._sample import PRECISION, Contrast, Sample

# Each stake is the best one for this standard deviation of a unit. A gap's can be far smaller.
_SPREADS = np.array([0.4, 0.2, 0.1])
_GAP_SPREADS = np.array([0.4, 0.2, 0.1, 0.05, 0.025, 0.0125])
_MOST_LOST = 0.95
_NEGLIGIBLE = -8.0  # the logarithm of an e-value that is not worth computing
_TOLERANCE = 5 * PRECISION
_MOST_STEPS = 100


def _limits(contrast: Contrast) -> tuple[float, float]:
    weights = contrast.values()
    return sum(min(weight, 0.0) for weight in weights), sum(max(weight, 0.0) for weight in weights)


def _opposite(contrast: Contrast) -> Contrast:
    return {index: -weight for index, weight in contrast.items()}


def _stakes(units: int, spreads: np.ndarray, exposure: float) -> np.ndarray:
    """Stakes fixed before the data and whatever δ is, for a bet that can lose ``exposure``."""
    stakes = math.sqrt(2 * math.log(40) / units) / spreads
    return np.minimum(stakes, _MOST_LOST / exposure) if exposure > 0 else stakes


def _ceiling(
    units: int, stakes: np.ndarray, reach: float, lead: ArrayLike, variance: ArrayLike
) -> np.ndarray:
    """More than a bet's ln e-value is likely to be, from ln(1 + x) ≤ x − x²/(2 + 2·max x).

    ``reach`` is the most that a unit of stake can win, and a small sample's variance is trusted
    less. This only picks the bets worth computing: leaving one out lowers the average, safely.
    """
    exposures = units * stakes
    cost = exposures**2 / (2 + 2 * stakes * reach) * units / (units + 10)
    return exposures * lead - cost * variance


class _Wager:
    """The average of a few bets that a contrast is above some value."""

    def __init__(self, sample: Sample, contrast: Contrast, variance: float) -> None:
        self._sample, self._contrast = sample, contrast
        self._mean, (self._least, self._most) = sample.mean(contrast), _limits(contrast)
        self._variance = 0.0 if math.isnan(variance) else variance
        self._spreads = _SPREADS if len(contrast) == 1 else _GAP_SPREADS

    def log_e_value(self, null: float) -> tuple[float, float]:
        """A lower bound on ln E against "at most ``null``", and roughly how fast it falls."""
        units, lead = self._sample.units, self._mean - null
        stakes, counts = np.unique(
            _stakes(units, self._spreads, null - self._least), return_counts=True
        )
        ceilings = _ceiling(units, stakes, self._most - null, lead, self._variance)
        worthy = ceilings >= min(_NEGLIGIBLE, ceilings.max())
        stakes = stakes[worthy]
        logs = self._sample.log_growth(self._contrast, null, stakes)
        parts = counts[worthy] * np.exp(logs - logs.max())
        slope = units * float(parts @ (stakes / (1 + stakes * lead)) / parts.sum())
        return float(logs.max() + math.log(parts.sum() / len(self._spreads))), slope

    def lower_end(self, level: float) -> float:
        """A value at which ln E is shown to reach ``level``, and barely; or the least there is.

        E falls as the value rises, so all below it are ruled out too.
        """
        out, kept = self._least, self._mean
        point, last = self._first_guess(level), None
        tried_least = False
        for _ in range(_MOST_STEPS):
            if point <= self._least and not tried_least:
                point, tried_least = self._least, True
            elif not out < point < kept:
                point = (out + kept) / 2
            log_e, slope = self.log_e_value(point)
            out, kept = (point, kept) if log_e >= level else (out, point)
            if 0 <= log_e - level <= _TOLERANCE or kept - out < 1e-12:
                break
            if last and (last[1] - log_e) * (point - last[0]) > 0:
                slope = (last[1] - log_e) / (point - last[0])
            last = point, log_e
            point += (log_e - level - _TOLERANCE / 2) / slope
        return out

    def _first_guess(self, level: float) -> float:
        """The end if each ln e-value were its expansion to second order, by Newton's method."""
        units = self._sample.units
        exposures = units * _stakes(units, self._spreads, self._mean - self._least)
        costs = level + math.log(len(exposures)) + exposures**2 * self._variance / 2
        lead = float((costs / exposures).min())
        for _ in range(3):
            parts = np.exp(exposures * lead - costs)
            lead -= math.log(parts.sum()) * float(parts.sum() / (parts @ exposures))
        return self._mean - lead


class Betting:
    """Keeps the values that no average of fixed bets rules out. It holds at any sample size."""

    guaranteed = True

    @staticmethod
    def interval(sample: Sample, contrast: Contrast, delta: float) -> tuple[float, float]:
        """An interval that misses the contrast with chance at most ``delta``."""
        variance, level = sample.variance(contrast), math.log(2) - math.log(delta)
        low = _Wager(sample, contrast, variance).lower_end(level)
        return low, 0.0 - _Wager(sample, _opposite(contrast), variance).lower_end(level)

    @staticmethod
    def p_value(sample: Sample, gap: Contrast) -> float:
        """The two-sided p-value of a true gap of 0."""
        ahead = gap if sample.mean(gap) > 0 else _opposite(gap)  # the other side's E is below 1
        log_e = _Wager(sample, ahead, sample.variance(gap)).log_e_value(0.0)[0]
        return math.exp(min(math.log(2) - log_e, 0.0))

    @staticmethod
    def is_beaten(sample: Sample, index: int, variances: np.ndarray, delta: float) -> bool:
        """Whether the mean of the others' e-values against a candidate reaches 1/``delta``."""
        leads = sample.means - sample.means[index]
        stakes, variances = _stakes(sample.units, _GAP_SPREADS, 1.0), np.nan_to_num(variances)
        ceilings = _ceiling(sample.units, stakes, 1.0, leads[:, None], variances[:, None]).max(
            axis=1
        )
        rivals = np.argsort(-ceilings, kind="stable")
        rivals = rivals[rivals != index]
        hopes = np.logaddexp.accumulate(ceilings[rivals][::-1])[::-1]
        needed, total = math.log(len(rivals)) - math.log(delta), -math.inf
        for rival, hope in zip(rivals.tolist(), hopes.tolist(), strict=True):
            if not total < needed <= np.logaddexp(total, hope):
                break
            wager = _Wager(sample, {rival: 1.0, index: -1.0}, variances[rival])
            total = np.logaddexp(total, wager.log_e_value(0.0)[0])
        return bool(total >= needed)


class DeLong:
    """The normal approximation of DeLong, DeLong and Clarke-Pearson (1988), as in R's pROC."""

    guaranteed = False

    @staticmethod
    def interval(sample: Sample, contrast: Contrast, delta: float) -> tuple[float, float]:
        limits = _limits(contrast)
        return normal_interval(sample.mean(contrast), sample.variance(contrast), delta, limits)

    @staticmethod
    def p_value(sample: Sample, gap: Contrast) -> float:
        lead, variance = abs(sample.mean(gap)), sample.variance(gap)
        return math.erfc(lead / math.sqrt(2 * variance)) if variance > 0 else 1.0

    @staticmethod
    def is_beaten(sample: Sample, index: int, variances: np.ndarray, delta: float) -> bool:
        leads = sample.means - sample.means[index]
        z = max(-NormalDist().inv_cdf(delta / (len(leads) - 1)), 0.0)
        return bool(((leads > z * np.sqrt(variances)) & (variances > 0)).any())


def normal_interval(
    estimate: float, variance: float, delta: float, limits: tuple[float, float]
) -> tuple[float, float]:
    """The estimate ± z standard errors within ``limits``; all, if the variance is 0 or NaN."""
    if not variance > 0:
        return limits
    radius = -NormalDist().inv_cdf(delta / 2) * math.sqrt(variance)
    return max(estimate - radius, limits[0]), min(estimate + radius, limits[1])


def paired_method(name: str, measure: Measure) -> type[Betting] | type[DeLong]:
    """The method that a user named for ``compare`` or ``rank``."""
    if check_choice("method", name, ("betting", "delong")) == "betting":
        return Betting
    if not measure.pairwise:
        raise ValueError(
            f"Method 'delong' is for the AUC only. For {measure.name!r}, use method='betting'."
        )
    return DeLong


def measured_gap(
    method: type[Betting] | type[DeLong],
    sample: Sample,
    pair: tuple[int, int],
    measure: Measure,
    delta: float,
) -> tuple[float, float, float, float]:
    """The first's metric less the second's, in its own units: estimate, ends and p-value."""
    first, second = pair if measure.greater_is_better else pair[::-1]
    if first == second:
        return 0.0, 0.0, 0.0, 1.0
    gap, width = {first: 1.0, second: -1.0}, measure.bounds[1] - measure.bounds[0]
    low, high = method.interval(sample, gap, delta)
    return width * sample.mean(gap), width * low, width * high, method.p_value(sample, gap)
