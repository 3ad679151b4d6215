"""The kernels whose U-statistics have a fast exact form. Each gives moments in its own units."""

from typing import Any

import numpy as np

from urace._kernels import subsets
from urace._validation import as_reals, as_scores
from urace.samples._ustatistic_sums import Moments, moments_from_squares, rescale


def _sorted_finite(sample: np.ndarray) -> np.ndarray:
    z = np.sort(as_reals(sample, "sample's values"))
    if not np.isfinite(z[[0, -1]]).all():
        raise ValueError("The sample holds an infinity, so the kernel is outside its bounds.")
    return z


def _check_extremes(values: Any, bounds: tuple[float, float]) -> None:
    rescale(np.array(values), bounds, lambda _: "on some rows")


def _require_pairs(name: str, order: int) -> None:
    if order != 2:
        raise ValueError(f"The kernel {name!r} has order 2; got order={order}.")


def _product_means(z: np.ndarray, factors: int) -> tuple[np.ndarray, np.ndarray]:
    plain, squared = np.zeros(factors + 1), np.zeros(factors - 1)
    subsets.fill_product_means(z, plain, squared)
    return plain, squared


def product(sample: np.ndarray, order: int, bounds: tuple[float, float]) -> Moments:
    """q = z₁·…·z_m, of Example 1 of the 2010 paper: one sort, then O(n·m)."""
    z = _sorted_finite(sample)
    with np.errstate(over="ignore"):  # an extreme product takes its factors from the two ends
        ends = [z[:i].prod() * z[len(z) - order + i :].prod() for i in range(order + 1)]
    _check_extremes(ends, bounds)
    plain, squared = _product_means(z, 2 * order)
    mean_square = _product_means(z * z, order)[0][-1]
    spread = max(2 * (mean_square - plain[-1]), 0.0)
    return Moments(float(plain[order]), float(spread), float(squared[-1]))


def variance(sample: np.ndarray, order: int, bounds: tuple[float, float]) -> Moments:
    """q = (z - z')²/2, whose U-statistic is the sample variance: one sort, then O(n)."""
    _require_pairs("variance", order)
    z = _sorted_finite(sample)
    with np.errstate(over="ignore"):
        _check_extremes([np.diff(z).min() ** 2 / 2, (z[-1] - z[0]) ** 2 / 2], bounds)
    n = len(z)
    z -= z[n // 2]  # first, so that the mean is not rounded at a large offset
    squared = (z - z.mean()) ** 2
    by_row = (n * squared + squared.sum()) / 2
    by_pair = (n * (squared @ squared) + 3 * squared.sum() ** 2) / 4
    return moments_from_squares(by_row.sum() / 2, [by_row @ by_row, by_pair], n)


def kendall(sample: np.ndarray, order: int, bounds: tuple[float, float]) -> Moments:
    """q = sign(x - x')·sign(y - y'), whose U-statistic is Kendall's τ-a: O(n log n)."""
    _require_pairs("kendall", order)
    if sample.shape[1:] != (2,):
        raise ValueError(f"The kernel 'kendall' needs two columns; got shape {sample.shape}.")
    n = len(sample)
    x, y = (np.unique(as_scores(c, "sample's values"), return_inverse=True)[1] for c in sample.T)
    both = np.sort(x * n + y)
    x, y = np.divmod(both, n)
    by_row, mirrored = np.zeros(n), np.zeros(n)
    subsets.add_earlier_signs(x, y, by_row)
    subsets.add_earlier_signs(-x[::-1], y.max() - y[::-1], mirrored)
    by_row += mirrored[::-1]
    tied = _tied_pairs(x) + _tied_pairs(y) - _tied_pairs(both)
    total, untied = by_row.sum() / 2, n * (n - 1) // 2 - tied
    counts = {-1.0: untied - total, 0.0: tied, 1.0: untied + total}
    _check_extremes([value for value, count in counts.items() if count], bounds)
    return moments_from_squares(total, [float(by_row @ by_row), untied], n)


def _tied_pairs(keys: np.ndarray) -> int:
    counts = np.unique(keys, return_counts=True)[1]
    return int(counts @ (counts - 1)) // 2


NAMED = {"product": product, "variance": variance, "kendall": kendall}
