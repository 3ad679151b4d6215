"""The statistics of a sample by their definitions, over all pairs, triples and quadruples."""

import math
from itertools import permutations

import numpy as np


def ordered_right(y, scores):
    """h for each positive (rows) and negative (columns), by Python's exact comparisons."""
    rows = list(zip(y, np.asarray(scores, object).tolist(), strict=True))
    return np.array(
        [[(s > t) + (s == t) / 2 for other, t in rows if not other] for label, s in rows if label]
    ).reshape(sum(map(bool, y)), len(y) - sum(map(bool, y)))


def delong(h):
    """DeLong's variance of the mean of a kernel between the classes."""
    if min(h.shape) < 2:
        return math.nan
    return h.mean(1).var(ddof=1) / h.shape[0] + h.mean(0).var(ddof=1) / h.shape[1]


def by_definition(y, scores, tie=0.5):
    """The AUC, the risk, Σ̂², σ̂² and DeLong's variance. O(n⁴)."""
    y = np.asarray(y, bool)
    h = ordered_right(y, scores)
    h[h == 0.5] = 1 - tie
    loss = np.zeros((len(y), len(y)))
    loss[np.ix_(y, ~y)] = 1 - h
    loss = (loss + loss.T).tolist()

    def mean(term, order):
        terms = [term(*rows) for rows in permutations(range(len(y)), order)]
        return sum(terms) / len(terms) if terms else math.nan

    return (
        h.mean() if h.size else math.nan,
        mean(lambda i, j: loss[i][j], 2),
        mean(lambda i, j, k, m: (loss[i][j] - loss[k][m]) ** 2, 4),
        mean(lambda i, j, k: loss[i][j] * loss[i][k], 3),
        delong(h),
    )
