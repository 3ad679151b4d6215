"""The variance estimates (10), (11) and (14) of 2010: of any kernel, and of a scorer's ranking.

``summarise`` and the functions after it take one sort, and validate nothing.
"""

import math
from collections.abc import Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from urace._validation import (
    Classes,
    as_labels,
    as_scores,
    check_aligned,
    check_choice,
    check_count,
    named_candidates,
)
from urace.bounds._domain import Floats, floats, require

# What a tied pair costs, in halves of a misranked one. The 2010 paper's loss (1) is "strict".
TIE_COSTS = {"half": 1, "strict": 0}

_LONG = 4096  # a shorter array is left to numpy's sort, which needs no compilation


class Variances(NamedTuple):
    """Σ̂² of (10) and σ̂² of (11)."""

    kernel: Any
    conditional: Any


def from_squares(squares: Sequence[Any], n: int) -> Variances:
    """Both estimates from m + 1 sums, in place of n^2m terms. σ̂² needs 2m - 1 rows, and Σ̂² 2m.

    ``squares[j]`` is the sum, over sets A of j rows, of (the sum of q over the m-sets that hold
    A)². It counts q(I)·q(J) once for each j-set that I and J share, so inclusion and exclusion
    leave the pairs that share no row, for (10), and those that share one, for (11).
    """
    m = len(squares) - 1
    subsets = float(math.comb(n, m))
    apart = sum((-1) ** j * squares[j] for j in range(m + 1))
    touching = sum((-1) ** (j - 1) * j * squares[j] for j in range(1, m + 1))
    others = float(math.comb(n - m, m)) or math.nan
    return Variances(
        np.maximum(2 * (squares[m] - apart / others) / subsets, 0.0),
        touching / (subsets * m * float(math.comb(n - m, m - 1))),
    )


def require_rows(n: int, needed: int, order: int) -> None:
    """Refuse a sample that is too small for a variance estimate."""
    if n < needed:
        raise ValueError(
            f"Too few rows: the variance of a kernel of order {order} needs at least {needed}, "
            f"but there are {n}."
        )


def _repeats(n: int, order: int) -> np.ndarray:
    """Which tuples hold a row twice."""
    repeats = np.zeros((n,) * order, bool)
    for first, second in combinations(np.indices(repeats.shape, sparse=True), 2):
        repeats |= first == second
    return repeats


def _from_table(values: ArrayLike, order: int, shared: int) -> Variances:
    m = check_count("order", order)
    table = floats("values", values)
    if table.ndim < m or len(set(table.shape[-m:])) != 1:
        raise ValueError(f"values must end in {m} axes of one length; got shape {table.shape}.")
    n = table.shape[-1]
    require_rows(n, 2 * m - shared, m)
    repeats = _repeats(n, m)
    table = np.where(repeats, 0.0, table)
    require(np.isfinite(table), table, "values", "finite")
    for axis in range(2, m + 1):
        if not np.allclose(table, table.swapaxes(-1, -axis), rtol=1e-9, atol=1e-12):
            raise ValueError("values must be symmetric: the kernel may not depend on row order.")
    if not shared:  # Σ̂² ignores a shift, which would only cost it digits
        table -= ~repeats * table.mean(axis=tuple(range(-m, 0)), keepdims=True, where=~repeats)
    squares = []
    for j in range(m + 1):
        sums = table.sum(axis=tuple(range(j - m, 0))) / math.factorial(m - j)
        squares.append(np.square(sums).sum(axis=tuple(range(-j, 0))) / math.factorial(j))
    return from_squares(squares, n)


def kernel_variance(values: ArrayLike, *, order: int = 2) -> Floats:
    """Σ̂², Definition 2 and (10) of 2010: the mean of (q(I) − q(J))² over disjoint sets of m rows.

    On independent rows its mean is **twice** the kernel's variance, not once as the paper says.

    Parameters
    ----------
    values : array_like of shape (..., n, ..., n)
        The symmetric kernel on every tuple of n ≥ 2m rows, in the last m axes. Entries that repeat
        a row are ignored. `urace.u_statistic` takes the kernel itself, and builds no such table.
    order : int
        m.

    Examples
    --------
    >>> z = np.array([0, 1, 1, 1])
    >>> print(kernel_variance(np.outer(z, z)))
    1.0
    """
    return _from_table(values, order, shared=0).kernel


