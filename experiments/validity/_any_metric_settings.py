"""Settings for validity.py: any metric, weights, groups and the goals.

A metric's setting draws its rows from a large fixed table, which is then the population, so each
candidate's true value is known exactly. The tolerance is just under the best one's lead. With no
tolerance, a coin swaps the two candidates on each row or group, which makes them exactly equal.
"""

from functools import cache, partial

import numpy as np
from scipy.special import expit, softmax

import urace
from urace._validation import Classes
from urace.metrics import MeanOverGroups, resolve_metric

DELTA = 0.05
POPULATION = 120_000
GROUP = 25  # rows


@cache
def population(kind, positives=0.3, count=2):
    """Labels, and candidates' predictions, of which the first are the best."""
    rng = np.random.default_rng(0)
    shape = (count, POPULATION)
    skill = np.where(np.arange(count) == 0, 1.8, 1.5)[:, None]
    noise = 0.8 * rng.normal(size=POPULATION) + 0.6 * rng.normal(size=shape)
    if kind in ("numbers", "outliers"):
        y, errors = rng.normal(size=POPULATION), noise / skill
        if kind == "outliers":  # the second is usually the closer, and rarely far off
            errors[1] = 0.6 * errors[1] + 9 * (rng.random(POPULATION) < 0.003)
        return y, y + errors
    if kind == "classes":
        y = rng.choice(4, POPULATION, p=[0.5, 0.3, 0.15, 0.05])
        signal = skill[..., None] * np.eye(4)[y] + rng.normal(size=(POPULATION, 4))
        return y, softmax(signal + 0.6 * rng.normal(size=(*shape, 4)), axis=2)
    y = rng.random(POPULATION) < positives
    if kind == "groups":  # each group favours some candidate
        skill = skill + 0.5 * rng.normal(size=(count, POPULATION // GROUP)).repeat(GROUP, axis=1)
    chances = expit(skill * y + noise - 1.2)
    if kind == "seldom":  # they differ on one row in 250, where the first is usually right
        differs, first_right = rng.random((2, POPULATION)) < [[0.004], [0.8]]
        chances = np.where(differs, [y == first_right, y != first_right], chances[0])
    return y, chances


@cache
def weights_of(uneven):
    return np.random.default_rng(1).lognormal(0, uneven, POPULATION) if uneven else None


@cache
def lead(metric, uneven, over_groups, *table):
    """By how much the first candidate beats the next best, in the population."""
    y, predictions = population(*table)
    measure = resolve_metric(metric)
    targets, classes = measure.targets(y, Classes())
    values = np.stack([measure.values(targets, row, classes, "") for row in predictions])
    ids, weights, groups = np.arange(len(values)), weights_of(uneven), np.arange(len(y)) // GROUP
    if over_groups:
        rows = measure.usable_groups(targets, weights, groups)[groups]
        codes = np.unique(groups[rows], return_inverse=True)[1]
        measure = MeanOverGroups(measure)
        batch = measure.batch(ids, targets[rows], values[:, rows], None, codes)
    else:
        batch = measure.batch(ids, targets, values, weights)
    truth = measure.value(batch) * (1 if measure.greater_is_better else -1)
    assert truth.argmax() == 0
    return truth[0] - truth[1:].max()


def errs(rng, metric, kind="two", *, positives=0.3, count=2, rows=2000, groups=0, **options):
    """Whether the winner is wrong; or, among equals, whether the first is dropped."""
    table, uneven = (kind, positives, count), options.pop("uneven", 0)
    y, predictions = population(*table)
    size, units = (GROUP, groups) if groups else (1, rows)
    drawn = (size * rng.integers(POPULATION // size, size=units)[:, None] + np.arange(size)).ravel()
    predictions, weights = predictions[:, drawn], weights_of(uneven)
    if equal := options.pop("equal", False):
        order = rng.permuted(np.tile(np.arange(count)[:, None], units), axis=0).repeat(size, axis=1)
        predictions = predictions[order, np.arange(len(drawn))]
    else:
        over_groups = bool(groups) and not options.get("pooled")
        options["tolerance"] = lead(metric, uneven, over_groups, *table) / 1.01
    candidates = dict(enumerate(predictions))
    if options.pop("as_models", False):  # whose predictions cost, so that the race stops early
        candidates = {name: column.take for name, column in candidates.items()}
    result = urace.run_race(
        y[drawn],
        candidates,
        X=np.arange(len(drawn)),
        metric=metric,
        sample_weight=None if weights is None else weights[drawn],
        groups=np.arange(len(drawn)) // size if groups else None,
        **{"rule": "normal", "delta": DELTA, **options},
    )
    return "0" not in result.survivors if equal else result.winner not in (None, "0")


def matthews(y, chances):
    return np.nan_to_num(np.corrcoef(y, chances > 0.5)[0, 1])


def weighted_intervals(rng):
    """Whether a proved interval misses, at any of ten looks. Heavier rows have lower values."""
    race = urace.Race(["0", "1"], metric=urace.Metric(None, (0, 1)), max_weight=4, delta=DELTA)
    for _ in range(10):
        is_heavy = rng.random(200) < 0.2
        values = rng.random((200, 2)) < np.where(is_heavy, 0.2, 0.8)[:, None]
        race.update(None, values, sample_weight=np.where(is_heavy, 4, 1))
        if any(not entry.low <= 0.5 <= entry.high for entry in race.result().standings):
            return True
    return False


def goal_errs(rng, goal, means, is_right, scope="population", items=600, **options):
    """Items are right or wrong, with these means: on a set exactly, in a fixed table."""
    if scope == "this_set":
        table = np.arange(items)[:, None] < np.round(np.multiply(means, items))
        table = np.random.default_rng(0).permuted(table, axis=0)
    else:
        table = rng.random((items, len(means))) < means
    options |= {"goal": goal, "scope": scope, "delta": DELTA, "random_state": rng}
    return not is_right(urace.race_items(None, table, **options))


def among(allowed):
    """Whether all who were selected, even before the end, are of the ``allowed``."""
    chosen = ("selected", "winner")
    return lambda result: all(e.name in allowed for e in result.standings if e.status in chosen)


def never(*decisions):
    return lambda result: not set(decisions) & set(result.decisions.values())


def top_two_kept(result):
    return among("01")(result) and {"0", "1"} <= set(result.survivors)


HAIR = 1 / 600  # one item of a set
CHEAPEST = urace.Cheapest({k: 9 - k for k in range(4)}, within=0.1)
GOALS = {
    "top 2 of 4, all but equal": (
        urace.Top(2),
        [0.7, 0.7, 0.7 - HAIR, 0.7 - HAIR],
        top_two_kept,
        0,
    ),
    "top 2 of 4, gaps just over ε": (
        urace.Top(2),
        [0.7, 0.7, 0.6 - HAIR, 0.6 - HAIR],
        among("01"),
        0.1,
    ),
    "gate, two at the margin": (urace.Gate("0", -0.05), [0.7, 0.65, 0.65], never("fail"), 0.05),
    "gate, two just under it": (
        urace.Gate("0", -0.05),
        [0.7, 0.65 - HAIR, 0.65 - HAIR],
        never("pass"),
        0,
    ),
    "gate, two just under it less ε": (
        urace.Gate("0", 0.05),
        [0.7, 0.7 - HAIR, 0.7 - HAIR],
        never("pass"),
        0.05,
    ),
    "cheapest, just good enough": (CHEAPEST, [0.8, 0.8, 0.8, 0.7], among("3"), 0.05),
    "cheapest, just not, by ε": (
        CHEAPEST,
        [0.8, 0.65 - HAIR, 0.65 - HAIR, 0.65 - HAIR],
        among("0"),
        0.05,
    ),
}

DROPPED, WRONG = "the best is dropped", "a wrong winner"
AP, RECALL = "average_precision", urace.Metric.recall_at_fpr(0.05)


def setting(metric, kind="two", **options):
    return DROPPED if options.get("equal") else WRONG, partial(
        errs, metric=metric, kind=kind, **options
    )


APPROXIMATE = {
    **{
        name: setting(name)
        for name in ("roc_auc", AP, "f1", "precision", "recall", "balanced_accuracy", "log_loss")
    },
    "recall at 5% false positives": setting(RECALL),
    "partial AUC to 10%": setting(urace.Metric.partial_auc(0.1)),
    "own function (Matthews)": setting(urace.Metric.from_function(matthews), rows=600),
    **{
        f"{name}, 4 classes": setting(name, "classes")
        for name in ("roc_auc_ovr", "f1_macro", "brier_multiclass")
    },
    **{name: setting(name, "numbers", as_models=True) for name in ("mse", "rmse", "mae", "r2")},
    "mse, rare outliers, columns": setting("mse", "outliers"),
    "average precision, 1% positives": setting(AP, positives=0.01, rows=8000),
    "average precision, 1% positives, equal": setting(AP, positives=0.01, rows=8000, equal=True),
    "recall at 5% false positives, 2% positives": setting(RECALL, positives=0.02, rows=5000),
    "f1, 50% positives, equal": setting("f1", positives=0.5, equal=True),
    "accuracy, models that seldom differ": setting("accuracy", "seldom", rows=5000),
    "f1, models that seldom differ": setting("f1", "seldom", rows=5000),
    "average precision, 32 candidates": setting(AP, count=32, rows=1000),
    "mae, 32 equal": setting("mae", "numbers", count=32, rows=1000, equal=True, as_models=True),
    "roc_auc, uneven weights": setting("roc_auc", uneven=1.0),
    "f1, uneven weights, equal": setting("f1", uneven=1.0, equal=True),
    "roc_auc, 8 groups": setting("roc_auc", "groups", groups=8),
    "brier, 30 groups, equal": setting("brier", "groups", groups=30, equal=True),
    "f1, 200 groups": setting("f1", "groups", groups=200),
    "average precision, 8 groups pooled, equal": setting(
        AP, "groups", groups=8, pooled=True, equal=True
    ),
    "roc_auc, 30 groups pooled": setting("roc_auc", "groups", groups=30, pooled=True),
    "f1, 200 groups pooled, equal": setting("f1", "groups", groups=200, pooled=True, equal=True),
}
HEAVY_TAILS = {"mse, rare outliers, models": setting("mse", "outliers", as_models=True)}
PROVED = {
    "Brier score, uneven weights, equal": setting("brier", uneven=0.5, equal=True, rule="betting"),
    "accuracy, uneven weights": setting("accuracy", uneven=0.5, rule="betting"),
    "intervals, weighted mean": ("an interval misses", weighted_intervals),
    "AUC, class_ratio=2, equal": setting(
        "roc_auc", positives=0.05, rows=6000, equal=True, rule="betting", class_ratio=2
    ),
}
OF_GOALS = {
    f"{name}; {rule}, {scope}": (
        "a wrong decision",
        partial(
            goal_errs,
            goal=goal,
            means=means,
            is_right=is_right,
            tolerance=tolerance,
            rule=rule,
            scope=scope,
        ),
    )
    for name, (goal, means, is_right, tolerance) in GOALS.items()
    for rule, scope in (
        ("betting", "population"),
        ("betting", "this_set"),
        ("normal", "population"),
    )
}
