"""The scores that settings have on folds, and how they compare. Both schedules build on this."""

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from urace.search._gaps import CAUTION, FoldGaps
from urace.search.sketch import paired_variance, variance

if TYPE_CHECKING:
    from urace.search._prefer import Preference

POOLED = 16  # the leading settings whose gaps say how noisy a fold is, beyond what rows show
MEASURED = 256  # in a long search, the leading settings whose gaps say how far folds disagree


class FoldTask(NamedTuple):
    """One score: the numbers of a setting and of a fold."""

    setting: int
    fold: int


class Fit(NamedTuple):
    """The settings that one fit serves, most rounds first, and its fold.

    A ``watched`` fit has a whole ladder of ``Rounds``, and stops where more rounds gain nothing.
    """

    settings: list[int]
    fold: int
    watched: bool = False


class FoldScores:
    """``tell`` it each score. A setting *rests* while a schedule gives it no more folds.

    Parameters
    ----------
    caution : the standard errors by which a setting must trail before it rests
    least_folds : the folds that a setting runs before it may rest
    tolerance : a setting also rests if it cannot lead by more than this

    Attributes
    ----------
    scores : array of shape (settings, folds)
        Higher is better; NaN where not run.
    told : array of shape (settings, folds)
        A mask of the scores that have been told.
    folds : array of shape (settings,)
        How many folds each setting has run.
    sketches : the sketch of each score's influences, by setting and fold
    preference : may want more folds once the best setting is known
    """

    preference: "Preference | None" = None

    def __init__(
        self,
        n_settings: int,
        n_folds: int,
        caution: float = CAUTION,
        least_folds: int = 1,
        tolerance: float = 0.0,
    ) -> None:
        self.caution, self.least_folds, self.tolerance = caution, least_folds, tolerance
        self.scores = np.full((n_settings, n_folds), np.nan)
        self.told = np.zeros((n_settings, n_folds), bool)
        self.folds = np.zeros(n_settings, np.intp)
        self.sketches: dict[tuple[int, int], np.ndarray | None] = {}
        self._variances: dict[tuple[int, int, int], float] = {}  # a cache, which decides nothing

    def tell(self, setting: int, fold: int, score: float, sketch: np.ndarray | None = None) -> None:
        """Take a setting's score on a fold, and the sketch of its influences, if any."""
        self.scores[setting, fold] = score
        self.sketches[setting, fold] = sketch
        self.told[setting, fold] = True
        self.folds[setting] += 1

    @property
    def n_folds(self) -> int:
        return int(self.scores.shape[1])

    @property
    def means(self) -> np.ndarray:
        """Each setting's mean over the folds that it has run."""
        return self.mean_of(self.scores)

    def mean_of(self, values: np.ndarray) -> np.ndarray:
        """Each setting's mean of ``values``, by setting and fold, on the folds that it has run."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.asarray(np.where(self.told, values, 0).sum(axis=1) / self.folds)

    def comparable(self, means: np.ndarray) -> np.ndarray:
        """``means``, such that settings with as many folds compare fairly: theirs are the same."""
        return means

    @property
    def leader(self) -> int | None:
        """The best of the settings with the most folds, among those whose scores are finite."""
        order = self._order()
        return int(order[0]) if len(order) else None

    @property
    def inflation(self) -> float:
        """φ: how many times more the folds scatter than their rows explain. NaN if unmeasured."""
        order = self._order()
        return self._gaps(order[0], order[1:], order[0]).inflation() if len(order) else math.nan

    @property
    def noise_of_fitting(self) -> float:
        """The variance that one fit adds to a leading setting's score, beyond that of its rows.

        A gap between two settings has that of two fits.
        """
        order = self._order()
        gaps = self._gaps(order[0], order[1 : 1 + POOLED], order[0])
        excess = gaps.scatter - gaps.noise
        weights = np.where(np.isfinite(excess), gaps.folds - 1, 0)
        total = np.nan_to_num(excess) @ weights
        return max(float(total / (2 * weights.sum())), 0.0) if weights.any() else 0.0

    def may_rest(self, settings: np.ndarray, allowance: np.ndarray | float = 0.0) -> np.ndarray:
        """Which of these clearly trail the leader, and by more than an ``allowance``."""
        order = self._order()
        if not len(order):
            return np.zeros(len(settings), bool)
        inflation = self._gaps(order[0], order[1:MEASURED], order[0]).inflation()
        gaps = self._gaps(order[0], settings, order[0])
        rests = gaps.may_rest(self.n_folds, self.caution, inflation, self.tolerance - allowance)
        return rests & (gaps.folds >= self.least_folds)

    def _order(self) -> np.ndarray:
        """The settings with finite scores: most folds first, then best first, then as given."""
        means = self.means
        order = np.lexsort((-means, -self.folds))
        return order[np.isfinite(means[order])]

    def _gaps(self, rivals: np.ndarray | int, settings: np.ndarray, leader: int) -> FoldGaps:
        """Each of ``settings`` against its rival, on the folds that both have run.

        The leader's rows say how noisy a fold is.
        """
        rivals = np.broadcast_to(rivals, settings.shape)
        told = self.told[settings] & self.told[rivals]
        variances = np.full(told.shape, np.nan)
        rows, folds = told.nonzero()
        pairs = zip(rivals[rows].tolist(), settings[rows].tolist(), folds.tolist(), strict=True)
        variances[told] = [self._variance(*pair) for pair in pairs]
        own = np.array([variance(self.sketches.get((leader, f))) for f in range(self.n_folds)])
        return FoldGaps.measure(self.scores[rivals], self.scores[settings], variances, told, own)

    def _variance(self, rival: int, setting: int, fold: int) -> float:
        if (rival, setting, fold) not in self._variances:
            sketches = self.sketches[rival, fold], self.sketches[setting, fold]
            self._variances[rival, setting, fold] = paired_variance(*sketches)
        return self._variances[rival, setting, fold]
