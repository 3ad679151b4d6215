"""A fixed sample of several candidates' values, checked and ready to be compared."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sized
from typing import Any, NamedTuple

import numpy as np

from urace._validation import Classes, check_aligned, require_both_classes
from urace._validation.arrays import as_array
from urace.stats._capacity import RankedBlock
from urace.stats._metrics import Measure

PRECISION = 2e-4  # of the logarithm of an e-value
_ROUNDING = 1e-14  # terms on the scale from 0 to 1 that differ by less are equal

# The mean of Σ weight·(value of candidate), as {candidate: weight}: {0: 1, 1: -1} is a gap.
Contrast = Mapping[int, float]


class Sample(ABC):
    """Candidates' values on the same rows, on a scale from 0 to 1 on which higher is better.

    Attributes
    ----------
    rows : all the rows
    units : the independent draws that a bet is made on: the rows, or those of the rarer class
    means : each candidate's estimate
    """

    rows: int
    units: int
    means: np.ndarray
    _strata: list[np.ndarray]  # independent parts, each with a line of terms a candidate

    def mean(self, contrast: Contrast) -> float:
        """The contrast's estimate."""
        return float(_combined(self.means, contrast))

    def variance(self, contrast: Contrast) -> float:
        """The variance of that estimate, DeLong's for the AUC; NaN with one row of a class."""
        if self.units < 2:
            return math.nan
        lines = (_combined(part, contrast) for part in self._strata)
        return sum(line.var(ddof=1).item() / len(line) for line in lines if _varies(line)) + 0.0

    def gap_variances(self) -> np.ndarray:
        """``variance`` for every pair's gap at once, at the price of some rounding."""
        if self.units < 2:
            return np.full((len(self.means),) * 2, math.nan)
        covariance = sum(np.atleast_2d(np.cov(part)) / part.shape[1] for part in self._strata)
        own = np.diag(covariance)
        variances = own[:, None] + own - 2 * covariance
        for first, second in np.argwhere(variances <= 1e-9 * own).tolist():  # all rounding
            gap = {first: 1.0, second: -1.0}
            variances[first, second] = 0.0 if first == second else self.variance(gap)
        return np.asarray(variances)

    @abstractmethod
    def log_growth(self, contrast: Contrast, null: float, stakes: np.ndarray) -> np.ndarray:
        """For each stake λ, ln of an e-value against the contrast being at most ``null``.

        The bet is 1 + λ(contrast − null), which must be positive whatever the values are.
        """


def _varies(line: np.ndarray) -> bool:
    return bool(np.ptp(line) > _ROUNDING)


def _combined(lines: np.ndarray, contrast: Contrast) -> np.ndarray:
    return np.asarray(sum(weight * lines[index] for index, weight in contrast.items()))


class AUCSample(Sample):
    """Scores, each candidate's sorted once for all the bets on it. Both classes must be present."""

    def __init__(self, y: np.ndarray, scores: np.ndarray) -> None:
        self._block = block = RankedBlock(y, scores)
        self.rows, self.units = len(y), block.rare
        placements = block.placements()
        self._strata = [placements[:, : block.rare], placements[:, block.rare :]]
        # Counted as integers, so that equal AUCs are equal and a perfect one is 1.
        halves = np.rint(self._strata[0] * (2 * block.common)).astype(np.int64).sum(axis=1)
        self.means = halves / (2 * block.rare * block.common)

    def log_growth(self, contrast: Contrast, null: float, stakes: np.ndarray) -> np.ndarray:
        scorers = [list(contrast)] * len(stakes)
        weights = stakes[:, None] * list(contrast.values())
        return self._block.log_capacity(1 - stakes * null, scorers, weights, PRECISION)


class MeanSample(Sample):
    """One value a row."""

    def __init__(self, values: np.ndarray) -> None:
        self.rows = self.units = values.shape[1]
        self._strata = [values]
        self.means = values.mean(axis=1)

    def log_growth(self, contrast: Contrast, null: float, stakes: np.ndarray) -> np.ndarray:
        gains = _combined(self._strata[0], contrast) - null
        return np.array([np.log1p(stake * gains).sum() for stake in stakes])


class Checked(NamedTuple):
    """A sample, and the labels, values and predictions that it was made from."""

    sample: Sample
    targets: np.ndarray
    values: np.ndarray
    columns: list[np.ndarray]


def checked_sample(y: Any, columns: Mapping[str, Any], measure: Measure, pos_label: Any) -> Checked:
    """The sample of what a user passed, or an error that names the candidate and the cause."""
    if y is None and measure.ready_made:
        y = np.zeros(len(as_array(next(iter(columns.values())), "values")))
    targets, classes = measure.targets(y, Classes(pos_label))
    sized = {f"scores of {name!r}": c for name, c in columns.items() if isinstance(c, Sized)}
    check_aligned({"labels": y if isinstance(y, Sized) else targets, **sized})
    if not len(targets):
        raise ValueError("There are no rows.")
    if measure.pairwise:
        require_both_classes(targets, classes)
    lines = {name: measure.values(targets, c, classes, name) for name, c in columns.items()}
    check_aligned({"labels": targets, **{f"scores of {n!r}": line for n, line in lines.items()}})
    values = np.stack(list(lines.values()))
    values = measure.to_unit(values)
    sample = AUCSample(targets, values) if measure.pairwise else MeanSample(values)
    return Checked(sample, targets, values, [as_array(c, "scores") for c in sized.values()])
