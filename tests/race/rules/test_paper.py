import math
import pickle

import numpy as np
import pytest
from scipy.stats import norm

import urace
from urace.bounds._variances import summarise
from urace.metrics import Batch
from urace.race._result import Settings
from urace.race.rules._paper import PaperRule
from urace.stats._tree import Forest

SETTINGS = Settings("bernstein", "roc_auc", True, (0, 1), delta=0.05, tolerance=0.0)
RULES = pytest.mark.parametrize("rule", ["bernstein", "hoeffding"])
NAMES = list("abcde")


def stream(rows, skills=(-3, -1, -0.9, 2.9, 3), seed=0, rate=0.5):
    rng = np.random.default_rng(seed)
    y = rng.random(rows) < rate
    return y, (y[:, None] * skills + rng.normal(size=(rows, len(skills)))).round(1)


def slow_race(y, scores, rule, delta, n, joins):
    """Each candidate's row of leaving and its rival, from a fresh summary after every pair."""
    left = {}
    for rows in range(2, len(y) + 1, 2):
        ends = {}
        for e, joined in enumerate(joins, 1):
            k = (rows - joined) // 2
            if k < 2 or e - 1 in left:
                continue
            summary = summarise(y[joined:rows], scores[joined:rows, e - 1])
            level = 4 * delta / (n + 1) ** 2 if n else delta / (e * (e + 1) * k * (k + 1))
            log = 2 * math.log((n + 1) / delta) if n else math.log(4 / level)
            radius = math.sqrt(2 * summary.kernel_variance * log / k) + 5 * log / k
            if rule == "hoeffding":
                radius = math.sqrt(math.log(2 / level) / k)
            ends[e - 1] = summary.risk - radius, summary.risk + radius
        leader = min(ends, key=lambda index: ends[index][1], default=None)
        left |= {index: (rows, leader) for index in ends if ends[index][0] > ends[leader][1]}
    return left


def departures(race, joins):
    return {
        NAMES.index(s.name): (joins[NAMES.index(s.name)] + s.rows, NAMES.index(s.dropped_by))
        for s in race.result().standings
        if s.status == "dropped"
    }


def feed(race, y, scores, cuts):
    for part in np.split(np.arange(len(y)), cuts):
        race.update(y[part], {name: scores[part, NAMES.index(name)] for name in race.alive})
    return race


@RULES
@pytest.mark.parametrize(("n", "late"), [(4000, 1), (None, 1), (4000, None), (4000, 1998)])
def test_the_race_matches_its_slow_twin(rule, n, late):
    y, scores = stream(4000, skills=(-3, -1, 1.5, 3, -4))
    race = feed(urace.Race(NAMES[:4], rule=rule, n=n, late_entrants=late), y[:301], scores, [])
    race.add("e")
    feed(race, y[301:], scores[301:], [])
    joins = [0, 0, 0, 0, 302]
    expected = slow_race(y, scores, rule, 0.05, n if late == 1 else None, joins)
    assert {0, 1, 4} <= set(expected)
    assert departures(race, joins) == expected


@RULES
@pytest.mark.parametrize("settings", [{"n": 5001}, {"tolerance": 0.9, "late_entrants": 1}])
def test_batching_and_saving_change_nothing(rule, settings, tmp_path):
    y, scores = stream(5001)

    def new():
        return urace.Race(NAMES, rule=rule, **settings)

    whole = feed(new(), y, scores, []).result()
    assert len(whole.survivors) == 2
    assert (whole.winner is not None) == ("tolerance" in settings)
    cuts = np.r_[1:40, 40:100:2, np.sort(np.random.default_rng(1).integers(100, 5001, 150))]
    assert feed(new(), y, scores, cuts).result().to_dict() == whole.to_dict()
    for cut in (0, 1, 1777, 3000):
        urace.save(feed(new(), y[:cut], scores, []) if cut else new(), tmp_path / "race")
        race = pickle.loads(pickle.dumps(urace.load(tmp_path / "race")))
        assert feed(race, y[cut:], scores[cut:], []).result().to_dict() == whole.to_dict()


def test_the_saved_state_is_that_of_the_rows_used_whatever_the_layout():
    y, scores = stream(3000, skills=(-3, 3, 2))
    scores += np.random.default_rng(2).normal(size=scores.shape) / 100

    def state(lengths):
        rule, row, ids = PaperRule("bernstein", SETTINGS, 3), 0, np.arange(3)
        rule.enter(3, 0.05)
        for length in lengths:
            row += rule.observe(Batch(ids, y[row:][:length], scores[row:][:length].T.copy())).rows
            if rule.estimates()[1].max() == 1:
                return row, {key: a for key, a in rule.state().items() if "checkpoint" not in key}

    stop, ran_ahead = state([3000])
    assert stop < 3000
    np.testing.assert_equal(state([stop - 100] + [2] * 50), (stop, ran_ahead))


