"""A fold's influences in a small array, from which the noise of a paired difference follows.

A score is, to first order, a constant plus a sum of independent terms, one for each row: the row's
*influence*. Two settings are scored on the same rows, so the variance of their difference is the
squared distance between their influences. For the AUC that is DeLong's variance.
"""

import base64
from functools import lru_cache

import numpy as np

from urace.metrics import Batch, Mean, Metric, delong

Assessment = tuple[float, np.ndarray]  # a score, and the rows' influences on it

SKETCH = 2048
_MEAN = Mean(Metric(None, (0, 1)))


def assess_mean(values: np.ndarray, weights: np.ndarray | None = None) -> Assessment:
    """The weighted mean of a value for each row."""
    batch = Batch(np.zeros(1, np.intp), None, values[None], weights)
    with np.errstate(invalid="ignore", over="ignore"):
        value, influence = float(_MEAN.value(batch)[0]), _MEAN.influence(batch)[0]
    return value, unbiased(influence, np.zeros(len(values), np.intp), weights)


def assess_auc(y: np.ndarray, scores: np.ndarray, weights: np.ndarray | None = None) -> Assessment:
    """The AUC of boolean labels."""
    value, influence = delong(y, scores, weights)
    return value, unbiased(influence, y, weights)


def unbiased(influence: np.ndarray, strata: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """Influences whose squares have the factor n/(n − 1) of their stratum; NaN where n is 1."""
    sizes = np.bincount(strata, None if weights is None else weights != 0)
    with np.errstate(divide="ignore", invalid="ignore"):
        return influence * np.sqrt(sizes / (sizes - 1))[strata.astype(np.intp)]


def sketch(influence: np.ndarray) -> np.ndarray | None:
    """The influences as a search keeps them: at most ``SKETCH`` float32s, or None if undefined.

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


def encode(sketched: np.ndarray | None) -> str | None:
    """A sketch as saved text: little-endian float32s in base64."""
    return None if sketched is None else base64.b64encode(sketched.astype("<f4").tobytes()).decode()


def decode(text: str | None) -> np.ndarray | None:
    """The inverse of ``encode``."""
    return None if text is None else np.frombuffer(base64.b64decode(text), "<f4")


@lru_cache(maxsize=2)  # the folds of a search come in two sizes
def _signs(rows: int) -> np.ndarray:
    # Studies store sketches, and numpy promises to keep a bit generator's raw stream as it is.
    return 1 - 2 * (np.random.PCG64(0).random_raw(rows) & 1).astype(np.int8)
