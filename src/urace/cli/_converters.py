"""From the text after a flag to its value."""

import codecs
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


def separator(text: str) -> str:
    """One character, or its name."""
    names = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "bar": "|"}
    mark = names.get(text.lower(), text)
    if len(mark) != 1 or mark in '"\r\n':
        raise ArgumentTypeError(f"must be one character, or tab or space; got {text!r}")
    return mark


def encoding(name: str) -> str:
    """Python's name for a text encoding."""
    try:
        "0".encode(name)
    except LookupError:
        raise ArgumentTypeError(f"{name!r} is no text encoding") from None
    return codecs.lookup(name).name


def metric(text: str) -> Any:
    """The name of a metric that urace knows; or a ``Metric``, for such as recall_at_fpr=0.01."""
    from urace.metrics import Metric, resolve_metric
    from urace.metrics._choice import BUILT_IN

    name, _, rate = text.lower().partition("=")
    with_rate = {"recall_at_fpr": Metric.recall_at_fpr, "partial_auc": Metric.partial_auc}
    try:
        if name in with_rate:
            return with_rate[name](finite(rate or f"{name}=RATE"))
        measure = resolve_metric(text.lower())
    except ValueError as error:
        also = "" if name in with_rate else f" There are also {'=RATE and '.join(with_rate)}=RATE."
        raise ArgumentTypeError(str(error).partition(" For any other")[0] + also) from None
    return next(name for name, each in BUILT_IN.items() if each is measure)
