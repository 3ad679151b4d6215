"""The names and values of parameters, as text for a table or a plot."""

from collections import Counter
from collections.abc import Sequence
from numbers import Real
from os.path import commonprefix
from typing import Any

import numpy as np

from urace.display import canvas

LONGEST_VALUE = 32
ABSENT = "–"  # stands for a parameter that a setting lacks


def is_number(value: Any) -> bool:
    """Whether a parameter's value has a place on a line: a real number, but no bool or NaN."""
    return isinstance(value, Real) and not isinstance(value, bool) and value == value


def from_numpy(value: Any) -> Any:
    """One of NumPy's scalars as Python's own; any other value as it is."""
    return value.item() if isinstance(value, np.generic) else value


def identity(value: Any) -> Any:
    """Equal for values that no estimator can tell apart: 1 and 1.0 differ, as for max_features."""
    if type(value) is tuple:
        return tuple(map(identity, value))
    return (type(value), value) if isinstance(value, Real | str) else id(value)


def value_text(value: Any) -> str:
    """A parameter's value on one line."""
    return f"{value:.6g}" if isinstance(value, float) else " ".join(str(value).split())


def parameter_names(settings: list[dict[str, Any]]) -> list[str]:
    """Every parameter that some setting has, in the order of first use."""
    return list(dict.fromkeys(name for setting in settings for name in setting))


def short_names(settings: list[dict[str, Any]]) -> dict[str, str]:
    """Each parameter that varies, and its name without a prefix such as "model__", if clear."""
    names = parameter_names(settings)
    varying = [name for name in names if len({repr(s.get(name, ABSENT)) for s in settings}) > 1]
    short = [name.rpartition("__")[2] for name in varying]
    taken = Counter([*short, "status", "folds", "index"])
    return {
        name: end if taken[end] == 1 else f"{name} " if name == end else name
        for name, end in zip(varying, short, strict=True)
    }


def short_values(values: Sequence[Any]) -> list[str]:
    """Each value in few characters. Those that would read alike show where they differ."""
    cells = {str(value): canvas.shorten(value_text(value), LONGEST_VALUE) for value in values}
    if len({*cells.values()}) < len(cells):
        cells = {text: _difference(text, cells.keys() - {text}) for text in cells}
    return [cells[str(value)] for value in values]


def _difference(text: str, others: set[str]) -> str:
    """The part of a long text in which it departs from the most similar of the others."""
    at = max(len(commonprefix([text, other])) for other in others)  # noqa: RUF071
    start = max(min(at - LONGEST_VALUE // 2, len(text) - LONGEST_VALUE), 0)
    end = start + LONGEST_VALUE
    return "…" * (start > 0) + text[start:end] + "…" * (end < len(text))
