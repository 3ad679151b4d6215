"""The searches that `benchmarks/search_wall.py` times, and what the peers make of them."""

import json
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import optuna
import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.base import clone, is_classifier
from sklearn.compose import make_column_transformer
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.impute import SimpleImputer
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV, HalvingGridSearchCV, check_cv
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils import _safe_indexing
from threadpoolctl import threadpool_limits

from experiments._common import CACHE, labelled, read

QUIET = {"n_jobs": 1, "verbose": -1, "random_state": 0, "force_col_wise": True}
BOOSTING = {
    "num_leaves": [4, 16, 64],
    "learning_rate": [0.02, 0.05, 0.1, 0.3],
    "min_child_samples": [5, 20, 80],
    "n_estimators": [50, 100, 200, 400],
}


class Work(NamedTuple):
    """One grid search."""

    name: str
    estimator: object
    grid: dict
    scoring: str
    X: object
    y: np.ndarray


def sample(X, y, rows, seed=0):
    chosen = np.random.default_rng(seed).permutation(len(y))[:rows]
    return _safe_indexing(X, chosen), y[chosen]


def boosting(folder: Path, table: str, rows: int = 4000) -> Work:
    data = sample(*labelled(folder, "tables", table), rows)
    return Work(table, LGBMClassifier(**QUIET), BOOSTING, "roc_auc", *data)


def regression(folder: Path, table: str = "california_housing", rows: int = 4000) -> Work:
    frame = read(folder, "regression", table)
    data = sample(frame.drop("target").to_numpy(order="c"), frame["target"].to_numpy(), rows)
    return Work(table, LGBMRegressor(**QUIET), BOOSTING, "neg_root_mean_squared_error", *data)


def multiclass(folder: Path, table: str = "dry_bean", rows: int = 1500) -> Work:
    """A round fits a tree for each class, so there are a quarter of the rounds."""
    grid = BOOSTING | {"n_estimators": [12, 25, 50, 100]}
    data = sample(*labelled(folder, "multiclass", table), rows)
    return Work(table, LGBMClassifier(**QUIET), grid, "neg_log_loss", *data)


def pipeline(folder: Path, rows: int = 2000) -> Work:
    """adult as it was collected: with categories, and with a tenth of three columns blank."""
    table = read(folder, "tables", "adult").to_pandas()
    table, y = sample(table.drop(columns="label"), table["label"].to_numpy(), rows)
    numbers = [name for name in table if "=" not in name]
    X = table[numbers].astype(float)
    for name in ("age", "education_num", "hours_per_week"):
        X.loc[np.random.default_rng(len(name)).random(len(X)) < 0.1, name] = np.nan
    dummies = pd.from_dummies(table.drop(columns=numbers), sep="=")
    X = X.join(dummies.astype(object))
    prepare = make_column_transformer(
        (make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), numbers),
        (
            make_pipeline(
                SimpleImputer(strategy="most_frequent"), OneHotEncoder(handle_unknown="ignore")
            ),
            list(dummies),
        ),
    )
    model = Pipeline([("prepare", prepare), ("model", LGBMClassifier(n_estimators=40, **QUIET))])
    grid = {
        "model__num_leaves": [4, 15, 31],
        "model__learning_rate": [0.02, 0.1, 0.5],
        "model__min_child_samples": [5, 40],
    }
    return Work("adult, in a pipeline", model, grid, "average_precision", X, y)


def timed(search, work: Work) -> dict:
    """The wall time, the CPU time and the pick of a search on one thread."""
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        wall, cpu = time.perf_counter(), time.process_time()
        search.fit(work.X, work.y)
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    return {"seconds": wall, "cpu": cpu, "pick": search.best_params_}


def exhaustive(work: Work) -> dict:
    search = GridSearchCV(work.estimator, work.grid, scoring=work.scoring, refit=False)
    found = timed(search, work)
    results = search.cv_results_
    return found | {"settings": results["params"], "means": results["mean_test_score"].tolist()}


def halving(work: Work) -> dict:
    options = {"scoring": work.scoring, "refit": False, "random_state": 0}
    return timed(HalvingGridSearchCV(work.estimator, work.grid, **options), work)


def tpe(work: Work, suggest: Callable, seconds: float, seed: int = 0) -> dict:
    """The pick of Optuna's TPE with its median pruner, its score, and the time taken."""
    splitter = check_cv(5, work.y, classifier=is_classifier(work.estimator))
    splits, scorer = list(splitter.split(work.X, work.y)), get_scorer(work.scoring)

    def objective(trial):
        setting, scores = suggest(trial), []
        for fold, rows in enumerate(splits):
            train, test = ((_safe_indexing(work.X, part), work.y[part]) for part in rows)
            scores.append(scorer(clone(work.estimator).set_params(**setting).fit(*train), *test))
            trial.report(np.mean(scores), fold)
            if len(scores) < len(splits) and trial.should_prune():
                raise optuna.TrialPruned
        trial.set_user_attr("setting", setting)
        return np.mean(scores)

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=seed))
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        start = time.process_time()
        study.optimize(objective, timeout=seconds)
    pick = study.best_trial.user_attrs["setting"]
    return {"cpu": time.process_time() - start, "pick": pick, "score": study.best_value}


def tpe_on_grid(work: Work, seconds: float) -> dict:
    """Each parameter is suggested by its place in the grid, so that TPE knows the order."""

    def suggest(trial):
        return {k: v[trial.suggest_int(k, 0, len(v) - 1)] for k, v in work.grid.items()}

    return tpe(work, suggest, seconds)


def cached(name: str, compute: Callable[[], object]):
    """A peer's result does not depend on urace, so it is measured once."""
    path = CACHE / "search" / f"{name}.json"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(compute()))
    return json.loads(path.read_text())


def peers(work: Work) -> tuple[dict, dict]:
    """What `GridSearchCV` and `HalvingGridSearchCV` make of a search."""
    name = f"{work.name}-{len(work.y)}"
    return (
        cached(f"exhaustive-{name}", lambda: exhaustive(work)),
        cached(f"halving-{name}", lambda: halving(work)),
    )