def conditional_variance(values: ArrayLike, *, order: int = 2) -> Floats:
    """σ̂², Definition 2 and (11) of 2010: the mean of q(I)·q(J) over sets that share one row.

    On independent rows its mean is σ² + (E q)², where σ² is the variance of E[q | Z₁].

    Parameters
    ----------
    values, order
        As in `kernel_variance`, with n ≥ 2m − 1.

    Examples
    --------
    >>> z = np.array([0, 1, 1, 1])
    >>> print(conditional_variance(np.outer(z, z)))
    0.25
    """
    return _from_table(values, order, shared=1).conditional


def ranking_variance(
    y: ArrayLike, scores: ArrayLike, *, ties: str = "half", pos_label: Any = None
) -> Floats:
    """Σ̂² of the misranking loss in O(n log n): Proposition 1 and (14) of 2010.

        Σ̂² = (−2R² + 2(n² − 5n + 8)·Q + 8T) / (n(n − 1)(n − 2)(n − 3)),

    where R = Σ q(i, j), Q = Σ q(i, j)² and T = Σ q(i, j)·q(i, k) over distinct rows. The paper has
    Q = R, because its loss is 0 or 1.

    Parameters
    ----------
    y : array_like of shape (n,)
        Labels of two classes, on at least 4 rows.
    scores : array_like of shape (..., n)
        One or more scorers' scores. A DataFrame has a scorer in each column.
    ties : {"half", "strict"}
        A tie costs one half, or nothing as in the paper's loss (1).
    pos_label : optional
        The positive label, unless the labels are booleans, 0/1 or -1/1.

    Examples
    --------
    >>> print(f"{ranking_variance([1, 1, 1, 0, 0, 0, 0, 0], [5, 3, 2, 4, 2, 1, 1, 0]):.6f}")
    0.155952
    """
    check_choice("ties", ties, TIE_COSTS)
    if hasattr(scores, "columns"):
        scores = list(named_candidates(scores).values())
    if np.ndim(scores) > 1:
        table = scores if isinstance(scores, list | tuple) else np.asanyarray(scores)
        return np.array([ranking_variance(y, s, ties=ties, pos_label=pos_label) for s in table])
    check_aligned({"labels": y, "scores": scores})
    labels, _ = as_labels(y, Classes(pos_label))
    require_rows(len(labels), 4, 2)
    return np.array(summarise(labels, as_scores(scores), ties=ties).kernel_variance)[()]


class Summary(NamedTuple):
    """What a sample says about one scorer. A figure that needs more rows is NaN.

    ``risk``, ``kernel_variance`` (Σ̂²) and ``conditional_variance`` (σ̂²) are (3), (14) and (11) of
    the 2010 paper, and ``variance`` is DeLong's variance of the AUC.
    """

    auc: float
    risk: float
    kernel_variance: float
    conditional_variance: float
    variance: float
    positives: int
    negatives: int


def summarise(y: np.ndarray, scores: np.ndarray, *, ties: str = "half") -> Summary:
    """The AUC, the risk and the three variances for boolean ``y``, in the time of one sort.

    ``ties="strict"`` charges nothing for a tie, as the 2010 paper's loss (1) does.
    """
    return summarise_sorted(*sorted_classes(y, as_floats(scores)), ties=ties)


def summarise_sorted(parted: np.ndarray, positives: int, *, ties: str = "half") -> Summary:
    """``summarise``, from what ``sorted_classes`` gives."""
    from urace._kernels import merge, tree

    sums = np.empty(8, np.int64)
    merge.fill_sums(parted[:positives], parted[positives:], TIE_COSTS[ties], sums)
    return Summary(*tree.statistics(sums), positives, len(parted) - positives)


def sorted_classes(y: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, int]:
    """The positives' scores in order and then the negatives', and how many are the positives'.

    The scores are writable, contiguous float64.
    """
    from urace._kernels import merge, sort

    parted = np.empty(len(y))
    positives = merge.split_classes(np.require(y, bool, ["C", "W"]), scores, parted)
    for side in (parted[:positives], parted[positives:]):
        if len(side) < _LONG:
            side.sort()
        else:
            sort.sort_floats(side.view(np.int64))
    return parted, positives


def as_floats(scores: np.ndarray) -> np.ndarray:
    """Writable, contiguous float64 in the order of ``scores``: ranks, if floats might round."""
    if scores.dtype != np.float64 and (scores.dtype.itemsize >= 8 or scores.dtype.kind == "O"):
        scores = np.unique(scores, return_inverse=True)[1]
    return np.require(scores, np.float64, ["C", "W"])
