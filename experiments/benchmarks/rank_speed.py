"""The time of `rank`, with every guaranteed interval, beside `roc_auc_score` on each candidate."""

import math
import time
import warnings
from functools import partial

import numpy as np
from sklearn.metrics import roc_auc_score

import urace
from experiments._common import SCORE_TABLES, best_time, labelled, parser, print_table


def score_each(y, scores):
    return [roc_auc_score(y, column) for column in scores.values()]


def once(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def times(y, scores):
    """Those of `rank` and of the peer. Millions of rows are timed once."""
    timer = partial(best_time, repeats=3) if len(y) < 10**6 else once
    return [timer(partial(work, y, scores)) for work in (urace.rank, score_each)]


def on_tables(data, rows):
    for table in SCORE_TABLES:
        matrix, y = labelled(data, "scores", table)
        drawn = np.random.default_rng(0).integers(len(y), size=rows)
        ours, theirs = times(y[drawn], {k: column[drawn] for k, column in enumerate(matrix.T)})
        yield [table, f"{ours:.2f} s", f"{theirs:.2f} s", f"{ours / theirs:.2f}"]


def as_rows_grow(powers):
    for rows in (10**power for power in powers):
        rng = np.random.default_rng(0)
        y, shared = rng.random(rows) < 0.3, rng.normal(size=rows)
        scores = {k: (1 + k / 50) * y + shared + rng.normal(size=rows) / 2 for k in range(5)}
        both = times(y, scores)
        each = [f"{1e9 * seconds / (5 * rows * math.log2(rows)):.0f}" for seconds in both]
        yield [f"{rows:,}", *(f"{seconds:.2f} s" for seconds in both), " and ".join(each)]


def main():
    options = parser(__doc__, data=True)
    args = options.parse_args()
    warnings.simplefilter("ignore", urace.DependenceWarning)
    rows, heading = 1000 if args.quick else 30_000, ["`rank`", "`roc_auc_score` on each"]
    print_table([f"32 candidates on {rows:,} rows", *heading, "ratio"], on_tables(args.data, rows))
    powers = (3, 4) if args.quick else (5, 6, 7)
    print_table(["5 candidates on", *heading, "ns for each of K·n·log₂ n"], as_rows_grow(powers))


if __name__ == "__main__":
    main()
