"""Rule ``normal`` against a slow twin, which takes one pair at a time by the written formulas."""

import math

import numpy as np
import pytest
from scipy import integrate, stats

import urace
from urace.bounds._anytime import log_student_mixture, student_mixture_radius
from urace.metrics import Mean, resolve_metric

DELTA = 0.1


def slow_e_value(measure, batch, f, g, slack):
    """The one-sided evidence that f exceeds g less the slack; 0 on the wrong side or too soon."""
    value, influence = measure.value(batch), measure.influence(batch)
    if batch.groups is not None:
        influence = np.array([np.bincount(batch.groups, row) for row in influence])
    d, n = influence[f] - influence[g], influence.shape[1]
    spare = np.abs(d if isinstance(measure, Mean) else influence[[f, g]]).max()
    if isinstance(measure, Mean) and measure.is_bounded:
        weights = np.ones(batch.rows) if batch.weights is None else batch.weights
        spare = max(spare, np.ptp(measure.bounds) * weights.max() / weights.sum())
    lead = (value[f] - value[g]) * (1 if measure.greater_is_better else -1) + slack
    if not (lead > 0 and spare > 0 and n >= 5 and measure.support(batch)[[f, g]].min() >= 20):
        return 0.0
    t2 = lead**2 / ((d**2).sum() * n / (n - 1) + spare**2)
    dof = min(n - 1, 3 * ((d**2).sum() + spare**2) ** 2 / ((d**4).sum() + spare**4))
    c = 1 + n / (100 if batch.groups is None else 4)
    return ((1 + t2 / dof) / (1 + t2 / (dof * c))) ** ((dof + 1) / 2) / math.sqrt(c)


def slow_race(measure, whole, ends, tolerance, joined):
    """The row at which each one leaves, and the row and the candidates of the first certificate."""
    left, shown, count = {}, set(), len(joined)
    for stop in ends:
        alive = [k for k in range(count) if k not in left and joined[k] < stop]
        entered = sum(start < stop for start in joined)
        delta = [DELTA * (1 if not joined[-1] else 0.05 if start else 0.9) for start in joined]

        def e(f, g, slack, stop=stop):
            return slow_e_value(measure, whole.take(slice(joined[max(f, g)], stop)), f, g, slack)

        for g in alive:
            mean = sum(max(2 * e(f, g, 0) - 1, 0) for f in alive if f != g) / (entered - 1)
            if mean >= (2 if tolerance else 1) / delta[g]:
                left[g] = stop
        for f, g in [(f, g) for f in alive for g in alive if f != g and tolerance]:
            others = sum(start <= joined[max(f, g)] for start in joined) - 1
            if e(f, g, tolerance) >= 1 / (2 * delta[max(f, g)] / 2 / others):
                shown.add((f, g))
        alive = [k for k in alive if k not in left]
        winners = {f for f in alive if all((f, g) in shown for g in alive if g != f)}
        if winners and entered == count:
            return left, stop, winners
    return left, ends[-1], set()


@pytest.mark.parametrize("metric", ["average_precision", "f1", "brier", "mae", "r2"])
@pytest.mark.parametrize("kind", ["plain", "weights", "pooled", "late"])
@pytest.mark.parametrize("tolerance", [0.0, 0.05])
def test_a_race_ends_as_the_twins_does(metric, kind, tolerance):
    rng = np.random.default_rng(len(metric) + len(kind))
    y = rng.random(3000) < 0.3
    noise = 0.8 * rng.normal(size=3000) + 0.6 * rng.normal(size=(5, 3000))
    given = 1 / (1 + np.exp(-np.outer([0.5, 1.2, 1.9, 2.0, 1.5], y - 0.5) - noise))
    weights = rng.lognormal(0, 0.5, 3000) if kind == "weights" else None
    groups = np.arange(3000) // 7 if kind == "pooled" else None
    late = kind == "late"
    options = {"delta": DELTA, "tolerance": tolerance, "pooled": kind == "pooled"}
    race = urace.Race(
        list("01234")[: 5 - late], metric=metric, rule="normal", late_entrants=int(late), **options
    )
    first = race.rows_wanted(y) if late else 0
    if late:
        race.update(y[:first], given[:4, :first].T)
        race.add("4")
    race.update(y[first:], given[:, first:].T, sample_weight=weights, groups=groups)
    result = race.result()

    measure = resolve_metric(metric)
    targets, classes = measure.targets(y, urace._validation.Classes())
    values = np.stack([measure.values(targets, row, classes, "") for row in given])
    whole = measure.batch(np.arange(5), targets, values, weights, groups)
    ends, joined = sorted({point.rows for point in result.history}), [0, 0, 0, 0, first]
    left, stop, winners = slow_race(measure, whole, ends, tolerance, joined)
    dropped = [s for s in result.standings if s.status == "dropped"]
    assert {int(s.name): s.rows + joined[int(s.name)] for s in dropped} == left
    assert left
    assert stop == ends[-1]
    assert result.winner in ({str(k) for k in winners} or {None})


