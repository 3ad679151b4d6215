"""Which fit a free worker gets, when settings are proposed one at a time and wait for no round.

A *draw* is one proposal: a setting, or with ``Rounds`` a ladder of them. The leader runs every
fold. A new draw runs one, and goes on while it is close to the leader on the folds that they share.
Draws take turns at which fold comes first, or else the proposals would learn one fold's noise.

Like ``SearchState``, this fits nothing and reads no clock.
"""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np

from urace.search._gaps import CAUTION
from urace.search._scores import MEASURED, POOLED, Fit, FoldScores
from urace.search._settings import SettingTable

OPENING = 5  # the first draws all start on one fold, so that a poor one does not lead
HASTE = 0.25  # times the caution, for a new draw to rest: half a standard error by default
OPINIONS = (1.0, 0.5, 0.75, 0.25)  # how far down the standings each second opinion is sought
SPARE_FOLDS = 1000  # the most that a leader meets with no rival close
RESCAN = 4  # fits after which those that may wake are put in order again


class _Lead(NamedTuple):
    """The leader, φ, and the variance of a leading setting's gap from fold to fold."""

    setting: int
    inflation: float
    pooled: float


class ChallengeState(FoldScores):
    """Ask it for one fit at a time. Each question gives None if it has no fit to give now.

    ``n_folds`` are open at first, and ``open_fold`` adds one at a time, up to ``most_folds``.

    Attributes
    ----------
    racing : the draws that have not yet rested, oldest first
    running : the draw and fold of each fit in flight, which the caller keeps up to date
    """

    def __init__(
        self,
        settings: SettingTable,
        n_folds: int,
        most_folds: int,
        caution: float = CAUTION,
        least_folds: int = 1,
        tolerance: float = 0.0,
    ) -> None:
        super().__init__(len(settings), n_folds, caution, least_folds, tolerance)
        self.most_folds, self._settings = most_folds, settings
        self.racing = dict.fromkeys(range(len(settings.draws)))
        self.running: set[tuple[int, int]] = set()
        self._lead: _Lead | None = None
        self._waking: list[int] = []
        self._woken = 0
        self._opinions: Counter[int] = Counter()  # by fold

    def enter(self) -> None:
        """Make room for the draw that was last added to the settings."""
        new = len(self._settings) - len(self.folds)
        self.scores = np.vstack([self.scores, np.full((new, self.n_folds), np.nan)])
        self.told = np.vstack([self.told, np.zeros((new, self.n_folds), bool)])
        self.folds = np.append(self.folds, np.zeros(new, np.intp))
        self.racing[len(self._settings.draws) - 1] = None

    def open_fold(self) -> None:
        self.scores = np.column_stack([self.scores, np.full(len(self.folds), np.nan)])
        self.told = np.column_stack([self.told, np.zeros(len(self.folds), bool)])

    def tell(self, setting: int, fold: int, score: float, sketch: np.ndarray | None = None) -> None:
        super().tell(setting, fold, score, sketch)
        self._lead = None

    def comparable(self, means: np.ndarray) -> np.ndarray:
        """The leader's mean less each setting's gap to it: folds differ in difficulty."""
        if (lead := self._leading()) is None:
            return means
        best = self.scores[lead.setting]
        level = np.nanmean(best)
        return np.asarray(means + self.mean_of(np.nan_to_num(level - best)))

    def estimates(self) -> np.ndarray:
        """Each draw's comparable mean, at its best number of rounds among those with most folds.

        It is −inf for a draw that failed, and NaN for one that is still racing.
        """
        means = self.comparable(self.means)
        means[~np.isfinite(means)] = -np.inf
        estimates = means[self._settings.best_of_draws(means, self.folds)]
        estimates[list(self.racing)] = np.nan
        return np.asarray(estimates)

    def first_fit(self) -> Fit | None:
        """The first fit of a draw that has had none."""
        busy = {draw for draw, _ in self.running}
        for draw in self.racing:
            ladder = self._settings.draws[draw]
            if not (self.folds[ladder].any() or draw in busy):
                return Fit(ladder[::-1], self._turns(draw)[0], watched=len(ladder) > 1)
        return None

    def second_opinion(self) -> Fit | None:
        """A trailing setting, on a fold where every fit has failed: the fold may be at fault."""
        for fold in self.failed_folds():
            count, order = self._opinions[fold], self._order()
            is_busy = any(fold == each for _, each in self.running)
            if count < len(OPINIONS) and len(order) and not is_busy:
                self._opinions[fold] += 1
                return Fit([int(order[int(OPINIONS[count] * (len(order) - 1))])], fold)
        return None

    def failed_folds(self) -> list[int]:
        """The folds on which every fit has failed, though one of its setting ran on another."""
        is_sound = np.isfinite(self.scores)
        is_met = self.told[is_sound.any(axis=1)].any(axis=0)
        return np.flatnonzero(is_met & ~is_sound.any(axis=0)).tolist()

    def lead(self, finishing: bool = False) -> Fit | None:
        """A fold that the leader lacks; or else, unless ``finishing``, more rounds for it."""
        if (lead := self._leading()) is None:
            return None
        draw = self._settings.draw_of[lead.setting]
        free = [fold for fold in self._turns(draw) if (draw, fold) not in self.running]
        lacking = [fold for fold in free if not self.told[lead.setting, fold]]
        if lacking:
            others = self._close(self._others(draw, lead), lead)[0]
            others = others[others < lead.setting] if finishing else others  # those cost no rounds
            return self._fit([lead.setting, *others.tolist()], lacking[0])
        if finishing or len(free) < self.n_folds:
            return None
        more = self._settings.untried_above(lead.setting, self.folds)
        return self._fit(more, free[0]) if more else None

    def challenge(self) -> Fit | None:
        """The next fold of a new draw that is still close. Those that are not stop racing."""
        lead, busy = self._leading(), {draw for draw, _ in self.running}
        for draw in [draw for draw in self.racing if draw not in busy]:
            if lead is not None:
                others = self._others(draw, lead)
                if (self.told[others] & ~self.told[lead.setting]).any():
                    continue  # until the leader has run its folds
                close, z_scores = self._close(others, lead)
                keen = close[~(z_scores > HASTE * self.caution)]
                # Fewer rounds come with the fit of more, and would cost a fit to catch up later.
                if len(keen) and (
                    fit := self._next_fold(keen[0], close[close <= keen.max()], lead)
                ):
                    return fit
                if self.folds[lead.setting] < self.n_folds and len(keen):
                    continue
            del self.racing[draw]
        return None

    def wake(self, has_spare: bool) -> Fit | None:
        """The next fold of the likeliest setting that may not rest at the search's own caution.

        Where all rest, and the budget ``has_spare``, the leader meets folds that are not open yet.
        """
        if (lead := self._leading()) is None:
            return None
        if self._woken < RESCAN and (fit := self._wake_next(lead)):
            return fit
        order = self._order()
        close = self._close(order[1:], lead)[0]
        draws = dict.fromkeys(self._settings.draw_of[setting] for setting in close)
        busy = {draw for draw, _ in self.running}
        self._waking, self._woken = sorted(draws, key=busy.__contains__)[::-1], 0
        if fit := self._wake_next(lead):
            return fit
        if busy and len(close):
            return None
        if fit := self._on_worst_fold(order[1:], lead):
            return fit
        is_wanted = len(close) or (has_spare and self.n_folds < SPARE_FOLDS)
        if self.n_folds == self.most_folds or not is_wanted:
            return None
        self.open_fold()
        return self.lead()

    def _on_worst_fold(self, settings: np.ndarray, lead: _Lead) -> Fit | None:
        """The leader's worst fold, for a setting whose gap the folds that it lacks may overturn.

        Where no rows show an outlier ahead, this is what finds a leader that fails now and then.
        """
        best = self.scores[lead.setting]
        worst = int(np.nanargmin(best))
        if self.sketches[lead.setting, worst] is not None:
            return None
        is_hopeful = ~self.told[settings, worst] & (self.means[settings] > np.nanmean(best))
        for setting in settings[is_hopeful].tolist():
            if (self._settings.draw_of[setting], worst) not in self.running:
                return Fit([setting], worst)
        return None

    def go_on(self, settings: np.ndarray) -> Fit | None:
        """The next fold of the first of these settings that has one free."""
        if (lead := self._leading()) is None:
            return None
        draws = np.array([self._settings.draw_of[setting] for setting in settings])
        fits = (
            self._next_fold(setting, settings[draws == draw], lead)
            for setting, draw in zip(settings, draws, strict=True)
        )
        return next(filter(None, fits), None)

    def _wake_next(self, lead: _Lead) -> Fit | None:
        while self._waking:
            close = self._close(self._others(self._waking.pop(), lead), lead)[0]
            if len(close) and (fit := self._next_fold(close[0], close, lead)):
                self._woken += 1
                return fit
        return None

    def _leading(self) -> _Lead | None:
        if self._lead is None and len(order := self._order()):
            leader, others = int(order[0]), order[1:MEASURED]
            gaps = self._gaps(leader, others[self.folds[others] > 1], leader)
            weights = np.fmax(gaps.folds[:POOLED] - 1, 0)
            squares = np.nansum(weights * gaps.scatter[:POOLED])
            pooled = squares / weights.sum() if weights.any() else math.nan
            self._lead = _Lead(leader, gaps.inflation(), pooled)
        return self._lead

    def _others(self, draw: int, lead: _Lead) -> np.ndarray:
        """The settings of a draw that have finite scores, without the leader."""
        ladder = np.array(self._settings.draws[draw])
        sound = np.isfinite(self.scores[ladder]).sum(axis=1) == self.folds[ladder]
        return ladder[sound & (self.folds[ladder] > 0) & (ladder != lead.setting)]

    def _close(self, settings: np.ndarray, lead: _Lead) -> tuple[np.ndarray, np.ndarray]:
        """Those that may not rest, likeliest first, and by how many standard errors each trails.

        The errors are rough: they come from the other settings where a setting's own are lacking,
        and are NaN where nothing is known. They order the settings, and judge new draws.
        """
        settings = settings[self.folds[settings] < self.most_folds]
        gaps = self._gaps(lead.setting, settings, lead.setting)
        is_early = gaps.folds < self.least_folds
        close = is_early | ~gaps.may_rest(
            self.most_folds, self.caution, lead.inflation, self.tolerance
        )
        by_rows = np.fmax(lead.inflation, 1) * gaps.noise
        rough = gaps._replace(noise=np.where(np.isnan(by_rows), lead.pooled, by_rows))
        horizon = min(self.n_folds + 1, self.most_folds)
        with np.errstate(divide="ignore", invalid="ignore"):
            z_scores = (gaps.gap + self.tolerance) / rough.error(horizon, 1.0)
        z_scores[is_early] = np.nan
        order = np.argsort(np.nan_to_num(z_scores[close]), kind="stable")
        return settings[close][order], z_scores[close][order]

    def _next_fold(self, setting: int, ladder: np.ndarray, lead: _Lead) -> Fit | None:
        """A fit of ``ladder``, on the next of the leader's folds that ``setting`` lacks."""
        draw, wanted = (
            self._settings.draw_of[setting],
            self.told[lead.setting] & ~self.told[setting],
        )
        folds = [f for f in self._turns(draw) if wanted[f] and (draw, f) not in self.running]
        return self._fit(ladder.tolist(), folds[0]) if folds else None

    def _fit(self, settings: list[int], fold: int) -> Fit:
        return Fit(sorted((s for s in settings if not self.told[s, fold]), reverse=True), fold)

    def _turns(self, draw: int) -> list[int]:
        """The order in which a draw runs the folds."""
        first = 0 if draw < OPENING else draw
        return [(first + step) % self.n_folds for step in range(self.n_folds)]
