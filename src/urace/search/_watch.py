"""What a search shows while it runs: the lines of ``verbose``, and the bar of ``progress``."""

import math
import time
from typing import Any

import numpy as np

from urace.display import StatusLine, words as say
from urace.search._run import SearchRun
from urace.search._state import PROBES, FoldTask

# From the benchmarks: the share of its later folds that a setting is expected to run, before the
# race has begun, and while it is still close.
AT_FIRST, WHILE_CLOSE = 0.4, 0.8


class Watch:
    """Follows a run. Tell it of each round, and of each task that is done."""

    def __init__(self, run: SearchRun, line: StatusLine, verbose: int) -> None:
        self._run, self._line, self._verbose = run, line, verbose
        self._started, self._spent = time.monotonic(), 0.0
        self._cost = np.full(len(run.settings), np.nan)  # of each setting's first fold, in seconds
        self._running: list[int] = []
        self._families = np.array([family[0] for family in run.settings.families])

    def round(self, tasks: list[FoldTask]) -> None:
        self._running = sorted({task.setting for task in tasks})
        if self._verbose > 0:
            done = len(self._run.outcomes)
            print(f"{done} fits done; next {len(tasks)}, of {len(self._running)} candidates")

    def task(self, task: FoldTask) -> None:
        run, outcome = self._run, self._run.outcomes[task]
        seconds = outcome.fit_time + outcome.score_time
        self._spent += 0 if task in run.replayed else outcome.seconds
        if task.fold == 0:
            self._cost[task.setting] = seconds
        if self._verbose > 1:
            print(
                f"[CV {task.fold + 1}/{run.state.n_folds}] END {run.settings.name(task.setting)}; "
                f"score={run.state.scores[task]:.3f} total time={seconds:.1f}s"
            )
        if self._line.is_due():
            self._show()

    def _show(self) -> None:
        """The bar fills with time, since most of the fits will never be run."""
        state, now = self._run.state, time.monotonic()
        parts = [f"{len(self._run.outcomes):,}/{state.scores.size:,} fits"]
        if (leader := state.leader) is not None:
            mean = float(state.means[leader])
            parts.append(f"best so far {say.number(mean, say.decimals([mean]))}")
        elapsed, total = now - self._started, None
        left = min(self._seconds_left(elapsed), max(self._run.deadline - now, 0))
        if math.isfinite(left):
            parts.append(f"about {say.duration(math.ceil(left))} left")
            total = elapsed + left or 1
        self._line.show(parts, elapsed, total)

    def _seconds_left(self, elapsed: float) -> float:
        """The fits that are likely to come, at the pace so far. Infinite if unknown."""
        state, folds = self._run.state, self._run.state.folds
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
        # A family takes as long as its dearest member, and an untried one as long as the others.
        dearest, expected = np.full(len(folds), np.nan), np.zeros(len(folds))
        np.fmax.at(dearest, self._families, self._cost)
        cost = np.where(np.isnan(self._cost), np.nanmean(dearest), self._cost)
        np.maximum.at(expected, self._families, cost * to_run)
        return float(expected.sum() * elapsed / self._spent)
