"""From influences to the variance of a gap, and its degrees of freedom."""

import numpy as np

from urace.metrics._batch import Batch
from urace.metrics._protocol import group_starts


def independent_terms(influence: np.ndarray, batch: Batch) -> np.ndarray:
    """Each candidate's influences, summed within the batch's groups if it has any."""
    if batch.groups is None:
        return influence
    return np.asarray(np.add.reduceat(influence, group_starts(batch), axis=1))


def gap_variances(covariance: np.ndarray) -> np.ndarray:
    """At [f, g], the variance of f's estimate less g's."""
    own = covariance.diagonal()
    return np.asarray(np.maximum(np.add.outer(own, own) - 2 * covariance, 0.0))


def effective_dof(squares: np.ndarray, spare: np.ndarray | float) -> np.ndarray:
    """3(Σd²)²/Σd⁴ along the last axis: about how many of the terms d carry their variance.

    ``squares`` holds each d², and ``spare`` that of one more term, which has not yet been met.
    """
    with np.errstate(all="ignore"):
        fourth = np.einsum("...i,...i->...", squares, squares) + np.square(spare)
        return np.asarray(3 * (squares.sum(axis=-1) + spare) ** 2 / fourth)
