"""The capacity kernel against its definition, and the theorem that races rest on."""

from itertools import product

import numpy as np
import pytest
from pair_counts import ordered_right
from scipy.optimize import minimize

from urace.stats._capacity import RankedBlock


def log_capacity(kernel):
    """By its definition, with a general minimiser."""
    kernel = kernel if kernel.shape[0] <= kernel.shape[1] else kernel.T
    n, m = kernel.shape

    def objective(log_x):
        x = np.exp(log_x)
        return np.log((kernel * x).mean(1)).sum() + (m - n) * np.log(x.mean()) - log_x.sum()

    return minimize(objective, np.zeros(m), method="BFGS", options={"gtol": 1e-9}).fun


def paired(y, f, g, bet, precision=1e-13):
    block = RankedBlock(np.array(y, bool), np.array([f, g], float))
    return block.log_capacity([1], [[0, 1]], [[bet, -bet]], precision)[0]


@pytest.mark.parametrize(("bet", "expected"), [(0.5, 0.290217510469), (0.9, 0.447927803179)])
def test_check_values(bet, expected):
    y, f, g = [1, 1, 1, 0, 0, 0, 0, 0], [5, 3, 2, 4, 2, 1, 1, 0], [2, 4, 1, 3, 3, 0, 1, 2]
    assert paired(y, f, g, bet) == pytest.approx(expected, abs=1e-11)


@pytest.mark.parametrize("seed", range(30))
def test_bound_is_below_the_definition_and_within_the_precision(seed):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(24) < rng.integers(1, 24))
    scores = rng.integers(rng.choice([2, 5, 100]), size=(3, 24)).astype(float)
    first, second = rng.uniform(0, 0.49, 2)
    weights = [first, second, -first - second]
    kernel = 1 + sum(w * ordered_right(y, line) for w, line in zip(weights, scores, strict=True))
    exact = log_capacity(kernel)
    for precision in (10.0, 0.02, 1e-3, 4e-4, 1e-5):
        (bound,) = RankedBlock(y, scores).log_capacity([1], [[0, 1, 2]], [weights], precision)
        assert exact - precision - 1e-7 <= bound <= exact + 1e-9


@pytest.mark.parametrize("y", [[1, 0, 0, 0], [1, 1, 0, 0], [1, 1, 1, 0, 0]])
def test_expectation_is_at_most_one_between_equal_scorers(y):
    # Every block that can be drawn from three kinds of row a class, on which both AUCs are 2/3.
    kinds = {1: [(1, 1.5), (1, 3), (-1, 0.5)], 0: [(0, 0), (0, 1), (0, 2)]}
    blocks = [np.array(rows).T for rows in product(*(kinds[label] for label in y))]
    for order in (slice(None), slice(None, None, -1)):
        mean = np.mean([np.exp(paired(y, *block[order], 0.9)) for block in blocks])
        assert 0.9 < mean <= 1 + 1e-12


def test_placements_are_means_over_the_other_class():
    rng = np.random.default_rng(0)
    for share in (0.3, 0.7):
        y, scores = rng.random(40) < share, rng.integers(6, size=(1, 40))
        block = RankedBlock(y, scores)
        by_row, h = block.placements()[0, block.position], ordered_right(y, scores[0])
        assert by_row[y] == pytest.approx(h.mean(1))
        assert by_row[~y] == pytest.approx(h.mean(0))


@pytest.mark.parametrize("share", [0.001, 0.3, 0.8])
def test_a_long_block_is_ranked_as_a_short_one_would_be(share):
    rng = np.random.default_rng(0)
    y, scores = rng.permutation(3000) < 3000 * share, rng.integers([[5], [9000]], size=(2, 3000))
    searched, sorted_whole = RankedBlock(y, scores * 1.0), RankedBlock(y, scores)
    assert np.array_equal(searched.placements(), sorted_whole.placements())
    bet = [1], [[0, 1]], [[0.3, -0.3]], 1e-6
    assert searched.log_capacity(*bet) == pytest.approx(sorted_whole.log_capacity(*bet))
