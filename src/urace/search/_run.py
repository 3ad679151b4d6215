"""Run the state's tasks on the workers, and keep what the fits gave."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from urace.report._progress import ProgressBar
from urace.search._fitting import Outcome, Scores
from urace.search._state import SearchState, Task
from urace.search._workers import Workers


@dataclass
class SearchRun:
    """One search in progress.

    Attributes
    ----------
    names : the settings as text
    raced_among : given the names of several metrics, the one to race on; None to run every fold
    metrics, metric : the names, where the scorer gives several, and the one that is raced
    """

    state: SearchState
    names: list[str]
    raced_among: Callable[[list[str]], str | None]
    error_score: Any
    deadline: float
    verbose: int
    outcomes: dict[Task, Outcome] = field(default_factory=dict)
    metrics: list[str] | None = None
    metric: str | None = None
    timed_out: bool = False

    def race(self, workers: Workers, bar: ProgressBar) -> None:
        """Race to the end; once the time is up, only until something can be picked."""
        while tasks := self.state.ask_to_finish() if self.timed_out else self.state.ask():
            running = len({task.setting for task in tasks})
            if self.verbose > 0:
                print(f"{len(self.outcomes)} fits done; next {len(tasks)}, of {running} candidates")
            for task, outcome in workers(tasks if self.timed_out else self._in_time(tasks)):
                self._tell(task, outcome)
                bar.update(len(self.outcomes), running)

    def score(self, scores: Scores | None, metric: str | None) -> float:
        """One metric of what a fit gave."""
        if isinstance(scores, dict):
            return scores[next(iter(scores)) if metric is None else metric]
        return float(self.error_score) if scores is None else scores

    def name_metrics(self, metrics: list[str]) -> None:
        """Learn that there are several metrics, which a callable tells only by returning them."""
        self.metrics, self.metric = metrics, self.raced_among(metrics)
        if self.metric is None:
            self.state.caution = math.inf

    def _in_time(self, tasks: Iterable[Task]) -> Iterator[Task]:
        for task in tasks:
            if time.monotonic() >= self.deadline:
                self.timed_out = True
                return
            yield task

    def _tell(self, task: Task, outcome: Outcome) -> None:
        if self.metrics is None and isinstance(outcome.test, dict):
            self.name_metrics(list(outcome.test))
        self.outcomes[task] = outcome
        score = self.score(outcome.test, self.metric)
        self.state.tell(*task, score, outcome.sketch)
        if self.verbose > 1:
            print(
                f"[CV {task.fold + 1}/{self.state.n_folds}] END {self.names[task.setting]}; "
                f"score={score:.3f} total time={outcome.fit_time + outcome.score_time:.1f}s"
            )
