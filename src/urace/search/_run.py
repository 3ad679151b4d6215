"""Run the state's tasks on the workers, within the time limit, and keep what the fits gave.

The workers are any function from fits to outcomes, so nothing here knows what is fitted.
"""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from urace.search._settings import SettingTable
from urace.search._state import FoldTask, SearchState

STARTING_SHARE = 0.6  # of the time that is left, during which new settings may start

Scores = float | dict[str, float]


class FitOutcome(NamedTuple):
    """What one setting gave on one fold. The scores are None where it failed as a whole.

    ``fit_time`` and ``score_time`` are what it would have taken alone, and ``seconds`` what it did
    take. It is ``shared`` if it was read from the fit of a setting with more rounds.
    """

    test: Scores | None
    train: Scores | None
    sketch: np.ndarray | None
    fit_time: float
    score_time: float
    fit_error: str | None = None
    score_errors: tuple[str, ...] = ()
    seconds: float = 0.0
    shared: bool = False


class Fit(NamedTuple):
    """The settings that one fit serves, most rounds first, and its fold."""

    settings: list[int]
    fold: int


Outcomes = dict[FoldTask, FitOutcome]
Workers = Callable[[Iterable[Fit]], Iterable[Outcomes]]  # reads fits lazily; yields as each ends


@dataclass
class SearchRun:
    """One search in progress.

    Attributes
    ----------
    order : the settings, in the order in which their fits of a fold start
    raced_among : given the names of several metrics, the one to race on; None to run every fold
    deadline : by ``time.monotonic``
    waiting : outcomes that the state has not been told: a journal's, and those that came early
    outcomes : those that it has been told
    replayed : the tasks whose outcomes came from a journal
    metrics, metric : the names, where the scorer gives several, and the one that is raced
    may_shuffle : whether the folds are plain runs of rows, which keep no times or groups apart
    stopped : as in ``SearchResult``
    """

    state: SearchState
    settings: SettingTable
    order: list[int]
    raced_among: Callable[[list[str]], str | None]
    error_score: Any
    deadline: float
    waiting: Outcomes = field(default_factory=dict)
    outcomes: Outcomes = field(default_factory=dict)
    replayed: frozenset[FoldTask] = frozenset()
    metrics: list[str] | None = None
    metric: str | None = None
    may_shuffle: bool = False
    stopped: str = "done"
    _starts_until: float = -math.inf

    def rounds(self) -> Iterator[list[FoldTask]]:
        """Each round's tasks. Once the time is up, only those without which nothing is picked.

        So that a time limit is not all spent on first folds, new settings start during a share of
        it only. Those tried then race, and more start in what time is left.
        """
        while self.stopped == "done":
            now, tasks = time.monotonic(), []
            if now >= self._starts_until and not (tasks := self.state.ask(newcomers=False)):
                self._starts_until = now + STARTING_SHARE * (self.deadline - now)
            if not (tasks := tasks or self.state.ask()):
                return
            yield tasks
        while tasks := self.state.ask_to_finish():
            yield tasks

    def play(
        self,
        tasks: list[FoldTask],
        workers: Workers,
        keep: Callable[[Outcomes], None],
    ) -> Iterator[FoldTask]:
        """Run a round, and yield each task as the state is told. New outcomes go to ``keep``."""
        wanted = set(tasks)
        yield from self._tell_waiting({task.setting for task in tasks}, wanted)
        fits = self._fits(wanted - self.outcomes.keys() - self.waiting.keys())
        for outcomes in workers(self._in_time(fits) if self.stopped == "done" else fits):
            keep(outcomes)
            self.waiting |= outcomes
            yield from self._tell_waiting({task.setting for task in outcomes}, wanted)

    def score(self, scores: Scores | None, metric: str | None) -> float:
        """One metric of what a fit gave."""
        if isinstance(scores, dict):
            return scores[next(iter(scores)) if metric is None else metric]
        return float(self.error_score) if scores is None else scores

    def table(self, read: Callable[[FitOutcome], float]) -> np.ndarray:
        """A number from each outcome, by setting and fold; NaN where there is none."""
        values = np.full(self.state.scores.shape, np.nan)
        for task, outcome in self.outcomes.items():
            values[task] = read(outcome)
        return np.where(self.state.told, values, np.nan)  # an interrupt may come between the two

    def name_metrics(self, metrics: list[str]) -> None:
        """Learn that there are several metrics, which a callable tells only by returning them."""
        self.metrics, self.metric = metrics, self.raced_among(metrics)
        if self.metric is None:
            self.state.caution, self.state.screen = math.inf, None

    def _fits(self, tasks: set[FoldTask]) -> list[Fit]:
        """The tasks, with those of one family and fold joined, in the order in which to start."""
        place = {setting: place for place, setting in enumerate(self.order)}
        families = defaultdict(list)
        for setting, fold in sorted(tasks, key=lambda task: (task.fold, place[task.setting])):
            families[self.settings.families[setting][0], fold].append(setting)
        return [
            Fit(sorted(members, key=lambda setting: -self.settings.rounds[setting]), fold)
            for (_, fold), members in families.items()
        ]

    def _in_time(self, fits: list[Fit]) -> Iterator[Fit]:
        for number, fit in enumerate(fits):
            now = time.monotonic()
            if now >= self.deadline:
                self.stopped = "time"
                return
            if number and fit.fold == 0 and now >= self._starts_until:
                return
            yield fit

    def _tell_waiting(self, settings: set[int], wanted: set[FoldTask]) -> Iterator[FoldTask]:
        for setting in sorted(settings):
            while (task := FoldTask(setting, int(self.state.folds[setting]))) in wanted:
                if (outcome := self.waiting.pop(task, None)) is None:
                    break
                if self.metrics is None and isinstance(outcome.test, dict):
                    self.name_metrics(list(outcome.test))
                self.outcomes[task] = outcome
                self.state.tell(*task, self.score(outcome.test, self.metric), outcome.sketch)
                yield task
