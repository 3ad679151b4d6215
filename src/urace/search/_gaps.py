"""When a setting trails by more than its remaining folds are likely to overturn.

A setting has run k of F folds. On those the leader's mean advantage is d, and one fold's difference
has variance v. Only the other folds can overturn d, so the setting may rest (be
given no more folds) while

    d > 0   and   d ≥ z · sqrt( (v/k) · (1 − k/F) · (1 + (r − 1)·k/F) ),

where the folds to come are r ≥ 1 times as noisy as those seen. A tolerance is added to d. This is
an approximation with no theorem. The search and the Optuna pruner share it.
"""

import math
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr, stdtrit

CAUTION = 2.0
TRUSTED_FOLDS = 3  # the fewest from which to estimate the variance between folds
TRUSTED_ROWS = 30  # no setting rests on fewer test rows, however many folds they make
DISAGREEMENT = 4.0  # past this φ, the rows of one fold say little about the next


class FoldGaps(NamedTuple):
    """How each of several settings stands against a leader, on the folds that it has run."""

    folds: np.ndarray  # k, the folds that it has run
    gap: np.ndarray  # d, the leader's mean advantage on those
    scatter: np.ndarray  # the variance of the difference between folds; NaN for k < 2
    noise: np.ndarray  # w, the mean variance of a fold's difference by its rows; NaN without them
    ahead: np.ndarray  # r, the variance of the folds to come over that of those run

    @classmethod
    def measure(
        cls,
        leader: np.ndarray,
        scores: np.ndarray,
        variances: np.ndarray,
        run: np.ndarray,
        own: np.ndarray,
    ) -> "FoldGaps":
        """From, by setting and fold, the leader's scores, the setting's, the variances of their
        differences, and which folds have been ``run``.

        ``own`` is the variance of the leader's score on each fold, where known. It shows an outlier
        in a fold that a setting has yet to meet, and which could overturn any gap.
        """
        folds = run.sum(axis=1)
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            differences = leader - scores
            # Equal scores summed in another order must stay a tie.
            differences[np.abs(differences) <= 1e-13 * np.abs(leader)] = 0
            gap = differences.sum(axis=1, where=run) / folds
            squares = np.square(differences - gap[:, None]).sum(axis=1, where=run)
            noise = variances.sum(axis=1, where=run) / folds
            seen, unseen = (
                np.where(part, own, 0).sum(axis=1) / part.sum(axis=1)
                for part in (run & np.isfinite(own), ~run & np.isfinite(own))
            )
            ahead = np.where(seen > 0, np.fmax(unseen / seen, 1), 1)
            return cls(folds, gap, squares / (folds - 1), noise, ahead)

    def inflation(self) -> float:
        """φ: how many times more the folds scatter than their rows explain. NaN if unmeasured.

        Rows know nothing of the noise of fitting, nor of a drift from one fold to the next.
        """
        measured = (self.folds > 1) & (self.noise > 0) & np.isfinite(self.scatter)
        if not measured.any():
            return math.nan
        ratios = self.scatter[measured] / self.noise[measured]
        return max(1.0, float(np.average(ratios, weights=self.folds[measured] - 1)))

    def error(self, n_folds: int, inflation: float) -> np.ndarray:
        """The standard error by which the folds to come may move each gap."""
        with np.errstate(divide="ignore", invalid="ignore"):
            variance, done = np.fmax(inflation * self.noise, self.scatter), self.folds / n_folds
            return np.sqrt(variance / self.folds * (1 - done) * (1 + (self.ahead - 1) * done))

    def may_rest(
        self, n_folds: int, caution: float, inflation: float, tolerance: np.ndarray | float = 0.0
    ) -> np.ndarray:
        """Return a mask of the settings that can pause. One with a NaN score never pauses."""
        by_rows = np.isfinite(self.noise) & math.isfinite(inflation)
        # Otherwise v comes from the scatter of a few folds, and Student's t takes the place of z.
        trusted = by_rows & (inflation <= DISAGREEMENT)
        error = self._replace(noise=np.where(by_rows, self.noise, np.nan)).error(n_folds, inflation)
        counts, places = np.unique(self.folds, return_inverse=True)
        with np.errstate(invalid="ignore"):
            student = np.abs(stdtrit(counts - 1, ndtr(-caution)))[places]
            gap = self.gap + tolerance
            behind = (gap > 0) & (gap >= np.where(trusted, caution, student) * error)
        return behind & (trusted | (self.folds >= TRUSTED_FOLDS))


def check_caution(caution: Any) -> float:
    """z as a float of at least 0; infinity is an exhaustive search."""
    if isinstance(caution, bool) or not (isinstance(caution, Real) and float(caution) >= 0):
        raise ValueError(
            f"caution must be a number of at least 0, such as {CAUTION}, or float('inf') to run "
            f"every fold; got {caution!r}."
        )
    return float(caution)
