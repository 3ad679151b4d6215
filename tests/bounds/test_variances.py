import functools

import numpy as np
import pandas as pd
import pytest
from pair_counts import by_definition
from slow_ustatistics import slow_moments

from urace import bounds


def kernel(*z):
    return np.sin(5 * sum(z)) ** 2


@pytest.mark.parametrize(("order", "n"), [(1, 2), (1, 7), (2, 4), (2, 8), (3, 6), (3, 7)])
def test_estimates_match_the_definitions(order, n):
    samples = np.random.default_rng(n).random((2, n))
    tables = np.array([kernel(*np.ix_(*[z] * order)) for z in samples])
    _, spread, conditional = np.transpose([slow_moments(kernel, z, order) for z in samples])
    assert bounds.kernel_variance(tables, order=order) == pytest.approx(spread)
    assert bounds.conditional_variance(tables, order=order) == pytest.approx(conditional)


def test_entries_that_repeat_a_row_are_ignored():
    table = np.outer([1, 2, 3], [1, 2, 3]) / 10
    np.fill_diagonal(table, np.nan)
    assert bounds.conditional_variance(table) == pytest.approx((0.06 + 0.12 + 0.18) / 3)


def test_a_large_offset_costs_no_digits():
    z = np.random.default_rng(0).random(50)
    table = np.outer(z, z)
    assert bounds.kernel_variance(table + 1e8) == pytest.approx(bounds.kernel_variance(table))


@pytest.mark.parametrize(("ties", "cost"), [("half", 0.5), ("strict", 0)])
@pytest.mark.parametrize("n", [4, 5, 9])
def test_ranking_variance_matches_the_definition(ties, cost, n):
    rng = np.random.default_rng(n)
    y, scores = np.arange(n) % 3 == 0, rng.integers(0, 4, (2, 3, n))
    expected = [[by_definition(y, s, cost)[2] for s in table] for table in scores]
    assert bounds.ranking_variance(y, scores, ties=ties) == pytest.approx(np.array(expected))


def test_ranking_variance_reads_labels_as_the_rest_of_urace_does():
    words = ["ill", "ill", "ill", "well", "well", "well", "well", "well"]
    variance = functools.partial(bounds.ranking_variance, words, [5, 3, 2, 4, 2, 1, 1, 0])
    assert variance(pos_label="ill") == pytest.approx(0.155952380952)
    with pytest.raises(ValueError, match="pos_label"):
        variance()


def test_a_frame_holds_a_scorer_in_each_column():
    y, scores = pd.Series([0, 1, 0, 1]), np.array([[1, 2, 3, 4], [4, 3, 2, 1], [1, 1, 1, 2]] * 2)
    for count in (3, 4):
        frame = pd.DataFrame(scores[:count].T)
        expected = bounds.ranking_variance(y, scores[:count])
        assert bounds.ranking_variance(y, frame) == pytest.approx(expected)
    with pytest.raises(ValueError, match="indexes"):
        bounds.ranking_variance(y, frame[::-1])


@pytest.mark.parametrize(
    ("refused", "message"),
    [
        (lambda: bounds.kernel_variance(np.ones((3, 3))), "at least 4, but there are 3"),
        (lambda: bounds.conditional_variance(np.ones((2, 2))), "at least 3, but there are 2"),
        (lambda: bounds.kernel_variance(np.ones((4, 5))), "axes of one length"),
        (lambda: bounds.kernel_variance(np.ones(4)), "axes of one length"),
        (lambda: bounds.kernel_variance(np.tri(4)), "symmetric"),
        (lambda: bounds.kernel_variance(np.full((4, 4), np.inf)), "finite"),
        (lambda: bounds.ranking_variance([0, 1, 0], [1, 2, 3]), "at least 4"),
        (lambda: bounds.ranking_variance([0, 1, 0, 1], [1, 2, 3, np.nan]), "row 3"),
        (lambda: bounds.ranking_variance([0, 1, 0, 1], [1, 2, 3]), "lengths differ"),
        (lambda: bounds.ranking_variance([0, 1, 0, 1], [1, 2, 3, 4], ties="none"), "ties"),
    ],
)
def test_bad_input_is_refused(refused, message):
    with pytest.raises(ValueError, match=message):
        refused()
