"""A U-statistic and its variance estimates for any kernel: over every subset, or over a sample."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from urace._kernels import subsets
from urace._validation import as_reals
from urace.bounds import from_squares

_CHUNK = 1 << 15
_SYMMETRY_PROBES = 64
# A kernel that is computed in floats may pass its bounds by this share of their length.
_ROUNDING = 1e-12


class Moments(NamedTuple):
    """Û, Σ̂² of (10) and σ̂² of (11)."""

    estimate: float
    kernel_variance: float
    conditional_variance: float

    def mapped(self, scale: float, shift: float) -> "Moments":
        """The moments of the kernel scale·q + shift."""
        mean = scale * self.estimate
        conditional = scale * scale * self.conditional_variance + shift * (2 * mean + shift)
        return Moments(mean + shift, scale * scale * self.kernel_variance, conditional)


def moments_from_squares(total: float, squares: list[float], n: int) -> Moments:
    """The moments from the sum of q over all subsets, and `from_squares`'s sums for j ≥ 1."""
    variances = from_squares([total * total, *squares], n)
    return Moments(float(total) / math.comb(n, len(squares)), *map(float, variances))


def rescale(
    values: np.ndarray, bounds: tuple[float, float], where: Callable[[int], str]
) -> np.ndarray:
    """Kernel values brought to [0, 1]. ``where`` tells the rows behind one that is out of range."""
    unit = (values - bounds[0]) / (bounds[1] - bounds[0])
    inside = (unit >= -_ROUNDING) & (unit <= 1 + _ROUNDING)
    if not inside.all():
        index = int(np.argmin(inside))
        raise ValueError(
            f"The kernel is {float(values[index])!r} {where(index)}, outside its bounds {bounds}. "
            "Give bounds= that hold every value it can take, chosen without looking at the sample."
        )
    return unit.clip(0, 1, out=unit)


class UnitKernel:
    """The user's kernel on tuples of row numbers, checked and rescaled to [0, 1]."""

    def __init__(
        self,
        kernel: Callable[..., Any],
        sample: np.ndarray,
        bounds: tuple[float, float],
        vectorized: bool,
    ) -> None:
        self._kernel, self._bounds, self._vectorized = kernel, bounds, vectorized
        self._rows = sample
        if not vectorized:  # Python's numbers are faster than numpy's, and do not wrap
            rows = sample.tolist() if sample.ndim == 1 else sample
            self._rows = np.fromiter(rows, object, len(sample))

    def __call__(self, columns: np.ndarray) -> np.ndarray:
        """The kernel on each tuple. ``columns`` holds row numbers, in shape (order, tuples)."""
        arguments = [self._rows[indices] for indices in columns]
        values = np.asarray(
            self._kernel(*arguments) if self._vectorized else list(map(self._kernel, *arguments))
        )
        if values.shape != columns.shape[1:]:
            raise ValueError(
                f"The kernel must give one number for each tuple of rows, but {columns.shape[1]} "
                f"tuples gave shape {values.shape}."
            )
        if values.dtype.kind not in "biuf":
            values = as_reals(values, "kernel's values")
        return rescale(
            values.astype(np.float64, copy=False),
            self._bounds,
            lambda index: f"on rows {columns[:, index].tolist()}",
        )

    def check_symmetry(self, order: int) -> None:
        """Refuse a kernel that a swap of arguments changes, as far as a few tuples show."""
        columns = draw_tuples(np.random.default_rng(0), len(self._rows), order, _SYMMETRY_PROBES)
        values = self(columns)
        for other in range(1, order):
            swapped = columns.copy()
            swapped[[0, other]] = columns[[other, 0]]
            differs = np.abs(self(swapped) - values) > 1e-6
            if differs.any():
                raise ValueError(
                    "The kernel is not symmetric: its value on rows "
                    f"{columns[:, np.argmax(differs)].tolist()} depends on their order. "
                    "Average it over the orders of its arguments."
                )


def draw_tuples(rng: np.random.Generator, n: int, size: int, count: int) -> np.ndarray:
    """``count`` independent columns, each a uniform tuple of ``size`` distinct numbers below n."""
    columns = rng.integers(0, n - np.arange(size)[:, None], (size, count))
    for i in reversed(range(size - 1)):  # each later draw steps over this one
        columns[i + 1 :] += columns[i + 1 :] >= columns[i]
    return columns


def exact_moments(kernel: UnitKernel, n: int, order: int) -> Moments:
    """One call for each of the C(n, m) subsets, in O(m·C(n, m)) time and C(n, m - 1) floats.

    A *face* of a subset is that subset less one row. Adding to the faces, a size at a time, gives
    the sums that `from_squares` needs.
    """
    binomials = np.ones((order, n), np.int64)
    for i in range(1, order):
        binomials[i] = np.cumsum(binomials[i - 1]) - binomials[i - 1]
    sums = np.zeros(math.comb(n, order - 1))
    to_call, to_add = np.arange(order), np.arange(order)
    squares = [0.0]
    for left in range(math.comb(n, order), 0, -_CHUNK):
        columns = np.empty((order, min(left, _CHUNK)), np.int64)
        subsets.fill_subsets(to_call, columns)
        values = kernel(columns)
        subsets.add_to_faces(to_add, values, binomials, sums)
        squares[0] += float(values @ values)
    for size in range(order - 1, 0, -1):
        squares.insert(0, float(sums @ sums))
        faces = np.zeros(math.comb(n, size - 1))
        subsets.add_to_faces(np.arange(size), sums, binomials, faces)
        sums = faces / (order - size + 1)  # an m-set reaches a face through each row it adds to it
    return moments_from_squares(sums[0], squares, n)


def sampled_moments(
    kernel: UnitKernel, n: int, order: int, samples: int, rng: np.random.Generator
) -> tuple[Moments, Moments]:
    """Unbiased means over random tuples, and the Σ̂² of each mean's own terms, at order 1."""
    totals, squares = np.zeros(3), np.zeros(3)
    for left in range(samples, 0, -_CHUNK):
        columns = draw_tuples(rng, n, 2 * order, min(left, _CHUNK))
        first, second = kernel(columns[:order]), kernel(columns[order:])
        touching = kernel(columns[order - 1 : -1])
        terms = np.array([(first + second) / 2, (first - second) ** 2, first * touching])
        totals += terms.sum(axis=1)
        squares += np.square(terms).sum(axis=1)
    spreads = from_squares([totals**2, squares], samples).kernel
    return Moments(*(totals / samples).tolist()), Moments(*spreads.tolist())
