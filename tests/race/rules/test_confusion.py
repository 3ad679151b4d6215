"""Proved races by F1, precision, recall and balanced accuracy.

The ratios have a slow twin here, which is told the stakes and works out the rest one row at a time.
Balanced accuracy is in test_twin.py, with the AUC.
"""

import copy
import math
import pickle
from collections import defaultdict

import numpy as np
import pytest
from sklearn import metrics

import urace
from urace.metrics import Batch, Bets, MeanBlock, resolve_metric
from urace.race import Claim
from urace.race.rules._confusion import Curves, RatioGame, RatioRows

DELTA = 0.2
THETA = np.linspace(0, 1, 41)
DIVISORS = {"f1": lambda y, p: (y + p) / 2, "precision": lambda y, p: p, "recall": lambda y, p: y}
SCORERS = {name: getattr(metrics, f"{name}_score") for name in (*DIVISORS, "balanced_accuracy")}

pytestmark = pytest.mark.filterwarnings("ignore::urace.DependenceWarning")


def table(rows, seed=0):
    """Labels, and the predictions of four models that differ in skill and in eagerness."""
    rng = np.random.default_rng(seed)
    y = rng.random(rows) < 0.4
    noise = 0.7 * rng.normal(size=rows) + 0.7 * rng.normal(size=(4, rows))
    scores = np.outer([0.2, 1.6, 1.8, 2.8], y - 0.5) + noise + [[0.3], [-0.6], [0.4], [0.0]]
    return y.astype(int), (scores > 0).astype(int)


class SlowRatios:
    """The wealths of docs/guarantees.md, for each claim and pair, at each θ of the grid."""

    def __init__(self, metric):
        self.divisor = DIVISORS[metric]
        self.seen = defaultdict(list)  # each candidate's rows: a, b, and its interval's stake
        self.scatter = defaultdict(lambda: 0.25)
        self.wealth = defaultdict(lambda: np.zeros(len(THETA)))
        self.kept = defaultdict(lambda: np.ones(len(THETA), bool))

    def gain(self, y, guesses, stakes, g, slack):
        def term(k, theta):
            mean_divisor = (sum(b for _, b, _ in self.seen[k]) + 1) / (len(self.seen[k]) + 1)
            return (y * guesses[k] - theta * self.divisor(y, guesses[k])) / mean_divisor

        return sum(s * (term(f, THETA - slack) - term(g, THETA)) for f, s in stakes.items())

    def bet(self, key, y, guesses, stakes, slack):
        g, kept = key[-1], self.kept[key]
        assert min(stakes.values()) > 0
        players = [*stakes, g]
        gains = {
            row: self.gain(row[0], dict(zip(players, row[1:], strict=True)), stakes, g, slack)[kept]
            for row in np.ndindex(*[2] * (len(players) + 1))
        }
        cut = 0.9 / max(-min(map(min, gains.values())), 0.9)
        for row in zip(y, *guesses[players], strict=True):
            self.wealth[key][kept] += np.log(1 + cut * gains[row])

    def learn(self, k, y, guesses, level):
        stake = min(math.sqrt(level / (2 * self.scatter[k])), 0.5)
        rows = [(t * p, self.divisor(t, p), stake) for t, p in zip(y, guesses, strict=True)]
        self.seen[k] += rows
        hits, total, _ = np.sum(self.seen[k], axis=0)
        self.scatter[k] += sum((a - b * hits / (total or 1)) ** 2 for a, b, _ in rows)

    def interval(self, k, level):
        """From the last θ refuted from below to the first refuted from above, to within 0.0005."""
        theta, evidence = np.linspace(0, 1, 2001), np.zeros((2, 2001))
        rows, counts = np.unique(self.seen[k], axis=0, return_counts=True)
        for (a, b, stake), count in zip(rows, counts, strict=True):
            x = np.outer([1, -1], stake * (a - theta * b))
            evidence += count * (x - x**2)
        return theta[evidence[0] >= level].max(initial=0), theta[evidence[1] >= level].min(
            initial=1
        )

    def least(self, key, alpha):
        low, high = self.interval(key[-1], math.log(20 / alpha))
        self.kept[key] &= (math.floor(40 * low + 1e-9) <= np.arange(41)) & (
            np.arange(41) <= math.ceil(40 * high - 1e-9)
        )
        return self.wealth[key][self.kept[key]].min()


