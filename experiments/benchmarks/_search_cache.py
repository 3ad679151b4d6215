"""Fit every setting of the benchmark searches on every fold, and keep the predictions.

`search.py` replays rules on them. Run alone, this only fills the cache, resuming if stopped.
"""

import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.base import clone, is_classifier
from sklearn.datasets import load_diabetes
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.linear_model import SGDClassifier
from sklearn.model_selection import (
    HalvingGridSearchCV,
    ParameterGrid,
    StratifiedKFold,
    TimeSeriesSplit,
    check_cv,
)
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import scale
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

from experiments._common import CACHE, labelled, parser

QUIET = {"n_jobs": 1, "verbose": -1, "random_state": 0, "force_col_wise": True}
BOOSTING = {
    "num_leaves": [2, 4, 16, 48],
    "learning_rate": [0.02, 0.1, 0.3],
    "n_estimators": [30, 100],
}
LEARNERS = {
    "lightgbm48": (
        LGBMClassifier(**QUIET),
        {
            "num_leaves": [2, 4, 16, 64],
            "learning_rate": [0.01, 0.05, 0.3],
            "n_estimators": [30, 150],
            "min_child_samples": [5, 100],
        },
    ),
    "lightgbm": (LGBMClassifier(**QUIET), BOOSTING),
    "regressor": (LGBMRegressor(**QUIET), BOOSTING),
    "tree": (
        DecisionTreeClassifier(random_state=0),
        {
            "max_depth": [2, 4, 8, None],
            "min_samples_leaf": [1, 10, 50],
            "max_features": ["sqrt", None],
        },
    ),
    "network": (
        MLPClassifier(max_iter=25, random_state=0),
        {
            "hidden_layer_sizes": [(4,), (32,)],
            "alpha": [1e-4, 0.1, 3],
            "learning_rate_init": [0.001, 0.01, 0.1, 0.3],
        },
    ),
    "sgd": (
        SGDClassifier(random_state=0),
        {
            "loss": ["hinge", "log_loss", "modified_huber"],
            "alpha": [1e-6, 1e-4, 0.01, 1],
            "penalty": ["l1", "l2"],
        },
    ),
    "svm": (SVC(), {"C": [0.1, 1, 10, 100], "gamma": [0.001, 0.01, 0.03, 0.1, 1, 10]}),
}
SPLITTERS = {
    "shuffled10": StratifiedKFold(10, shuffle=True, random_state=0),
    "default5": 5,
    "forward5": TimeSeriesSplit(5),
}
SHUFFLED = ("credit_default", "adult", "magic", "phoneme")
IN_TIME_ORDER = ("electricity", "bank_marketing", "flights_3h")


@dataclass(frozen=True)
class Search:
    """One grid on ``rows`` rows of one table: the ``sample``-th random draw, or in time order."""

    learner: str
    table: str
    rows: int
    sample: int = 0
    splitter: str = "default5"

    @property
    def name(self) -> str:
        return "-".join(map(str, vars(self).values()))

    def data(self, folder: Path) -> tuple[np.ndarray, np.ndarray]:
        rng = np.random.default_rng(self.sample)
        if self.table == "diabetes":
            X, y = load_diabetes(return_X_y=True)
        else:
            X, y = labelled(folder, "tables", self.table.removeprefix("heavy_"))
        rows = rng.permutation(len(y))[: self.rows]
        if self.table in IN_TIME_ORDER:
            rows.sort()
        X, y = X[rows], y[rows]
        if self.table == "heavy_magic":
            X = scale(X)
            y = np.exp(0.8 * X[:, 0] + 0.5 * X[:, 8] + rng.standard_normal(len(X)))
        return (scale(X) if self.learner in ("network", "sgd", "svm") else X), y

    def predictions(self, folder: Path) -> dict[str, np.ndarray]:
        """``y`` and ``fold`` by test row; ``score`` and ``label`` by setting and test row; and
        the CPU ``seconds`` by setting and fold."""
        return _cached(self.name, lambda: self._fit(folder))

    def halved(self, folder: Path) -> dict[str, np.ndarray]:
        """The ``pick`` of successive halving among the 48 settings, and its CPU ``seconds``."""

        def run() -> dict[str, np.ndarray]:
            X, y = self.data(folder)
            start = time.process_time()
            search = halving().fit(X, y)
            pick = list(ParameterGrid(search.param_grid)).index(search.best_params_)
            return {"pick": np.array(pick), "seconds": np.array(time.process_time() - start)}

        return _cached(f"halving-{self.name}", run)

    def _fit(self, folder: Path) -> dict[str, np.ndarray]:
        X, y = self.data(folder)
        estimator, grid = LEARNERS[self.learner]
        splitter = check_cv(SPLITTERS[self.splitter], y, classifier=is_classifier(estimator))
        splits = list(splitter.split(X, y))
        fold = np.repeat(np.arange(len(splits)), [len(test) for _, test in splits])
        settings = ParameterGrid(grid)
        score = np.empty((len(settings), len(fold)))
        seconds = np.empty((len(settings), len(splits)))
        # The order in which scikit-learn's AUC scorer looks for a method.
        methods = ("decision_function", "predict_proba", "predict")
        method = next(name for name in methods if hasattr(estimator, name))
        for row, setting in enumerate(settings):
            for column, (train, test) in enumerate(splits):
                start = time.process_time()
                model = clone(estimator).set_params(**setting).fit(X[train], y[train])
                response = getattr(model, method)(X[test])
                score[row, fold == column] = response if response.ndim == 1 else response[:, 1]
                seconds[row, column] = time.process_time() - start
        return {
            "y": np.concatenate([y[test] for _, test in splits]),
            "fold": fold,
            "score": score,
            "label": score > (0.5 if method == "predict_proba" else 0),
            "seconds": seconds,
        }


def halving() -> HalvingGridSearchCV:
    """scikit-learn's successive halving of the 48 settings, at its default of 5 folds."""
    return HalvingGridSearchCV(
        *LEARNERS["lightgbm48"], scoring="roc_auc", refit=False, random_state=0
    )


def _cached(name: str, compute: Callable[[], dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    path = CACHE / "search" / f"{name}.npz"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
            np.savez(partial := path.with_suffix(".part.npz"), **compute())
        partial.replace(path)
    with np.load(path) as saved:
        return dict(saved)


def searches() -> Iterator[Search]:
    """Every search of the benchmark."""
    for table in (*SHUFFLED, "mammography"):
        yield Search("lightgbm48", table, 20_000, splitter="shuffled10")
    for sample in range(3):
        for table in SHUFFLED:
            yield Search("lightgbm", table, 4000, sample)
            yield Search("tree", table, 4000, sample)
            yield Search("network", table, 2500, sample)
    for sample in range(3):
        yield Search("regressor", "diabetes", 442, sample)
        yield Search("regressor", "heavy_magic", 3000, sample)
        for table in SHUFFLED:
            yield Search("svm", table, 300, sample)
    for sample, learner, splitter, table in product(
        range(5), ("tree", "lightgbm", "sgd"), ("default5", "forward5"), IN_TIME_ORDER
    ):
        yield Search(learner, table, 15_000, sample, splitter)
    for sample in range(3):
        for table in SHUFFLED:
            yield Search("sgd", table, 4000, sample)


if __name__ == "__main__":
    folder = parser(__doc__, data=True).parse_args().data
    for search in searches():
        print(f"{search.name}: {search.predictions(folder)['seconds'].sum():.0f} s", flush=True)
