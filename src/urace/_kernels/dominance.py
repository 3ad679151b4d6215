"""The paper's race, pair by pair: whose interval lies wholly above another's."""

import math

import numpy as np

from urace._kernels.jit import kernel


@kernel
def first_change(
    risk: np.ndarray,
    radius: np.ndarray,
    allowance: np.ndarray,
    dropped: np.ndarray,
    certified: np.ndarray,
) -> tuple[int, int]:
    """The first pair at which one is newly dropped or certified, or the last; and its leader.

    ``risk`` and ``radius`` have the shape (candidates, pairs of rows). The leader has the lowest
    upper end. A candidate is marked ``certified`` when its upper end is within the pair's
    ``allowance`` of every other's lower end, and never if that is NaN.
    """
    candidates, pairs = risk.shape
    leader = 0
    for pair in range(pairs):
        top = bottom = next_bottom = math.inf
        lowest = 0
        for k in range(candidates):
            low, high = risk[k, pair] - radius[k, pair], risk[k, pair] + radius[k, pair]
            if high < top:
                top, leader = high, k
            if low < bottom:
                bottom, next_bottom, lowest = low, bottom, k
            elif low < next_bottom:
                next_bottom = low
        changed = False
        for k in range(candidates):
            low, high = risk[k, pair] - radius[k, pair], risk[k, pair] + radius[k, pair]
            rival = next_bottom if k == lowest else bottom
            if low > top:
                dropped[k] = changed = True
            elif high - rival <= allowance[pair] and not certified[k]:
                certified[k] = changed = True
        if changed:
            return pair, leader
    return pairs - 1, leader