@pytest.fixture
def bets_made(monkeypatch):
    """Gains each bet that any race settles, as (the claim's curves, f or None, g, stakes)."""
    found, settle = [], RatioGame.settle

    def watched(game, bets):
        ids = game._rows.batch.ids[bets.scorers].tolist()
        for (*rivals, g), weights in zip(ids, bets.weights.tolist(), strict=True):
            stakes = {f: stake for f, stake in zip(rivals, weights, strict=False) if stake}
            found.append((game._curves, rivals[0] if len(rivals) == 1 else None, g, stakes))
        return settle(game, bets)

    monkeypatch.setattr(RatioGame, "settle", watched)
    return found


BEST = {"beaten": (0, DELTA / 2), "within": (0.08, DELTA / 6)}
GATE = {"pass": (-0.05, DELTA / 6), "fail": (0.05, DELTA / 6)}
CHEAPEST = {"beaten": (0, DELTA / 3), "behind": (-0.1, DELTA / 3), "within": (0.1, DELTA / 9)}


@pytest.mark.parametrize(
    ("metric", "options", "claims"),
    [
        ("f1", {"tolerance": 0.08, "n": 400}, BEST),
        ("precision", {"tolerance": 0.08}, BEST),
        ("recall", {"goal": urace.Gate("1", 0.05), "n": 400}, GATE),
        ("f1", {"goal": urace.Cheapest({k: k for k in range(4)}, 0.1)}, CHEAPEST),
    ],
)
def test_a_ratio_is_raced_as_the_twin_races_it(metric, options, claims, bets_made):
    y, guesses = table(400)
    race, twin = urace.Race(list("0123"), metric=metric, delta=DELTA, **options), SlowRatios(metric)
    rule, shown, level = race._controller.rule, set(), math.log(8 / DELTA)
    names = {curves: name for name, curves in rule._curves.items()}
    while not race.done and race.rows < len(y) - 30:
        rows, alive = slice(race.rows, race.rows + race.rows_wanted(y[race.rows :])), race.alive
        bets_made.clear()
        copy.deepcopy(race).update(1 - y[rows], guesses[::-1, rows].T)
        on_other_rows = [bet[1:] for bet in bets_made]
        bets_made.clear()
        race.update(y[rows], guesses[:, rows].T)
        assert [bet[1:] for bet in bets_made] == on_other_rows

        bets = {(names[curves], f, g): stakes for curves, f, g, stakes in bets_made}
        for key, stakes in bets.items():
            if stakes:
                twin.bet(key, y[rows], guesses[:, rows], stakes, claims[key[0]][0])
        for k in map(int, alive):
            twin.learn(k, y[rows], guesses[k, rows], level)
        for name, f, g in bets:
            alpha, wealths = claims[name][1], rule._wealths[name]
            exact, threshold = twin.least((name, f, g), alpha), -math.log(0.9 * alpha)
            assert wealths.threshold[g] == pytest.approx(threshold)
            if exact >= threshold:
                shown.add((name, f, g))
            if f is None:
                assert wealths.wealth[g] == pytest.approx(exact)
                assert (wealths.rival[g] >= 0) == ((name, f, g) in shown)
            elif f in wealths._wealth:  # or else f has left
                expected = math.inf if (name, f, g) in shown else exact
                assert wealths._wealth[f][g] == pytest.approx(expected)
    assert shown
    for entry in race.result().standings:
        ends = twin.interval(int(entry.name), level)
        assert (entry.low, entry.high) == pytest.approx(ends, abs=0.001)


@pytest.mark.parametrize("metric", ["f1", "precision"])
@pytest.mark.parametrize("seed", range(5))
def test_a_bet_on_a_claim_that_is_just_false_is_fair_at_the_true_value(metric, seed):
    """Whatever the estimates of the divisors are. The mean is exact, over the 8 kinds of row."""
    rng = np.random.default_rng(seed)
    (y, *guesses), chances = np.array(list(np.ndindex(2, 2, 2))).T, rng.dirichlet(np.ones(8))
    f, g = (chances @ (y * p) / (chances @ DIVISORS[metric](y, p)) for p in guesses)
    measure, claim = resolve_metric(metric), Claim(np.arange(2), np.arange(2), g - f, np.ones(2))
    batch = Batch(np.arange(2), y == 1, np.array(guesses, float))
    rows = RatioRows(measure, batch, rng.uniform(0.05, 1, 2), None)
    bets = Bets(np.array([g - f]), np.array([[0, 1]]), np.array([[1.0, -1.0]]))
    gains, _ = RatioGame(MeanBlock(batch.values), rows, claim, Curves())._gains_by_kind(bets)
    mean_gain = chances @ gains[0, y + 2 * guesses[0] + 4 * guesses[1]]
    assert np.interp(g, THETA, mean_gain) == pytest.approx(0, abs=1e-12)


