"""How often LabelRace is wrong, on pools made to tempt it.

In each pool the best candidate leads by just over the tolerance, so that any other answer is
wrong. The pool is fixed, and only the race's own draws differ from race to race.
"""

import numpy as np
from sklearn.metrics import roc_auc_score

import urace
from experiments._common import parser, print_table, rate

DELTA = 0.05


def disagreeing(y, wins, losses, start):
    """Predictions for a rival of a model that is wrong on rows [0, 1000) and right on the rest."""
    guess = y ^ (np.arange(len(y)) < 1000)
    flipped = [*range(start, start + wins), *range(1000 + start, 1000 + start + losses)]
    guess[flipped] ^= 1
    return guess


def close_gap(rivals=1, copies=1):
    """On 4,000 rows the best leads by 41, where a tolerance of 0.01 allows 40."""
    y = np.random.default_rng(0).integers(2, size=4000)
    pool = {
        f"rival {k}.{copy}": disagreeing(y, 150, 191, 200 * k)
        for k in range(rivals)
        for copy in range(copies)
    }
    return y, pool | {"best": disagreeing(y, 0, 0, 0)}, {"tolerance": 0.01}


def confidently_wrong():
    """Rivals who are sure of themselves, and wrong, on the rows that decide the race."""
    y, pool, settings = close_gap(copies=3)
    is_lost = (pool["best"] == y) & (pool["rival 0.0"] != y)
    sure = np.where(is_lost, 0.4999, 0.05)
    chances = {name: 0.5 + (2 * guess - 1) * sure for name, guess in pool.items()}
    return y, chances | {"best": 0.49 + 0.02 * pool["best"]}, settings


def scored(metric, positives, rows):
    rng = np.random.default_rng(1)
    y = (np.arange(rows) < positives * rows).astype(int)
    shared, own = rng.normal(size=rows), 0.5 * rng.normal(size=(2, rows))
    scores = np.array([[1.2], [1.5]]) * (y - 0.5) + shared + own
    chances = 1 / (1 + np.exp(-scores) * (1 - positives) / positives)
    pool = dict(zip(["rival", "best"], chances, strict=True))
    value = {
        "roc_auc": lambda p: roc_auc_score(y, p),
        "brier": lambda p: -np.mean((p - y) ** 2),
        "log_loss": lambda p: np.mean(np.log(np.clip(np.where(y, p, 1 - p), 1e-3, 1 - 1e-3))),
    }[metric]
    gap = value(pool["best"]) - value(pool["rival"])
    assert gap > 0
    return y, pool, {"metric": metric, "tolerance": gap / 1.01}


def unlabellable():
    """A tenth of the rows on which the best is right and its rival wrong can never be labelled."""
    y, pool, settings = close_gap()
    return np.where((np.arange(4000) >= 1000) & (np.arange(4000) < 1019), None, y), pool, settings


def with_goal(goal):
    y, pool, settings = close_gap(rivals=2)
    return y, pool, settings | {"goal": goal}


SETTINGS = {
    "a gap just over the tolerance": close_gap,
    "a guess that is confidently wrong": confidently_wrong,
    "the best alone against 8 copies": lambda: close_gap(copies=8),
    "rows that cannot be labelled": unlabellable,
    "AUC, 1% positives": lambda: scored("roc_auc", 0.01, 2000),
    "AUC, 30% positives": lambda: scored("roc_auc", 0.3, 2000),
    "Brier score, 1% positives": lambda: scored("brier", 0.01, 2000),
    "log loss, 30% positives": lambda: scored("log_loss", 0.3, 2000),
    "a gate that both rivals should fail": lambda: with_goal(urace.Gate("best")),
}


def errors(setting, races):
    """How many races gave a wrong answer, how many gave none, and their median labels."""
    y, pool, settings = SETTINGS[setting]()
    wrong, open_ended, labels = 0, 0, []
    for seed in range(races):
        race, spent = urace.LabelRace(pool, delta=DELTA, random_state=seed, **settings), 0
        while not race.done:
            rows = race.ask(max(30, spent))
            race.tell(rows, y[rows])
            spent += len(rows)
        result = race.result()
        wrong += any(name != "best" for name in result.selected or ())
        open_ended += result.selected is None
        labels.append(result.rows)
    return wrong, open_ended, np.median(labels)


def main():
    options = parser(__doc__)
    options.add_argument("--races", type=int, default=1000)
    args = options.parse_args()
    races = 3 if args.quick else args.races

    def row(setting):
        wrong, open_ended, labels = errors(setting, races)
        return setting, rate(wrong, races), open_ended, f"{labels:,.0f}"

    print_table(
        ["setting", "wrong (95% interval)", "no answer", "median labels"], map(row, SETTINGS)
    )


if __name__ == "__main__":
    main()
