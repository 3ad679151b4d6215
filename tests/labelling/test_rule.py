"""The proof of ``LabelRace``, checked on pools so small that every draw and labelling is tried."""

import copy
import math
from itertools import permutations, product

import numpy as np
import pytest
from pair_counts import ordered_right
from scipy.stats import chisquare

import urace
from urace.labelling._outcomes import Outcomes, differences, least_differences

DELTA = 0.05


def tiny_pool(metric, classes, rows, seed=0):
    rng = np.random.default_rng(seed)
    if classes == 2:
        return {name: rng.random(rows).round(1) * 0.98 + 0.01 for name in "abc"}
    if metric == "accuracy":
        return {name: rng.integers(classes, size=rows) for name in "abc"}
    return {name: rng.dirichlet(np.ones(classes), rows) for name in "abc"}


def totals(metric, pool, y):
    """Each candidate's metric by its definition, times the divisor; and the divisor."""
    y, rows = np.array(y), len(y)
    if metric == "roc_auc":
        pairs = y.sum() * (rows - y.sum())
        return np.array([ordered_right(y, s).sum() / rows for s in pool.values()]), pairs / rows
    values, span = [], 1.0
    for column in pool.values():
        if column.dtype.kind == "i":
            values.append(column == y)
            continue
        chances = np.column_stack([1 - column, column]) if column.ndim == 1 else column
        is_true = y[:, None] == np.arange(chances.shape[1])
        if metric == "accuracy":
            values.append(chances.argmax(axis=1) == y if column.ndim == 2 else (column > 0.5) == y)
        elif metric == "brier":
            span = 1.0 if column.ndim == 1 else 2.0
            values.append(-((chances - is_true) ** 2).sum(axis=1) * span / 2)
        else:
            span = -math.log(1e-3)
            values.append(np.log(np.clip(chances[is_true], 1e-3, 1 - 1e-3)))
    return np.sum(values, axis=1) / span, rows / span


def sums(rule):
    """Every wealth's gain and stake, by name."""
    state = rule.state()
    names = [key.removesuffix("/gain") for key in state if key.endswith("/gain")]
    return {name: np.array([state[f"{name}/gain"], state[f"{name}/stake"]]) for name in names}


def wealths_after(source, rows, labels, plan=None):
    """The wealths if the next ``rows`` were labelled so; with a ``plan``, first drawn from it."""
    source = copy.copy(source)
    source.rule, source.labels = copy.deepcopy(source.rule), source.labels.copy()
    if len(rows):
        if plan:
            source.take(plan, plan.rows.searchsorted(rows))
        source.labels[rows] = labels
        source.rule.observe(source._batch(rows))
    return sums(source.rule)


def tightest_nulls(metric, pool, y):
    """For each wealth, the s at which 'the gap is at most -s' is only just true."""
    values = totals(metric, pool, y)[0]
    gaps = differences(values)
    with_positives = differences(np.append(values, [sum(y), 0]))
    if metric == "roc_auc":  # a candidate against the count of positives means nothing
        with_positives[:3, 3:] = with_positives[3:, :3] = np.nan
    any_rival = np.where(np.eye(3), -np.inf, gaps).max(axis=0)
    return {(3,): -any_rival, (3, 3): -gaps, (5, 5): -with_positives}


