"""Run rules on the cached fold predictions, without fitting. `search.py` prints what they give."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import optuna

from experiments.benchmarks._search_cache import IN_TIME_ORDER, Search, searches
from urace._validation import Classes
from urace.integrations.optuna import RacePruner
from urace.metrics import Batch, resolve_metric
from urace.search import sketch
from urace.search._state import SearchState

NAMES = {
    "lightgbm48": "LightGBM, 10 folds",
    "lightgbm": "LightGBM",
    "tree": "trees",
    "network": "networks",
    "sgd": "SGD",
    "svm": "support vectors, 300 rows",
}
MEASURES = {"R²": "r2", "average precision": "average_precision", "F1": "f1"}
TEN_FOLDS = "LightGBM, 10 folds; AUC"
FIVE_FOLDS = ("LightGBM; AUC", "trees; AUC", "networks; AUC")


class Outcome(NamedTuple):
    """One search, beside the exhaustive one."""

    fits: float
    time: float
    same: float
    regret: float


class Folds:
    """What the exhaustive search saw by one metric: scores and evidence, by setting and fold."""

    def __init__(self, search: Search, metric: str, folder: Path) -> None:
        saved = search.predictions(folder)
        self.search, self.metric, self.seconds = search, metric, saved["seconds"]
        tests = [saved["fold"] == fold for fold in range(self.seconds.shape[1])]
        self.y = [saved["y"][test] for test in tests]
        self.predicted = [
            saved["label" if metric in ("accuracy", "F1") else "score"][:, test] for test in tests
        ]
        self.scores = np.empty(self.seconds.shape)
        self.evidence = {}
        for fit in np.ndindex(self.scores.shape):
            self.scores[fit], influence = self._score(*fit)
            self.evidence[fit] = sketch.sketch(influence)

    def _score(self, setting: int, fold: int) -> sketch.Assessment:
        y, predicted = self.y[fold], self.predicted[fold][setting]
        if self.metric == "AUC":
            return sketch.assess_auc(y == 1, predicted)
        if self.metric == "accuracy":
            return sketch.assess_mean(y == predicted)
        measure = resolve_metric(MEASURES[self.metric])
        targets, classes = measure.targets(y, Classes())
        values = measure.values(targets, predicted, classes, "setting")
        value, influence = measure.assess(Batch(np.zeros(1, int), targets, values[None]))
        return value[0], sketch.unbiased(influence[0], np.zeros(len(y), int), None)

    def orders(self) -> list[list[int]]:
        """The folds in order, from every starting fold."""
        return [np.roll(range(len(self.y)), -start).tolist() for start in range(len(self.y))]

    def outcome(self, pick: int, run: np.ndarray) -> Outcome:
        means = self.scores.mean(axis=1)
        regret = means.max() - means[pick]
        return Outcome(
            run.mean(), self.seconds[run].sum() / self.seconds.sum(), regret < 1e-12, regret
        )

    def race(self, make_rule: Callable[[int, int], SearchState] = SearchState) -> list[Outcome]:
        """The rule that `RaceSearchCV` runs, from every starting fold."""
        outcomes = []
        for order in self.orders():
            rule = make_rule(*self.scores.shape)
            while fits := rule.ask():
                for setting, step in fits:
                    fit = setting, order[step]
                    rule.tell(setting, step, self.scores[fit], self.evidence[fit])
            outcomes.append(self.outcome(rule.leader, rule.told[:, np.argsort(order)]))
        return outcomes

    def prune(self, pruner: optuna.pruners.BasePruner) -> list[Outcome]:
        """A study of every setting, from every starting fold, each time in another random order."""
        outcomes = []
        for seed, order in enumerate(self.orders()):
            study = optuna.create_study(direction="maximize", pruner=pruner)
            settings = np.random.default_rng(seed).permutation(len(self.scores))
            run = np.zeros(self.scores.shape, bool)
            for setting in settings:
                trial = study.ask()
                for fold in order:
                    run[setting, fold] = True
                    self._report(pruner, trial, setting, fold)
                    if fold != order[-1] and trial.should_prune():
                        study.tell(trial, state=optuna.trial.TrialState.PRUNED)
                        break
                else:
                    study.tell(trial, self.scores[setting].mean())
            outcomes.append(self.outcome(settings[study.best_trial.number], run))
        return outcomes

    def _report(self, pruner: object, trial: optuna.Trial, setting: int, fold: int) -> None:
        y, predicted = self.y[fold], self.predicted[fold][setting]
        if not isinstance(pruner, RacePruner):
            trial.report(self.scores[setting, fold], fold)
        elif self.metric == "AUC":
            pruner.report(trial, fold, y, predicted)
        elif self.metric == "accuracy":
            pruner.report_losses(trial, fold, y != predicted)
        else:
            pruner.report_losses(trial, fold, (y - predicted) ** 2 / y.var())


def kinds(folder: Path, chosen: Iterable[Search] | None = None) -> dict[str, list[Folds]]:
    """The searches by kind, each under every metric that it is judged by."""
    found: dict[str, list[Folds]] = {}
    for search in searches() if chosen is None else chosen:
        if search.learner == "regressor":
            name = "regression, " + ("heavy tails" if "heavy" in search.table else "diabetes")
            metrics = ["R²"]
        elif search.table in IN_TIME_ORDER:
            name = "time order" + (", TimeSeriesSplit" if search.splitter == "forward5" else "")
            name += ", four more samples" if search.sample else ""  # these did not shape the rule
            metrics = ["AUC", "accuracy"]
        else:
            name = NAMES[search.learner]
            metrics = ["AUC", "accuracy"] if search.learner in ("lightgbm", "svm") else ["AUC"]
            if search.learner in ("lightgbm", "tree"):
                metrics += ["average precision", "F1"]
        for metric in metrics:
            found.setdefault(f"{name}; {metric}", []).append(Folds(search, metric, folder))
    return found


def mean(outcomes: Iterable[Outcome]) -> Outcome:
    return Outcome(*np.mean(list(outcomes), axis=0))
