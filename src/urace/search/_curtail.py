"""Rule ``curtail``: which setting runs which fold next. It fits nothing, and reads no clock."""

import math

import numpy as np

from urace.search._gaps import CAUTION, TRUSTED_FOLDS, Gaps
from urace.search._influence import paired_variance

PROBES = 3


class Curtail:
    """Ask ``next_round`` for (setting, fold) pairs, ``record`` each, and stop when it has none.

    Every setting runs its folds in order. What is asked depends only on what was recorded, so the
    outcome is the same on any number of workers.

    Attributes
    ----------
    scores : array of shape (settings, folds)
        Higher is better; NaN where not run.
    folds : array of shape (settings,)
        How many folds each setting has run.
    inflation : float
        φ, as last measured.
    """

    def __init__(self, n_settings: int, n_folds: int, caution: float = CAUTION) -> None:
        self.caution = caution
        self.n_folds = n_folds
        self.scores = np.full((n_settings, n_folds), np.nan)
        self.folds = np.zeros(n_settings, np.intp)
        self.inflation = math.nan
        self._evidence: dict[tuple[int, int], np.ndarray | None] = {}
        self._variances = np.full_like(self.scores, np.nan)  # of differences from one leader's
        self._paired = np.zeros(self.scores.shape, bool)
        self._paired_with = -1
        self._probed = False

    def record(self, setting: int, score: float, evidence: np.ndarray | None = None) -> None:
        """Take the setting's next fold: its score, and the sketch of its rows if it has one."""
        fold = int(self.folds[setting])
        self.scores[setting, fold] = score
        self._evidence[setting, fold] = evidence
        self.folds[setting] += 1

    @property
    def run(self) -> np.ndarray:
        """By setting and fold, whether it has been recorded."""
        return np.arange(self.n_folds) < self.folds[:, None]

    @property
    def means(self) -> np.ndarray:
        """Each setting's mean over the folds that it has run."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where(self.run, self.scores, 0).sum(axis=1) / self.folds

    @property
    def leader(self) -> int | None:
        """The best of the settings with the most folds, among those whose scores are finite."""
        order = self._order()
        return int(order[0]) if len(order) else None

    def next_round(self) -> list[tuple[int, int]]:
        """The fits to run next, fold by fold. With none, the unfinished are dropped."""
        return self._fits_up_to(self._targets())

    def last_round(self) -> list[tuple[int, int]]:
        """The fits without which nothing can be picked: the leader's, or some setting's first."""
        targets = self.folds.copy()
        if (leader := self.leader) is not None:
            targets[leader] = self.n_folds
        else:
            targets[np.argmin(self.folds)] += 1
        return self._fits_up_to(targets)

    def _targets(self) -> np.ndarray:
        """How many folds each setting should have after the next round."""
        everything = np.full_like(self.folds, self.n_folds)
        if math.isinf(self.caution):
            return everything
        if not self.folds.all():
            return np.maximum(self.folds, 1)
        order = self._order()
        if not len(order):  # nothing can be compared, so fail or fall back as a full search would
            return everything
        # One NaN makes a mean NaN, whatever follows. An infinity can be neither beaten nor trusted.
        targets = np.where(np.isinf(self.means), self.n_folds, self.folds)
        if not self._probed:
            self._probed = True
            spread = np.linspace(0, max(len(order) // 2, min(PROBES, len(order) - 1)), PROBES + 1)
            targets[order[spread.round().astype(int)]] = min(TRUSTED_FOLDS, self.n_folds)
            return targets

        leader, others = order[0], order[1:]
        gaps = self._gaps(leader, others)
        self.inflation = gaps.inflation()
        targets[others[~gaps.may_rest(self.n_folds, self.caution, self.inflation)]] += 1
        targets[leader] = self.n_folds
        return targets

    def _order(self) -> np.ndarray:
        """The settings with finite scores: most folds first, then best first, then as given."""
        means = self.means
        order = np.lexsort((-means, -self.folds))
        return order[np.isfinite(means[order])]

    def _gaps(self, leader: int, others: np.ndarray) -> Gaps:
        run = self.run
        if leader != self._paired_with:
            self._paired_with = leader
            self._paired[:] = False
        new = run & run[leader] & ~self._paired
        for setting, fold in np.argwhere(new).tolist():
            self._variances[setting, fold] = paired_variance(
                self._evidence[leader, fold], self._evidence[setting, fold]
            )
        self._paired |= new
        return Gaps.measure(
            self.scores[leader], self.scores[others], self._variances[others], run[others]
        )

    def _fits_up_to(self, targets: np.ndarray) -> list[tuple[int, int]]:
        wanted = ~self.run & (np.arange(self.n_folds) < targets[:, None])
        return [(setting, fold) for fold, setting in np.argwhere(wanted.T).tolist()]
