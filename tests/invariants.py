"""Every invariant of the structures behind ``RunningAUC``, for randomized tests to assert."""

from urace._kernels import tree as kernels
from urace.stats._sorted import SortedScores, count_sums


def check_running(running):
    """Assert that the store is sound, and that a window's queue agrees with it. O(n)."""
    store = running._store
    (check_sorted if isinstance(store, SortedScores) else check_tree)(store)
    labels = list(running._arrivals.rows()[0])
    assert len(labels) == running._arrivals.held <= (running._window or 0)
    assert not running._window or (labels.count(True), labels.count(False)) == store.counts


def check_sorted(store):
    """Assert that the lists are sound and that the running count is theirs. O(n)."""
    store._positives._check()
    store._negatives._check()
    assert store._misranked == store._count()[0]


def check_tree(tree):
    """Assert every invariant of the nodes, and that the sums are those of the leaves. O(n)."""
    words = tree._words.tolist()
    lowest, highest = (-(2**63), 0), (2**63, 0)
    leaves = _walk(words, words[kernels.ROOT], words[kernels.HEIGHT], lowest, highest)
    assert len(leaves) == words[kernels.DISTINCT]
    assert words[kernels.USED] <= len(words)
    assert len(words) <= max(kernels.LEAST_WORDS, kernels.MOST_WORDS_A_SCORE * (len(leaves) + 1))
    p, q, misranked, tied, a, b = count_sums(leaves, tree._tie)
    assert words[: kernels.STATISTICS] == [
        p,
        q,
        misranked,
        tied,
        *divmod(a, 2**32),
        *divmod(b, 2**32),
    ]


def _walk(words, node, height, bottom, top):
    """Check a subtree with keys in (bottom, top], and give the counts at its scores, in order."""
    assert bool(height) <= words[node] <= kernels.FANOUT
    stride = kernels.INNER if height else 2 + words[kernels.WIDE]
    leaves = []
    for entry in range(node + 1, node + 1 + words[node] * stride, stride):
        key = words[entry], words[entry + kernels.REMAINDER] if stride > 2 else 0
        counts = divmod(words[entry + kernels.COUNTS], 2**32)
        assert bottom < key <= top
        if height:
            below = _walk(words, words[entry + kernels.CHILD], height - 1, bottom, key)
            assert count_sums(below, words[kernels.TIE])[:3] == (
                *counts,
                words[entry + kernels.PAIRS],
            )
            leaves += below
        else:
            assert any(counts)
            leaves.append(counts)
        bottom = key
    assert not height or bottom[0] == min(top[0], 2**63 - 1)  # or a scan could run off the node
    return leaves
