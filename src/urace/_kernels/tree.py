"""The order-statistic tree: a B+-tree in one int64 array, and the statistics of its sums.

κ⁺ of a positive counts the negatives scored above it, and κ⁻ of a negative the positives scored
below it. Both are counted in halves, so that every sum is an exact integer.

The array starts with a header: the eight sums, the five statistics as float bits, the tree's own
fields, and the path of the last descent. Nodes follow, each a count and then its entries:

- in a leaf, a distinct score: key, counts and, in a *wide* tree only, remainder;
- in an inner node, a child: its greatest key, counts, remainder, misranked pairs and address.

*Counts* are ``positives << 32 | negatives``. Nodes split but never merge: when the array is full,
or too large for what it holds, the caller builds another from ``export``.

This is one file because numba's cache does not follow a call into another.
"""

import math
from typing import Any

import numpy as np

from urace._kernels.jit import kernel

# Σ κ⁺ and what ties add to it; then Σ (κ⁺)² and Σ (κ⁻)², which pass 2⁶³, as high·2³² + low.
POSITIVES, NEGATIVES, MISRANKED, TIED, A_HIGH, A_LOW, B_HIGH, B_LOW = range(8)
STATISTICS = 8
TIE, WIDE, ROOT, HEIGHT, USED, DISTINCT, STATUS = range(13, 20)
_PATH, _BEFORE, _PAIRS_BEFORE, HEADER = 20, 32, 44, 56

KEY, COUNTS, REMAINDER, PAIRS, CHILD, INNER = range(6)
FANOUT = 32
DONE, REBUILD, ABSENT, TOO_MANY = range(4)

MOST_ROWS = 10**9  # (2κ)² must fit in 63 bits
LEAST_WORDS = 2048
MOST_WORDS_A_SCORE = 8

_FILL = 24  # entries of a node when it is built
_LOW = 2**32 - 1
_TOP = 2**63 - 1
_AFRESH: Any = np.False_  # a literal False would compile the descent a second time
_at = np.uint64  # an unsigned index skips the test for counting from the end


@kernel
def _scatter(count: int, total: int, high: int, low: int) -> float:
    """Σ (x − mean)² of ``count`` integers, from their sum and the two limbs of Σ x²."""
    rough = high * 2.0**32 + low - total * (total / count)
    if rough > 2.0**62:
        return rough
    # The terms nearly cancel, but what is left fits in 64 bits: let them wrap.
    centre = total // count
    rest = total - centre * count
    squares = (np.uint64(high) << np.uint64(32)) + np.uint64(low)
    return float(squares - np.uint64(centre) * np.uint64(total + rest)) - rest * (rest / count)


@kernel
def statistics(sums: np.ndarray) -> tuple[float, float, float, float, float]:
    """The AUC, the risk (3), Σ̂² (14), σ̂² (11) and DeLong's variance; NaN where undefined."""
    p, q = float(sums[POSITIVES]), float(sums[NEGATIVES])
    n = p + q
    misranked = float(sums[MISRANKED])
    squared = misranked - 0.5 * sums[TIED]
    triples = ((sums[A_HIGH] + sums[B_HIGH]) * 2.0**32 + sums[A_LOW] + sums[B_LOW]) / 4 - squared
    auc = risk = kernel_variance = conditional_variance = delong = math.nan
    if p > 0 and q > 0:
        halves = 2 * sums[POSITIVES] * sums[NEGATIVES]
        auc = (halves - sums[MISRANKED]) / halves
    if n > 1:
        risk = misranked / (n * (n - 1))
    if n > 2:
        conditional_variance = triples / (n * (n - 1) * (n - 2))
    if n > 3:
        spread = 2 * (n * n - 5 * n + 8) * squared + 8 * triples - 2 * misranked * misranked
        kernel_variance = spread / (n * (n - 1) * (n - 2) * (n - 3)) if spread > 0 else 0.0
    if p > 1 and q > 1:
        a = _scatter(sums[POSITIVES], sums[MISRANKED], sums[A_HIGH], sums[A_LOW])
        b = _scatter(sums[NEGATIVES], sums[MISRANKED], sums[B_HIGH], sums[B_LOW])
        delong = (a / (q * (p - 1)) + b / (p * (q - 1))) / (4 * p * q)
    return auc, risk, kernel_variance, conditional_variance, delong


