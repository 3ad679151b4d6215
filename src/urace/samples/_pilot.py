"""The population that a plan draws from: a pilot's rows, mixed so that one scorer has a gain."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np

from urace.metrics import Batch, Jackknife, Measure

_POOL = 8000  # samples, of which those that are run are evenly spaced quantiles
_BINS_PER_SD = 4
_MOST_TILT = 20.0
_FEWEST_ROWS, _FEWEST_DOF = 10, 6
_JACKKNIFED_ROWS = 5000  # at most, since each costs a call of the user's function
_REPEATED_ROWS = 200_000


class Population(ABC):
    """Rows that are drawn with unequal chances, which set the gain.

    Attributes
    ----------
    rows : the numbers of the rows, among those given
    terms : each row's influence on the gain, times the number of rows
    sd : the standard error of the gain, times the root of the number of rows drawn
    reach : the least and the most that the gain can be made
    """

    rows: np.ndarray
    terms: np.ndarray
    sd: float
    reach: tuple[float, float]

    @abstractmethod
    def chances(self, gain: float) -> np.ndarray:
        """Each row's chance of being drawn, for a gain within ``reach``."""

    def variance_range(self) -> tuple[float, float]:
        """A likely range for the true variance, as multiples of ``sd``²."""
        return 1.0, 1.0

    def samples(
        self, gain: float, rows: int, count: int, rng: np.random.Generator
    ) -> Iterator[np.ndarray]:
        """The row numbers of ``count`` samples, spread evenly from the unluckiest to the luckiest.

        Luck is the sum of a sample's terms, and mostly decides whether the gain is shown. So a few
        such samples give the power as well as many independent ones. Rows with like terms share a
        bin, so that a large pool of samples can be sorted by their bins' counts alone.
        """
        order = np.argsort(self.terms)
        terms, chances = self.terms[order], self.chances(gain)[order]
        _, starts = np.unique(np.round(_BINS_PER_SD * terms / self.sd), return_index=True)
        shares, ends = np.add.reduceat(chances, starts), np.cumsum(chances)
        pool = rng.multinomial(rows, shares / shares.sum(), _POOL)
        luck = pool @ (np.add.reduceat(terms, starts) / np.diff(starts, append=len(terms)))
        for counts in pool[np.argsort(luck)[(np.arange(count) * _POOL + _POOL // 2) // count]]:
            bins = rng.permutation(np.repeat(np.arange(len(starts)), counts))
            points = (ends - chances)[starts][bins] + shares[bins] * rng.random(rows)
            yield self.rows[order[np.searchsorted(ends[:-1], points, side="right")]]


class RightOrWrong(Population):
    """Three kinds of item: only the first scorer is right, only the second, or they agree."""

    columns = np.array([1.0, 0.0, 1.0]), np.array([0.0, 1.0, 1.0])

    def __init__(self, disagreement: float) -> None:
        self.rows, self.terms = np.arange(3), self.columns[0] - self.columns[1]
        self.sd, self.reach = math.sqrt(disagreement), (0.0, disagreement)

    def chances(self, gain: float) -> np.ndarray:
        disagreement = self.reach[1]
        return np.array([(disagreement + gain) / 2, (disagreement - gain) / 2, 1 - disagreement])


class Pilot(Population):
    """Two scorers' rows. The gain is that of the one which leads on them.

    A *tilt* draws more often the rows that favour one scorer, by a logistic curve of their terms.
    That also moves the noise a little, so the tilt is set by the ratio of gain to noise.
    """

    def __init__(self, measure: Measure, batch: Batch, unit: str) -> None:
        self.rows = np.arange(batch.rows)
        if isinstance(measure, Jackknife):  # a tilt needs each row's influence, not each slice's
            self.rows = np.sort(np.random.default_rng(0).permutation(self.rows)[:_JACKKNIFED_ROWS])
            batch = batch.take(self.rows)
            measure = Jackknife(measure.metric, measure.function, slices=batch.rows)
        self._measure, self._batch = measure, batch
        estimates, influences = measure.assess(batch)
        gap = estimates[0] - estimates[1]
        is_ahead = (gap >= 0) == measure.greater_is_better
        self.leader = 0 if is_ahead else 1
        self._sign = 1 if gap >= 0 else -1
        self.terms = self._sign * batch.rows * (influences[0] - influences[1])
        self.sd = float(self.terms.std())
        if measure.support(batch).min() < _FEWEST_ROWS:
            kinds = " of each kind that the metric counts" * measure.keeps_labels
            raise ValueError(f"The pilot is too small: it needs {_FEWEST_ROWS} {unit}s{kinds}.")
        if not self.sd > 1e-12 * np.abs(estimates).max():
            raise ValueError(
                f"The pilot says nothing of the noise: its gap is the same on every {unit}."
            )
        # Satterthwaite's degrees of freedom: about twice the number of rows that carry the noise.
        excess = float(np.mean((self.terms / self.sd) ** 4)) - 1
        self._dof = min(2 * batch.rows / max(excess, 1e-9), batch.rows - 1)
        if self._dof < _FEWEST_DOF:
            raise ValueError(
                f"The pilot is too small: three {unit}s or fewer make up most of the noise in its "
                "gap. Use a larger one, or a metric on which no few errors are so large."
            )
        least, most = (self._gain(tilt) for tilt in (-_MOST_TILT, _MOST_TILT))
        self.reach = max(least, 0.0), most

    def variance_range(self) -> tuple[float, float]:
        """Chi-square's 95% range, which alone is too narrow where the terms have a long tail.

        So the low end leaves out the largest term, and the high end adds three more like it: as
        many as a pilot of this size could expect of a kind of row, and still have none.
        """
        from scipy.special import chdtri

        largest = (self.terms**2).max() / (self.terms**2).sum()
        low, high = self._dof / chdtri(self._dof, [0.025, 0.975])
        return float(low * (1 - largest)), float(high * (1 + 3 * largest))

    def chances(self, gain: float) -> np.ndarray:
        from scipy.optimize import brentq

        tilt = brentq(lambda each: self._gain(each) - gain, -_MOST_TILT, _MOST_TILT, xtol=1e-6)
        return self._tilted(tilt)

    def _tilted(self, tilt: float) -> np.ndarray:
        weights = 1 / (1 + np.exp(np.clip(-tilt * self.terms / self.sd, -20, 20)))
        return np.asarray(weights / weights.sum())

    def _gain(self, tilt: float) -> float:
        """The gain under a tilt, scaled to the pilot's own noise."""
        chances, batch = self._tilted(tilt), self._batch
        if isinstance(self._measure, Jackknife):  # a user's function may take no weights
            points = (np.arange(_REPEATED_ROWS) + 0.5) / _REPEATED_ROWS
            batch = batch.take(np.searchsorted(chances.cumsum(), points))
        else:
            given = 1.0 if batch.weights is None else batch.weights
            batch = batch._replace(weights=given * chances * batch.rows)
        first, second = self._measure.value(batch)
        noise = math.sqrt(chances @ (self.terms - chances @ self.terms) ** 2)
        return float(self._sign * (first - second) * self.sd / noise)
