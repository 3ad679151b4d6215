"""Scores that need only an order: grades, tuples, Decimals."""

from typing import Any

import numpy as np

from urace._validation.arrays import refuse_missing


def as_comparables(values: Any) -> np.ndarray:
    """A 1-D array of Python objects, one a row, with no part missing."""
    dtype = getattr(values, "dtype", None)
    if getattr(dtype, "ordered", False) or type(dtype).__name__ == "Enum":
        raise TypeError(
            "The scores are ordered categories, whose names would sort in another order. Pass "
            "their codes: .cat.codes in pandas, or .to_physical() in polars."
        )
    if hasattr(values, "shape"):
        values = np.asanyarray(values)
        values = (values.ravel() if values.shape[1:] in ((), (1,)) else values).tolist()
    if isinstance(values, str | bytes) or not hasattr(values, "__iter__"):
        values = [values]
    scores = np.fromiter(map(_plain, values), object)
    refuse_missing(np.fromiter(map(_weakest_part, scores), object), "scores")
    return scores


def _plain(score: Any) -> Any:
    """Python compares its own numbers exactly, where numpy rounds a large integer to a float."""
    if isinstance(score, np.generic | np.ndarray):
        score = score.tolist()
    return tuple(map(_plain, score)) if type(score) in (list, tuple) else score


def _weakest_part(score: Any) -> Any:
    """The score, or None for a tuple with a missing part."""
    if isinstance(score, tuple):
        try:
            refuse_missing(np.fromiter(map(_weakest_part, score), object), "scores")
        except ValueError:
            return None
    return score