@kernel
def change_one(tree: np.ndarray, positive: bool, score: float, remainder: float, sign: int) -> int:
    """Add a row (``sign`` 1) or remove it (−1), and write the statistics. Returns a status."""
    status = _change(tree, positive, score, remainder, sign, _AFRESH)
    write_statistics(tree)
    return status


@kernel
def write_statistics(tree: np.ndarray) -> None:
    """Bring the header's statistics up to date with its sums."""
    figures = statistics(tree)
    for index in range(5):
        tree[STATISTICS + index] = np.float64(figures[index]).view(np.int64)


@kernel
def change_many(
    tree: np.ndarray,
    y: np.ndarray,
    scores: np.ndarray,
    remainders: np.ndarray,
    sign: int,
    start: int,
    trace: np.ndarray,
) -> int:
    """Add or remove the rows from ``start`` on, and return the row reached; ``STATUS`` says why.

    ``remainders`` may be empty. Unless it is too, ``trace`` gets the risk and Σ̂² after each pair.
    """
    for row in range(start, len(y)):
        remainder = remainders[row] if len(remainders) else 0.0
        onward = row > start and scores[row] >= scores[row - 1] and not len(remainders)
        status = _change(tree, y[row], scores[row], remainder, sign, onward)
        if status != DONE:
            tree[STATUS] = status
            write_statistics(tree)
            return row
        if len(trace) and row & 1:
            figures = statistics(tree)
            trace[row - 1], trace[row] = figures[1], figures[2]
    write_statistics(tree)
    return len(y)


