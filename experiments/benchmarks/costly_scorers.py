"""The share of calls that it takes to find the best of 80 to 83 language models on a benchmark.

Each race reads a table's questions in a new random order, with the models in a new order too, so
that no tie is broken in the best one's favour.
"""

import warnings

import numpy as np

import urace
from experiments._common import parser, print_table, read, sized

TABLES = ["gsm", "med_qa", "mmlu", "math", "commonsense"]


def outcome(values, seed, share=None, **options):
    """A race's work, and whether it certified, whether it picked the set's best, and survivors."""
    rng = np.random.default_rng(seed)
    values = rng.permutation(values, axis=1)
    totals = values.sum(axis=0)
    if share and not options:  # every model on the same few items
        seen = rng.permutation(values)[: int(share * len(values))]
        return seen.size / values.size, False, totals[seen.sum(0).argmax()] == totals.max(), 1
    budget = share and int(share * values.size)
    result = urace.race_items(None, values, budget=budget, random_state=seed, **options)
    is_best = totals[int(result.leader)] == totals.max()
    return result.work, result.winner is not None, is_best, len(result.survivors)


WAYS = {
    "betting, this set": {"scope": "this_set"},
    "betting, the population": {"scope": "population"},
    **{f"rejects, {s:.0%}": {"rule": "rejects", "share": s} for s in (0.05, 0.1, 0.15)},
    "the same few items for all": {"share": 0.15},
}


def row(name, tables, orders):
    runs = [[outcome(values, seed, **WAYS[name]) for seed in range(orders)] for values in tables]
    by_table = np.mean(runs, axis=1)
    work, certified, best, survivors = by_table.mean(axis=0)
    shares = [f"{share:.3f}" for share in (*by_table[:, 0], work)]
    return [name, *shares, f"{certified:.1%}", f"{best:.1%}", f"{survivors:.1f}"]


def main():
    options = parser(__doc__, data=True)
    options.add_argument("--orders", type=int, default=sized(100, 1))
    args = options.parse_args()
    warnings.simplefilter("ignore", urace.DependenceWarning)  # a benchmark is in order of topic
    tables = [read(args.data, "items", name).to_numpy().astype(float) for name in TABLES]
    header = ["", *TABLES, "mean", "certified", "picked the set's best", "survivors"]
    print_table(header, (row(name, tables, args.orders) for name in WAYS))


if __name__ == "__main__":
    main()
