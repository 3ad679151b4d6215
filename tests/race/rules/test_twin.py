"""The whole of rule ``betting`` against its slow twin, on every block.

The race is driven through its public interface, and read through its results and its saved file.
Only ``record_stakes`` and ``saved_wealths`` look inside.
"""

import copy
import math
from collections import Counter

import numpy as np
import pytest
from slow_betting import SlowRace, Stakes

import urace

DELTA = 0.1
pytestmark = pytest.mark.filterwarnings("ignore::urace.DependenceWarning")


@pytest.fixture
def record_stakes(monkeypatch):
    """A list that gains the ``Stakes`` of each block that any race plays."""
    from urace.metrics import AUCBlock, MeanBlock
    from urace.race.rules import _games

    blocks, latest = [], [None]

    def note(game, bets):
        if (block := getattr(game, "block", game)) is not latest[0]:
            latest[0] = block
            blocks.append(Stakes())
        blocks[-1].most_lost = getattr(game, "LIMIT", blocks[-1].most_lost)
        for offset, scorers, weights in zip(*(part.tolist() for part in bets[:3]), strict=True):
            if len(scorers) == 1:
                side = 1 if weights[0] > 0 else -1
                blocks[-1].intervals[scorers[0], side] = abs(weights[0]), -offset / weights[0]
            elif len(scorers) == 2:
                blocks[-1].within[tuple(scorers)] = weights[0]
            else:
                rivals = zip(scorers[:-1], weights[:-1], strict=True)
                blocks[-1].against[scorers[-1]] = {f: stake for f, stake in rivals if stake}

    def spy(method):
        def watched(game, bets, *precision):
            note(game, bets)
            return method(game, bets, *precision)

        return watched

    for kind in (_games.AUCGame, _games.MeanGame, _games.SetGame, AUCBlock, MeanBlock):
        for name in {"settle", "log_growth"} & vars(kind).keys():
            monkeypatch.setattr(kind, name, spy(vars(kind)[name]))
    return blocks


def saved_wealths(race, path):
    """The saved arrays that hold the rule's evidence, and its thresholds."""
    urace.save(race, path)
    with np.load(path) as saved:
        book = {"wealth": saved["rule/beaten/wealth"]}
        for key, claim in (("to_drop", "beaten"), ("to_certify", "within")):
            book[key] = race._controller.rule._wealths[claim].threshold
        rows = zip(*(saved[f"rule/within/{k}"] for k in ("leaders", "wealth")), strict=True)
        return book, {(int(f), g): value for f, row in rows for g, value in enumerate(row)}


def make_table(metric, seed, skill, rows):
    """Labels, what a user would give, those values on the twin's scale, and the scale's width."""
    rng = np.random.default_rng(seed)
    y = rng.random(rows) < (0.3, 0.75)[seed % 2]
    noise = 0.8 * rng.normal(size=rows) + 0.6 * rng.normal(size=(len(skill), rows))
    scores = np.round(np.outer(skill, y - 0.5) + noise, 1)
    chances = 1 / (1 + np.exp(-scores))
    if metric == "roc_auc":
        return y, scores, scores, 1.0
    if metric == "balanced_accuracy":  # whose twin is that of the AUC, on the predicted labels
        return y, scores > 0, (scores > 0).astype(float), 1.0
    if metric == "accuracy":
        return y, scores > 0, ((scores > 0) == y).astype(float), 1.0
    if metric == "brier":
        return y, chances, 1 - (chances - y) ** 2, 1.0
    return y, 1 + 4 * (chances - y) ** 2, 1 - (chances - y) ** 2, 4.0  # a loss from 1 to 5


def assert_close_below(real, exact, shortfall):
    """The real figure may fall short of the exact one, and must never exceed it."""
    assert exact - shortfall - 1e-8 <= real <= exact + 1e-7


def assert_same_drops(twin, beaten, alive):
    """Someone must stay, even if all are beaten at once."""
    if len(beaten) == len(twin.alive):
        assert len(alive) == 1
    else:
        assert alive == [k for k in twin.alive if k not in beaten]
    twin.alive = alive