@pytest.mark.parametrize(("dof", "c"), [(4, 2.25), (30, 1.3), (999, 11.0)])
def test_the_mixture_has_mean_one_and_the_radius_inverts_it(dof, c):
    def weighted(t):
        return math.exp(log_student_mixture(t * t, dof, c) + stats.t.logpdf(t, dof))

    assert integrate.quad(weighted, -np.inf, np.inf)[0] == pytest.approx(1, rel=1e-5)
    radius = student_mixture_radius(dof, c, 0.3)
    assert log_student_mixture(radius**2, dof, c) == pytest.approx(-math.log(0.3))
    assert student_mixture_radius(4, 2.25, 1e-6) == math.inf


def test_nothing_is_claimed_on_too_few_rows_of_a_class_or_groups_or_no_variance():
    y = np.arange(2000) < 19
    assert urace.run_race(y, {"right": y, "wrong": ~y}, rule="normal").winner is None
    values = {"a": np.linspace(10, 11, 400), "b": np.zeros(400)}
    few = urace.race_items(None, values, bounds=None, groups=np.arange(400) % 4)
    assert few.winner is None
    assert "too few to tell" in few.verdict
    constant = {"a": np.ones(400), "b": np.zeros(400)}
    assert urace.race_items(None, constant, bounds=None).winner is None


def with_outliers():
    """Losses of which the second is mostly the lower, and on the whole the higher."""
    losses = np.random.default_rng(0).exponential([1.0, 0.3], (3000, 2))
    losses[np.random.default_rng(0).permutation(3000)[150::30], 1] = 100
    return losses


@pytest.mark.parametrize(
    ("options", "rows"),
    [
        ({}, 3000),
        ({"scope": "this_set"}, 3000),
        ({"budget": 4001}, 2000),
        ({"budget": 4001, "groups": np.arange(3000) // 7}, None),
        ({"budget": 4001, "groups": np.arange(3000) // 7, "pooled": True}, None),
        ({"goal": urace.Gate("0")}, 3000),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_unbounded_columns_are_all_read_before_any_is_dropped(options, rows):
    result = urace.race_items(
        None, with_outliers(), bounds=None, greater_is_better=False, **options
    )
    assert result.rows == rows or 1993 < result.rows <= 2000
    assert [entry.rows for entry in result.standings] == [result.rows] * 2
    assert (result.leader, result.selected is None) == ("0", False)
    assert (result.unseen_share is None) == (rows == 3000)


@pytest.mark.filterwarnings("ignore")
def test_a_race_that_must_stop_early_says_how_rare_a_row_could_reverse_it():
    losses = with_outliers()
    scorers = {"0": losses[:, 0].item, "1": losses[:, 1].item}
    result = urace.race_items(range(3000), scorers, bounds=None, greater_is_better=False)
    assert result.winner == "1"  # wrongly: it has met no outlier
    assert (1 - result.unseen_share) ** result.rows == pytest.approx(0.05)
    assert f"as rare as 1 item in {math.ceil(1 / result.unseen_share)} " in result.verdict
    stream = urace.Race(["0", "1"], metric="mae", pooled=True)
    assert stream.result().unseen_share is None
    stream.update(np.zeros(3000), losses[:, :1] * [1, 3], groups=np.arange(3000) // 10)
    result = stream.result()
    assert (1 - result.unseen_share) ** result.groups == pytest.approx(0.05)


def test_heavy_tails_get_a_warning_and_light_ones_do_not():
    rng = np.random.default_rng(0)
    y, errors = rng.normal(size=3000), rng.normal(size=(2, 3000))
    assert not urace.run_race(y, (y + errors).T, metric="mse").notes
    assert not urace.run_race(y, {"a": y / 3, "copy": y * (1 / 3)}, metric="rmse").notes
    errors[0, ::500] = 20
    with pytest.warns(UserWarning, match="heavy tails"):
        assert urace.run_race(y, (y + errors).T, metric="mse").notes