@kernel
def _change(
    tree: np.ndarray, positive: bool, score: float, remainder: float, sign: int, onward: bool
) -> int:
    """One descent, and the change that a row makes to the nodes on its path and to the sums.

    ``onward`` says that the score is no lower than the last one, so that the search of each node
    that they share may go on from where it stopped.
    """
    if sign > 0 and tree[POSITIVES] + tree[NEGATIVES] >= MOST_ROWS:
        return TOO_MANY
    if sign < 0 and len(tree) > LEAST_WORDS and len(tree) > MOST_WORDS_A_SCORE * tree[DISTINCT]:
        return REBUILD
    # Integers in the floats' order. Adding zero turns −0.0 into 0.0.
    key = np.float64(score + 0.0).view(np.int64)
    key ^= key >> 63 & _TOP
    rest = np.float64(remainder + 0.0).view(np.int64)
    rest ^= rest >> 63 & _TOP
    tie, wide = tree[TIE], tree[WIDE]
    stride = 2 + wide
    while True:
        node, height = tree[ROOT], tree[HEIGHT]
        below = pairs = 0  # the counts and the misranked pairs of the lower scores
        for level in range(height):
            entry = node + 1
            if onward:
                entry = tree[_at(_PATH + level)]
                below, pairs = tree[_at(_BEFORE + level)], tree[_at(_PAIRS_BEFORE + level)]
            while tree[_at(entry)] < key or (
                tree[_at(entry)] == key and tree[_at(entry + REMAINDER)] < rest
            ):
                onward = False
                counts = tree[_at(entry + COUNTS)]
                pairs += tree[_at(entry + PAIRS)] + 2 * (below >> 32) * (counts & _LOW)
                below += counts
                entry += INNER
            tree[_at(_PATH + level)], tree[_at(_BEFORE + level)] = entry, below
            tree[_at(_PAIRS_BEFORE + level)] = pairs
            node = tree[_at(entry + CHILD)]
        entry = node + 1
        end = entry + tree[node] * stride
        if onward:
            entry = tree[_at(_PATH + height)]
            below, pairs = tree[_at(_BEFORE + height)], tree[_at(_PAIRS_BEFORE + height)]
        while entry < end and (
            tree[_at(entry)] < key
            or (tree[_at(entry)] == key and wide and tree[_at(entry + REMAINDER)] < rest)
        ):
            counts = tree[_at(entry + COUNTS)]
            pairs += (2 * (below >> 32) + tie * (counts >> 32)) * (counts & _LOW)
            below += counts
            entry += stride
        found = (
            entry < end and tree[entry] == key and (wide == 0 or tree[entry + REMAINDER] == rest)
        )
        if found or sign < 0 or tree[node] < FANOUT:
            break
        if tree[USED] + 2 * (1 + FANOUT * INNER) > len(tree):
            return REBUILD
        _split(tree)
        onward = False
    tree[_at(_PATH + height)], tree[_at(_BEFORE + height)] = entry, below
    tree[_at(_PAIRS_BEFORE + height)] = pairs

    one = 1 << 32 if positive else 1
    here = tree[entry + COUNTS] if found else 0  # the other rows with this score
    if sign < 0:
        if (here >> 32 if positive else here & _LOW) == 0:
            return ABSENT
        here -= one
    if here:
        tree[entry + COUNTS] += sign * one
    else:
        tree[node] += sign
        tree[DISTINCT] += sign
        if sign < 0:
            for word in range(entry, end - stride):
                tree[_at(word)] = tree[_at(word + stride)]
        else:
            for word in range(end - 1, entry - 1, -1):
                tree[_at(word + stride)] = tree[_at(word)]
            tree[entry], tree[entry + COUNTS] = key, one
            if wide:
                tree[entry + REMAINDER] = rest

    # What the row adds to the sums of all the other rows; removal takes the same away.
    p_below, p_here, q_here = below >> 32, here >> 32, here & _LOW
    for level in range(height):
        entry = tree[_at(_PATH + level)]
        inside = below - tree[_at(_BEFORE + level)]
        if positive:
            halves = 2 * ((tree[_at(entry + COUNTS)] - inside - here) & _LOW) + tie * q_here
        else:
            halves = 2 * (inside >> 32) + tie * p_here
        tree[_at(entry + COUNTS)] += sign * one
        tree[_at(entry + PAIRS)] += sign * halves
    q_above = tree[NEGATIVES] - (below & _LOW) - q_here - (sign < 0 and not positive)
    kappa_plus = 2 * q_above + tie * q_here
    kappa_minus = 2 * p_below + tie * p_here
    if positive:
        own, tied = kappa_plus, tie * q_here
        above = tree[MISRANKED] - (own if sign < 0 else 0) - pairs - q_here * kappa_minus
        a, b = own * own, 4 * (above + q_above) + tied * (2 * kappa_minus + 1)
    else:
        own, tied = kappa_minus, tie * p_here
        under = pairs + 2 * p_below * (q_here + q_above)
        a, b = 4 * (under + p_below) + tied * (2 * kappa_plus + 1), own * own
    tree[POSITIVES if positive else NEGATIVES] += sign
    tree[MISRANKED] += sign * own
    tree[TIED] += sign * tied
    a = tree[A_LOW] + sign * a
    b = tree[B_LOW] + sign * b
    tree[A_HIGH], tree[A_LOW] = tree[A_HIGH] + (a >> 32), a & _LOW
    tree[B_HIGH], tree[B_LOW] = tree[B_HIGH] + (b >> 32), b & _LOW
    return DONE


