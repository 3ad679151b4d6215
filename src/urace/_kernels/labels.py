"""The worst that a label can do to each pair of candidates, over many rows."""

import numpy as np

from urace._kernels.jit import kernel


@kernel
def add_least_gaps(values: np.ndarray, starts: np.ndarray, total: np.ndarray) -> None:
    """Add to ``total[f, g]``, for each row, the least of ``values[o, f] - values[o, g]``.

    Row i's outcomes o run from ``starts[i]`` up to ``starts[i + 1]``.
    """
    count = values.shape[1]
    least = np.empty(count)
    for i in range(len(starts) - 1):
        for f in range(count):
            least[:] = np.inf
            for o in range(starts[i], starts[i + 1]):
                own = values[o, f]
                for g in range(count):
                    gap = own - values[o, g]
                    least[g] = gap if gap < least[g] else least[g]
            for g in range(count):
                total[f, g] += least[g]


@kernel
def lower_to_least_gap(values: np.ndarray, least: np.ndarray) -> None:
    """Lower each ``least[f, g]`` to the least of ``values[o, f] - values[o, g]`` over all o."""
    count = values.shape[1]
    for o in range(len(values)):
        for f in range(count):
            own = values[o, f]
            for g in range(count):
                gap = own - values[o, g]
                least[f, g] = gap if gap < least[f, g] else least[f, g]
