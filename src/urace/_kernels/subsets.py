"""Sums over the subsets of a sample, for U-statistics.

Subsets of one size are increasing rows of indices, in colexicographic order: the rank of
c₀ < c₁ < … is Σ C(c_i, i + 1).
"""

import numpy as np

from urace._kernels.jit import kernel


@kernel
def _advance(subset: np.ndarray) -> None:
    i = 0
    while i < len(subset) - 1 and subset[i] + 1 == subset[i + 1]:
        subset[i] = i
        i += 1
    subset[i] += 1


@kernel
def fill_subsets(subset: np.ndarray, columns: np.ndarray) -> None:
    """Write ``subset`` and its successors into ``columns``, one each, and leave it at the next."""
    for r in range(columns.shape[1]):
        for i in range(len(subset)):
            columns[i, r] = subset[i]
        _advance(subset)


@kernel
def add_to_faces(
    subset: np.ndarray, values: np.ndarray, binomials: np.ndarray, faces: np.ndarray
) -> None:
    """Add each value to the subsets one smaller than its own, and leave ``subset`` at the next.

    ``values`` belong to ``subset`` and its successors, and ``binomials[i, c]`` is C(c, i).
    """
    size = len(subset)
    for value in values:
        rank = 0
        for i in range(1, size):
            rank += binomials[i, subset[i]]
        faces[rank] += value
        for i in range(1, size):  # from the face without member i - 1 to that without member i
            rank += binomials[i, subset[i - 1]] - binomials[i, subset[i]]
            faces[rank] += value
        _advance(subset)


@kernel
def fill_product_means(z: np.ndarray, plain: np.ndarray, squared: np.ndarray) -> None:
    """Write the mean product of j distinct values to ``plain[j]``, given zeros.

    ``squared[j]`` has the square of one more value as a factor. Means, unlike the symmetric
    polynomials behind them, cannot overflow with the number of rows.
    """
    plain[0] = 1.0
    for r in range(len(z)):
        rows = r + 1
        for j in range(min(r, len(squared) - 1), -1, -1):
            new = z[r] * z[r] * plain[j] + (j * z[r] * squared[j - 1] if j else 0.0)
            squared[j] += (new - (j + 1) * squared[j]) / rows
        for j in range(min(rows, len(plain) - 1), 0, -1):
            plain[j] += j * (z[r] * plain[j - 1] - plain[j]) / rows


@kernel
def add_earlier_signs(x: np.ndarray, y: np.ndarray, totals: np.ndarray) -> None:
    """Add to ``totals[i]`` the sum of sign(y_i - y_j) over rows j with x_j < x_i.

    ``x`` is sorted, and ``y`` holds ranks from 0. A Fenwick tree counts the rows passed.
    """
    tree = np.zeros(len(y) + 1, np.int64)
    level = np.zeros(len(y), np.int64)
    passed = 0
    for i in range(len(y)):
        while x[passed] < x[i]:
            level[y[passed]] += 1
            node = y[passed] + 1
            while node < len(tree):
                tree[node] += 1
                node += node & -node
            passed += 1
        below = 0
        node = y[i]
        while node > 0:
            below += tree[node]
            node -= node & -node
        totals[i] += 2 * below + level[y[i]] - passed
