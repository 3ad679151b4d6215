"""What a search shows while it runs: the lines of ``verbose``, and the bar of ``progress``."""

import math
import time
from typing import Any

import numpy as np

from urace.display import StatusLine, words as say
from urace.search._proposal_run import ProposalRun
from urace.search._run import SearchRun
from urace.search._scores import FoldTask
from urace.search._state import PROBES

# From the benchmarks: the share of its later folds that a setting is expected to run, before the
# race has begun, and while it is still close.
AT_FIRST, WHILE_CLOSE = 0.4, 0.8


class Watch:
    """Follows a run. Tell it of each round, and of each task that is done.

    ``sign`` turns the scores, of which higher is better, into the user's own.
    """

    def __init__(self, run: SearchRun, line: StatusLine, verbose: int, sign: int = 1) -> None:
        self._run, self._line, self._verbose, self._sign = run, line, verbose, sign
        self._started, self._spent = time.monotonic(), 0.0
        self._cost: dict[int, float] = {}  # of each setting's first fold, in seconds
        self._running: list[int] = []

    def round(self, tasks: list[FoldTask]) -> None:
        self._running = sorted({task.setting for task in tasks})
        if self._verbose > 0:
            done = len(self._run.outcomes)
            print(f"{done} fits done; next {len(tasks)}, of {len(self._running)} candidates")

    def task(self, task: FoldTask) -> None:
        run, outcome = self._run, self._run.outcomes[task]
        seconds = outcome.fit_time + outcome.score_time
        self._spent += 0 if task in run.replayed else outcome.seconds
        self._cost.setdefault(task.setting, seconds)
        if self._verbose > 1:
            print(
                f"[CV {task.fold + 1}/{run.state.n_folds}] END {run.settings.name(task.setting)}; "
                f"score={run.state.scores[task]:.3f} total time={seconds:.1f}s"
            )
        if self._line.is_due():
            self._show()

    def _show(self) -> None:
        """The bar fills with time, since most of the fits will never be run."""
        run, state, now = self._run, self._run.state, time.monotonic()
        elapsed, total = now - self._started, None
        if isinstance(run, ProposalRun):
            parts = [f"{say.counted(len(run.settings.draws), 'setting')} tried"]
            done = max(run.share_spent, len(run.settings.draws) / run.most_draws)
            left = elapsed * max(1 / done - 1, 0) if done else math.inf
        else:
            parts = [f"{len(run.outcomes):,}/{state.scores.size:,} fits"]
            left = min(self._seconds_left(run, elapsed), max(run.deadline - now, 0))
        if (leader := state.leader) is not None:
            mean = self._sign * float(state.means[leader])
            parts.append(f"best so far {say.number(mean, say.decimals([mean]))}")
        if math.isfinite(left):
            parts.append(f"about {say.duration(math.ceil(left))} left")
            total = elapsed + left or 1
        self._line.show(parts, elapsed, total)

    def _seconds_left(self, run: Any, elapsed: float) -> float:
        """The fits that are likely to come, at the pace so far. Infinite if unknown."""
        state, folds = run.state, run.state.folds
        racing = folds.max() > state.least_folds
        if not self._spent or (state.screen and not racing):
            return math.inf
        # The share of its later folds that each setting is expected to run.
        if math.isinf(state.caution):
            share: Any = 1.0
        elif (folds > state.least_folds).sum() > PROBES + 1:
            share = WHILE_CLOSE * np.isin(np.arange(len(folds)), self._running)
        else:
            share = AT_FIRST
        to_run = (folds == 0) + share * (state.n_folds - np.fmax(folds, 1))
        if state.screen:
            to_run[folds == 0] = 0
        # A ladder takes as long as its dearest member, and an untried one as long as the others.
        feet = [ladder[0] for ladder in run.settings.ladders]
        cost = np.array([self._cost.get(setting, np.nan) for setting in range(len(folds))])
        to_run[np.isnan(cost) & (folds[feet] > 0) & bool(state.ladders)] = 0
        dearest, expected = np.full(len(folds), np.nan), np.zeros(len(folds))
        np.fmax.at(dearest, feet, cost)
        np.maximum.at(expected, feet, np.where(np.isnan(cost), np.nanmean(dearest), cost) * to_run)
        return float(expected.sum() * elapsed / self._spent)
