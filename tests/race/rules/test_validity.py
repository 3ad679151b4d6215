"""The quick part of experiments/validity/races.py, and proof that it catches an unsound rule."""

import pytest
from scipy.stats import binom

from experiments.validity.races import DELTA, HEAVY_TAILS, OF_THE_BEST, SETTINGS, breaches
from urace.race.rules import _betting, _games, _gaps, _intervals, _wealths

SLOW = {"AUC, 200 equal": 10, "AUC, a result after every row": 10}
MAIN = dict.fromkeys(["AUC, 2 equal candidates", "AUC, 1% positives", "AUC, a gap of 1.01 ε"], 150)


def too_many(setting, races):
    """Whether a rule that errs in exactly δ of races would do this badly once in 200 times.

    It stops once the races that are left cannot change the answer.
    """
    spare = binom.ppf(0.995, races, DELTA)
    for seed in range(races):
        spare -= breaches(setting, 1, first=seed)
        if not 0 <= spare < races - seed - 1:
            break
    return spare < 0


@pytest.mark.parametrize("setting", [name for name in SETTINGS if name not in HEAVY_TAILS])
def test_promise_holds(setting):
    assert not too_many(setting, (SLOW | MAIN).get(setting, 30 if setting in OF_THE_BEST else 10))


@pytest.mark.parametrize(
    "setting",
    [
        *MAIN,
        "Brier score",
        "F1, equal, the best is cautious",
        "items, a gap of 1.01 ε",
        "top 2 of 4, all but equal; betting, this_set",
        "gate, two just under it; betting, population",
        "cheapest, just good enough; betting, this_set",
    ],
)
def test_an_over_eager_rule_is_caught(setting, monkeypatch):
    watch = _wealths.Wealths.watch

    def eager(wealths, claim):
        watch(wealths, claim._replace(alpha=claim.alpha ** (1 / 6)))

    monkeypatch.setattr(_wealths.Wealths, "watch", eager)
    assert too_many(setting, MAIN.get(setting, 30))


@pytest.mark.parametrize("setting", ["f1, 50% positives, equal", "brier, 30 groups, equal"])
def test_a_t_test_that_ignores_its_many_looks_is_caught(setting, monkeypatch):
    monkeypatch.setattr(_gaps, "log_student_mixture", lambda t_squared, dof, c: 3 * t_squared)
    measure = _gaps.PairedTests.log_e_values
    monkeypatch.setattr(
        _gaps.PairedTests,
        "log_e_values",
        lambda gaps, claim, needed: measure(gaps, claim, needed - 99),
    )
    assert too_many(setting, 40)


def test_bets_that_have_seen_their_block_are_caught(monkeypatch):
    observe = _betting.BettingRule.observe

    def peeking(rule, block):
        rule._bettor.learn(block.ids, rule._measure.block(block))
        return observe(rule, block)

    monkeypatch.setattr(_betting.BettingRule, "observe", peeking)
    monkeypatch.setattr(_games.AUCGame, "GROWTH", 1.0)
    assert too_many("AUC, 32 equal", 30)


@pytest.mark.parametrize("setting", ["intervals, AUC", "intervals, accuracy"])
def test_narrow_intervals_are_caught(setting, monkeypatch):
    enter = _intervals.RunningIntervals.enter
    monkeypatch.setattr(
        _intervals.RunningIntervals, "enter", lambda self, count, delta: enter(self, count, 3.0)
    )
    assert too_many(setting, 30)
