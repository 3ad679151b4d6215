"""A plan's power, beside that of plain simulation; and how often a small pilot's range is right.

Each population is a table whose rows are redrawn independently. The plan is for its true gap.
"""

import time
import warnings

import numpy as np

import urace
from experiments._common import labelled, parser, print_table, rate, read, sized


def right_or_wrong(gain, disagreement):
    wins, losses = (round(5000 * (disagreement + sign * gain)) for sign in (1, -1))
    gaps = np.repeat([1, -1, 0], [wins, losses, 10_000 - wins - losses])
    return None, 1.0 * (gaps >= 0), 1.0 * (gaps <= 0)


def two_models(data, table, metric, places):
    """Those at two places in the table's ranking, the better first."""
    scores, y = labelled(data, "scores", table)
    scores = scores[:, (scores.min(axis=0) >= 0) & (scores.max(axis=0) <= 1)]
    scores = 1 * (scores > 0.5) if metric == "f1" else scores
    standings = urace.rank(y, scores, metric=metric, method="normal").standings
    return y, *(scores[:, int(standings[place].name)] for place in places)


def cases(data):
    """A name, a population, and the arguments of its plan."""
    for gain, share, options in [
        (0.01, 0.1, {}),
        (0.01, 0.1, {"method": "betting"}),
        (0.2, 0.3, {}),
        (0.01, 0.012, {}),
        (0.05, 0.2, {"method": "normal", "power": 0.95}),
        (0.05, 0.2, {"power": 0.5, "delta": 0.01}),
        (0.03, 0.1, {"race": True}),
        (0.03, 0.1, {"race": True, "method": "normal"}),
    ]:
        name = f"disagreement {share}"
        yield name, right_or_wrong(gain, share), options | {"disagreement": share}
    values = read(data, "items", "natural_qa").to_numpy()
    values = values[:, np.argsort(-values.mean(axis=0))[[2, 12]]]
    yield "natural_qa", (None, *values.T), {}
    for table, metric, options in [
        ("magic", "roc_auc", {}),
        ("magic", "roc_auc", {"race": True}),
        ("mammography", "roc_auc", {"method": "delong"}),
        ("adult", "brier", {}),
        ("adult", "f1", {}),
        ("magic", "average_precision", {}),
    ]:
        pair = two_models(data, table, metric, (0, 24))
        yield f"{table}, {metric}", pair, options | {"metric": metric}
    pair = two_models(data, "magic", "roc_auc", (0, 24))
    yield "magic, recall_at_fpr(0.05)", pair, {"metric": urace.Metric.recall_at_fpr(0.05)}
    own = urace.Metric.from_function(lambda y, p: p[y == 1].mean() - p[y == 0].mean(), True)
    yield "magic, a function", [part[::10] for part in pair], {"metric": own}


def shows(population, plan, metric, rng):
    y, a, b = population
    rows = rng.integers(len(a), size=plan.rows)
    y, a, b = None if y is None else y[rows], a[rows], b[rows]
    if plan.race:
        metric = urace.Metric(None, (0, 1), greater_is_better=True) if y is None else metric
        return urace.run_race(y, {"a": a, "b": b}, metric=metric, rule=plan.method).winner == "a"
    result = urace.compare(y, a, b, metric=metric, method=plan.method, delta=plan.delta)
    return result.low > 0 if result.greater_is_better else result.high < 0


def powers(data, races_only):
    rng, runs = np.random.default_rng(1), sized(1000, 5)
    for name, population, options in list(cases(data))[:: sized(1, 8)]:
        if races_only and not options.get("race"):
            continue
        metric = options.get("metric", "roc_auc")
        gain = abs(urace.compare(*population, metric=metric, method="normal").difference)
        pilot = {} if "disagreement" in options else {"pilot": population}
        start = time.process_time()
        plan = urace.plan(gain, **options, **pilot)
        seconds = time.process_time() - start
        shown = sum(shows(population, plan, metric, rng) for _ in range(runs))
        how = f"{'race, ' * plan.race}{plan.method}"
        figures = f"{gain:.3g}", f"{plan.rows:,}", plan.power, rate(shown, runs)
        yield [name, how, *figures, f"{seconds:.1f} s"]


def small_pilots(data):
    """The truth is the plan from the whole population, for the same gain."""
    rng, runs = np.random.default_rng(2), sized(100, 2)
    for name, population, gain, options in [
        ("disagreement 0.1", right_or_wrong(0.02, 0.1), 0.02, {}),
        (
            "magic, roc_auc",
            two_models(data, "magic", "roc_auc", (0, 24)),
            0.02,
            {"method": "normal"},
        ),
    ]:
        truth = urace.plan(gain, pilot=population, **options).rows
        for size in (50, 300):
            plans = []
            for _ in range(runs):
                rows = rng.integers(len(population[1]), size=size)
                pilot = [None if part is None else part[rows] for part in population]
                try:
                    plans.append(urace.plan(gain, pilot=pilot, **options))
                except ValueError:
                    continue
            right = sum(plan.low <= truth <= plan.high for plan in plans)
            span = np.median([plan.high / plan.low for plan in plans] or [np.nan])
            yield [name, size, runs - len(plans), right, len(plans) - right, f"{span:.1f}"]


def main():
    options = parser(__doc__, data=True)
    options.add_argument("--part", choices=["power", "races", "pilots"], help="run only this")
    args = options.parse_args()
    warnings.simplefilter("ignore", urace.DependenceWarning)
    if args.part != "pilots":
        header = ["population", "method", "gain", "rows", "power asked", "simulated", "time"]
        print_table(header, powers(args.data, args.part == "races"))
    if args.part in (None, "pilots"):
        header = ["population", "pilot's rows", "refused", "range right", "wrong", "high / low"]
        print_table(header, small_pilots(args.data))


if __name__ == "__main__":
    main()
