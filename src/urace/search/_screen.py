"""Which settings are worth a first fold, by a Gaussian process on the scores so far.

This is an approximation: a narrow peak far from every good setting is missed.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern

from urace.search._settings import SettingTable

FIRST_FITS = 6  # spread over the settings, before any is chosen by its chance
OPENING_FITS = 16  # after so many, those tried race first, since one fold is a noisy guide
LEAST_CHANCE = 0.023  # the normal tail beyond two standard deviations
GROWTH = 8  # a step adds one fit for every so many that were run, so that steps stay few
MOST_POINTS = 500  # the most scores that the Gaussian process is fitted to

# The process's constants. To fit them to so few scores would cost time, and add noise.
LENGTH = 0.65  # its length scale, for one parameter that varies
NOISE = 0.02  # of a score on one fold, as a share of the variance of all scores
SURPRISE = 0.2  # how far the other folds may move a setting, on the scale of `_stretch`


class Screen(NamedTuple):
    """Chooses the next settings to try. It keeps no state.

    Attributes
    ----------
    tolerance : by how much a setting must be able to beat the best
    width : the fewest fits to choose at a time, which is the number of workers
    stops : False to go on, best chance first, however small the chances become
    """

    settings: SettingTable
    tolerance: float = 0.0
    width: int = 1
    stops: bool = True

    def choose(self, scores: np.ndarray, folds: np.ndarray) -> list[int]:
        """The settings to try next, given each one's score and the number of folds behind it."""
        families, tried = self.settings.families, folds > 0
        fits = self._count_fits(folds)
        if tried.all():
            return []
        if fits < FIRST_FITS or len(set(scores[tried & np.isfinite(scores)])) < 2:
            wanted = [index for index in self.settings.spread if not tried[families[index][0]]]
            wanted = wanted or np.flatnonzero(~tried).tolist()
        else:
            wanted = self._hopeful(scores, folds)
        count = max(self.width, FIRST_FITS - fits, fits // GROWTH)
        chosen: dict[int, list[int]] = {}
        for index in wanted:
            if len(chosen) == count:
                break
            family = families[index]  # those with fewer rounds come with its fit
            chosen.setdefault(family[0], family[: family.index(index) + 1])
        return [index for members in chosen.values() for index in members if not tried[index]]

    def races_first(self, folds: np.ndarray) -> bool:
        """Whether enough has been tried for a race to come before the next choice."""
        return self._count_fits(folds) >= OPENING_FITS

    def _count_fits(self, folds: np.ndarray) -> int:
        return len({self.settings.families[index][0] for index in np.flatnonzero(folds)})

    def _hopeful(self, scores: np.ndarray, folds: np.ndarray) -> list[int]:
        """Untried settings, by their probability of beating the best, divided by √rounds."""
        tried, untried = np.flatnonzero(folds), np.flatnonzero(folds == 0)
        heights, slope = _stretch(scores[tried])
        # Past MOST_POINTS, take a sample that is densest among the best.
        ranks = np.linspace(0, 1, MOST_POINTS) ** 2 * (len(tried) - 1)
        used = np.argsort(-heights, kind="stable")
        used = used[np.unique(ranks.astype(int))] if len(used) > MOST_POINTS else used
        kernel = Matern(LENGTH * np.sqrt(self.settings.varying), nu=2.5)
        noise, places = NOISE / folds[tried[used]], self.settings.places
        process = GaussianProcessRegressor(kernel, alpha=noise, optimizer=None, normalize_y=True)
        process.fit(places[tried[used]], heights[used])
        mean, spread = process.predict(places[untried], return_std=True)
        goal = heights.max() + slope * self.tolerance
        log_chance = log_ndtr((mean - goal) / np.hypot(spread, SURPRISE))
        order = np.argsort(np.log(self.settings.rounds[untried]) / 2 - log_chance, kind="stable")
        if self.stops:
            order = order[log_chance[order] > np.log(LEAST_CHANCE)]
        return untried[order].tolist()


def _stretch(scores: np.ndarray) -> tuple[np.ndarray, float]:
    """Scores on a scale that magnifies the top, and that scale's slope there.

    Otherwise the hopeless settings would decide the fit. A failure counts as the worst score.
    """
    finite = scores[np.isfinite(scores)]
    shortfall = finite.max() - np.where(np.isfinite(scores), scores, finite.min())
    typical = float(np.median(shortfall[shortfall > 0]))
    return -np.log(shortfall + typical), 1 / typical
