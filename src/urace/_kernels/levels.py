"""Each row's place among one class's scores, found without sorting the rows."""

import numpy as np

from urace._kernels.jit import kernel

_TOGETHER = 64  # searches that take each step together, so that none waits for its own reads
_at = np.uint64


@kernel
def fill_levels(cuts: np.ndarray, scores: np.ndarray, level: np.ndarray) -> None:
    """Write each row's level.

    ``cuts`` are one or more scores in rising order. Level 0 is above them all, level 1 is at the
    highest, level 2 is between that and the next, and so on.
    """
    size = len(cuts)
    for start in range(0, len(scores), _TOGETHER):
        some, below = scores[start : start + _TOGETHER], level[start : start + _TOGETHER]
        for row in range(len(some)):
            below[row] = 0
        left = size
        while left > 1:
            half = left >> 1
            for row in range(len(some)):
                below[row] += half * (cuts[_at(below[row] + half - 1)] < some[row])
            left -= half
        for row in range(len(some)):
            cut = cuts[_at(below[row])]
            below[row] = 2 * (size - below[row] - (cut < some[row])) - (cut == some[row])


@kernel
def add_masses(level: np.ndarray, y: np.ndarray, weights: np.ndarray, masses: np.ndarray) -> None:
    """Add each row's weight to ``masses[y, level]``. Empty weights are all 1."""
    for row in range(len(level)):
        masses[_at(y[row]), _at(level[row])] += weights[row] if len(weights) else 1.0
