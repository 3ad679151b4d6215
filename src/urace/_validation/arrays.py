"""Whatever users hold their columns in, as numpy arrays."""

from collections.abc import Iterator
from typing import Any

import numpy as np


def as_array(values: Any, what: str) -> np.ndarray:
    """An array of at least one dimension, with no copy where none is needed and no gap hidden."""
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        return np.where(np.ma.getmaskarray(values), np.array(None), values.data.astype(object))
    if isinstance(values, Iterator):
        values = list(values)
    try:
        array = np.atleast_1d(np.asarray(values))
    except ValueError as error:
        raise ValueError(f"The {what} have rows of different shapes.") from error
    if isinstance(values, list | tuple) and _may_be_coerced(array):
        return np.array(values, dtype=object)
    return array


def _may_be_coerced(array: np.ndarray) -> bool:
    """Whether numpy may have turned a list's NaN into text, or rounded its large integers."""
    if array.dtype.kind == "f":
        return bool(np.any(np.abs(array[np.isfinite(array)]) >= np.float64(2**53)))
    return array.dtype.kind == "U"


def as_column(values: Any, what: str) -> np.ndarray:
    """A 1-D array; a scalar is one row, and an (n, 1) array is n."""
    array = as_array(values, what)
    if array.ndim == 2 and array.shape[1] == 1:
        return array[:, 0]
    if array.ndim != 1:
        raise ValueError(f"The {what} must be one value a row, but have shape {array.shape}.")
    return array


def is_missing(value: Any) -> bool:
    try:
        return value is None or bool(value != value)
    except (TypeError, ArithmeticError):  # pandas' NA has no truth value; a signalling NaN raises
        return True


def refuse_missing(array: np.ndarray, what: str, rows: np.ndarray | None = None) -> None:
    """Raise for the first NaN, None or NA. ``rows`` are the numbers that the user knows."""
    if array.dtype.kind in "fmM":
        missing = np.isnan(array)
    elif array.dtype.kind == "O":
        missing = np.fromiter(map(is_missing, array.flat), bool, array.size).reshape(array.shape)
    else:
        return
    if missing.any():
        row = row_number(np.nonzero(missing)[0][0], rows)
        raise ValueError(
            f"The {what} have a missing value (NaN) at row {row}, counting from 0. "
            "Mend it, or remove that row for every candidate."
        )


def row_number(index: Any, rows: np.ndarray | None) -> int:
    """The user's number for the row at ``index`` of a shuffled batch."""
    return int(index if rows is None else rows[index])
