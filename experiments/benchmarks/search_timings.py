"""Wall time of real searches, the search's own cost, and the speed-up from two workers.

Run it on a quiet machine with two cores. It needs no cache, and takes about three minutes.
"""

import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import optuna
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, ParameterGrid
from threadpoolctl import threadpool_limits

from experiments._common import parser, print_table, sized
from experiments.benchmarks._search_cache import LEARNERS, SPLITTERS, Search, halving
from urace import RaceSearchCV
from urace.integrations.optuna import RacePruner

FIT_SECONDS = sized(0.1, 0.005)
ESTIMATOR, GRID = LEARNERS["lightgbm48"]
FOLDS = SPLITTERS["shuffled10"]


class Busy(ClassifierMixin, BaseEstimator):
    """A linear model of the first ``columns`` columns, whose fit keeps a core busy for 0.1 s."""

    def __init__(self, columns: int = 1) -> None:
        self.columns = columns

    def fit(self, X: np.ndarray, y: np.ndarray) -> "Busy":
        end = time.process_time() + FIT_SECONDS
        self.classes_ = np.unique(y)
        self.coef_ = (y - y.mean()) @ X[:, : self.columns]
        while time.process_time() < end:
            pass
        return self

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        return X[:, : self.columns] @ self.coef_


def timed(work: Callable, *args: object) -> tuple[float, object]:
    start = time.perf_counter()
    result = work(*args)
    return time.perf_counter() - start, result


def on_one_and_two(estimator: object, grid: dict, cv: object, X: np.ndarray, y: np.ndarray) -> dict:
    """By search and number of workers, the wall time and the fitted search. Workers start warm."""
    options = {"scoring": "roc_auc", "refit": False}
    few = next(iter(ParameterGrid(grid)))
    runs = {}
    for search in (GridSearchCV, partial(RaceSearchCV, progress=False)):
        search(estimator, {k: [v] for k, v in few.items()}, n_jobs=2, cv=8, **options).fit(X, y)
        for n_jobs in (1, 2):
            made = search(estimator, grid, n_jobs=n_jobs, cv=cv, **options)
            runs[type(made), n_jobs] = timed(made.fit, X, y)
    return runs


def study(pruner: optuna.pruners.BasePruner, X: np.ndarray, y: np.ndarray) -> tuple[int, dict]:
    """The fits and the pick of a study of the whole grid, in random order."""
    splits = list(FOLDS.split(X, y))

    def objective(trial: optuna.Trial) -> float:
        setting = {name: trial.suggest_categorical(name, values) for name, values in GRID.items()}
        aucs = []
        for fold, (train, test) in enumerate(splits):
            model = clone(ESTIMATOR).set_params(**setting).fit(X[train], y[train])
            scores = model.predict_proba(X[test])[:, 1]
            if isinstance(pruner, RacePruner):
                aucs.append(pruner.report(trial, fold, y[test], scores))
            else:
                aucs.append(roc_auc_score(y[test], scores))
                trial.report(aucs[-1], fold)
            if len(aucs) < len(splits) and trial.should_prune():
                raise optuna.TrialPruned
        return np.mean(aucs)

    sampler = optuna.samplers.GridSampler(GRID, seed=0)
    made = optuna.create_study(direction="maximize", pruner=pruner, sampler=sampler)
    made.optimize(objective, n_trials=len(ParameterGrid(GRID)))
    return sum(len(trial.intermediate_values) for trial in made.trials), made.best_params


def wall_times(runs: dict, X: np.ndarray, y: np.ndarray) -> None:
    whole, exhaustive = runs[GridSearchCV, 1]
    means, settings = (exhaustive.cv_results_[key] for key in ("mean_test_score", "params"))

    def row(name: str, seconds: float, fits: object, pick: dict) -> list[object]:
        regret = means.max() - means[settings.index(pick)]
        return [f"`{name}`", fits, f"{seconds:.1f}", f"{seconds / whole:.2f}", f"{regret:.5f}"]

    rows = [row("GridSearchCV", whole, len(means) * FOLDS.n_splits, exhaustive.best_params_)]
    seconds, halved = timed(halving().fit, X, y)
    fits = f"{sum(halved.n_candidates_) * halved.n_splits_}, most on fewer rows"
    rows.append(row("HalvingGridSearchCV", seconds, fits, halved.best_params_))
    for pruner in (optuna.pruners.WilcoxonPruner(), RacePruner(FOLDS.n_splits)):
        seconds, found = timed(study, pruner, X, y)
        rows.append(row(type(pruner).__name__, seconds, *found))
    seconds, raced = runs[RaceSearchCV, 1]
    rows.append(row("RaceSearchCV", seconds, raced.race_.fits, raced.best_params_))
    print_table(["search", "fits", "wall time, s", "share of time", "regret"], rows)


def own_cost(runs: dict) -> None:
    """All the wall time but that of the fits and of the scorer, as `GridSearchCV` timed it."""
    exhaustive = runs[GridSearchCV, 1][1]
    a_fit = FIT_SECONDS + exhaustive.cv_results_["mean_score_time"].mean()
    rows = []
    for search in (GridSearchCV, RaceSearchCV):
        seconds, fitted = runs[search, 1]
        fits = np.isfinite([fitted.cv_results_[f"split{i}_test_score"] for i in range(5)]).sum()
        own = seconds - fits * a_fit
        cells = f"{seconds:.2f}", f"{1000 * own / fits:.1f}", f"{own / seconds:.1%}"
        rows.append([f"`{search.__name__}`", fits, *cells])
    print_table(["search", "fits", "wall time, s", "own cost a fit, ms", "share of wall"], rows)


def speed_up(name: str, runs: dict) -> list[str]:
    grid, race = (
        runs[search, 1][0] / runs[search, 2][0] for search in (GridSearchCV, RaceSearchCV)
    )
    return [name, f"{grid:.2f}", f"{race:.2f}", f"{race / grid:.2f}"]


def main(folder: Path, table: str = "phoneme") -> None:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    warnings.simplefilter("ignore", optuna.exceptions.ExperimentalWarning)
    with threadpool_limits(1):
        X, y = Search("lightgbm48", table, sized(20_000, 100)).data(folder)
        print(f"### 48 LightGBM settings, 10 folds, {table}, one worker\n")
        real = on_one_and_two(ESTIMATOR, GRID, FOLDS, X, y)
        wall_times(real, X, y)

        rng = np.random.default_rng(0)
        X = rng.standard_normal((10_000, 24))
        y = (X @ 0.7 ** np.arange(24) + rng.standard_normal(len(X)) > 0).astype(int)
        print(f"### Own cost: 24 settings, 5 folds, 10,000 rows, {FIT_SECONDS} s a fit\n")
        busy = on_one_and_two(Busy(), {"columns": range(1, 25)}, 5, X, y)
        own_cost(busy)

    print("### Speed-up from two workers\n")
    rows = [speed_up(f"LightGBM, {table}", real), speed_up(f"{FIT_SECONDS} s a fit", busy)]
    print_table(["search", "`GridSearchCV`", "`RaceSearchCV`", "ratio"], rows)


if __name__ == "__main__":
    options = parser(__doc__, data=True)
    options.add_argument("--table", default="phoneme", help="the table for the real searches")
    given = options.parse_args()
    main(given.data, given.table)
