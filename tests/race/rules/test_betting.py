"""The parts of rule ``betting``, each against a slow twin."""

import math

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.stats import norm

import urace
from urace.metrics import Bets, MeanBlock
from urace.race.rules._bettor import Bettor
from urace.race.rules._games import AUCGame, MeanGame, SetGame
from urace.race.rules._protocol import Ahead, Held
from urace.race.rules._rejects import phase_ends

BET = Bets(np.zeros(1), np.array([[0, 1]]), np.array([[0.4, -0.4]]))


def test_product_over_items_and_its_peak():
    values = np.random.default_rng(0).random((2, 50))
    path = np.cumsum(np.log(1 + 0.4 * (values[0] - values[1])))
    final, peak = MeanGame(MeanBlock(values)).settle(BET)
    assert (final[0], peak[0]) == pytest.approx((path[-1], max(path.max(), 0)))


def test_product_over_a_finite_set():
    values = np.random.default_rng(1).random((2, 100))
    gains, expected = values[0] - values[1], 0.0
    for read in range(20, 60):
        owed = -gains[:read].sum() / (100 - read)
        expected += math.log(1 + 0.4 * (gains[read] - owed))
    game = SetGame(MeanBlock(values[:, 20:60]), 100, 20, values[:, :20].sum(axis=1))
    assert game.settle(BET)[0][0] == pytest.approx(expected)


def test_a_finite_set_is_a_fair_game_even_where_the_stake_is_cut():
    # After three losses, the five items left must make up for them: the mean owed is high.
    bold = BET._replace(weights=np.array([[0.9, -0.9]]))
    left = [(1, 0), (1, 0), (1, 0), (1, 0), (0, 1)]
    state = (8, 3, np.array([0.0, 3.0]))
    growth = [
        SetGame(MeanBlock(np.array([item], float).T), *state).settle(bold)[0][0] for item in left
    ]
    assert np.exp(growth).mean() == pytest.approx(1)


@pytest.mark.parametrize("seed", range(5))
def test_stakes_are_near_the_best_that_a_general_optimiser_finds(seed):
    rng = np.random.default_rng(seed)
    values = np.clip(rng.normal([[0.5], [0.53], [0.54], [0.52]], 0.25, (4, 250)), 0, 1)
    bettor, ids = Bettor(added_variance=1e-9, patience=0), np.arange(4)
    bettor.grow(4)
    bettor.learn(ids, MeanBlock(values))  # fewer items than buckets, so the sketch is exact
    worst = values.mean(axis=1).argmin()
    bets = bettor.against_each(ids, MeanGame(MeanBlock(values)), 0.0)

    def loss(gain):
        return (gain**2 / 2 - gain).mean()

    gaps = np.delete(values, worst, axis=0) - values[worst]
    limit = {"type": "ineq", "fun": lambda stakes: 0.9 - stakes.sum()}
    best = minimize(lambda s: loss(s @ gaps), np.zeros(3), bounds=[(0, 1)] * 3, constraints=limit)
    assert loss(bets.weights[worst] @ values[bets.scorers[worst]]) <= 0.97 * best.fun
    assert (bets.weights[:, :-1] >= 0).all()
    assert (bets.weights[:, -1] >= -0.9 - 1e-12).all()


@pytest.mark.parametrize("slack", [-0.2, 0.0, 0.05])
@pytest.mark.parametrize(("left", "missing"), [(1, 0.5), (300, 3.0), (300, 40.0), (10**6, 3.0)])
def test_stakes_for_the_last_row_follow_their_formula(slack, left, missing):
    rng = np.random.default_rng(0)
    values = np.clip(rng.normal([[0.3], [0.55], [0.6]], 0.3, (3, 200)), 0, 1)
    bettor, ids, game = Bettor(1.0, 0), np.arange(3), MeanGame(MeanBlock(values))
    bettor.grow(3)
    bettor.learn(ids, game.block)  # fewer items than buckets, so the sketch is exact
    game.units_left = left
    usual = bettor.on_pairs(ids, np.array([[2, 0], [2, 1], [0, 2]]), game, slack)
    bets = bettor.for_last_row(ids, usual, game, slack, np.full(3, missing))
    chance = max(0.85 * math.exp(-missing), 1e-12)
    for q, (f, g) in enumerate(usual.scorers):
        variance = (1 + ((values[f] - values[g]) ** 2).sum()) / 202
        for_z_test = norm.pdf(norm.ppf(chance)) / (chance * math.sqrt(variance * left))
        stake = max(for_z_test, (1 - 100 / (200 + left)) * usual.weights[q, 0])
        stake = min(stake, 0.9 / (1 - min(slack, 0)))
        assert (*bets.weights[q], bets.offset[q]) == pytest.approx((stake, -stake, stake * slack))


@pytest.mark.parametrize("share", [0.002, 0.3, 0.9])
def test_a_block_ends_at_the_first_row_that_gives_enough_of_each_class(share):
    y = np.random.default_rng(0).random(30_000) < share
    end = AUCGame.block_end(800, Held(0, 0), Ahead(len(y), y))
    one_by_one = next(
        row
        for row in range(len(y))
        if AUCGame.block_end(800, Held(row, int(y[:row].sum())), Ahead(1, y[row : row + 1]))
    )
    assert end == one_by_one + 1
    rarer = min(y[:end].sum(), (~y[:end]).sum())
    assert min(rarer - 20, end - 256) == 0


@pytest.mark.parametrize(("tolerance", "halves"), [(0.0, 1), (0.01, 2)])
def test_delta_is_shared_among_groups_of_entrants(tolerance, halves):
    race = urace.Race(list("abc"), delta=0.05, tolerance=tolerance, late_entrants=None)._controller
    for cohort in ("d", "ef"):
        race.waiting = list(cohort)
        race.admit()
    claims = race.goal.claims(race.lineup)
    shares = 0.05 * np.array([0.9, 0.9, 0.9, 0.1 / 2, 0.1 / 6, 0.1 / 6])
    assert claims["beaten"].alpha == pytest.approx(shares / halves)
    assert claims["within"].alpha == pytest.approx((halves - 1) * shares / 2 / [2, 2, 2, 3, 5, 5])


@pytest.mark.parametrize(("count", "budget"), [(2, 11), (5, 5), (5, 200), (30, 1234), (4, 10**6)])
def test_rejects_takes_the_largest_plan_in_budget(count, budget):
    def plan(c):
        return [min(math.ceil(c / (count + 1 - j)), 300) for j in range(1, count)]

    plans = [plan(c) for c in range(1, 300 * count + 1)]
    affordable = [ends for ends in plans if sum(ends) + ends[-1] <= budget]
    assert phase_ends(count, budget, 300).tolist() == affordable[-1]