@kernel
def _split(tree: np.ndarray) -> None:
    """Halve the highest of the full nodes that end the last descent, or put a root above it."""
    level = tree[HEIGHT] - 1
    parent = 0
    while level >= 0:
        parent = tree[tree[_PATH + level - 1] + CHILD] if level else tree[ROOT]
        if tree[parent] < FANOUT:
            break
        level -= 1
    new = tree[USED]
    leaf = level == tree[HEIGHT] - 1
    stride = 2 + tree[WIDE] if leaf else INNER
    tree[USED] += 1 + FANOUT * stride
    if level < 0:
        tree[new] = 1
        _describe(tree, new + 1, tree[ROOT], leaf)
        tree[ROOT] = new
        tree[HEIGHT] += 1
        return
    entry = tree[_PATH + level]
    node = tree[entry + CHILD]
    tree[node] = tree[new] = FANOUT // 2
    half = FANOUT // 2 * stride
    for word in range(1, half + 1):
        tree[new + word] = tree[node + half + word]
    for word in range(parent + tree[parent] * INNER, entry - 1, -1):
        tree[word + INNER] = tree[word]
    tree[parent] += 1
    key, rest = tree[entry], tree[entry + REMAINDER]
    _describe(tree, entry, node, leaf)
    _describe(tree, entry + INNER, new, leaf)
    tree[entry + INNER], tree[entry + INNER + REMAINDER] = key, rest  # the range keeps its top


@kernel
def _describe(tree: np.ndarray, entry: int, node: int, leaf: bool) -> None:
    """Write the entry that stands for ``node`` in its parent."""
    stride = 2 + tree[WIDE] if leaf else INNER
    below = pairs = last = 0
    for index in range(tree[node]):
        last = node + 1 + index * stride
        p, q = tree[last + COUNTS] >> 32, tree[last + COUNTS] & _LOW
        pairs += 2 * (below >> 32) * q + (tree[TIE] * p * q if leaf else tree[last + PAIRS])
        below += tree[last + COUNTS]
    tree[entry], tree[entry + REMAINDER] = tree[last], tree[last + REMAINDER] if stride > 2 else 0
    tree[entry + COUNTS], tree[entry + PAIRS], tree[entry + CHILD] = below, pairs, node


@kernel
def export(tree: np.ndarray, entries: np.ndarray) -> None:
    """Write the leaves' entries, in order and end to end."""
    stride = 2 + tree[WIDE]
    level = written = 0
    tree[_PATH], tree[_BEFORE] = tree[ROOT], 0  # here the path is nodes, and children visited
    while level >= 0:
        node, visited = tree[_PATH + level], tree[_BEFORE + level]
        if level == tree[HEIGHT]:
            for word in range(tree[node] * stride):
                entries[_at(written + word)] = tree[_at(node + 1 + word)]
            written += tree[node] * stride
            level -= 1
        elif visited == tree[node]:
            level -= 1
        else:
            tree[_BEFORE + level] += 1
            level += 1
            tree[_PATH + level] = tree[node + 1 + visited * INNER + CHILD]
            tree[_BEFORE + level] = 0


@kernel
def build(tree: np.ndarray, entries: np.ndarray) -> None:
    """Make the nodes for the ``entries`` of ``export``, under a header that has the rest."""
    stride = 2 + tree[WIDE]
    count = tree[DISTINCT] = len(entries) // stride
    used = lower = HEADER
    height = size = 0
    while True:
        first = used
        nodes = (count + _FILL - 1) // _FILL if count else 1
        for index in range(nodes):
            start = index * _FILL
            held = tree[used] = _FILL if index < nodes - 1 else count - start
            if height == 0:
                for word in range(held * stride):
                    tree[_at(used + 1 + word)] = entries[_at(start * stride + word)]
                used += 1 + FANOUT * stride
            else:
                for child in range(held):
                    node = lower + (start + child) * size
                    _describe(tree, used + 1 + child * INNER, node, height == 1)
                if index == nodes - 1:  # the last range is open above
                    tree[used + 1 + (held - 1) * INNER] = _TOP
                used += 1 + FANOUT * INNER
        if height and nodes == 1:
            tree[ROOT], tree[HEIGHT], tree[USED] = first, height, used
            return
        count, lower, size = nodes, first, (used - first) // nodes
        height += 1
