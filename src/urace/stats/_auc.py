"""The exact AUC of a whole sample, from one sort. Nothing is validated here."""

import math

import numpy as np


def exact_auc(y: np.ndarray, scores: np.ndarray) -> float:
    """The AUC for boolean ``y``, with a tie as one half; NaN with one class.

    The scores are of any dtype that numpy sorts. This needs no compiled code, so a worker
    process that calls nothing else never loads numba.
    """
    positives, negatives = scores.compress(y), scores.compress(~y)
    halves = 2 * len(positives) * len(negatives)
    if halves == 0:
        return math.nan
    positives.sort()
    negatives.sort()
    if len(positives) <= len(negatives):
        return _halves_below(positives, negatives) / halves
    return (halves - _halves_below(negatives, positives)) / halves


def _halves_below(few: np.ndarray, many: np.ndarray) -> int:
    """Twice the pairs in which the one of ``many`` is lower, plus the ties. Both are sorted."""
    below = many.searchsorted(few)
    tied = many.take(below, mode="clip") == few
    return 2 * int(below.sum()) + int((many.searchsorted(few[tied], "right") - below[tied]).sum())
