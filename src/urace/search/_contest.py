"""Run the rule's rounds on the workers, and keep what the fits gave."""

import math
import time
from collections.abc import Callable, Iterator
from typing import Any

from urace.report._progress import ProgressBar
from urace.search._curtail import Curtail
from urace.search._fitting import Outcome, Scores
from urace.search._workers import Run


class Contest:
    """One search in progress.

    Parameters
    ----------
    names : the settings as text
    metric_of : given the names of several metrics, the one to race on; None to run every fold
    """

    def __init__(
        self,
        rule: Curtail,
        names: list[str],
        metric_of: Callable[[list[str]], str | None],
        error_score: Any,
        deadline: float,
        verbose: int,
    ) -> None:
        self.rule = rule
        self.names = names
        self.outcomes: dict[tuple[int, int], Outcome] = {}
        self.metrics: list[str] | None = None  # where the scorer gives several
        self.metric: str | None = None
        self.timed_out = False
        self._metric_of = metric_of
        self._error_score = error_score
        self._deadline = deadline
        self._verbose = verbose

    def run(self, run: Run, bar: ProgressBar) -> None:
        """Race to the end; once the time is up, only until something can be picked."""
        while not self.timed_out and (fits := self.rule.next_round()):
            self._round(fits, run(self._until_deadline(fits)), bar)
        while self.timed_out and (fits := self.rule.last_round()):
            self._round(fits, run(fits), bar)

    def score(self, scores: Scores | None, metric: str | None) -> float:
        """One metric of what a fit gave."""
        if scores is None:
            return float(self._error_score)
        if isinstance(scores, dict):
            return scores[next(iter(scores)) if metric is None else metric]
        return scores

    def _until_deadline(self, fits: list[tuple[int, int]]) -> Iterator[tuple[int, int]]:
        for fit in fits:
            if time.monotonic() >= self._deadline:
                self.timed_out = True
                return
            yield fit

    def _round(self, fits: list[tuple[int, int]], outcomes: Any, bar: ProgressBar) -> None:
        running = len({setting for setting, _ in fits})
        if self._verbose > 0:
            print(f"{len(self.outcomes)} fits done; next {len(fits)}, of {running} candidates")
        for index, outcome in enumerate(outcomes):
            setting, fold = fits[index]
            if self.metrics is None and isinstance(outcome.test, dict):
                self.name_metrics(list(outcome.test))
            self.outcomes[setting, fold] = outcome
            score = self.score(outcome.test, self.metric)
            self.rule.record(setting, score, outcome.evidence)
            bar.update(len(self.outcomes), running)
            if self._verbose > 1:
                seconds = outcome.fit_time + outcome.score_time
                print(
                    f"[CV {fold + 1}/{self.rule.n_folds}] END {self.names[setting]}; "
                    f"score={score:.3f} total time={seconds:.1f}s"
                )

    def name_metrics(self, metrics: list[str]) -> None:
        """Learn that there are several metrics, which a callable tells only by returning them."""
        self.metrics = metrics
        self.metric = self._metric_of(metrics)
        if self.metric is None:
            self.rule.caution = math.inf
