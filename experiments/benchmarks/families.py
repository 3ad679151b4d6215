"""Choose among five families of models, at equal CPU time, beside Optuna's TPE.

TPE runs 40 trials of 5 folds on 800 rows. Each cell is the pick's AUC over those folds.
"""

import time
import warnings

import lightgbm
import numpy as np
import optuna
from scipy import stats
from sklearn.base import clone
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import urace
from experiments._common import labelled, parser, print_table, sized
from experiments.benchmarks._boosting_peers import QUIET, cpu_clock

TABLES = ("banana", "phoneme", "magic", "credit_default")
MODEL = Pipeline([("scale", StandardScaler()), ("model", LogisticRegression())])
# Whole numbers are uniform, and the others log-uniform.
FAMILIES = [
    (LogisticRegression(max_iter=300), {"C": (1e-3, 1e3)}),
    (KNeighborsClassifier(), {"n_neighbors": (1, 100), "p": (1, 2)}),
    (
        ExtraTreesClassifier(50, random_state=0),
        {"min_samples_leaf": (1, 20), "max_features": (0.2, 1.0)},
    ),
    (
        lightgbm.LGBMClassifier(**QUIET),
        {"learning_rate": (0.01, 0.3), "num_leaves": (2, 32), "min_child_samples": (2, 60)},
    ),
    (SVC(), {"C": (0.01, 100.0), "gamma": (1e-3, 100.0)}),
]


def by_optuna(X, y, cv, seed: int) -> float:
    def objective(trial):
        family = trial.suggest_categorical("family", range(len(FAMILIES)))
        model, ranges = FAMILIES[family]
        params = {
            f"model__{name}": trial.suggest_int(f"{family} {name}", low, high)
            if isinstance(low, int)
            else trial.suggest_float(f"{family} {name}", low, high, log=True)
            for name, (low, high) in ranges.items()
        }
        pipeline = clone(MODEL).set_params(model=clone(model), **params)
        return cross_val_score(pipeline, X, y, cv=cv, scoring="roc_auc").mean()

    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=seed))
    study.optimize(objective, sized(40, 3))
    return study.best_value


def by_urace(X, y, cv, seed: int, seconds: float, **options) -> float:
    space = [
        {"model": [model]}
        | {
            f"model__{name}": stats.randint(low, high + 1)
            if isinstance(low, int)
            else stats.loguniform(low, high)
            for name, (low, high) in ranges.items()
        }
        for model, ranges in FAMILIES
    ]
    options |= {"cv": cv, "scoring": "roc_auc", "random_state": seed, "refit": False}
    with cpu_clock():
        search = urace.RandomizedRaceSearchCV(MODEL, space, max_seconds=seconds, **options)
        return search.fit(X, y).best_score_


def run(data, table: str, seed: int) -> list[tuple[float, float]]:
    """Each method's AUC, and its CPU time as a share of TPE's."""
    X, y = labelled(data, "tables", table)
    rows = np.random.default_rng(seed).choice(len(y), 800, replace=False)
    work, times = (X[rows], y[rows], StratifiedKFold(5), seed), [time.process_time()]
    aucs = [by_optuna(*work)]
    times.append(time.process_time())
    for options in ({"sampler": "tpe", "n_iter": None}, {"screen": True, "n_iter": 1000}):
        aucs.append(by_urace(*work, times[1] - times[0], **options))
        times.append(time.process_time())
    return list(zip(aucs, np.diff(times) / (times[1] - times[0]), strict=True))


def main() -> None:
    args = parser(__doc__, data=True).parse_args()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    warnings.simplefilter("ignore")
    tables, seeds = sized(TABLES, TABLES[:1]), range(sized(3, 2))
    found = np.array([[run(args.data, table, seed) for seed in seeds] for table in tables])
    aucs, shares = found.transpose(3, 2, 0, 1)  # by method, table and seed
    rows = [
        [
            name,
            f"{share.mean():.2f}",
            *(f"{mean:.4f}" for mean in (*auc.mean(axis=1), auc.mean())),
            f"{np.mean(auc - aucs[0]):+.4f} ± {stats.sem(auc - aucs[0], axis=None):.4f}",
        ]
        for name, auc, share in zip(
            ["Optuna", '`sampler="tpe"`', "`screen=True`"], aucs, shares, strict=True
        )
    ]
    print_table(["", "time", *tables, "mean", "less Optuna's"], rows)


if __name__ == "__main__":
    main()
