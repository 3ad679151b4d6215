import numpy as np
import pytest
from scipy.special import expit

import urace
from urace.online import _scoreboard
from urace.online._scoreboard import Scoreboard, leads, outranked

N = 8000
TIME = np.linspace(0, 1, N)
SCALES = {
    "calibrated": lambda z, skill: expit(skill * z),
    "timid": lambda z, skill: expit(z / 1000),
    "overconfident": lambda z, skill: expit(3 * z + 4),
}


def scores_of(seed, *learners):
    """Labels, and the scores of learners given as (skill at each row, scale)."""
    rng = np.random.default_rng(seed)
    y = rng.random(N) < 0.5
    lines = [SCALES[scale](d * (y - 0.5) + rng.normal(size=N), d) for d, scale in learners]
    return y, np.array(lines)


def leaders(y, scores):
    """Who is served on each row."""
    board, served = Scoreboard(len(scores)), []
    for rows in np.split(np.arange(N), N // 32):
        served += [board.leader] * len(rows)
        board.record(y[rows], scores[:, rows])
    return np.array(served)


@pytest.mark.parametrize("scale", SCALES)
def test_a_slow_starter_ends_as_the_leader(scale):
    """It ends at AUC 0.91 against 0.76, whatever its probabilities are worth."""
    for seed in range(10):
        served = leaders(*scores_of(seed, (1.9 * TIME, scale), (1.0, "calibrated")))
        assert (served[500:1500] == 1).all()
        assert served[-1] == 0


@pytest.mark.parametrize(("scale", "delay"), [("calibrated", 600), ("overconfident", 2200)])
def test_the_lead_follows_a_drift(scale, delay):
    before = TIME < 0.6
    for seed in range(10):
        old, new = np.where(before, 1.5, 0.7), np.where(before, 0.7, 1.5)
        served = leaders(*scores_of(seed, (old, "calibrated"), (new, scale)))
        assert (served[500 : before.sum()] == 0).all()
        assert (served[before.sum() + delay :] == 1).all()


def test_a_slightly_better_ranker_is_found_despite_its_probabilities():
    for seed in range(5):
        served = leaders(*scores_of(seed, (1.0, "calibrated"), (1.25, "overconfident")))
        assert (served[-500:] == 1).all()


def test_equals_on_different_scales_are_not_mixed():
    for seed in range(10):
        y, scores = scores_of(seed, *((1.0, scale) for scale in SCALES))
        served = scores[leaders(y, scores), np.arange(N)]
        assert urace.auc(y, served).estimate > urace.auc(y, scores[0]).estimate - 0.005


def test_leads_against_a_count_of_pairs():
    rng = np.random.default_rng(0)
    y, scores = rng.random(160) < 0.7, rng.integers(6, size=(3, 160)).astype(float)
    scores[1, :80] += 2 * y[:80]  # ahead in a burst, so that the parts' variance is the larger
    wins = (np.sign(scores[:, y, None] - scores[:, None, ~y]) + 1) / 2
    for f, g in [(1, 0), (0, 2)]:
        gaps, effects = wins[f] - wins[g], np.empty(160)
        effects[y] = (gaps.mean(axis=1) - gaps.mean()) / y.sum()
        effects[~y] = (gaps.mean(axis=0) - gaps.mean()) / (~y).sum()
        variance = max((effects**2).sum(), 16 * effects.reshape(16, 10).sum(axis=1).var(ddof=1))
        assert leads(y, scores)[f, g] == pytest.approx(gaps.mean() / variance**0.5)


def test_an_old_lead_lapses_once_recent_rows_contradict_it():
    first_ahead = np.array([[0.0, 1.0], [-1.0, 0.0]])
    assert outranked(np.array([first_ahead, 9 * first_ahead])).tolist() == [False, True]
    assert outranked(np.array([-first_ahead, 9 * first_ahead])).tolist() == [False, False]


def test_memory_is_bounded_and_the_window_is_the_last_rows(monkeypatch):
    monkeypatch.setattr(_scoreboard, "WINDOW", 1000)
    y, scores = scores_of(0, (1.0, "calibrated"), (0.5, "timid"))
    board = Scoreboard(2)
    for rows in np.split(np.arange(N), [1, 40, 1500, *range(1600, N, 77)]):
        board.record(y[rows], scores[:, rows])
        last = slice(max(rows[-1] - 999, 0), rows[-1] + 1)
        if rows[-1]:
            assert board.aucs(N)[1] == pytest.approx(urace.auc(y[last], scores[1, last]).estimate)
        assert board._lines.shape[1] <= 1250
