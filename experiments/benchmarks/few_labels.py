"""The labels that LabelRace needs to certify a winner, beside labelling rows in random order.

Random order is `race_items(scope="this_set")` for accuracy, and `run_race` for the AUC; a race that
ends with no winner counts as the whole pool. LabelRace is asked for 25 labels at a time, or a
tenth of those so far if that is more, and pays for every label of its last batch.
"""

import time
import warnings

import numpy as np
from sklearn.metrics import roc_auc_score

import urace
from experiments._common import SCORE_TABLES, labelled, parser, print_table

PREDICTION_TABLES = ("pacs", "qnli", "sst2", "domain_drift")
WORK = [
    *(("accuracy", "scores", name, 0.005) for name in SCORE_TABLES),
    *(("accuracy", "predictions", name, 0.01) for name in PREDICTION_TABLES),
    *(("roc_auc", "scores", name, 0.01) for name in SCORE_TABLES),
]
EARLY = (25, 50, 100)


def chosen_rows(y, table, metric, tolerance, seed):
    """The labels spent, the leader after each of EARLY and at the end, and the slowest ask."""
    race = urace.LabelRace(table, metric=metric, tolerance=tolerance, random_state=seed)
    spent, leaders, slowest = 0, [], 0.0
    while not race.done:
        start = time.process_time()
        rows = race.ask(max(25, spent // 10))
        slowest = max(slowest, time.process_time() - start)
        race.tell(rows, y[rows])
        spent += len(rows)
        if spent in EARLY:
            leaders.append(int(race.result().leader))
    leaders += [int(race.result().winner)] * (len(EARLY) + 1 - len(leaders))
    return spent, leaders, slowest


def random_rows(y, table, metric, tolerance, seed):
    """The labels spent, and who is best on the first rows of a random order."""
    settings = {"tolerance": tolerance, "random_state": seed, "progress": False}
    if metric == "roc_auc":
        result = urace.run_race(y, table, **settings)
    else:
        result = urace.race_items(None, right(y, table), scope="this_set", **settings)
    order = np.random.default_rng(seed).permutation(len(y))
    leaders = [values(y[order[:n]], table[order[:n]], metric).argmax() for n in EARLY]
    return result.rows if result.winner else len(y), leaders


def right(y, table):
    guesses = table > 0.5 if (table % 1).any() else table
    return (guesses == y[:, None]).astype(float)


def values(y, table, metric):
    if metric == "accuracy" or y.min() == y.max():
        return right(y, table).mean(axis=0)
    return np.array([roc_auc_score(y, column) for column in table.T])


def measure(args, metric, kind, name, tolerance, ratios):
    table, y = labelled(args.data, kind, name)
    table, y = table[: args.rows], y[: args.rows]
    truth = values(y, table, metric)
    is_near = truth >= truth.max() - tolerance - 1e-12
    both = (
        zip(*(race(y, table, metric, tolerance, seed) for seed in range(args.seeds)), strict=True)
        for race in (chosen_rows, random_rows)
    )
    (spent, leaders, slowest), (at_random, random_leaders) = both
    ratios.setdefault(metric, []).append(np.median(spent) / np.median(at_random))
    near, random_near = (is_near[np.array(each)].mean(axis=0) for each in (leaders, random_leaders))
    return [
        metric,
        name,
        f"{np.median(at_random):,.0f}",
        f"{np.median(spent):,.0f}",
        f"{ratios[metric][-1]:.3f}",
        round(args.seeds * (1 - near[-1])),
        *(", ".join(f"{share:.0%}" for share in each[:3]) for each in (near, random_near)),
        f"{np.median(slowest):.2f}",
    ]


def main():
    options = parser(__doc__, data=True)
    options.add_argument("--seeds", type=int, default=20)
    args = options.parse_args()
    args.seeds, args.rows = (1, 500) if args.quick else (args.seeds, None)
    warnings.simplefilter("ignore", urace.DependenceWarning)
    header = ["metric", "table", "random order", "LabelRace", "ratio", "wrong winners"]
    header += ["leader within tolerance after 25, 50, 100", "the same at random", "slowest ask, s"]
    ratios = {}
    print_table(header, (measure(args, *work, ratios) for work in WORK))
    for metric, each in ratios.items():
        print(f"The median ratio for {metric} is {np.median(each):.3f}.")


if __name__ == "__main__":
    main()
