"""What each goal costs: the share of calls, or of dollars, against calling everything.

Every race is about the set of questions itself, with no tolerance, and has its own order of
questions and of models. A gate is between two models drawn from the best twenty.
"""

import warnings

import numpy as np

import urace
from experiments._common import parser, print_table, read

TABLES = ["gsm", "med_qa", "mmlu", "math", "commonsense"]
MARGIN, WITHIN = -0.02, 0.05


def race(values, goal, seed):
    return urace.race_items(None, values, goal=goal, scope="this_set", random_state=seed)


def top(values, seed, k):
    values = np.random.default_rng(seed).permutation(values, axis=1)
    result, totals = race(values, urace.Top(k) if k > 1 else None, seed), values.sum(axis=0)
    return result.work, min(totals[int(name)] for name in result.selected) >= np.sort(totals)[-k]


def gate(values, seed):
    best = np.argsort(-values.sum(axis=0), kind="stable")[:20]
    pair = values[:, np.random.default_rng(seed).choice(best, 2, replace=False)]
    result = race(pair, urace.Gate("0", MARGIN), seed)
    passes = pair[:, 1].mean() - pair[:, 0].mean() >= MARGIN - 1e-12
    return result.work, (result.decisions["1"] == "pass") == passes


def in_dollars(values, costs, seed, cheapest):
    """A model's price is its mean cost. The race pays what each attempt really cost."""
    prices, behind = costs.mean(axis=0), values.mean(axis=0).max() - values.mean(axis=0)
    paid = []

    def scorer(model):
        return lambda item: paid.append(costs[item, model]) or values[item, model]

    result = urace.race_items(
        range(len(values)),
        {model: scorer(model) for model in range(len(prices))},
        goal=urace.Cheapest(dict(enumerate(prices)), WITHIN) if cheapest else None,
        scope="this_set",
        random_state=seed,
    )
    right = np.where(behind <= WITHIN * cheapest + 1e-12, prices, np.inf)
    winner = int(result.winner)
    return sum(paid) / costs.sum(), right[winner] == right.min() if cheapest else behind[
        winner
    ] == 0


def main():
    options = parser(__doc__, data=True)
    options.add_argument("--orders", type=int, default=40)
    args = options.parse_args()
    seeds = range(2 if args.quick else args.orders)
    warnings.simplefilter("ignore", urace.DependenceWarning)
    tables = [read(args.data, "items", name).to_numpy().astype(float) for name in TABLES]

    def row(name, one, repeats=1):
        runs = [[one(values, seed) for seed in range(repeats * len(seeds))] for values in tables]
        work, right = np.mean(runs, axis=1).T
        return [name, *(f"{share:.3f}" for share in (*work, work.mean())), f"{right.mean():.1%}"]

    ways = [
        ("the best", lambda values, seed: top(values, seed, 1)),
        ("the top 3", lambda values, seed: top(values, seed, 3)),
        (f"a gate at {MARGIN}", gate, 5),
    ]
    print_table(["share of calls", *TABLES, "mean", "right"], (row(*way) for way in ways))

    long = read(args.data, "priced", "swebench_verified")
    values, costs = (
        long.pivot("model", index="item", values=column).drop("item").to_numpy().astype(float)
        for column in ("resolved", "cost_usd")
    )
    rows = []
    for name, cheapest in (("the best", False), (f"the cheapest within {WITHIN}", True)):
        share, right = np.mean(
            [in_dollars(values, costs, seed, cheapest) for seed in range(5 * len(seeds))], axis=0
        )
        rows.append([name, f"{share:.3f}", f"{right:.1%}"])
    print_table(["swebench_verified", "share of dollars", "right"], rows)


if __name__ == "__main__":
    main()
