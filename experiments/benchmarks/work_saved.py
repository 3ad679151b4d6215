"""The share of scores that each rule computes, on real scores of 32 models.

Each race is on 30,000 rows drawn with replacement from a table, so the table is the population
and its best model is known. The oracle plays the same blocks as `betting`, but is told each
candidate's best single rival and stake from the whole table.
"""

import math
from functools import partial

import numpy as np
from sklearn.metrics import average_precision_score, roc_auc_score

import urace
from experiments._common import SCORE_TABLES, best_time, labelled, parser, print_table
from urace.metrics import AUCBlock, Batch, Bets, resolve_metric
from urace.race.rules._games import AUCGame
from urace.race.rules._protocol import Ahead, Held

ROWS = 30_000
DELTA = 0.05
VARIANTS = {
    "betting, class_ratio=2": {"class_ratio": 2},
    "normal": {"rule": "normal"},
    "normal, average precision": {"metric": "average_precision"},
}


def oracle_bets(y, scores):
    """Each candidate's growth rate and stake against each rival, from the whole table."""
    measure, batch = resolve_metric("roc_auc"), Batch(np.arange(scores.shape[1]), y, scores.T)
    auc = measure.value(batch)
    covariance = np.cov(measure.influence(batch)) * min(y.sum(), (~y).sum()) * len(y)
    own = np.diag(covariance)
    gap = auc[None, :] - auc[:, None]
    moment = own[None, :] + own[:, None] - 2 * covariance + gap**2 + 1e-300
    stake = np.clip(gap / moment, 0, 0.9)
    return stake * gap - stake**2 * moment / 2, stake


def oracle_work(y, scores, growth, stake):
    live = np.arange(scores.shape[1])
    wealth = np.zeros(len(live))
    start = units = calls = 0
    while start < len(y) and len(live) > 1:
        ahead = Ahead(len(y) - start, y[start:])
        stop = start + (AUCGame.block_end(units, Held(0, 0), ahead) or ahead.rows)
        calls += len(live) * (stop - start)
        if stop < len(y):
            game = AUCGame(AUCBlock(y[start:stop], scores[start:stop, live].T))
            rivals = growth[np.ix_(live, live)].argmax(axis=1)
            bet = stake[live, live[rivals]]
            pairs = np.column_stack([rivals, np.arange(len(live))])
            wealth[live] += game.settle(Bets(0 * bet, pairs, np.column_stack([bet, -bet])))[0]
            live = live[wealth[live] < -math.log(DELTA)]
            units += game.block.units
        start = stop
    return calls / scores.size


def draws(y, scores, seeds):
    for seed in range(seeds):
        rows = np.random.default_rng(seed).integers(len(y), size=ROWS)
        yield y[rows], scores[rows]


def measure(y, scores, seeds, paper_seeds):
    """Mean work and survivors by rule, how often `betting` dropped the best, and some times."""
    best = str(np.argmax([roc_auc_score(y, column) for column in scores.T]))
    work, left = {}, {}
    for rule in ("hoeffding", "bernstein", "betting"):
        samples = draws(y, scores, seeds if rule == "betting" else paper_seeds)
        results = [urace.run_race(*sample, rule=rule, shuffle=False) for sample in samples]
        work[rule] = np.mean([result.work for result in results])
    left[rule] = np.mean([len(result.survivors) for result in results])
    lost = np.mean([best not in result.survivors for result in results])
    for name, options in VARIANTS.items():
        results = [
            urace.run_race(*sample, shuffle=False, **options) for sample in draws(y, scores, seeds)
        ]
        work[name] = np.mean([result.work for result in results])
        left[name] = np.mean([len(result.survivors) for result in results])
    bets = oracle_bets(y, scores)
    work["oracle"] = np.mean([oracle_work(*sample, *bets) for sample in draws(y, scores, seeds)])
    labels, table = next(draws(y, scores, 1))
    table = np.asfortranarray(table)
    times = {}
    for metric, peer in (
        ("roc_auc", roc_auc_score),
        ("average_precision", average_precision_score),
    ):
        times[f"a race by {metric}"] = best_time(
            partial(urace.run_race, labels, table, metric=metric)
        )
        times[f"{peer.__name__} on every column"] = best_time(partial(each, peer, labels, table))
    return work, left, lost, times


def each(peer, labels, table):
    return [peer(labels, column) for column in table.T]


def main():
    options = parser(__doc__, data=True)
    options.add_argument("--seeds", type=int, default=20)
    options.add_argument("--paper-seeds", type=int, default=20, help="for the paper's two rules")
    args = options.parse_args()
    if args.quick:
        args.seeds = args.paper_seeds = 1
    found = []
    for name in SCORE_TABLES:
        scores, y = labelled(args.data, "scores", name)
        found.append(measure(y == 1, scores, args.seeds, args.paper_seeds))
    work, left, lost, times = zip(*found, strict=True)

    def row(title, values, spec):
        return [title, *(format(value, spec) for value in [*values, np.mean(values)])]

    rows = [row(rule, [table[rule] for table in work], ".3f") for rule in work[0]]
    rows += [row(f"survivors: {rule}", [table[rule] for table in left], ".1f") for rule in left[0]]
    rows.append(row("races in which betting dropped the best", lost, ".0%"))
    rows += [
        row(f"{name}, ms", [1000 * table[name] for table in times], ".0f") for name in times[0]
    ]
    print_table(["", *SCORE_TABLES, "mean"], rows)


if __name__ == "__main__":
    main()