@pytest.mark.parametrize(
    ("metric", "classes", "goal"),
    [
        ("accuracy", 2, None),
        ("accuracy", 4, urace.Top(2)),
        ("brier", 2, urace.Gate("b", margin=0.05)),
        ("log_loss", 3, urace.Cheapest({"a": 1, "b": 2, "c": 3}, within=0.02)),
        ("roc_auc", 2, None),
    ],
)
def test_every_factor_is_positive_and_has_mean_at_most_one(metric, classes, goal):
    rows = 5 if classes > 2 else 8 if metric == "accuracy" else 6
    pool = tiny_pool(metric, classes, rows, seed=3)
    if metric == "log_loss":  # rounded probabilities: a gap that no label can change
        pool = {k: np.vstack([p, [0.31 + ord(k) % 3 / 100] * 3]) for k, p in pool.items()}
        rows += 1
    settings = {"metric": metric, "goal": goal, "classes": range(classes), "tolerance": 0.01}
    race = urace.LabelRace(pool, known={0: 1}, **settings)
    first = int(race.ask(1)[0])
    race.tell(first, 0)
    source = race._source
    plan, cache, means = source.plan(), {}, []
    assert len(source.race.live) == 3
    assert len(plan.rows) >= 3

    def wealths(places, told):
        drawn = plan.rows[list(places)]
        if (key := (places, tuple(told[drawn]))) not in cache:
            cache[key] = wealths_after(source, drawn, told[drawn], plan)
        return cache[key]

    unknown = [row for row in range(rows) if row not in (0, first)]
    for number, labels in enumerate(product(range(classes), repeat=len(unknown))):
        y = np.zeros(rows, int)
        y[0], y[unknown] = 1, labels
        told, nulls = y.copy(), tightest_nulls(metric, pool, y)
        if number % 3 == 2:
            told[unknown[number % len(unknown)]] = -1  # this row cannot be labelled
        for earlier in [(), *permutations(range(len(plan.rows)), 1)]:
            left = [place for place in range(len(plan.rows)) if place not in earlier]
            chances = plan.chances[left] / plan.chances[left].sum()
            for name, before in wealths(earlier, told).items():
                steps = np.array(
                    [wealths((*earlier, place), told)[name] - before for place in left]
                )
                assert np.isfinite(steps).all()  # so each factor is positive
                assert np.allclose(steps[:, 1], steps[0, 1])  # no stake has seen its draw
                factors = np.exp(steps[:, 0] + nulls[before.shape[1:]] * steps[:, 1])
                mean = np.tensordot(chances, factors, 1)
                means += mean[(np.ptp(factors, axis=0) > 0.1)].tolist()
                assert not (mean > 1 + 1e-7).any()
    assert max(means) > 0.999  # real bets were made, and the bound is sharp


@pytest.mark.parametrize(("metric", "classes"), [("accuracy", 4), ("brier", 3), ("roc_auc", 2)])
def test_the_floor_is_the_least_gap_of_any_labelling(metric, classes):
    pool = tiny_pool(metric, classes, 6, seed=1)
    race = urace.LabelRace(pool, metric=metric, classes=range(classes), known={0: 1})
    rows = race.ask(2)
    race.tell(rows, [0, None])
    every = [y for y in product(range(classes), repeat=6) if (y[0], y[rows[0]]) == (1, 0)]
    least = np.min([differences(totals(metric, pool, y)[0]) for y in every], axis=0)
    assert race._source.rule.gaps.floor[:3, :3] == pytest.approx(least)


