"""Tune LightGBM with Rounds and a sampler, beside Optuna with early stopping, and FLAML.

The peer is 50 trials of TPE on `lightgbm.cv`. The others get a share of its CPU time. Each cell is
the AUC of the refitted pick on rows that no search saw.
"""

import time
from collections import defaultdict

import numpy as np
from scipy import stats
from sklearn.model_selection import StratifiedKFold

import urace
from experiments._common import labelled, parser, print_table, sized
from experiments.benchmarks._boosting_peers import (
    MOST_ROUNDS,
    SPACE,
    Work,
    best_within,
    cpu_clock,
    flaml_fit,
    optuna_trials,
)

TABLES = ("adult", "bank_marketing", "credit_default", "electricity", "magic")
PEER = "Optuna, 50 trials"


def shuffled_work(data, table: str, seed: int) -> Work:
    X, y = labelled(data, "tables", table)
    rows, new = np.split(np.random.default_rng(seed).permutation(len(y)), [sized(6000, 400)])
    folds = list(StratifiedKFold(5).split(X[rows], y[rows]))
    return Work(X[rows], y[rows], folds, X[new], y[new], seed)


def hold_out_work(data, seed: int) -> Work:
    """In time order: rows to train on, one hold-out, and then the rows that judge the pick."""
    X, y = labelled(data, "tables", "flights_3h")
    count = sized(250_000, 20_000)
    split = np.split(np.arange(count), [count * 4 // 5])
    return Work(X[:count], y[:count], [tuple(split)], X[count:], y[count:], seed)


def race(work: Work, seconds: float | None, draws: int | None = None) -> tuple[float, float]:
    """The CPU time of a search, and its pick's AUC."""
    search = urace.RandomizedRaceSearchCV(
        work.model(),
        SPACE | {"n_estimators": urace.Rounds(MOST_ROUNDS)},
        sampler="tpe",
        n_iter=draws,
        max_seconds=seconds,
        scoring="roc_auc",
        cv=work.folds,
        refit=False,
        random_state=work.seed,
    )
    start = time.process_time()
    with cpu_clock():
        search.fit(work.X, work.y)
    return time.process_time() - start, work.auc_of(search.best_params_)


def on_folds(work: Work) -> dict[str, tuple[float, float]]:
    """Each method's CPU time, and its pick's AUC."""
    trials = optuna_trials(work, sized(50, 3))
    whole = trials[-1].ended
    found = {PEER: (whole, work.auc_of(best_within(trials, whole)))}
    for share in (0.2, 0.1):
        ended = next(trial.ended for trial in trials if trial.ended >= share * whole)
        found[f"Optuna, cut to {share}"] = ended, work.auc_of(best_within(trials, share * whole))
        found[f"urace, given {share}"] = race(work, share * whole)
    start = time.process_time()
    fitted = flaml_fit(work, 0.2 * whole, StratifiedKFold(5))
    found["FLAML, given 0.2"] = time.process_time() - start, work.auc(fitted)
    return found


def on_hold_out(work: Work) -> dict[str, tuple[float, float]]:
    """Both try the peer's settings, since some take a hundred times as long as others."""
    trials = optuna_trials(work, count := sized(12, 2))
    whole = trials[-1].ended
    grids = [
        {name: [value] for name, value in trial.params.items()}
        | {"n_estimators": urace.Rounds(MOST_ROUNDS)}
        for trial in trials
    ]
    search = urace.RaceSearchCV(work.model(), grids, scoring="roc_auc", cv=work.folds, refit=False)
    start = time.process_time()
    search.fit(work.X, work.y)
    ours = time.process_time() - start, work.auc_of(search.best_params_)
    peer = whole, work.auc_of(best_within(trials, whole))
    return {f"Optuna, {count} trials": peer, "urace, the same settings": ours}


def report(runs: dict[str, list[dict]]) -> None:
    """A row for each method. The first is the peer, and each gap to it has a standard error."""
    every = [run for table in runs.values() for run in table]
    peer, rows = next(iter(every[0])), []
    for method in sorted(every[0], key=lambda name: name.startswith("urace")):
        gaps = [[run[method][1] - run[peer][1] for run in table] for table in runs.values()]
        error = np.sqrt(np.sum(stats.sem(gaps, axis=1) ** 2)) / len(gaps)
        means = [np.mean([run[method][1] for run in table]) for table in runs.values()]
        share = np.mean([run[method][0] / run[peer][0] for run in every])
        aucs = (f"{auc:.4f}" for auc in (*means, np.mean(means)))
        rows.append([method, f"{share:.2f}", *aucs, f"{np.mean(gaps):+.4f} ± {error:.4f}"])
    print_table(["", "time", *runs, "mean", "less the peer's"], rows)
    print(f"The peer took {np.mean([run[peer][0] for run in every]):.0f} s a run.\n")


def main() -> None:
    options = parser(__doc__, data=True)
    options.add_argument("--only", choices=["folds", "hold-out"])
    options.add_argument("--seeds", type=int, default=sized(5, 2))
    args = options.parse_args()
    race(shuffled_work(args.data, TABLES[0], 0), None, 1)  # compiles the kernels
    if args.only != "hold-out":
        runs = defaultdict(list)
        for seed in range(args.seeds):
            for table in sized(TABLES, TABLES[:1]):
                runs[table].append(on_folds(shuffled_work(args.data, table, seed)))
                print(table, seed, runs[table][-1], flush=True)
        report(runs)
    if args.only != "folds":
        report({"flights_3h": [on_hold_out(hold_out_work(args.data, seed)) for seed in range(2)]})


if __name__ == "__main__":
    main()
