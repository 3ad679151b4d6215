"""Checks of scalar arguments."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def check_delta(delta: Any) -> float:
    """δ as a float strictly between 0 and 1."""
    if not (_is_number(delta) and 0 < delta < 1):
        raise ValueError(
            f"delta is the chance of a wrong answer and must lie strictly between 0 and 1, "
            f"such as 0.05; got {delta!r}."
        )
    return float(delta)


def check_number(name: str, value: Any, *, positive: bool = False) -> float:
    """A finite float that is at least 0, or above 0 if ``positive``."""
    if not (_is_number(value) and math.isfinite(value) and (value > 0 if positive else value >= 0)):
        expected = "above 0" if positive else "of at least 0"
        raise ValueError(f"{name} must be a finite number {expected}; got {value!r}.")
    return float(value)


def check_margin(margin: Any) -> float:
    """A gain to be shown: a finite float of either sign."""
    if not (_is_number(margin) and math.isfinite(margin)):
        raise ValueError(f"margin must be a finite number, such as 0.005; got {margin!r}.")
    return float(margin)


def check_count(name: str, value: Any, *, least: int = 1) -> int:
    """A whole number of at least ``least``; 1e6 counts as one."""
    whole = _is_number(value) and (isinstance(value, Integral) or float(value).is_integer())
    if not (whole and value >= least):
        raise ValueError(f"{name} must be a whole number of at least {least}; got {value!r}.")
    return int(value)


def check_choice(name: str, value: Any, choices: Collection[str]) -> str:
    """One of ``choices``."""
    if not (isinstance(value, str) and value in choices):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")
    return value


def check_bounds(bounds: Any, *, finite: bool = True) -> tuple[float, float]:
    """A range (low, high) with low < high."""
    try:
        low, high = map(float, bounds)
    except (TypeError, ValueError):
        low = high = math.nan
    if not (low < high and (math.isfinite(high - low) or not finite)):
        raise ValueError(
            f"bounds must be two {'finite ' * finite}numbers (low, high), low < high; "
            f"got {bounds!r}."
        )
    return low, high
