"""What every goal promises, wherever it can be asked."""

import itertools
import json
import pickle

import numpy as np
import pytest
from matplotlib.figure import Figure

import urace
from urace.race.goals._protocol import Lineup
from urace.race.goals._top import Best

SKILL = {"poor": 0.2, "fair": 1.2, "good": 2.2, "best": 3.2}
PRICES = {"poor": 1, "fair": 2, "good": 3, "best": 4}
# Accuracies are 0.54, 0.73, 0.86 and 0.95; AUCs are 0.56, 0.80, 0.94 and 0.99.
GOALS = {
    "best": (None, {"best"}),
    "top": (urace.Top(2), {"good", "best"}),
    "gate": (urace.Gate("fair", margin=0.02), {"good", "best"}),
    "cheapest": (urace.Cheapest(PRICES, within=0.13), {"good"}),
}
EVERY = pytest.mark.parametrize(("goal", "expected"), GOALS.values(), ids=GOALS)
RULES = pytest.mark.parametrize("rule", ["betting", "normal"])


def table(rows=6000):
    rng = np.random.default_rng(0)
    y = rng.random(rows) < 0.4
    return y, {name: skill * (y - 0.5) + rng.normal(size=rows) for name, skill in SKILL.items()}


@EVERY
@RULES
@pytest.mark.parametrize("groups", [None, np.arange(6000) // 10], ids=["rows", "groups"])
def test_rows_and_items_give_the_answer_and_say_how_sure_it_is(goal, expected, rule, groups):
    y, scores = table()
    wrong = {name: (column > 0) != y for name, column in scores.items()}
    options = {"goal": goal, "rule": rule, "groups": groups}
    for result in (
        urace.run_race(y, scores, **options),
        urace.race_items(None, wrong, greater_is_better=False, **options),
        urace.race_items(None, wrong, greater_is_better=False, scope="this_set", **options),
    ):
        assert (set(result.selected), result.stopped) == (expected, "winner")
        assert result.winner == (min(expected) if len(expected) == 1 else None)
        assert result.work < 0.9
        assert result.guaranteed == (rule == "betting")
        assert ("approximate" in result.verdict.split(". ")[0]) == (rule == "normal")
        assert all(name in result.verdict for name in expected)
        assert json.loads(json.dumps(result.to_dict()))["selected"] == list(result.selected)
    axes = result.plot(Figure().subplots())
    assert ("approximate" in axes.get_title("left")) == (rule == "normal")


@EVERY
@RULES
def test_a_stream_is_the_same_however_it_is_cut_saved_or_pickled(goal, expected, rule, tmp_path):
    y, scores = table()
    whole, cut = (urace.Race(scores, goal=goal, rule=rule) for _ in range(2))
    whole.update(y, scores)
    for number, rows in enumerate(np.array_split(np.arange(len(y)), 97)):
        cut.update(y[rows], {name: scores[name][rows] for name in cut.alive})
        if number in (0, 2, 6, 96):
            urace.save(cut, tmp_path / "race")
            cut = pickle.loads(pickle.dumps(urace.load(tmp_path / "race")))
    assert set(cut.result().selected) == expected
    assert cut.result().to_dict() == whole.result().to_dict()


@EVERY
def test_an_open_race_says_so(goal, expected):
    result = urace.run_race(*table(12), goal=goal)
    assert (result.selected, result.winner, result.stopped) == (None, None, "rows")
    assert "Race new rows only" in result.verdict
    assert result.plot(Figure().subplots()).has_data()


@pytest.mark.parametrize("goal", [Best(), *(goal for goal, _ in GOALS.values() if goal)], ids=GOALS)
@pytest.mark.parametrize("tolerance", [0.0, 0.12])
def test_any_true_claims_in_any_order_lead_to_a_right_answer(goal, tolerance):
    rng, names = np.random.default_rng(0), list(SKILL)
    for _ in range(60):
        truth = rng.integers(4, size=4) / 10
        lineup = Lineup(names, np.arange(4), np.full(4, 0.05), np.full(4, 4), tolerance)
        true = [
            (name, f, g)
            for name, claim in goal.claims(lineup).items()
            for f, g in itertools.permutations(range(4), 2)
            if truth[f] - truth[g] + claim.slack > (1e-9 if claim.strict else -1e-9)
        ]
        true, chosen = [true[index] for index in rng.permutation(len(true))], None
        for count in range(len(true) + 1):
            lineup, chosen = follow(goal, lineup, true[:count])
            if chosen is not None:
                break
        assert is_right(goal, truth, chosen, tolerance)


def follow(goal, lineup, known):
    while True:
        shown = {}
        for name, claim in goal.claims(lineup).items():
            better = range(4) if claim.better is None else claim.better
            pairs = [
                (f, g) for of, f, g in known if of == name and f in better and g in claim.worse
            ]
            shown[name] = np.array(pairs, int).reshape(-1, 2)
        leaving, chosen, accepted = goal.decide(lineup, shown, lambda ids: ids.tolist())
        if not (leaving or accepted):
            return lineup, chosen
        alive = np.setdiff1d(lineup.alive, [*leaving, *accepted]).astype(int)
        lineup = lineup._replace(alive=alive, accepted=lineup.accepted + accepted)


def is_right(goal, truth, chosen, tolerance):
    behind = truth.max() - truth
    if isinstance(goal, urace.Gate):
        gain = truth - truth[1] - goal.margin
        return all(gain[k] >= -tolerance - 1e-9 if k in chosen else gain[k] < 0 for k in (0, 2, 3))
    if isinstance(goal, urace.Cheapest):
        cheaper = behind[: chosen[0]]
        return behind[chosen[0]] <= goal.within + tolerance and (cheaper > goal.within).all()
    k = getattr(goal, "k", 1)
    return len(chosen) == k and truth[list(chosen)].min() >= np.sort(truth)[-k] - tolerance


@RULES
def test_on_this_set_an_exact_tie_passes_and_never_fails(rule):
    values = {"old": np.arange(50) < 30, "new": np.arange(50) >= 21, "worse": np.arange(50) >= 22}
    gate = urace.Gate("old", margin=-0.02)
    result = urace.race_items(None, values, goal=gate, scope="this_set", rule=rule)
    assert result.decisions == {"new": "pass", "worse": "fail"}


def test_nothing_passes_a_baseline_that_only_failed():
    scorers = {"old": lambda item: 1 / 0, "new": lambda item: 0.1}
    with pytest.warns(UserWarning, match="Nothing is certified"):
        result = urace.race_items(
            range(99), scorers, on_error="worst", goal=urace.Gate("old", -0.02)
        )
    assert (result.decisions, result.selected) == ({"new": "open"}, None)
    assert "pass" not in repr(result)


def test_a_decided_candidate_is_called_no_more():
    calls = dict.fromkeys(["old", "awful", "same"], 0)

    def scorer(name):
        def score(item):
            calls[name] += 1
            return name != "awful" and item % 5 > 0

        return score

    result = urace.race_items(range(500), {n: scorer(n) for n in calls}, goal=urace.Gate("old"))
    assert result.decisions == {"awful": "fail", "same": "open"}
    assert calls["awful"] < 60 < calls["same"] == calls["old"] == 500


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: urace.Race(["a", "b"], goal=urace.Top(2)), r"Top\(2\) needs more than 2"),
        (lambda: urace.Race(["a", "b"], goal=urace.Gate("c")), "baseline.*'c'"),
        (lambda: urace.Race(["a"], goal=urace.Gate("a")), "besides its baseline"),
        (lambda: urace.Race(["a", "b"], goal=urace.Cheapest({"a": 1}, 0)), "'b' has none"),
        (lambda: urace.Race(["a", "b"], goal=urace.Top(1), late_entrants=1), "Top does not.*late"),
        (lambda: urace.Race(["a", "b"], goal=urace.Top(1), rule="hoeffding"), "hoeffding.*Top"),
        (lambda: urace.Race(["a", "b"], goal="top"), "goal must be"),
        (lambda: urace.Race(["a", "b"], goal=urace.Gate("a", -2)), "margin=-2 .* 0.02"),
        (lambda: urace.Race(["a"], goal=urace.Cheapest({"a": 1}, 5)), "within=5"),
        (lambda: urace.Top(0), "k must"),
        (lambda: urace.Gate("a", float("nan")), "margin must"),
        (lambda: urace.Cheapest({"a": -1}, 0.1), "price of 'a'"),
        (lambda: urace.Cheapest([1, 2], 0.1), "prices must map"),
    ],
)
def test_what_is_not_supported_is_refused_by_name(make, message):
    with pytest.raises((ValueError, TypeError), match=message):
        make()