@pytest.mark.parametrize("metric", ["accuracy", "log_loss", "roc_auc"])
@pytest.mark.parametrize("margin", [None, 0.03])
def test_a_claim_is_shown_just_when_its_wealth_or_its_floor_allows(metric, margin):
    rng = np.random.default_rng(0)
    y = (rng.random(1000) < 0.3).astype(int)
    noise = rng.normal(size=(4, 1000)) * np.array([[0.7], [1.1], [1.5], [2.5]])
    pool = dict(zip("abcd", 1 / (1 + np.exp(1 - 2 * y - noise)), strict=True))
    goal = margin and urace.Gate("c", margin=margin)
    race = urace.LabelRace(pool, metric=metric, tolerance=0.02, goal=goal)
    delta = 0.9 * DELTA if metric == "roc_auc" else DELTA
    claims = {"beaten": (0.0, delta / 2), "within": (0.02, delta / 6)}
    if margin:
        claims = {"pass": (0.02 - margin, delta / 3), "fail": (margin, delta / 3)}
    source, rule, by_wealth = race._source, race._source.rule, 0

    def least_slack(slack):
        if metric != "roc_auc":
            return slack * 1000 / (-math.log(1e-3) if metric == "log_loss" else 1)
        low, high = rule.gaps.low[4, 5], -rule.gaps.low[5, 4]
        assert low <= y.sum() <= high
        counts = [*np.linspace(low, high), np.clip(500, low, high)]
        return (
            min(slack * p * (1000 - p) / 1000 for p in counts) if 0 < low <= high < 1000 else np.nan
        )

    while not race.done:
        is_open = {n: rule._covered(rule.claims[n]) & (rule._evidence[n].rival < 0) for n in claims}
        before = {name: least_slack(slack) for name, (slack, _) in claims.items()}
        rows = race.ask(4)
        path = [wealths_after(source, rows[:n], y[rows[:n]]) for n in range(1, len(rows) + 1)]
        race.tell(rows, y[rows])
        for name, (slack, alpha) in claims.items():
            gain, stake = np.stack([each[f"claims/{name}"] for each in path], axis=1)
            least = least_slack(slack)
            peak = np.fmax((gain + before[name] * stake).max(axis=0), gain[-1] + least * stake[-1])
            is_certain = rule.gaps.floor[:4, :4] + least > 0
            due = is_open[name] & ((peak >= math.log(1 / alpha)) | is_certain)
            now = is_open[name] & (rule._evidence[name].rival >= 0)
            assert now.any(axis=0).tolist() == due.any(axis=0).tolist()
            assert name == "beaten" or (now == due).all()
            by_wealth += (due & ~is_certain).sum()
    assert by_wealth
    levels = np.exp(-rule.gaps._level)
    missed = levels[:4, :4].sum() - levels[:4, :4].trace() + levels[4:, 4:].sum() / 2
    assert missed == pytest.approx(DELTA)


@pytest.mark.parametrize("metric", ["accuracy", "brier", "roc_auc"])
def test_draws_made_without_a_candidate_are_no_evidence_about_it(metric):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=3000)
    noise = rng.normal(size=(3, 3000))
    pool = dict(zip("abc", 1 / (1 + np.exp(np.outer([1, -3, 1], 1 - 2 * y) + noise)), strict=True))
    race = urace.LabelRace(pool, metric=metric, goal=urace.Top(1), tolerance=0.001)
    while len(race._source.race.live) == 3:
        race.tell(rows := race.ask(10), y[rows])
    assert race._source.race.alive == ["a", "c"]
    early, later = list(race.labels), race.ask(20)
    race.correct(early, [None] * len(early))  # which brings b back
    assert race._source.race.alive == ["a", "b", "c"]
    gaps = race._source.rule.gaps
    before, counted = sums(race._source.rule), gaps.counted.copy()
    race.tell(later, y[later])
    for name, after in sums(race._source.rule).items():
        step = after - before[name]
        assert not step[:, 1].any()
        assert step.ndim == 2 or not step[:, :, 1].any()
    assert (gaps.stake - before["gaps"][1])[0, 2] > 0  # the others' bets go on
    if metric != "roc_auc":  # and its labels count exactly
        exact = totals(metric, {name: each[later] for name, each in pool.items()}, y[later])[0]
        assert gaps.counted - counted == pytest.approx(differences(exact))


def test_rows_are_drawn_with_the_chances_that_the_bets_assume():
    plan = urace.LabelRace(tiny_pool("brier", 2, 4), metric="brier")._source.plan()
    rng, q = np.random.default_rng(0), plan.chances
    drawn = [tuple(plan.order(2, rng)) for _ in range(6000)]
    orders = list(permutations(range(4), 2))
    expected = [6000 * q[i] * q[j] / (1 - q[i]) for i, j in orders]
    assert np.ptp(q) > 0.1
    assert chisquare([drawn.count(order) for order in orders], expected).pvalue > 0.01


def test_the_kernels_agree_with_numpy():
    values, starts = np.random.default_rng(0).normal(size=(9, 4)), np.array([0, 2, 3, 7, 9])
    least = np.minimum.reduceat(differences(values), starts[:-1])
    gaps = Outcomes(values, starts).least_gaps(np.array([0, 2, 3]))
    assert gaps == pytest.approx(least[[0, 2, 3]].sum(axis=0))
    assert least_differences(values) == pytest.approx(np.minimum(least.min(axis=0), 0))
