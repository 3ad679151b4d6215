"""The gaps between candidates on the same rows, and how far a t-test trusts each."""

import math
from functools import cached_property

import numpy as np

from urace.bounds import log_student_mixture, student_mixture_radius
from urace.metrics import (
    Batch,
    Mean,
    MeanOverGroups,
    Measure,
    effective_dof,
    gap_variances,
    independent_terms,
    row_weights,
)
from urace.race.rules._protocol import Claim

# Student's mixture is sharpest at some tens of times this many independent units.
_SCALE_IN_ROWS, _SCALE_IN_GROUPS = 100, 4
FEWEST_ROWS, FEWEST_GROUPS = 20, 5
_MOST_NUMBERS = 2**20  # the size limit of one array of differences


class PairedTests:
    """Each candidate's value and influences on a batch, drawn from a set of ``size`` if given.

    Two guards keep the t-test honest where a gap rests on a few rows. The variance gains a *spare
    row*, as influential as any seen, for the rare row not yet met. And the degrees of freedom are
    at most 3(Σd²)²/Σd⁴ for the differences d, which is about the count of those that matter.

    Attributes
    ----------
    values : each candidate's metric
    """

    def __init__(self, measure: Measure, batch: Batch, size: int | None = None) -> None:
        self._measure = measure
        self._sign = 1 if measure.greater_is_better else -1
        are_groups = isinstance(measure, MeanOverGroups)
        is_grouped = are_groups or batch.groups is not None
        self._is_whole_set = batch.rows == size
        with np.errstate(all="ignore"):
            self.values, influence = measure.assess(batch)
        influence = independent_terms(influence, batch)
        self._influence, self._terms = influence, measure.terms(batch)
        self._largest = np.abs(influence).max(axis=1)
        # Nothing is said of a candidate whose value rests on too few rows or groups.
        units = influence.shape[1]
        self._is_known = np.full(len(batch.ids), not is_grouped or units >= FEWEST_GROUPS)
        self._is_known &= are_groups | (measure.support(batch) >= FEWEST_ROWS)
        # The finite-population correction.
        self._unread = 1 - batch.rows / size if size else 1.0
        scale = _SCALE_IN_GROUPS if is_grouped else _SCALE_IN_ROWS
        self._c = 1 + units / (scale * (self._unread or 1.0))
        self._least_spare = 0.0
        if isinstance(measure, Mean) and measure.is_bounded and not are_groups:
            weights, width = row_weights(batch), measure.bounds[1] - measure.bounds[0]
            self._least_spare = width * weights.max() / (weights.sum() or 1.0)

    def _spread(self, terms: np.ndarray, spare: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The variance of each row of ``terms``' sum, and its degrees of freedom."""
        squares, spare = terms * terms, np.maximum(spare, self._least_spare) ** 2
        total, dof = squares.sum(axis=1), max(self._terms - 1, 1)
        effective = effective_dof(squares, spare)
        variance = total * self._unread * self._terms / dof + spare
        # On a variance of 0 nothing is claimed: the rows may just not have differed yet.
        return np.where(variance > 0, variance, np.nan), np.minimum(effective, dof)

    def _pair_spread(self, f: np.ndarray, g: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The variance and the degrees of freedom of the gap between positions ``f`` and ``g``."""
        terms = self._influence[f] - self._influence[g]
        if isinstance(self._measure, Mean):
            return self._spread(terms, np.abs(terms).max(axis=1))
        return self._spread(terms, np.maximum(self._largest[f], self._largest[g]))

    @cached_property
    def _plain_variances(self) -> np.ndarray:
        """The variance of every pair's gap, with no guard. All claims share it."""
        return gap_variances(self._influence @ self._influence.T) * self._unread

    def log_e_values(self, claim: Claim, needed: np.ndarray) -> np.ndarray:
        """ln E at [f, g] for the claim that f exceeds g less its slack; -inf on the wrong side.

        Only a g for which some pair may reach ``needed`` is measured with both guards. The others
        get a quick figure, too low to show anything, which serves the history.
        """
        lead = self._sign * np.subtract.outer(self.values, self.values) + claim.slack
        np.fill_diagonal(lead, np.nan)
        if self._is_whole_set:
            rounding = 1e-12 * np.abs(self.values).max()
            is_so = lead > rounding if claim.strict else lead >= -rounding
            return np.where(is_so, np.inf, -np.inf)
        with np.errstate(all="ignore"):
            t_squared = lead**2 / (self._plain_variances + self._least_spare**2)
            quick = np.minimum(t_squared, 1e300) * (1 - 1 / self._c) / 2 - math.log(self._c) / 2
        logs = np.where((lead > 0) & np.outer(self._is_known, self._is_known), quick, -np.inf)
        is_promising = logs >= needed
        if claim.better is None:
            is_promising = is_promising.any(axis=0) & (logs > -math.log(2))
        pairs = np.argwhere(is_promising)
        step = max(_MOST_NUMBERS // self._influence.shape[1], 1)
        for start in range(0, len(pairs), step):
            f, g = pairs[start : start + step].T
            variance, dof = self._pair_spread(f, g)
            exact = log_student_mixture(lead[f, g] ** 2 / variance, dof, self._c)
            logs[f, g] = np.where(np.isnan(exact), -np.inf, exact)
        return logs

    def rests_on_few(self) -> int | None:
        """About how many rows the gap between the first two rests on, if that stays very few."""
        dof = self._pair_spread(np.array([0]), np.array([1]))[1][0]
        if np.abs(np.subtract(*self._influence)).max() <= 1e-9 * self._largest.max():
            return None  # copies, which differ by rounding
        return round(dof) if self._terms >= 100 and dof < min(self._terms / 10, 40) else None

    def intervals(self, alpha: np.ndarray) -> np.ndarray:
        """The ends of each one's interval, which is to miss at any time with chance ``alpha``."""
        variance, dof = self._spread(self._influence, self._largest)
        radius = student_mixture_radius(dof, self._c, alpha) * np.sqrt(variance)
        radius = 0.0 if self._is_whole_set else np.where(self._is_known, radius, np.nan)
        ends = np.stack([self.values - radius, self.values + radius])
        return np.where(np.isnan(ends), [[-np.inf], [np.inf]], ends)
