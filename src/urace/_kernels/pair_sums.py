"""One row of the pairwise ranker, with few features, where calling LAPACK costs more than its work.

A *factor* is an upper triangular R that stands for the sum of outer products RᵀR.
"""

import math

import numpy as np

from urace._kernels.jit import kernel


@kernel
def rotate_in(factor: np.ndarray, row: np.ndarray) -> None:
    """Add the outer product of ``row`` to ``factor``, by Givens rotations. ``row`` is used up."""
    for i in range(len(row)):
        if row[i] != 0.0:
            length = math.hypot(factor[i, i], row[i])
            cosine, sine = factor[i, i] / length, row[i] / length
            for j in range(i, len(row)):
                above = factor[i, j]
                factor[i, j] = cosine * above + sine * row[j]
                row[j] = cosine * row[j] - sine * above


@kernel
def add_row(scatter: np.ndarray, mean: np.ndarray, count: int, row: np.ndarray) -> bool:
    """Add a row to a class of ``count`` rows, in place. False if its square would overflow."""
    step, squares = np.empty(len(row)), 0.0
    for j in range(len(row)):
        deviation = row[j] - mean[j]
        squares += deviation * deviation
        mean[j] += deviation / (count + 1)
        step[j] = math.sqrt(count / (count + 1)) * deviation
    rotate_in(scatter, step)
    return math.isfinite(squares)


@kernel
def _reflect_in(factor: np.ndarray, other: np.ndarray, multiple: float) -> None:
    """Add the factor ``multiple * other`` to ``factor``, by Householder reflections."""
    size = len(factor)
    below, column, sums = multiple * other, np.empty(size), np.empty(size)
    for i in range(size):
        largest = abs(factor[i, i])  # above 0, by the penalty; dividing by it prevents overflow
        for k in range(i + 1):
            largest = max(largest, abs(below[k, i]))
        squares, shrink = (factor[i, i] / largest) ** 2, 1 / largest
        for k in range(i + 1):
            squares += (below[k, i] * shrink) ** 2
        diagonal = -math.copysign(largest * math.sqrt(squares), factor[i, i])
        tau, shrink = 1 - factor[i, i] / diagonal, 1 / (factor[i, i] - diagonal)
        factor[i, i] = diagonal
        later = range(np.uint64(i + 1), np.uint64(size))  # unsigned, so that the loops vectorise
        for j in later:
            sums[j] = factor[i, j]
        for k in range(i + 1):
            entry = column[k] = below[k, i] * shrink
            for j in later:
                sums[j] += entry * below[k, j]
        for j in later:
            factor[i, j] -= tau * sums[j]
        for k in range(i + 1):
            entry = tau * column[k]
            for j in later:
                below[k, j] -= entry * sums[j]


@kernel
def back_substitute(factor: np.ndarray, values: np.ndarray) -> None:
    """Replace ``values`` by the x with factor·x = values. ``factor`` may have further columns."""
    for i in range(len(values) - 1, -1, -1):
        total = values[i]
        for j in range(i + 1, len(values)):
            total -= factor[i, j] * values[j]
        values[i] = total / factor[i, i]


@kernel
def solve_all_pairs(
    low: np.ndarray, high: np.ndarray, negatives: int, positives: int, alpha: float, gap: np.ndarray
) -> None:
    """Replace the ``gap`` between the classes' means by the weights, given each one's scatter."""
    size = len(gap)
    factor = np.zeros((size, size))
    for i in range(size):
        factor[i, i] = math.sqrt(alpha)
    _reflect_in(factor, low, math.sqrt(8.0 * positives))
    _reflect_in(factor, high, math.sqrt(8.0 * negatives))
    squares = 0.0
    for i in range(size):
        gap[i] /= factor[i, i]
        squares += gap[i] * gap[i]
        for j in range(i + 1, size):
            gap[j] -= factor[i, j] * gap[i]
    for i in range(size):
        gap[i] /= 0.25 / positives / negatives + 2 * squares
    back_substitute(factor, gap)


@kernel
def moments(scatter: np.ndarray, mean: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """A class's mean score, and the sum of its scores' squared deviations."""
    centre = squares = 0.0
    for i in range(len(weights)):
        centre += mean[i] * weights[i]
        spread = 0.0
        for j in range(i, len(weights)):
            spread += scatter[i, j] * weights[j]
        squares += spread * spread
    return centre, squares
