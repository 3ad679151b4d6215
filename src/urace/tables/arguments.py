"""What the words after a flag mean. ``read_scores`` takes the same words."""

import codecs
import csv
from collections.abc import Sequence

from urace._validation import check_choice
from urace.metrics import BUILT_IN, SPELLINGS, Metric


def separator(text: str) -> str:
    """One character, or its name."""
    names = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "bar": "|"}
    mark = names.get(text.lower(), text)
    if len(mark) != 1 or mark in '"\r\n':
        raise ValueError(f"a separator must be one character, or tab or space; got {text!r}")
    return mark


def encoding(name: str) -> str:
    """Python's name for a text encoding."""
    try:
        "0".encode(name)
    except LookupError:
        raise ValueError(f"{name!r} is no text encoding") from None
    return codecs.lookup(name).name


def decimal(name: str | None) -> str | None:
    """The mark that "point" or "comma" names."""
    marks = {"point": ".", "comma": ","}
    return name and marks[check_choice("decimal", name, marks)]


def classes(typed: Sequence[str]) -> list[str]:
    """The classes of --classes A,B,C. The flag may be repeated, and "A" quoted as in a CSV."""
    return [name for names in csv.reader(typed, skipinitialspace=True) for name in names or [""]]


def metric(text: str | Metric) -> str | Metric:
    """The name of a metric that urace knows; or a ``Metric``, for such as recall_at_fpr=0.01."""
    if not isinstance(text, str):
        return text
    name, _, rate = text.lower().partition("=")
    with_rate = {"recall_at_fpr": Metric.recall_at_fpr, "partial_auc": Metric.partial_auc}
    if name in with_rate:
        try:
            number = float(rate)
        except ValueError:
            raise ValueError(f"write {name}=RATE, such as {name}=0.01; got {text!r}") from None
        return with_rate[name](number)
    also = f"There are also {'=RATE and '.join(with_rate)}=RATE."
    try:
        return check_choice("metric", SPELLINGS.get(text.lower(), text.lower()), BUILT_IN)
    except ValueError as error:
        raise ValueError(f"{error} {also}") from None