def test_the_first_saved_format_still_opens():
    book = {"joined": [[0, 0]], "reached": [[1, 1]], "risk": [1.0], "radius": [math.inf]}
    book |= {"evidence": [0.0], "certified": [False], "pairs": 1, "positives": 1, "checkpoint": 8}
    tree = {"sums": [1, 1, 2, 0, 0, 4, 0, 4], "scores": [0.2, 0.7], "remainders": []}
    tree |= {"positives": [1, 0], "negatives": [0, 1]}
    saved = {f"book/{k}": v for k, v in book.items()} | {f"tree0/{k}": v for k, v in tree.items()}
    rule = PaperRule("bernstein", SETTINGS, 1)
    rule.restore({key: np.array(value) for key, value in {"live": [0], **saved}.items()})
    rule.observe(Batch(np.array([0]), np.array([True, False]), np.array([[0.9, 0.1]])))
    assert rule.estimates()[0] == pytest.approx([0.75])


def test_rows_that_were_not_accepted_are_forgotten():
    (y, scores), ids, forest = stream(40, skills=(1,)), np.array([0]), Forest()
    forest.plant(0)
    forest.preview(ids, y[:20], scores[:20].T)
    forest.accept(5, np.array([True]))
    risk, _ = forest.preview(ids, y[20:], scores[20:].T)
    kept = np.r_[:10, 20:40]
    assert risk[0, -1] == summarise(y[kept], scores[kept, 0]).risk


@RULES
def test_history_and_intervals_tell_the_same_story(rule):
    skills = np.array([-3, -1, -0.9, 2.9, 3])
    y, scores = stream(20_000, skills)
    race = feed(urace.Race(NAMES, rule=rule, n=len(y)), y, scores, [])
    estimate, evidence = race._controller.rule.estimates()
    for standing in race.result().standings:
        index = NAMES.index(standing.name)
        assert estimate[index] == pytest.approx(standing.estimate, abs=1e-12)
        assert standing.low < norm.cdf(skills[index] / math.sqrt(2)) <= standing.high
        assert standing.high - standing.low < 0.8
        assert (evidence[index] == 1) == (standing.status == "dropped")
    assert 40 < len(race._controller.history) < 80


@RULES
def test_a_tolerance_ends_a_tie_and_an_entrant_reopens_it(rule):
    y, scores = stream(40_000, skills=(3,))
    copies = {"a": scores[:, 0], "b": scores[:, 0]}
    assert urace.run_race(y, copies, rule=rule).survivors == ("a", "b")
    result = urace.run_race(y, copies, rule=rule, tolerance=0.25)
    assert (result.winner, result.stopped) == ("a", "winner")
    assert result.standings[1].high - result.standings[0].low < 0.3
    race = urace.Race(copies, rule=rule, tolerance=0.25, late_entrants=1)
    race.update(y, copies)
    assert race.result().winner == "a"
    race.add("c")
    race.update(y[:100], dict.fromkeys("abc", scores[:100, 0]))
    assert race.result().winner is None


@RULES
def test_a_tolerance_is_on_the_auc_not_on_the_risk(rule):
    y, scores = stream(20_000, skills=(0, 3), rate=0.002)  # both risks are below 0.003
    assert urace.run_race(y, scores, rule=rule, tolerance=0.2).winner is None


@RULES
def test_one_class_waits_and_wide_scores_stay_apart(rule):
    race = urace.Race(["right", "wrong"], rule=rule)
    race.update([0] * 10, {"right": [2**62] * 10, "wrong": [0.5] * 10})
    for standing in race.result().standings:
        assert math.isnan(standing.estimate)
        assert (standing.low, standing.high) == (0, 1)
    y = np.arange(4000) % 2
    race.update(y, {"right": 2**62 + y, "wrong": np.where(y, -math.inf, 0.0)})
    assert (race.result().winner, race.result().standings[0].estimate) == ("right", 1)


def wrong_races(rule, rate, races=40):
    """Among equal candidates: the races that drop the first, or whose intervals miss."""
    wrong = 0
    for seed in range(races):
        y, scores = stream(2000, skills=(0, 0, 0, 0), seed=seed, rate=rate)
        race = urace.Race(NAMES[:4], rule=rule, delta=0.1, n=len(y) if seed % 2 else None)
        race.update(y, scores)
        low, high = race._controller.rule.intervals()
        wrong += "a" not in race.alive or not ((low <= 0.5) & (high >= 0.5)).all()
    return wrong / races


@pytest.mark.parametrize("rate", [0.5, 0.01])
@RULES
def test_the_best_is_rarely_dropped(rule, rate, monkeypatch):
    assert wrong_races(rule, rate) <= 0.1
    honest = PaperRule._radius
    monkeypatch.setattr(PaperRule, "_radius", lambda *given: honest(*given) / 1000)
    assert wrong_races(rule, rate, races=6) > 0.1
