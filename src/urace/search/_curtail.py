"""Rule ``curtail``: which setting runs which fold next. It fits nothing, and reads no clock."""

import math

import numpy as np

from urace.search._gaps import CAUTION, DISAGREEMENT, TRUSTED_FOLDS, Gaps
from urace.search._influence import paired_variance, variance

PROBES = 3
PEERS = 64  # the leading settings that others are compared with, which keeps a round's cost linear
PEER_MARGIN = 1.25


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

    def __init__(
        self, n_settings: int, n_folds: int, caution: float = CAUTION, least_folds: int = 1
    ) -> None:
        self.least_folds = least_folds  # that a setting runs before it may rest
        self.caution = caution
        self.n_folds = n_folds
        self.scores = np.full((n_settings, n_folds), np.nan)
        self.folds = np.zeros(n_settings, np.intp)
        self.inflation = math.nan
        self._evidence: dict[tuple[int, int], np.ndarray | None] = {}
        self._variances: dict[tuple[int, int, int], float] = {}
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
        if (self.folds[order] < self.least_folds).any():
            targets[order] = self.least_folds
            return targets
        if not self._probed:
            self._probed = True
            spread = np.linspace(0, max(len(order) // 3, min(PROBES, len(order) - 1)), PROBES + 1)
            targets[order[spread.round().astype(int)]] = self.least_folds + TRUSTED_FOLDS - 1
            return targets

        leader, others = order[0], order[1:]
        by_fold = np.array([variance(self._evidence.get((leader, f))) for f in range(self.n_folds)])
        gaps = self._gaps(np.full_like(others, leader), others, by_fold)
        self.inflation = gaps.inflation()
        rests = gaps.may_rest(self.n_folds, self.caution, self.inflation)
        close = others[~rests & (gaps.folds < self.n_folds)]
        if self.inflation <= DISAGREEMENT:  # or else the rows cannot say who is similar
            close = close[~self._behind_a_peer(close, others[:PEERS], by_fold)]
        targets[close] += 1
        targets[leader] = self.n_folds
        return targets

    def _order(self) -> np.ndarray:
        """The settings with finite scores: most folds first, then best first, then as given."""
        means = self.means
        order = np.lexsort((-means, -self.folds))
        return order[np.isfinite(means[order])]

    def _behind_a_peer(
        self, settings: np.ndarray, peers: np.ndarray, by_fold: np.ndarray
    ) -> np.ndarray:
        """Which of ``settings`` clearly trail some peer that has run at least as many folds.

        Whoever trails anyone is not the pick, and the difference from a similar setting has far
        less noise than that from the leader. The clearest of many gaps has to be clearer.
        """
        folds = self.folds[settings]
        totals = self.scores[peers].cumsum(axis=1)[:, folds - 1]  # NaN where a peer has run fewer
        rival, own = np.nonzero(totals / folds > self.means[settings])
        gaps = self._gaps(peers[rival], settings[own], by_fold)
        with np.errstate(divide="ignore", invalid="ignore"):
            clarity = gaps.gap / np.sqrt(gaps.noise)  # NaN without rows, so that none is chosen
        clearest = np.zeros(len(settings))
        np.fmax.at(clearest, own, clarity)
        rests = gaps.may_rest(self.n_folds, PEER_MARGIN * self.caution, self.inflation)
        return np.isin(np.arange(len(settings)), own[rests & (clarity == clearest[own])])

    def _gaps(self, rivals: np.ndarray, settings: np.ndarray, by_fold: np.ndarray) -> Gaps:
        """Each of ``settings`` against its one of ``rivals``, given the leader's variances."""
        run = self.run[settings]
        variances = np.full(run.shape, np.nan)
        lines, folds = run.nonzero()
        pairs = zip(rivals[lines].tolist(), settings[lines].tolist(), folds.tolist(), strict=True)
        variances[run] = [self._variance(*pair) for pair in pairs]
        return Gaps.measure(self.scores[rivals], self.scores[settings], variances, run, by_fold)

    def _variance(self, rival: int, setting: int, fold: int) -> float:
        if (rival, setting, fold) not in self._variances:
            sketches = self._evidence[rival, fold], self._evidence[setting, fold]
            self._variances[rival, setting, fold] = paired_variance(*sketches)
        return self._variances[rival, setting, fold]

    def _fits_up_to(self, targets: np.ndarray) -> list[tuple[int, int]]:
        wanted = ~self.run & (np.arange(self.n_folds) < targets[:, None])
        return [(setting, fold) for fold, setting in np.argwhere(wanted.T).tolist()]
