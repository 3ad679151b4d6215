"""Which setting runs which fold next, round by round. It fits nothing, and reads no clock."""

import math
from typing import Protocol

import numpy as np

from urace.search._gaps import DISAGREEMENT, TRUSTED_FOLDS
from urace.search._ladder import worth_trying
from urace.search._scores import FoldScores, FoldTask
from urace.search._settings import SettingTable

PROBES = 3  # settings that run three folds beside the leader, to show how far folds disagree
PEERS = 64  # the leading settings that others are compared with, which keeps a round's cost linear
PEER_MARGIN = 1.25  # times the caution, to rest behind one of them


class Chooser(Protocol):
    """Decides which settings are tried at all."""

    def choose(self, scores: np.ndarray, folds: np.ndarray) -> list[int]:
        """The settings to try next, given each one's score and the number of folds behind it."""

    def races_first(self, folds: np.ndarray) -> bool:
        """Whether those tried should race before the next choice."""


class SearchState(FoldScores):
    """``ask`` for tasks, ``tell`` each one's score, and stop when it asks for none.

    Every setting runs its folds in order. What is asked depends only on what was told, so the
    outcome is the same on any number of workers.

    Attributes
    ----------
    screen : chooses the settings that run at all; without it, all do
    ladders : the settings, where some come from ``Rounds``, whose larger values may be left untried
    """

    screen: Chooser | None = None
    ladders: SettingTable | None = None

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
        steps.append(self._preferred)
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
        super().tell(setting, fold, score, sketch)

    def _catch_up(self) -> np.ndarray:
        """The folds that the settings with a score need before they can be compared."""
        targets = np.where(np.isfinite(self.means), self.least_folds, 0)
        if self.ladders:
            for ladder in self.ladders.draws:
                if len(ladder) > 1 and (tried := np.count_nonzero(self.folds[ladder])):
                    rounds = [self.ladders.rounds[setting] for setting in ladder]
                    targets[
                        ladder[tried : worth_trying(rounds, self.scores[ladder[:tried], 0])]
                    ] = 1
            if (leader := self.leader) is not None and self.folds[leader] == self.n_folds:
                targets[self.ladders.untried_above(leader, self.folds)] = 1
        return targets

    def _newcomers(self) -> np.ndarray:
        """The folds of the settings that start now."""
        if self.screen is None:
            if self.ladders:  # each starts at its foot
                return np.isin(np.arange(len(self.folds)), [d[0] for d in self.ladders.draws]) * 1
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

    def _preferred(self) -> np.ndarray:
        """One more fold for each setting that might be picked in place of the best."""
        targets = self.folds.copy()
        if self.preference:
            targets[self.preference.wanted(self)] += 1
        return targets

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

    def _tasks_up_to(self, targets: np.ndarray) -> list[FoldTask]:
        wanted = ~self.told & (np.arange(self.n_folds) < targets[:, None])
        return [FoldTask(setting, fold) for fold, setting in np.argwhere(wanted.T).tolist()]
