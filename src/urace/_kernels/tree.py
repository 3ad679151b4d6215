"""The order-statistic tree, and the statistics that follow from its sums."""

import math

import numpy as np

from urace._kernels.jit import kernel

POSITIVES, NEGATIVES, MISRANKED, TIED, A_HIGH, A_LOW, B_HIGH, B_LOW = range(8)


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
def fill_statistics(sums: np.ndarray, out: np.ndarray) -> None:
    """Write the AUC, the risk (3), Σ̂² (14), σ̂² (11) and DeLong's variance; NaN if undefined."""
    p, q = float(sums[POSITIVES]), float(sums[NEGATIVES])
    n = p + q
    misranked = float(sums[MISRANKED])
    squared = misranked - 0.5 * sums[TIED]
    triples = ((sums[A_HIGH] + sums[B_HIGH]) * 2.0**32 + sums[A_LOW] + sums[B_LOW]) / 4 - squared
    for index in range(5):
        out[index] = math.nan
    if p > 0 and q > 0:
        out[0] = (2 * sums[POSITIVES] * sums[NEGATIVES] - sums[MISRANKED]) / (2 * p * q)
    if n > 1:
        out[1] = misranked / (n * (n - 1))
    if n > 3:
        spread = -2 * misranked**2 + 2 * (n * n - 5 * n + 8) * squared + 8 * triples
        out[2] = max(spread, 0.0) / (n * (n - 1) * (n - 2) * (n - 3))
    if n > 2:
        out[3] = triples / (n * (n - 1) * (n - 2))
    if p > 1 and q > 1:
        a = _scatter(sums[POSITIVES], sums[MISRANKED], sums[A_HIGH], sums[A_LOW])
        b = _scatter(sums[NEGATIVES], sums[MISRANKED], sums[B_HIGH], sums[B_LOW])
        out[4] = (a / (q * (p - 1)) + b / (p * (q - 1))) / (4 * p * q)
