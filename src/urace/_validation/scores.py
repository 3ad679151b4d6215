"""Scores, checked and kept exact."""

from decimal import Decimal
from fractions import Fraction
from numbers import Real
from typing import Any

import numpy as np

from urace._validation.arrays import as_column, refuse_missing, row_number


def as_numbers(values: Any, what: str = "scores", rows: np.ndarray | None = None) -> np.ndarray:
    """A 1-D array of numbers with none missing, in their own dtype. Infinities are numbers.

    ``what`` names them in an error ("scores of 'a'"), and ``rows`` gives the user's row numbers.
    """
    array = as_column(values, what)
    refuse_missing(array, what, rows)
    if array.dtype.kind not in "biuf":
        for index, value in enumerate(array.tolist() if array.dtype.kind in "US" else array):
            if not isinstance(value, Real | Decimal | np.bool_):
                row = row_number(index, rows)
                raise ValueError(f"The {what} must be numbers, but row {row} holds {value!r}.")
    return array


def as_reals(values: Any, what: str = "values", rows: np.ndarray | None = None) -> np.ndarray:
    """Checked numbers as float64, for arithmetic. The result may be the caller's own array."""
    return as_numbers(values, what, rows).astype(np.float64, copy=False)


def as_scores(values: Any, what: str = "scores", rows: np.ndarray | None = None) -> np.ndarray:
    """Checked numbers in a form that orders exactly as they do. It may be the caller's own array.

    That is float64 where no value is rounded by it. Otherwise (integers past 2**53, long doubles,
    Decimals) the scores are *wide*: complex128, with the nearest float as the real part and the
    remainder as the imaginary part. numpy sorts and compares those in that order, and a float64
    array joined to a wide one is promoted correctly.
    """
    array = as_numbers(values, what, rows)
    if array.dtype.kind != "O" and (array.dtype.itemsize < 8 or array.dtype == np.float64):
        return array.astype(np.float64, copy=False)
    try:
        with np.errstate(over="raise", under="raise", invalid="ignore"):
            nearest, remainder = _split(array)
    except (OverflowError, FloatingPointError):
        raise ValueError(f"The {what} pass the range of a 64-bit float: rescale them.") from None
    if not remainder.any():
        return nearest
    wide = nearest.astype(np.complex128)
    wide.imag = remainder
    return wide


def _split(array: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    nearest = array.astype(np.float64)
    if array.dtype.kind in "iu":
        low = array & array.dtype.type(0xFFFF)  # both parts fit a float, so each step is exact
        return nearest, ((array - low).astype(np.float64) - nearest) + low.astype(np.float64)
    if array.dtype.kind == "f":
        return nearest, np.where(np.isfinite(array), array - nearest, 0).astype(np.float64)
    return nearest, np.array(list(map(_remainder, array, nearest.tolist())), np.float64)


def _remainder(value: Any, nearest: float) -> float:
    value = value.item() if isinstance(value, np.generic) else value
    if value == nearest:
        return 0.0
    return float(Fraction(*value.as_integer_ratio()) - Fraction(nearest))
