"""From the text after a flag to its value."""

import math
from argparse import ArgumentTypeError
from collections.abc import Callable
from typing import Any


def number(is_allowed: Callable[[float], bool], expected: str) -> Callable[[str], float]:
    """A converter to a number that passes a test, which ``expected`` puts in words."""

    def convert(text: str) -> float:
        try:
            value = float(text)
        except ValueError:
            value = math.nan
        if not is_allowed(value):
            raise ArgumentTypeError(f"must be {expected}; got {text!r}")
        return value

    return convert


def whole(least: int) -> Callable[[str], int]:
    """A converter to a whole number of at least ``least``."""

    def convert(text: str) -> int:
        if not (text.isdecimal() and int(text) >= least):
            raise ArgumentTypeError(f"must be a whole number from {least}; got {text!r}")
        return int(text)

    return convert


finite = number(math.isfinite, "a finite number")


def bounds(text: str) -> tuple[float, float] | None:
    """LOW,HIGH; or None for "none"."""
    if text.lower() == "none":
        return None
    ends = [finite(part) for part in text.split(",")]
    if len(ends) != 2 or ends[0] >= ends[1]:
        raise ArgumentTypeError(f"must be LOW,HIGH, such as 1,5, or none; got {text!r}")
    return ends[0], ends[1]


def long_form(text: str) -> list[str]:
    """ID,MODEL,SCORE, where ID may be several names."""
    if len(names := text.split(",")) < 3:
        raise ArgumentTypeError(f"must name three columns, ID,MODEL,SCORE; got {text!r}")
    return names


def as_in_python(name: str) -> Callable[[str], Any]:
    """The converter that ``read_scores`` applies to its argument of this name."""

    def convert(text: str) -> Any:
        from urace.tables import arguments

        try:
            return getattr(arguments, name)(text)
        except ValueError as error:
            raise ArgumentTypeError(str(error)) from None

    return convert


separator, encoding, metric = map(as_in_python, ["separator", "encoding", "metric"])
