"""Each test row's part in a fold's score, from which the noise of a paired difference follows.

A score is, to first order, a constant plus a sum of independent terms, one for each row: the row's
*influence*. Two settings are scored on the same rows, so the variance of their difference is the
squared distance between their influences. For the AUC that is DeLong's variance.

Every function returns the score and the influences, which are NaN where rows are too few to tell.
"""

from functools import lru_cache

import numpy as np

Influence = tuple[float, np.ndarray]

SKETCH = 2048


def mean(
    values: np.ndarray, weights: np.ndarray | None = None, strata: np.ndarray | None = None
) -> Influence:
    """A weighted mean; with ``strata`` (0, 1, ... by row), the plain mean of the strata's means."""
    weights = np.ones(len(values)) if weights is None else weights
    strata = np.zeros(len(values), np.intp) if strata is None else strata
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        shares = weights / np.bincount(strata, weights)[strata]
        means = np.bincount(strata, shares * values)
        sizes = np.bincount(strata, weights != 0)
        unbias = np.sqrt(sizes / (sizes - 1))
        influence = shares * (values - means[strata]) * unbias[strata]
    return float(means.mean()), influence / len(means)


def auc(positive: np.ndarray, scores: np.ndarray, weights: np.ndarray | None = None) -> Influence:
    """The AUC, a tie counting one half.

    The race's compiled placements take no weights, and would have every worker import numba.
    """
    weights = np.ones(len(scores)) if weights is None else weights
    _, level = np.unique(scores, return_inverse=True)

    def share_below(members: np.ndarray) -> np.ndarray:
        mass = np.bincount(level, weights * members)
        with np.errstate(divide="ignore", invalid="ignore"):
            return ((mass.cumsum() - mass / 2) / mass.sum())[level]

    placements = np.where(positive, share_below(~positive), 1 - share_below(positive))
    # Either class's mean placement is the whole AUC, so each has twice a stratum's influence.
    estimate, influence = mean(placements, weights, positive.astype(np.intp))
    return estimate, 2 * influence


def r_squared(y: np.ndarray, predicted: np.ndarray, weights: np.ndarray | None = None) -> Influence:
    """R², a ratio of two means, by the delta method."""
    residual = (y - predicted) ** 2
    total = (y - np.average(y, weights=weights)) ** 2
    with np.errstate(divide="ignore", invalid="ignore"):
        scale = np.average(total, weights=weights)
        unexplained = np.average(residual, weights=weights) / scale
        _, influence = mean((unexplained * total - residual) / scale, weights)
    return float(1 - unexplained), influence


def sketch(influence: np.ndarray) -> np.ndarray | None:
    """The influences as the rule keeps them: at most ``SKETCH`` float32s, or None if undefined.

    A longer fold is summed into ``SKETCH`` buckets with fixed random signs (a count sketch). That
    keeps squared distances unbiased, to a standard error of 3%, and memory independent of the rows.
    """
    with np.errstate(over="ignore", invalid="ignore"):
        if len(influence) > SKETCH:
            buckets = np.arange(len(influence)) % SKETCH
            influence = np.bincount(buckets, influence * _signs(len(influence)))
        kept = influence.astype(np.float32)
    return kept if np.isfinite(kept).all() else None


def variance(sketched: np.ndarray | None) -> float:
    """The variance of one score on one fold; NaN without its sketch."""
    return np.nan if sketched is None else float(np.square(sketched, dtype=np.float64).sum())


def paired_variance(first: np.ndarray | None, second: np.ndarray | None) -> float:
    """The variance of the difference between two scores on one fold; NaN without both sketches."""
    return variance(None if first is None or second is None else first - second)


@lru_cache(maxsize=2)  # the folds of a search come in two sizes
def _signs(rows: int) -> np.ndarray:
    # Studies store sketches, and numpy promises to keep a bit generator's raw stream as it is.
    return 1 - 2 * (np.random.PCG64(0).random_raw(rows) & 1).astype(np.int8)
