"""The quick part of experiments/validity.py, and proof that it catches an unsound rule."""

import pytest
from scipy.stats import binom
from validity import DELTA, SETTINGS, breaches

from urace.rules import _betting, _games, _intervals, _wealths

SLOW = {"AUC, 200 equal": 10, "AUC, a result after every row": 10}
MAIN = dict.fromkeys(["AUC, 2 equal candidates", "AUC, 1% positives", "AUC, a gap of 1.01 ε"], 150)


def too_many(setting, races):
    """Whether a rule that errs in exactly δ of races would do this badly once in 200 times."""
    return breaches(setting, races) > binom.ppf(0.995, races, DELTA)


@pytest.mark.parametrize("setting", SETTINGS)
def test_promise_holds(setting):
    assert not too_many(setting, (SLOW | MAIN).get(setting, 30))


@pytest.mark.parametrize(
    "setting",
    [*MAIN, "Brier score", "items, a gap of 1.01 ε"],
)
def test_an_over_eager_rule_is_caught(setting, monkeypatch):
    watch = _wealths.Wealths.watch

    def eager(wealths, claim):
        watch(wealths, claim._replace(alpha=claim.alpha ** (1 / 6)))

    monkeypatch.setattr(_wealths.Wealths, "watch", eager)
    assert too_many(setting, MAIN.get(setting, 30))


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