def assert_same_intervals(twin, result, to_unit, shortfall=0.0):
    for standing in result.standings:
        if (k := int(standing.name)) < len(twin.wealth):
            low, high = sorted(map(to_unit, (standing.low, standing.high)))
            for side, real, exact in zip((1, -1), (low, high), twin.interval(k), strict=True):
                slack = shortfall / max(twin.exposure[k, side], 1e-9)
                assert_close_below(side * real, side * exact, slack)


def follow_stream(metric, seed, tolerance, late, n, blocks, path):
    """Run a race beside its twin, and count what happened in it."""
    skill = [1.2, 0.2, 1.6, 1.5, *([2.4, 0.0, 2.3] if late else [])]
    y, given, values, width = make_table(metric, seed, skill, 2500)
    is_auc = metric in ("roc_auc", "balanced_accuracy")
    race = urace.Race(
        map(str, range(4)),
        metric=urace.Metric(None, (1, 5)) if metric == "loss" else metric,
        delta=DELTA,
        tolerance=tolerance * width,
        late_entrants=3 if late else 0,
        n=n,
        classes=[False, True] if metric == "balanced_accuracy" else None,
    )
    assert race.result().settings.stakes == ("last_row" if n and not late else "no_end")
    twin = SlowRace(DELTA, tolerance, auc=is_auc, may_enter_late=late)
    arrivals = {3: [4], 6: [5, 6]} if late else {}
    entering, played, events = 4, 0, Counter()

    def feed(race, rows, columns=given):
        race.update(y[rows], {name: columns[int(name), rows] for name in race.alive})

    def to_unit(value):
        return {"brier": 1 - value, "loss": (5 - value) / 4}.get(metric, value)

    while not race.done and race.rows < 1200:
        if entering:
            twin.enter(entering)
        start = race.rows
        rows = slice(start, start + race.rows_wanted(y[start:]))
        assert is_auc or race.rows_wanted(~y[start:]) == rows.stop - start

        feed(copy.deepcopy(race), rows, given[::-1, ::-1])
        stakes_on_other_values = blocks.pop()
        feed(race, slice(start, rows.stop - 1))
        assert not blocks  # an open block counts for nothing
        late_now = arrivals.get(played, [])
        for k in late_now:
            race.add(str(k))
        feed(race, slice(rows.stop - 1, rows.stop))
        (stakes,), entering, played = blocks, len(late_now), played + 1
        blocks.clear()
        assert stakes == stakes_on_other_values

        beaten = twin.play(y[rows], values[:, rows], stakes)
        assert_same_drops(twin, beaten, [k for k in map(int, race.alive) if k not in late_now])
        shortfall = 1e-3 * played * is_auc  # the real capacity is a lower bound, this close
        book, pairs = saved_wealths(race, path)
        for real, exact in zip(book["wealth"], twin.wealth, strict=True):
            assert_close_below(real, exact, shortfall)
        assert book["to_drop"] == pytest.approx(twin.to_drop)
        assert not tolerance or book["to_certify"] == pytest.approx(twin.to_certify)
        for pair in [(f, g) for f in twin.alive for g in twin.alive if f != g]:
            real = pairs.get(pair, 0.0)
            assert (real == math.inf) == (pair in twin.shown)
            if pair not in twin.shown:
                assert_close_below(real, twin.pair_wealth.get(pair, 0.0), shortfall)

        result = race.result()
        winners = set() if late_now else twin.certified()
        assert result.winner in (set(map(str, winners)) or {None})
        assert race.done == ((bool(winners) and len(twin.wealth) == len(skill)) or race.rows == n)
        assert_same_intervals(twin, result, to_unit, 20 * shortfall)
        events.update(drops=len(beaten))
    events.update(certificates=len(twin.shown), late=len(twin.wealth) - 4)
    return events


