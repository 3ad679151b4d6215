"""Each row's part in the error of an estimate, and whether neighbouring rows share theirs."""

import numpy as np

from urace.stats._capacity import RankedBlock

_RUN_LENGTHS = (2, 8, 32, 128, 512)


def influences(y: np.ndarray, values: np.ndarray, pairwise: bool) -> np.ndarray:
    """For each line of ``values``, terms whose mean is, to first order, its estimate's error.

    For the AUC they are DeLong's centred placements, and ``y`` must hold both classes. For a mean
    they are the values, centred within each distinct ``y``.
    """
    if not pairwise:
        strata = np.unique(y, return_inverse=True)[1]
        counts = np.bincount(strata)
        return np.stack([line - (np.bincount(strata, line) / counts)[strata] for line in values])
    block = RankedBlock(y, values)
    placements = block.placements()
    placements -= placements[:, : block.rare].mean(axis=1, keepdims=True)
    placements[:, : block.rare] *= len(y) / block.rare
    placements[:, block.rare :] *= len(y) / block.common
    return placements[:, block.position]


def clearly_dependent(terms: np.ndarray) -> bool:
    """Whether sums over runs of these centred terms vary more than independence allows.

    A run's cross products have mean 0 under independence, whatever the tails. They must add up to
    four of their own standard errors and a fifth of the variance, so false alarms are very rare.
    """
    if np.abs(terms).max() < 1e-9:  # equal candidates leave only rounding
        return False
    for length in _RUN_LENGTHS:
        runs = terms[: len(terms) // length * length].reshape(-1, length)
        squares = (runs**2).sum(axis=1)
        cross = runs.sum(axis=1) ** 2 - squares
        if cross.sum() > max(4 * np.sqrt((cross**2).sum()), 0.2 * squares.sum()):
            return True
    return False