def test_an_interval_that_has_failed_shows_nothing():
    y = np.ones(4000, int)
    guesses = (np.arange(4000) < 300).astype(int)  # two copies, whose recall falls from 1 to 0
    race = urace.Race(["a", "b"], metric="recall")
    race.update(y, {"a": guesses, "b": guesses})
    assert race.alive == ["a", "b"]


@pytest.mark.parametrize("metric", SCORERS)
def test_auto_proves_it_on_labels_in_words_and_the_estimates_are_exact(metric):
    y, guesses = (np.where(part, "spam", "ham") for part in table(1500))
    positive = {} if metric == "balanced_accuracy" else {"pos_label": "spam"}
    result = urace.run_race(y, guesses.T, metric=metric, shuffle=False, **positive)
    assert (result.settings.rule, result.guaranteed) == ("betting", True)
    assert result.leader == str(np.argmax([SCORERS[metric](y, p, **positive) for p in guesses]))
    for entry in result.standings:
        exact = SCORERS[metric](y[: entry.rows], guesses[int(entry.name), : entry.rows], **positive)
        assert entry.low < entry.estimate == pytest.approx(exact)


@pytest.mark.parametrize("metric", SCORERS)
def test_a_stream_goes_on_exactly_however_it_is_batched_or_saved(metric):
    y, guesses = table(900)
    options = {"metric": metric, "classes": [0, 1], "tolerance": 0.01, "bounded_memory": True}
    whole, parts = (urace.Race(list("0123"), n=900, **options) for _ in range(2))
    whole.update(y, guesses.T)
    for start in range(0, 900, 100):
        parts = pickle.loads(pickle.dumps(parts))
        parts.update(y[start : start + 100], guesses[:, start : start + 100].T)
    assert parts.result().history == whole.result().history
    assert parts.result().standings == whole.result().standings


def test_where_there_is_no_proof_auto_is_approximate_and_betting_is_refused():
    y, guesses = table(300)
    by_class, by_row = 1.0 + y, 1.0 + np.arange(300) % 3
    for labels, metric, weights, rule in [
        (y, "balanced_accuracy", by_class, "betting"),
        (y, "balanced_accuracy", by_row, "normal"),
        (y + (np.arange(300) % 7 == 0), "balanced_accuracy", None, "normal"),
        (y, "f1", by_class, "normal"),
    ]:
        result = urace.run_race(labels, guesses.T, metric=metric, sample_weight=weights)
        assert result.settings.rule == rule
    stream = urace.Race(["a", "b"], metric="f1")
    stream.update(y, guesses[:2].T, sample_weight=by_row)
    assert stream.result().settings.rule == "normal"
    # A stream may yet bring a third class.
    assert urace.Race(["a", "b"], metric="balanced_accuracy").result().settings.rule == "normal"
    with pytest.raises(ValueError, match="classes= names the only two"):
        urace.Race(["a", "b"], metric="balanced_accuracy", rule="betting")


def test_a_label_of_neither_class_is_wrong_on_both():
    y = table(600)[0]
    unsure = np.where(np.arange(600) % 2, y, 2)
    for labels, guesses in ((y, unsure), (3 - y, 3 - unsure)):
        race = urace.run_race(
            labels, {"unsure": guesses, "copy": guesses}, metric="balanced_accuracy"
        )
        assert race.standings[0].low < 0.5 < race.standings[0].high < 0.65


def test_a_model_that_predicts_no_positive_is_said_to_stay_in_by_precision():
    y, guesses = table(500)
    result = urace.run_race(y, {"good": guesses[3], "silent": 0 * y}, metric="precision")
    assert result.survivors == ("good", "silent")
    assert "predicted positive by 'silent'" in " ".join(repr(result).split())
