import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, strategies as st
from pair_counts import by_definition

from urace._validation import as_scores
from urace.bounds._variances import sorted_classes, summarise
from urace.stats._auc import exact_auc

SCORES = st.sampled_from([-math.inf, -1.5, -0.0, 0.0, 1.0, 2.0, math.inf])
ROWS = st.lists(st.tuples(st.booleans(), SCORES), max_size=10)


def test_check_values():
    y, f = np.arange(8) < 3, np.array([5, 3, 2, 4, 2, 1, 1, 0])
    expected = 0.833333333333, 0.0892857142857, 0.155952380952, 0.00892857142857, 0.0244444444444
    assert summarise(y, f) == pytest.approx((*expected, 3, 5), abs=1e-12)


@given(ROWS, st.sampled_from([("half", 0.5), ("strict", 0.0)]))
def test_summary_matches_the_definitions(rows, ties):
    y, s = np.array([row[0] for row in rows], bool), np.array([row[1] for row in rows])
    expected = by_definition(y, s, ties[1])
    assert summarise(y, s, ties=ties[0])[:5] == pytest.approx(expected, nan_ok=True, abs=1e-14)
    assert exact_auc(y, s) == pytest.approx(by_definition(y, s)[0], nan_ok=True)


@pytest.mark.parametrize("checked", [np.asarray, as_scores])
def test_large_integers_stay_apart(checked):
    y, s = np.array([0, 1, 0, 1], bool), checked(2**62 + np.arange(4))
    assert exact_auc(y, s) == summarise(y, s).auc == 0.75


def test_input_is_left_alone_and_may_be_read_only():
    y, s = np.array([1, 0, 1, 0], bool), np.array([3.0, 2.0, 1.0, 0.0])
    y.flags.writeable = s.flags.writeable = False
    assert exact_auc(y, s) == summarise(y, s).auc == 0.75


def test_sums_are_right_at_ten_million_rows():
    m = 5_000_000
    summary = summarise(np.arange(2 * m) % 2 == 1, np.arange(2.0 * m))
    assert summary.auc == (m + 1) / (2 * m)
    assert summary.variance == pytest.approx((m + 1) / (6 * m * m), rel=1e-12, abs=0)
    triples = Fraction(2 * m * (m - 1) * (m - 2), 3)
    assert summary.conditional_variance == pytest.approx(triples / math.perm(2 * m, 3), rel=1e-12)


def test_a_tiny_variance_does_not_cancel():
    y = np.arange(600_001) < 250_000
    assert summarise(y, np.zeros(len(y))).variance == 0
    s = np.arange(float(len(y)))
    s[[249_999, 250_000]] = s[[250_000, 249_999]]  # all pairs are misranked but one
    assert summarise(y, s).variance == pytest.approx(2 / (250_000 * 350_001) ** 2, rel=1e-9, abs=0)


LONG_SCORES = {
    "normal": lambda z: z,
    "saturated": lambda z: 1 / (1 + np.exp(-20 * z)),
    "every exponent": lambda z: np.sign(z) * 2.0 ** (z * 1e6 % 2097 - 1074),
    "neighbours": lambda z: np.r_[1e9 + z[2:] * 1e-5, math.inf, -math.inf],
    "tied, with both zeros": lambda z: z.round(1),
    "constant": np.ones_like,
    "rising": np.sort,
    "falling": lambda z: -np.sort(z),
}


@pytest.mark.parametrize("kind", LONG_SCORES)
def test_long_classes_are_sorted_as_numpy_sorts_them(kind):
    rng = np.random.default_rng(0)
    y, s = rng.random(100_000) < 0.2, LONG_SCORES[kind](rng.normal(size=100_000))
    parted, positives = sorted_classes(y, s)
    assert positives == y.sum()
    np.testing.assert_array_equal(parted, np.r_[np.sort(s[y]), np.sort(s[~y])])
