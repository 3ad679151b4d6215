"""The definitions of the 2010 paper, summed term by term."""

from itertools import permutations

import numpy as np


def slow_moments(kernel, rows, order):
    """Û of Definition 1, Σ̂² of (10) and σ̂² of (11)."""
    indices = range(len(rows))
    q = {i: float(kernel(*(rows[j] for j in i))) for i in permutations(indices, order)}
    return (
        np.mean(list(q.values())),
        np.mean([(q[i[:order]] - q[i[order:]]) ** 2 for i in permutations(indices, 2 * order)]),
        np.mean(
            [q[i[:order]] * q[i[:1] + i[order:]] for i in permutations(indices, 2 * order - 1)]
        ),
    )
