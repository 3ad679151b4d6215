import numpy as np
import pytest
from invariants import check_tree

from urace._kernels import tree as kernels
from urace._validation import as_scores
from urace.bounds._variances import summarise
from urace.stats._tree import ScoreTree

ORDERS = {
    "random": lambda rng, n: rng.normal(size=n),
    "rising": lambda rng, n: np.arange(n) - n / 2,
    "falling": lambda rng, n: -np.arange(float(n)),
    "inwards": lambda rng, n: (-1.0) ** np.arange(n) / (1 + np.arange(n)),
    "tied": lambda rng, n: rng.integers(-300, 300, n).astype(float),
    "wide": lambda rng, n: as_scores(2**62 + rng.integers(-n, n, n)),
}


def figures(tree):
    return tuple(tree.figures)


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize(("ties", "tie"), [("half", 1), ("strict", 0)])
def test_growing_and_shrinking_keeps_every_invariant(order, ties, tie):
    rng = np.random.default_rng(0)
    y, s = rng.random(20_000) < 0.3, ORDERS[order](rng, 20_000)
    tree = ScoreTree(tie)
    for start in range(0, len(y), 5000):
        rows = slice(start, start + 5000)
        tree.add_pairs(y[rows], s[rows], np.empty(5000))
        check_tree(tree)
    assert figures(tree) == summarise(y, s, ties=ties)[:5]
    for leaving in np.array_split(rng.permutation(len(y)), 3):
        assert tree.change_many(y[leaving], s[leaving], -1) is None
        check_tree(tree)
    assert not tree.state()["sums"].any()
    assert tree._words.nbytes == ScoreTree()._words.nbytes


@pytest.mark.parametrize("order", ["random", "rising", "falling", "wide"])
def test_depth_and_memory_stay_bounded(order):
    rng = np.random.default_rng(1)
    y, s = rng.random(200_000) < 0.5, ORDERS[order](rng, 200_000)
    tree = ScoreTree()
    for start in range(0, len(y), 1000):
        tree.add_pairs(y[start : start + 1000], s[start : start + 1000], np.empty(1000))
        assert tree._words.nbytes <= 64 * tree._words[kernels.DISTINCT]
        assert tree._words[kernels.HEIGHT] <= 4


def test_the_root_splits_where_the_array_has_room(monkeypatch):
    monkeypatch.setattr(kernels, "LEAST_WORDS", 10**6)
    rng = np.random.default_rng(2)
    tree = ScoreTree()
    tree.add_pairs(rng.random(40_000) < 0.5, rng.random(40_000), np.empty(40_000))
    assert tree._words[kernels.HEIGHT] == 3
    check_tree(tree)


def test_the_trace_is_the_summary_after_each_pair():
    rng = np.random.default_rng(3)
    y, s, trace = rng.random(800) < 0.5, rng.normal(size=800).round(3), np.empty(800)
    ScoreTree().add_pairs(y, s, trace)
    expected = [summarise(y[:n], s[:n])[1:3] for n in range(2, 801, 2)]
    np.testing.assert_array_equal(trace.reshape(-1, 2), expected)


def test_sums_stay_exact_up_to_the_row_limit_and_refuse_beyond():
    p, q = 600_000_000, 399_999_998  # all misranked: the largest sums that there can be
    sums = [p, q, 2 * p * q, 0, *divmod(4 * p * q * q, 2**32), *divmod(4 * q * p * p, 2**32)]
    held = {"scores": [0.0, 1.0], "remainders": [], "positives": [p, 0], "negatives": [0, q]}
    tree = ScoreTree()
    tree.restore({name: np.array(part) for name, part in {**held, "sums": sums}.items()})
    tree.change_one(False, 2.0, 1)
    tree.change_one(True, -1.0, 1)
    with pytest.raises(OverflowError, match="1,000,000,000 rows"):
        tree.change_one(True, 0.0, 1)
    with pytest.raises(OverflowError, match="1,000,000,000 rows"):
        tree.change_many(np.array([True]), np.array([0.0]), 1)
    check_tree(tree)
    assert (tree.figures[0], tree.figures[4]) == (0, 0)


@pytest.mark.parametrize("word", [kernels.A_LOW, kernels.HEADER + 1, kernels.HEADER + 2])
def test_check_notices_damage(word):
    tree = ScoreTree()
    tree.change_many(np.arange(100) % 2 == 0, np.arange(100.0), 1)
    tree._words[word] += 2**62
    with pytest.raises(AssertionError):
        check_tree(tree)


@pytest.mark.parametrize("order", ["random", "tied", "wide"])
def test_sorted_batches_resume_the_search_soundly(order):
    rng = np.random.default_rng(4)
    y, s = rng.random(30_000) < 0.3, ORDERS[order](rng, 30_000)
    tree = ScoreTree()
    for rows in np.split(np.arange(len(y)), [300, 20_000, 21_000]):
        tree.change_many(y[rows], s[rows], 1)
    leaving = np.argsort(s[:25_000])
    assert tree.change_many(y[leaving], s[leaving], -1) is None
    check_tree(tree)
    assert figures(tree) == summarise(y[25_000:], s[25_000:])[:5]
