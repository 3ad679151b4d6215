"""Which settings are worth a first fold, by a Gaussian process on the scores so far.

This is an approximation: a narrow peak far from every good setting is missed.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern

from urace.search._settings import SettingTable

FIRST_FITS = 6  # spread over a family's settings, before any is chosen by its chance
OPENING_FITS = 16  # after so many, those tried race first, since one fold is a noisy guide
LEAST_CHANCE = 0.023  # the normal tail beyond two standard deviations
GROWTH = 8  # a step adds one fit for every so many that were run, so that steps stay few
MOST_POINTS = 500  # the most scores that the Gaussian process is fitted to

# The process's constants. To fit them to so few scores would cost time, and add noise.
LENGTH = 0.65  # its length scale, for one parameter that varies
NOISE = 0.02  # of a score on one fold, as a share of the variance of all scores
SURPRISE = 0.2  # how far the other folds may move a setting, on the magnified scale


class _Family(NamedTuple):
    """The draws of one family, and a table of them alone."""

    draws: np.ndarray
    table: SettingTable


class Screen:
    """Chooses the next settings to try. What it chooses depends on the scores alone.

    Each family of the space has its own first fits and its own process: the scores of one kind of
    model say nothing of another's. A ladder of ``Rounds`` counts as one setting, at its best.

    Parameters
    ----------
    families : each draw's family; None for one that is tried whatever its chance
    tolerance : by how much a setting must be able to beat the best
    width : the fewest fits to choose at a time, which is the number of workers
    stops : False to go on, best chance first, however small the chances become
    """

    def __init__(
        self,
        settings: SettingTable,
        families: Sequence[int | None],
        tolerance: float = 0.0,
        width: int = 1,
        stops: bool = True,
    ) -> None:
        self._settings, self._tolerance, self._width, self._stops = (
            settings,
            tolerance,
            width,
            stops,
        )
        self._feet = feet = np.array([draw[0] for draw in settings.draws])
        members = defaultdict(list)
        for draw, family in enumerate(families):
            members[family].append(draw)
        self._given = members.pop(None, [])
        self._families = [
            _Family(np.array(draws), SettingTable(settings.params[feet[draw]] for draw in draws))
            for draws in members.values()
        ]
        # The draws that one fit can serve, fewest rounds first.
        self._ladders = [
            list(dict.fromkeys(settings.draw_of[each] for each in settings.ladders[foot]))
            for foot in self._feet
        ]

    def choose(self, scores: np.ndarray, folds: np.ndarray) -> list[int]:
        """The settings to try next, given each one's score and the number of folds behind it."""
        best = self._settings.best_of_draws(scores, folds)
        scores, folds = scores[best], folds[best]
        tried, fits = folds > 0, self._count_fits(np.flatnonzero(folds))
        wanted, due = [draw for draw in self._given if not tried[draw]], 0
        openings, judged = [], []
        for family in self._families:
            own = family.draws[tried[family.draws]]
            if len(own) == len(family.draws):
                continue
            own_fits = self._count_fits(own)
            if own_fits < FIRST_FITS or len(set(scores[own][np.isfinite(scores[own])])) < 2:
                spread = family.draws[family.table.spread].tolist()
                fresh = [draw for draw in spread if not tried[self._ladders[draw][0]]]
                openings.append(fresh or family.draws[~tried[family.draws]].tolist())
                due += max(FIRST_FITS - own_fits, 0)
            else:
                judged.append(family)
        count = max(self._width, len(wanted) + due, fits // GROWTH)
        wanted += [draw for turn in zip_longest(*openings) for draw in turn if draw is not None]
        if judged and not due:
            hopeful = self._hopeful(judged, scores, folds)
            wanted = [d for turn in zip_longest(hopeful, wanted) for d in turn if d is not None]
        chosen: dict[int, list[int]] = {}
        for draw in wanted:
            if len(chosen) == count:
                break
            ladder = self._ladders[draw]  # those with fewer rounds come with its fit
            chosen.setdefault(ladder[0], ladder[: ladder.index(draw) + 1])
        return [int(self._feet[draw]) for own in chosen.values() for draw in own if not tried[draw]]

    def races_first(self, folds: np.ndarray) -> bool:
        """Whether enough has been tried for a race to come before the next choice."""
        return self._count_fits(np.flatnonzero(folds[self._feet])) >= OPENING_FITS

    def _count_fits(self, draws: np.ndarray) -> int:
        return len({self._ladders[draw][0] for draw in draws})

    def _hopeful(self, families: list[_Family], scores: np.ndarray, folds: np.ndarray) -> list[int]:
        """Untried draws, by their probability of beating the best, divided by √rounds."""
        log_chance = np.full(len(folds), np.nan)
        for family in families:
            untried = family.draws[folds[family.draws] == 0]
            log_chance[untried] = _log_chance(family, scores, folds, self._tolerance)
        untried = np.flatnonzero(~np.isnan(log_chance))
        rounds = np.array(self._settings.rounds)[self._feet[untried]]
        order = untried[np.argsort(np.log(rounds) / 2 - log_chance[untried], kind="stable")]
        return (order[log_chance[order] > np.log(LEAST_CHANCE)] if self._stops else order).tolist()


def _log_chance(
    family: _Family, scores: np.ndarray, folds: np.ndarray, tolerance: float
) -> np.ndarray:
    """For each untried draw of one family, the log probability that it beats the best of all."""
    draws, table = family
    tried, untried = np.flatnonzero(folds[draws]), np.flatnonzero(folds[draws] == 0)
    # Scores go on a scale that magnifies the top, or else the hopeless settings would decide the
    # fit. A failure counts as the worst score.
    is_sound = (folds > 0) & np.isfinite(scores)
    shortfall = scores[is_sound].max() - np.where(is_sound, scores, scores[is_sound].min())
    own = shortfall[draws[tried]]
    typical = float(np.median(own[own > 0]))
    heights = -np.log(own + typical)
    # Past MOST_POINTS, take a sample that is densest among the best.
    ranks = np.linspace(0, 1, MOST_POINTS) ** 2 * (len(tried) - 1)
    used = np.argsort(-heights, kind="stable")
    used = used[np.unique(ranks.astype(int))] if len(used) > MOST_POINTS else used
    level, scale = heights[used].mean(), heights[used].std()
    if len(tried) < np.count_nonzero(folds):  # flat so far, it may yet vary as the others have
        scale = max(scale, np.log(shortfall[folds > 0] + typical).std())
    kernel = Matern(LENGTH * np.sqrt(table.varying), nu=2.5)
    noise = NOISE / folds[draws[tried[used]]]
    process = GaussianProcessRegressor(kernel, alpha=noise, optimizer=None)
    process.fit(table.places[tried[used]], (heights[used] - level) / scale)
    mean, spread = process.predict(table.places[untried], return_std=True)
    goal = -np.log(typical) + tolerance / typical
    return np.asarray(log_ndtr((level + scale * mean - goal) / np.hypot(scale * spread, SURPRISE)))