@pytest.mark.parametrize(
    ("metric", "tolerance", "late", "n"),
    [
        ("roc_auc", 0.0, False, None),
        ("roc_auc", 0.03, False, None),
        ("roc_auc", 0.03, True, None),
        ("accuracy", 0.0, True, 2000),
        ("brier", 0.03, True, None),
        ("loss", 0.03, False, None),
        ("roc_auc", 0.03, False, 700),
        ("brier", 0.02, False, 300),
        ("balanced_accuracy", 0.05, False, 700),
    ],
)
def test_a_stream_is_raced_as_the_twin_races_it(
    metric, tolerance, late, n, record_stakes, tmp_path
):
    seed = late + bool(tolerance) + 2 * (metric == "loss")
    events = follow_stream(metric, seed, tolerance, late, n, record_stakes, tmp_path / "saved")
    assert events["drops"]
    assert bool(events["certificates"]) == bool(tolerance)
    assert events["late"] == 3 * late


def race_over_items(values, scope, tolerance, seed):
    """The result, and the order in which the items were read. Values are losses from 1 to 5."""
    order = {}

    def scorer(line):
        return lambda item: order.setdefault(item, 0) + 5 - 4 * line[item]

    result = urace.race_items(
        range(values.shape[1]),
        {str(k): scorer(line) for k, line in enumerate(values)},
        bounds=(1, 5),
        greater_is_better=False,
        scope=scope,
        delta=DELTA,
        tolerance=4 * tolerance,
        random_state=seed,
        progress=False,
    )
    return result, list(order)


def follow_items(values, scope, tolerance, seed, blocks):
    """Replay a finished race with the twin, and say how it ended."""
    size = values.shape[1]
    blocks.clear()
    result, order = race_over_items(values, scope, tolerance, seed)
    played, ends = list(blocks), sorted({point.rows for point in result.history})
    evidence = {(int(point.name), point.rows): point.evidence for point in result.history}
    left = {int(s.name): s.rows if s.status == "dropped" else math.inf for s in result.standings}
    twin = SlowRace(DELTA, tolerance, size=size if scope == "this_set" else None)
    twin.enter(len(values))
    for start, stop, stakes in zip([0, *ends[:-1]], ends, played, strict=True):
        assert not twin.certified()
        beaten = twin.play(None, values[:, order[start:stop]], stakes)
        for k in twin.alive:
            assert evidence[k, stop] == pytest.approx(min(twin.wealth[k] / twin.to_drop[k], 1))
        assert_same_drops(twin, beaten, [k for k in twin.alive if left[k] > stop])
    assert result.winner in (set(map(str, twin.certified())) or {None})
    assert result.winner is not None or result.rows == size
    assert_same_intervals(twin, result, lambda loss: (5 - loss) / 4)

    middle = len(ends) // 2  # other values from this block on must not change its stakes
    changed = 1 - values
    changed[:, order[: ends[middle - 1]]] = values[:, order[: ends[middle - 1]]]
    blocks.clear()
    race_over_items(changed, scope, tolerance, seed)
    assert blocks[: middle + 1] == played[: middle + 1]

    if len(twin.alive) == 1 or result.winner is None:
        return "drops" if result.winner else "open"
    winner = int(result.winner)
    is_bet = all((winner, g) in twin.shown for g in twin.alive if g != winner)
    return "certificates" if is_bet else "certainty"


@pytest.mark.parametrize(
    ("scope", "tolerance", "size", "endings"),
    [
        ("this_set", 0.0, 12, {"drops", "certainty"}),
        ("this_set", 0.0, 80, {"drops"}),
        ("this_set", 0.1, 20, {"certainty"}),
        ("this_set", 0.06, 200, {"certificates"}),
        ("population", 0.0, 200, {"open"}),
        ("population", 0.1, 300, {"certificates"}),
    ],
)
def test_items_are_raced_as_the_twin_races_them(scope, tolerance, size, endings, record_stakes):
    seen = set()
    for seed in range(4):
        metric = "accuracy" if seed % 3 else "brier"
        values = make_table(metric, seed, [1.4, 0.0, 1.8, 1.6], size)[2]
        seen.add(follow_items(values, scope, tolerance, seed, record_stakes))
    assert endings <= seen
