"""From an interval on the paper's risk, 2π(1 − π)(1 − AUC), to one on the AUC."""

import numpy as np
from numpy.typing import ArrayLike

from urace.bounds import empirical_bernstein


def mixed_share(
    positives: ArrayLike, rows: ArrayLike, delta: ArrayLike
) -> tuple[np.ndarray, np.ndarray]:
    """An interval on 2π(1 − π), the share of pairs with both classes, from two rows or more.

    It is (12) of 2010 at order 1, on the positive rate π, and fails with chance at most ``delta``.
    """
    rows = np.asarray(rows, np.float64)
    rate = np.asarray(positives) / rows
    spread = 2 * rate * (1 - rate) * rows / (rows - 1)
    radius = empirical_bernstein(spread, rows, order=1, delta=delta)
    furthest = np.minimum(abs(rate - 0.5) + radius, 0.5)
    nearest = np.maximum(abs(rate - 0.5) - radius, 0.0)
    return 0.5 - 2 * furthest**2, 0.5 - 2 * nearest**2


def auc_ends(
    risk: ArrayLike, radius: ArrayLike, share: tuple[np.ndarray, np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """The AUCs that a risk within ``radius`` and a ``mixed_share`` allow."""
    with np.errstate(divide="ignore"):
        low = 1 - np.add(risk, radius) / share[0]
    high = 1 - np.subtract(risk, radius) / share[1]
    return np.clip(low, 0.0, 1.0), np.clip(high, 0.0, 1.0)
