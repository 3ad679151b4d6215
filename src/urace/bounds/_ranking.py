"""A scorer's AUC, ranking risk and their variances, from one sort. Nothing is validated here."""

from typing import NamedTuple

import numpy as np

# What a tied pair costs, in halves of a misranked one. The 2010 paper's loss (1) is "strict".
TIE_COSTS = {"half": 1, "strict": 0}

_LONG = 4096  # a shorter array is left to numpy's sort, which needs no compilation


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
