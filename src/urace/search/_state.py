"""Which setting runs which fold next. The state fits nothing, and reads no clock."""

import math
from typing import NamedTuple, Protocol

import numpy as np

from urace.search._gaps import CAUTION, DISAGREEMENT, TRUSTED_FOLDS, FoldGaps
from urace.search.sketch import paired_variance, variance

PROBES = 3  # settings that run three folds beside the leader, to show how far folds disagree
PEERS = 64  # the leading settings that others are compared with, which keeps a round's cost linear
PEER_MARGIN = 1.25  # times the caution, to rest behind one of them


class FoldTask(NamedTuple):
    """One fit: the numbers of a setting and of a fold."""

    setting: int
    fold: int


class Chooser(Protocol):
    """Decides which settings are tried at all."""

    def choose(self, scores: np.ndarray, folds: np.ndarray) -> list[int]:
        """The settings to try next, given each one's score and the number of folds behind it."""

    def races_first(self, folds: np.ndarray) -> bool:
        """Whether those tried should race before the next choice."""


class SearchState:
    """``ask`` for tasks, ``tell`` each one's score, and stop when it asks for none.

    Every setting runs its folds in order. What is asked depends only on what was told, so the
    outcome is the same on any number of workers. A setting *rests* while it is given no folds.

    Parameters
    ----------
    caution : the standard errors by which a setting must trail before it rests
    least_folds : the folds that a setting runs before it may rest
    tolerance : a setting also rests if it cannot lead by more than this
    screen : chooses the settings that run at all; without it, all do

    Attributes
    ----------
    scores : array of shape (settings, folds)
        Higher is better; NaN where not run.
    folds : array of shape (settings,)
        How many folds each setting has run.
    """

    def __init__(
        self,
        n_settings: int,
        n_folds: int,
        caution: float = CAUTION,
        least_folds: int = 1,
        tolerance: float = 0.0,
        screen: Chooser | None = None,
    ) -> None:
        self.tolerance, self.screen = tolerance, screen
        self.n_folds, self.caution, self.least_folds = n_folds, caution, least_folds
        self.scores = np.full((n_settings, n_folds), np.nan)
        self.folds = np.zeros(n_settings, np.intp)
        self._sketches: dict[tuple[int, int], np.ndarray | None] = {}
        self._variances: dict[tuple[int, int, int], float] = {}  # a cache, which decides nothing

    def ask(self, newcomers: bool = True) -> list[FoldTask]:
        """The tasks to run next, fold by fold. Asking changes nothing.

        Without ``newcomers``, only the settings that have run a fold go on.
        """
        steps = [self._catch_up, self._newcomers, self._targets]
        if not newcomers:
            steps.remove(self._newcomers)
        elif self.screen and (
            self.folds.max() > self.least_folds or self.screen.races_first(self.folds)
        ):  # what the race finds then guides the next choice
            steps = [self._catch_up, self._targets, self._newcomers]
        return next(filter(None, (self._tasks_up_to(step()) for step in steps)), [])

    def ask_to_finish(self) -> list[FoldTask]:
        """The tasks without which nothing can be picked: the leader's, or some setting's first."""
        targets = self.folds.copy()
        if (leader := self.leader) is not None:
            targets[leader] = self.n_folds
        else:
            targets[np.argmin(self.folds)] += 1
        return self._tasks_up_to(targets)

    def tell(self, setting: int, fold: int, score: float, sketch: np.ndarray | None = None) -> None:
        """Take the score of a setting's next fold, and the sketch of its influences, if any."""
        if fold != self.folds[setting]:
            raise ValueError(f"Setting {setting} runs fold {self.folds[setting]} next, not {fold}.")
        self.scores[setting, fold] = score
        self._sketches[setting, fold] = sketch
        self.folds[setting] += 1

    @property
    def told(self) -> np.ndarray:
        """A mask, by setting and fold, of the scores that have been told."""
        return np.arange(self.n_folds) < self.folds[:, None]

    @property
    def means(self) -> np.ndarray:
        """Each setting's mean over the folds that it has run."""
        return self.mean_of(self.scores)

    def mean_of(self, values: np.ndarray) -> np.ndarray:
        """Each setting's mean of ``values``, by setting and fold, on the folds that it has run."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.asarray(np.where(self.told, values, 0).sum(axis=1) / self.folds)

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

    def _catch_up(self) -> np.ndarray:
        """The folds that the settings with a score need before they can be compared."""
        return np.where(np.isfinite(self.means), self.least_folds, 0)

    def _newcomers(self) -> np.ndarray:
        """The folds of the settings that start now."""
        if self.screen is None:
            return np.where(self.folds, 0, self.n_folds if math.isinf(self.caution) else 1)
        scores, leader = self.means, self.leader
        if leader is not None:  # folds differ in difficulty, so go by the gap on the same folds
            scores -= self.mean_of(self.scores[leader])
        return np.isin(np.arange(len(scores)), self.screen.choose(scores, self.folds)).astype(int)

    def _targets(self) -> np.ndarray:
        """How many folds each setting should have after the next round of the race."""
        order = self._order()
        if math.isinf(self.caution) or not len(order):  # fail or fall back as a full search would
            return np.where(self.folds > 0, self.n_folds, 0)
        # One NaN makes a mean NaN, whatever follows. An infinity can be neither beaten nor trusted.
        targets = np.where(np.isinf(self.means), self.n_folds, self.folds)
        leader, others = order[0], order[1:]
        if self.folds[leader] == self.least_folds:
            spread = np.linspace(0, max(len(order) // 3, min(PROBES, len(order) - 1)), PROBES + 1)
            targets[order[spread.round().astype(int)]] = self.least_folds + TRUSTED_FOLDS - 1
        else:
            gaps = self._gaps(leader, others, leader)
            inflation = gaps.inflation()
            rests = gaps.may_rest(self.n_folds, self.caution, inflation, self.tolerance)
            close = others[~rests & (gaps.folds < self.n_folds)]
            if inflation <= DISAGREEMENT:  # or else the rows cannot say who is similar
                close = close[~self._behind_a_peer(close, others[:PEERS], leader, inflation)]
            targets[close] += 1
            targets[leader] = self.n_folds
        return targets

    def _order(self) -> np.ndarray:
        """The settings with finite scores: most folds first, then best first, then as given."""
        means = self.means
        order = np.lexsort((-means, -self.folds))
        return order[np.isfinite(means[order])]

    def _behind_a_peer(
        self, settings: np.ndarray, peers: np.ndarray, leader: int, inflation: float
    ) -> np.ndarray:
        """Which of ``settings`` clearly trail some peer that has run at least as many folds.

        A setting that trails any other cannot be the pick, and its difference from a similar one
        has far less noise. It is the largest of many z-scores, so it must pass a higher bar.
        """
        folds = self.folds[settings]
        totals = self.scores[peers].cumsum(axis=1)[:, folds - 1]  # NaN where a peer has run fewer
        rival, own = np.nonzero(totals / folds > self.means[settings])
        gaps = self._gaps(peers[rival], settings[own], leader)
        with np.errstate(divide="ignore", invalid="ignore"):
            z_scores = gaps.gap / np.sqrt(gaps.noise)  # NaN without rows, so that none is chosen
        largest = np.zeros(len(settings))
        np.fmax.at(largest, own, z_scores)
        rests = gaps.may_rest(self.n_folds, PEER_MARGIN * self.caution, inflation)
        return np.isin(np.arange(len(settings)), own[rests & (z_scores == largest[own])])

    def _gaps(self, rivals: np.ndarray | int, settings: np.ndarray, leader: int) -> FoldGaps:
        """Each of ``settings`` against its rival. The leader's rows say how noisy a fold is."""
        rivals, told = np.broadcast_to(rivals, settings.shape), self.told[settings]
        variances = np.full(told.shape, np.nan)
        rows, folds = told.nonzero()
        pairs = zip(rivals[rows].tolist(), settings[rows].tolist(), folds.tolist(), strict=True)
        variances[told] = [self._variance(*pair) for pair in pairs]
        own = np.array([variance(self._sketches.get((leader, f))) for f in range(self.n_folds)])
        return FoldGaps.measure(self.scores[rivals], self.scores[settings], variances, told, own)

    def _variance(self, rival: int, setting: int, fold: int) -> float:
        if (rival, setting, fold) not in self._variances:
            sketches = self._sketches[rival, fold], self._sketches[setting, fold]
            self._variances[rival, setting, fold] = paired_variance(*sketches)
        return self._variances[rival, setting, fold]

    def _tasks_up_to(self, targets: np.ndarray) -> list[FoldTask]:
        wanted = ~self.told & (np.arange(self.n_folds) < targets[:, None])
        return [FoldTask(setting, fold) for fold, setting in np.argwhere(wanted.T).tolist()]
