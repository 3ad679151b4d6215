"""Whole searches, timed beside `GridSearchCV`, successive halving and Optuna, on one thread.

A share of time is of the process's CPU time, which has all the overhead in it, and which other
programs do not inflate as they do the wall time. On a quiet machine the two are equal. The first
run takes about half an hour; `GridSearchCV` and halving are then cached.
"""

import warnings

import numpy as np
from lightgbm import LGBMClassifier
from scipy import stats
from sklearn.base import clone
from sklearn.metrics import get_scorer

from experiments._common import labelled, parser, print_table
from experiments.benchmarks import _search_work as work
from urace import RaceSearchCV, RandomizedRaceSearchCV

GRIDS = {
    "adult": lambda folder, **rows: work.boosting(folder, "adult", **rows),
    "magic": lambda folder, **rows: work.boosting(folder, "magic", **rows),
    "phoneme": lambda folder, **rows: work.boosting(folder, "phoneme", **rows),
    "regression": work.regression,
    "multiclass": work.multiclass,
    "pipeline": work.pipeline,
}
RANDOM_TABLES = ("adult", "bank_marketing", "credit_default", "magic", "phoneme")
DISTRIBUTIONS = {
    "learning_rate": stats.loguniform(0.005, 0.8),
    "reg_lambda": stats.loguniform(0.001, 100),
    "num_leaves": stats.randint(2, 48),
    "min_child_samples": stats.randint(2, 100),
    "subsample": stats.uniform(0.4, 0.6),
    "colsample_bytree": stats.uniform(0.3, 0.7),
}


def suggest(trial):
    """`DISTRIBUTIONS`, for Optuna."""
    return {
        "learning_rate": trial.suggest_float("learning_rate", 0.005, 0.8, log=True),
        "reg_lambda": trial.suggest_float("reg_lambda", 0.001, 100, log=True),
        "num_leaves": trial.suggest_int("num_leaves", 2, 47),
        "min_child_samples": trial.suggest_int("min_child_samples", 2, 99),
        "subsample": trial.suggest_float("subsample", 0.4, 1),
        "colsample_bytree": trial.suggest_float("colsample_bytree", 0.3, 1),
    }


def on_grid(each):
    """One row of the table. TPE gets the time that the screened search took."""
    whole, halved = work.peers(each)
    options = {"scoring": each.scoring, "refit": False, "progress": False}
    plain, screened = (
        work.timed(RaceSearchCV(each.estimator, each.grid, screen=screen, **options), each)
        for screen in (False, True)
    )
    cells = []
    for found in (plain, screened, halved, work.tpe_on_grid(each, screened["seconds"])):
        regret = max(whole["means"]) - whole["means"][whole["settings"].index(found["pick"])]
        cells.append(f"{found['cpu'] / whole['cpu']:.3f}, {regret:.5f}")
    waited = (plain["seconds"] + screened["seconds"]) / (plain["cpu"] + screened["cpu"])
    return [each.name, f"{whole['cpu']:.1f}", *cells, f"{waited:.2f}"]


def at_random(folder, table, seed, settings):
    """The seconds of a plain race of so many settings, and each method's two AUCs in that time."""
    X, y = work.sample(*labelled(folder, "tables", table), 10_000, seed)
    model = LGBMClassifier(n_estimators=30, subsample_freq=1, **work.QUIET)
    each = work.Work(table, model, DISTRIBUTIONS, "roc_auc", X[:1500], y[:1500])
    options = {"scoring": "roc_auc", "refit": False, "random_state": seed, "progress": False}
    plain = RandomizedRaceSearchCV(model, DISTRIBUTIONS, n_iter=settings, **options)
    seconds = work.timed(plain, each)["seconds"]
    screened = clone(plain).set_params(n_iter=25 * settings, screen=True, max_seconds=seconds)
    took = work.timed(screened, each)["seconds"]
    peer = work.tpe(each, suggest, seconds, seed)
    picks = [(search.best_params_, search.best_score_) for search in (plain, screened)]
    aucs = []
    for pick, score in [*picks, (peer["pick"], peer["score"])]:
        fitted = clone(model).set_params(**pick).fit(each.X, each.y)
        aucs += [score, get_scorer("roc_auc")(fitted, X[1500:], y[1500:])]
    return [seconds, took, *aucs]


def random_rows(folder, tables, settings):
    rows = []
    for seed, table in enumerate(tables):
        rows.append(at_random(folder, table, seed, settings))
        yield [table, *random_cells(rows[-1])]
    yield ["mean", *random_cells(np.mean(rows, axis=0))]


def random_cells(row):
    pairs = zip(row[2::2], row[3::2], strict=True)
    return [f"{row[0]:.1f}", f"{row[1]:.1f}", *(f"{cv:.4f}, {held:.4f}" for cv, held in pairs)]


def main():
    options = parser(__doc__, data=True)
    options.add_argument("--part", action="append", choices=[*GRIDS, "random"])
    given = options.parse_args()
    parts = given.part or (["pipeline", "random"] if given.quick else [*GRIDS, "random"])
    size = {"rows": 300} if given.quick else {}
    warnings.simplefilter("ignore")
    if grids := [GRIDS[part](given.data, **size) for part in parts if part in GRIDS]:
        methods = ["`RaceSearchCV`", "`screen=True`", "halving", "TPE"]
        header = ["share of time, regret", "`GridSearchCV`, s", *methods, "wall time over CPU time"]
        print_table(header, map(on_grid, grids))
    if "random" in parts:
        tables, settings = (RANDOM_TABLES[-1:], 8) if given.quick else (RANDOM_TABLES, 200)
        header = ["AUC over folds, held out", "limit, s", "screening took, s"]
        print_table(
            [*header, "race", "`screen=True`", "TPE"], random_rows(given.data, tables, settings)
        )


if __name__ == "__main__":
    main()
