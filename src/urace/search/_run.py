"""Run the state's tasks on the workers, within the time limit, and keep what the fits gave.

The workers are any function from fits to outcomes, so nothing here knows what is fitted.
"""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from urace.search._scores import Fit, FoldScores, FoldTask
from urace.search._settings import SettingTable
from urace.search._space import Point, Setting, Space
from urace.search._state import SearchState

STARTING_SHARE = 0.6  # of the time that is left, during which new settings may start

Scores = float | dict[str, float]


class FitOutcome(NamedTuple):
    """What one setting gave on one fold. The scores are None where it failed as a whole.

    ``fit_time`` and ``score_time`` are what it would have taken alone, and ``seconds`` what it did
    take. It is ``shared`` if it was read from the fit of a setting with more rounds. ``prediction``
    is for ``keep_predictions``.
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
    prediction: Any = None


Outcomes = dict[FoldTask, FitOutcome]
# Reads the fits lazily, and yields as each ends. Only eager workers take None, for "no fit now".
Workers = Callable[[Iterable[Any]], Iterable[Outcomes]]


def score_in(scores: Scores | None, metric: str | None, error_score: Any) -> float:
    """One metric of what a fit gave; without a name, the first."""
    if isinstance(scores, dict):
        return scores[next(iter(scores)) if metric is None else metric]
    return float(error_score) if scores is None else scores


class Keeper:
    """Keeps a search's work for a later run. This one keeps nothing; a journal does."""

    def past(self, settings: dict[int, dict[str, Any]]) -> Outcomes:
        """What earlier runs found of these settings, which are given by their numbers."""
        return {}

    def record(self, outcomes: Outcomes) -> None:
        """Keep the outcomes of settings that ``past`` was asked about."""

    def points(self) -> list[tuple[Point, Callable[[Setting], bool]]]:
        """The earlier runs' proposals, each with a test that a setting is the one it stood for."""
        return []

    def record_point(self, point: Point, setting: int) -> None:
        """Keep a proposal, and the first setting that it stands for."""

    def record_start(self, task: FoldTask) -> None:
        """Note that a fit is about to start, in case it is what ends the run."""


@dataclass(kw_only=True)
class SearchRun:
    """One search in progress. A subclass says in what order the fits are run.

    Attributes
    ----------
    raced_among : given the names of several metrics, the one to race on; None to run every fold
    deadline : by ``time.monotonic``
    outcomes : those that the state has been told
    replayed : the tasks whose outcomes came from a journal
    metrics, metric : the names, where the scorer gives several, and the one that is raced
    may_shuffle : whether the folds are plain runs of rows, which keep no times or groups apart
    stopped : as in ``SearchResult``
    """

    state: FoldScores
    settings: SettingTable
    space: Space
    deadline: float
    raced_among: Callable[[list[str]], str | None] = lambda metrics: None
    error_score: Any = math.nan
    outcomes: Outcomes = field(default_factory=dict)
    replayed: set[FoldTask] = field(default_factory=set)
    metrics: list[str] | None = None
    metric: str | None = None
    may_shuffle: bool = False
    stopped: str = "done"

    def race(self, workers: Workers, keeper: Keeper) -> Iterator[FoldTask | list[FoldTask]]:
        """Run the search. Yield each round's tasks as it starts, and each task as it is told."""
        raise NotImplementedError

    @property
    def listed(self) -> np.ndarray:
        """The settings that a result lists, in the order of ``cv_results_``."""
        return self.settings.listed(self.state.folds)

    @property
    def known_values(self) -> list[Any]:
        """The values of the settings so far, and those that the space lists."""
        given = [value for setting in self.settings.drawn for value in setting.values()]
        return given + self.space.listed_values

    def score(self, scores: Scores | None, metric: str | None) -> float:
        """One metric of what a fit gave."""
        return score_in(scores, metric, self.error_score)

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
            self.state.caution = math.inf

    def _tell(self, task: FoldTask, outcome: FitOutcome) -> None:
        if self.metrics is None and isinstance(outcome.test, dict):
            self.name_metrics(list(outcome.test))
        self.outcomes[task] = outcome
        self.state.tell(*task, self.score(outcome.test, self.metric), outcome.sketch)


@dataclass(kw_only=True)
class RoundRun(SearchRun):
    """A search of settings that are all known at the start, in rounds.

    Attributes
    ----------
    order : the settings, in the order in which their fits of a fold start
    waiting : outcomes that the state has not been told: a journal's, and those that came early
    """

    state: SearchState
    order: list[int]
    waiting: Outcomes = field(default_factory=dict)
    _starts_until: float = -math.inf

    def race(self, workers: Workers, keeper: Keeper) -> Iterator[FoldTask | list[FoldTask]]:
        self.waiting = keeper.past(dict(enumerate(self.settings.params)))
        self.replayed = set(self.waiting)
        for tasks in self._rounds():
            yield tasks
            wanted = set(tasks)
            yield from self._tell_waiting({task.setting for task in tasks}, wanted)
            fits = self._fits(wanted - self.outcomes.keys() - self.waiting.keys())
            for outcomes in workers(self._in_time(fits) if self.stopped == "done" else fits):
                keeper.record(outcomes)
                self.waiting |= outcomes
                wanted |= outcomes.keys()  # a watched fit decides for itself how far it goes
                yield from self._tell_waiting({task.setting for task in outcomes}, wanted)

    def name_metrics(self, metrics: list[str]) -> None:
        super().name_metrics(metrics)
        if self.metric is None:
            self.state.screen = None

    def _rounds(self) -> Iterator[list[FoldTask]]:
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

    def _fits(self, tasks: set[FoldTask]) -> list[Fit]:
        """The tasks, with those of one ladder and fold joined, in the order in which to start."""
        settings, place = self.settings, {setting: at for at, setting in enumerate(self.order)}
        in_order = sorted(tasks, key=lambda task: (task.fold, place[task.setting]))
        fits = []
        for members, fold in settings.by_ladder(in_order):
            foot = settings.ladders[members[0]][0]
            draw = settings.draws[settings.draw_of[foot]]
            if fold == 0 and len(draw) > 1 and foot in members:
                fits.append(Fit(draw[::-1], fold, watched=True))
            else:
                fits.append(Fit(members, fold))
        return fits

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
                self._tell(task, outcome)
                yield task
