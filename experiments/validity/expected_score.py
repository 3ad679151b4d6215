"""How far `best_score_`, `expected_score_` and nested cross-validation miss what the pick scores.

Each run searches 54 settings of a tree on fresh rows. The truth is the refitted pick's score on
8,000 other rows. `--only prefer` measures how often `prefer=` picks as it would from every score.
"""

import time
from collections import defaultdict
from unittest import mock

import numpy as np
from scipy import stats
from sklearn.base import clone
from sklearn.model_selection import cross_val_score
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import urace
from experiments._common import labelled, parser, print_table, read, sized
from urace.search import _base

GRID = {
    "max_depth": [2, 3, 4, 6, 8, 12],
    "min_samples_leaf": [2, 10, 30],
    "max_features": [0.2, 0.5, 1.0],
}
TABLES = ("credit_default", "magic", "adult", "labels shuffled", "california_housing")
# The rows, the sampler, the runs on each table, and how many of those are also nested.
DESIGNS = sized([(400, None, 50, 6), (4000, None, 12, 0), (400, "tpe", 16, 0)], [(200, None, 2, 2)])


def load(data, table: str) -> tuple:
    """The rows, the tree and the metric."""
    if table == "california_housing":
        frame = read(data, "regression", table)
        X, y = frame.drop("target").to_numpy().astype(float), frame["target"].to_numpy()
        return X, y, DecisionTreeRegressor(random_state=0), "r2"
    X, y = labelled(data, "tables", "magic" if table == "labels shuffled" else table)
    y = np.random.default_rng(0).permutation(y) if table == "labels shuffled" else y
    return X, y, DecisionTreeClassifier(random_state=0), "roc_auc"


def with_interval(scores: np.ndarray) -> tuple[float, float, float]:
    return scores.mean(), *stats.t.interval(0.95, len(scores) - 1, scores.mean(), stats.sem(scores))


def run(work: tuple, rows: int, sampler: str | None, seed: int, nested: bool) -> dict:
    """For each estimate: its error, whether it covers, its width, and its cost in searches."""
    X, y, tree, scoring = work
    order = np.random.default_rng([rows, seed]).permutation(len(y))
    seen, new = order[:rows], order[rows : rows + 8000]
    search = urace.RaceSearchCV(tree, GRID, scoring=scoring)
    if sampler:
        options = {"sampler": sampler, "n_iter": 30, "random_state": seed}
        search = urace.RandomizedRaceSearchCV(tree, GRID, scoring=scoring, **options)
    spent, expectation = [], _base.expectation

    def timed(*arguments):
        start = time.process_time()
        found = expectation(*arguments)
        spent.append(time.process_time() - start)
        return found

    start = time.process_time()
    with mock.patch.object(_base, "expectation", timed):
        search.fit(X[seen], y[seen])
    whole, score = time.process_time() - start, search.expected_score_
    found = {
        "`best_score_`": (*with_interval(np.array(search.race_.standings[0].scores)), 0.0),
        "`expected_score_`": (score.estimate, score.low, score.high, spent[0] / whole),
    }
    if nested:
        start = time.process_time()
        scores = cross_val_score(clone(search), X[seen], y[seen], scoring=scoring)
        found["nested"] = *with_interval(scores), (time.process_time() - start) / whole
    truth = search.score(X[new], y[new])
    return {
        name: (estimate - truth, low <= truth <= high, high - low, cost)
        for name, (estimate, low, high, cost) in found.items()
    }


def expected_rows(works: dict):
    for rows, sampler, runs, nested in DESIGNS:
        found = defaultdict(lambda: defaultdict(list))
        for table, work in works.items():
            for seed in range(runs):
                for name, figures in run(work, rows, sampler, seed, seed < nested).items():
                    found[name][table].append(figures)
        for name, by_table in found.items():
            figures = np.array(list(by_table.values()))  # by table, run and figure
            cells = [f"{bias:+.3f}; {covers:.2f}" for bias, covers, *_ in figures.mean(axis=1)]
            bias, covers, width, cost = figures.mean(axis=(0, 1))
            error = stats.sem(figures[:, :, 0], axis=None)
            design = f"{rows:,} rows{', TPE' * bool(sampler)}; {figures.shape[1]} runs"
            together = f"{bias:+.4f} ± {error:.4f}; {covers:.2f}"
            yield design, name, *cells, together, f"{width:.3f}", f"{cost:.1%}"


def prefer_row(table: str, work: tuple) -> list:
    """The shallowest tree within a standard error, raced and from the whole table."""
    X, y, tree, scoring = work
    found = []
    for seed in range(runs := sized(12, 2)):
        rows = np.random.default_rng(seed).choice(len(y), sized(1000, 200), replace=False)
        raced, whole = (
            urace.RaceSearchCV(
                tree, GRID, scoring=scoring, caution=caution, prefer=lambda p: p["max_depth"]
            ).fit(X[rows], y[rows])
            for caution in (2, np.inf)
        )
        found.append((raced.best_index_ == whole.best_index_, raced.race_.work))
    same, work = np.sum(found, axis=0)
    return [table, f"{same:.0f} of {runs}", f"{work / runs:.2f}"]


def main() -> None:
    options = parser(__doc__, data=True)
    options.add_argument("--only", choices=["expected", "prefer"])
    args = options.parse_args()
    works = {table: load(args.data, table) for table in TABLES}
    run(works["magic"], 200, None, 0, False)  # compiles the kernels
    if args.only != "prefer":
        header = ["bias; coverage", "", *TABLES, "all", "width", "more time"]
        print_table(header, expected_rows(works))
    if args.only != "expected":
        real = (prefer_row(table, works[table]) for table in TABLES if table != "labels shuffled")
        print_table(["", "same pick", "share of fits"], real)


if __name__ == "__main__":
    main()
