"""The domains of the inequalities, checked element by element."""

import reprlib
from decimal import Decimal
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats: TypeAlias = NDArray[np.float64]

# A variance computed by subtraction may leave its range by this much.
_ROUNDING = 1e-12


def floats(name: str, value: Any) -> Floats:
    """Numbers as float64, never read from text."""
    array = np.asarray(value)
    numeric = array.dtype.kind in "biuf" or (
        array.dtype.kind == "O" and all(isinstance(item, Real | Decimal) for item in array.flat)
    )
    if not numeric or np.ma.is_masked(value):
        shown = reprlib.repr(value)
        raise ValueError(f"{name} must be a number or an array of numbers; got {shown}.")
    return array.astype(np.float64, copy=False)


def require(holds: Any, array: Floats, name: str, expected: str) -> None:
    """Raise for the first element of ``array`` at which ``holds`` is false."""
    if not np.all(holds):
        wrong = np.broadcast_to(array, np.shape(holds))[np.logical_not(holds)]
        raise ValueError(f"{name} must be {expected}; got {float(wrong.flat[0])!r}.")


def level(delta: ArrayLike) -> Floats:
    """δ, strictly between 0 and 1."""
    array = floats("delta", delta)
    require((array > 0) & (array < 1), array, "delta", "strictly between 0 and 1")
    return array


def positive(name: str, value: ArrayLike) -> Floats:
    """Finite numbers above 0."""
    array = floats(name, value)
    require(np.isfinite(array) & (array > 0), array, name, "a finite number above 0")
    return array


def within(name: str, value: ArrayLike, most: float = np.inf) -> Floats:
    """Finite numbers from 0 to ``most``."""
    array = floats(name, value)
    expected = "a finite number of at least 0"
    if most < np.inf:
        expected = f"between 0 and {most:g} (rescale the kernel or loss to [0, 1])"
    inside = np.isfinite(array) & (array >= -_ROUNDING) & (array <= most + _ROUNDING)
    require(inside, array, name, expected)
    return np.clip(array, 0.0, most)


def count(name: str, value: ArrayLike, least: int = 1) -> Floats:
    """Whole numbers of at least ``least``, as floats so that their products do not wrap."""
    array = floats(name, value)
    whole = np.isfinite(array) & (array == np.floor(array)) & (array >= least)
    require(whole, array, name, f"a whole number of at least {least}")
    return array
