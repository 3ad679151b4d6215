"""LightGBM tuned as people tune it: the work, and what Optuna and FLAML make of it."""

import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple
from unittest import mock

import lightgbm
import numpy as np
import optuna
from optuna.distributions import FloatDistribution, IntDistribution
from sklearn.metrics import roc_auc_score

QUIET = {"n_jobs": 1, "verbose": -1, "force_col_wise": True, "subsample_freq": 1}
MOST_ROUNDS, PATIENCE = 2000, 50
SPACE = {
    "learning_rate": FloatDistribution(0.01, 0.3, log=True),
    "num_leaves": IntDistribution(4, 256, log=True),
    "min_child_samples": IntDistribution(2, 200, log=True),
    "reg_lambda": FloatDistribution(0.001, 100, log=True),
    "reg_alpha": FloatDistribution(0.001, 10, log=True),
    "subsample": FloatDistribution(0.5, 1),
    "colsample_bytree": FloatDistribution(0.4, 1),
}


@contextmanager
def cpu_clock() -> Iterator[None]:
    """Time limits then count this process's CPU time, whatever else the machine is doing."""
    with (
        mock.patch("time.monotonic", time.process_time),
        mock.patch("time.time", time.process_time),
    ):
        yield


class Work(NamedTuple):
    """The rows to tune on, their folds, and the rows that judge the pick."""

    X: np.ndarray
    y: np.ndarray
    folds: list
    X_new: np.ndarray
    y_new: np.ndarray
    seed: int

    def model(self, **params) -> lightgbm.LGBMClassifier:
        return lightgbm.LGBMClassifier(**QUIET, random_state=self.seed, **params)

    def auc(self, fitted) -> float:
        return float(roc_auc_score(self.y_new, fitted.predict_proba(self.X_new)[:, 1]))

    def auc_of(self, params: dict) -> float:
        return self.auc(self.model(**params).fit(self.X, self.y))


class Trial(NamedTuple):
    ended: float  # CPU seconds since the search began
    score: float
    params: dict


def optuna_trials(work: Work, count: int) -> list[Trial]:
    """TPE on ``lightgbm.cv``, with early stopping."""
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    sampler = optuna.samplers.TPESampler(seed=work.seed)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    trials, start = [], time.process_time()
    for _ in range(count):
        trial = study.ask(SPACE)
        curve = lightgbm.cv(
            {"objective": "binary", "metric": "auc", "seed": work.seed, **QUIET, **trial.params},
            lightgbm.Dataset(work.X, work.y),
            MOST_ROUNDS,
            folds=work.folds,
            callbacks=[lightgbm.early_stopping(PATIENCE, verbose=False)],
        )["valid auc-mean"]
        study.tell(trial, curve[-1])
        params = trial.params | {"n_estimators": len(curve)}
        trials.append(Trial(time.process_time() - start, float(curve[-1]), params))
    return trials


def best_within(trials: list[Trial], seconds: float) -> dict:
    """The pick of a study that starts no trial after so long."""
    count = 1 + sum(trial.ended < seconds for trial in trials)
    return max(trials[:count], key=lambda trial: trial.score).params


def flaml_fit(work: Work, seconds: float, cv) -> Callable:
    """FLAML's LightGBM, on its own space."""
    from flaml import AutoML

    automl = AutoML()
    with warnings.catch_warnings(), cpu_clock():
        warnings.simplefilter("ignore")
        automl.fit(
            work.X,
            work.y,
            task="classification",
            metric="roc_auc",
            estimator_list=["lgbm"],
            time_budget=seconds,
            eval_method="cv",
            split_type=cv,
            n_jobs=1,
            seed=work.seed,
            verbose=0,
        )
    return automl
