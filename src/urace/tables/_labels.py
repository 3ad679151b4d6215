"""Which column holds the labels, its classes however they were typed, and the positive one."""

import re
from collections.abc import Collection, Iterable, Sequence
from decimal import Decimal, InvalidOperation
from typing import NamedTuple

import numpy as np
import polars as pl

from urace.report._words import counted, listed, quoted
from urace.tables._numbers import FALSE_WORDS, GAPS, TRUE_WORDS
from urace.tables._table import FileError, Table, folded, sample

GAP = -1
_USUAL_NAME = re.compile(
    r"(true|actual|gold)?(labels?|class|target|outcome|y)(true|test|val)?"
    r"|(ground)?truth|true|actual|observed|gold"
)
_NO_LABEL = (
    " If there is none, since the table holds each model's results, use `urace rank --values` or "
    "`urace items`."
)
_PLAIN_PAIRS = [("1", "0"), ("1", "-1"), ("yes", "no"), ("y", "n"), ("t", "f")]
_PLAIN_PAIRS += [("positive", "negative"), ("pos", "neg"), ("+", "-")]


class ClassColumn(NamedTuple):
    """Each row's index into ``keys``, or GAP; and each class as it was first typed."""

    codes: np.ndarray
    keys: list[str]
    spellings: list[str]


def class_key(cell: object) -> str | None:
    """One spelling for all the ways to type a class: 1, 1.0 and TRUE; Good and " good"."""
    text = "" if cell is None else folded(str(cell)).replace("−", "-")
    if text in GAPS:
        return None
    if text in TRUE_WORDS + FALSE_WORDS:
        return "1" if text in TRUE_WORDS else "0"
    try:
        number = Decimal(text.replace(",", "."))
        return f"{number.normalize() + 0:f}" if abs(number.adjusted()) < 20 else text
    except InvalidOperation:
        return text


def as_classes(column: pl.Series) -> ClassColumn:
    """The classes of a column, in the order of their first rows."""
    cells = column.drop_nulls().unique(maintain_order=True)
    spellings: dict[str, str] = {}
    keys = [class_key(cell) for cell in cells]
    for key, cell in zip(keys, cells, strict=True):
        if key is not None:
            spellings.setdefault(key, str(cell).strip())
    index = {key: position for position, key in enumerate(spellings)}
    kind = pl.Int8 if len(index) < 128 else pl.Int32
    codes = pl.Series([GAP if key is None else index[key] for key in keys], dtype=kind)
    coded = column.replace_strict(cells, codes, default=GAP, return_dtype=kind).fill_null(GAP)
    return ClassColumn(coded.to_numpy(), list(spellings), list(spellings.values()))


def has_label_name(name: str) -> bool:
    """Whether a heading is one that labels usually have."""
    return _USUAL_NAME.fullmatch(re.sub(r"[\W_]", "", folded(name))) is not None


def find_label(table: Table, taken: Collection[str], positive: str | None, binary: bool) -> str:
    """The label's column: the only one with a label's name, or the only one with two values."""
    free = {
        name: column
        for name, column in table.columns.items()
        if name not in taken and not column.dtype.is_nested()
    }
    named = list(filter(has_label_name, free))
    if len(named) == 1 and (not binary or _is_two_valued(free[named[0]])):
        return named[0]
    choices = [name for name, column in free.items() if _is_two_valued(column)] if binary else []
    if positive is not None:
        choices = [name for name in choices if class_key(positive) in as_classes(free[name]).keys]
    choices = [name for name in named if name in choices] or named + choices
    if len(choices) == 1:
        return choices[0]
    if choices:
        raise FileError(
            f"the label could be any of {listed(choices, 15)}. Say which by --label.{_NO_LABEL}"
        )
    raise FileError(
        f"none of {listed(list(free) or list(table.columns), 15)} is plainly the label"
        f"{', which takes two values' if binary else ''}. Name it with --label.{_NO_LABEL}"
    )


def _is_two_valued(column: pl.Series) -> bool:
    """Whether it has two values, or would but for a few slips: those must not hide a label."""
    if sample(column).n_unique() > 12 or column.n_unique() > 50:
        return False
    codes = as_classes(column).codes
    counts = np.sort(np.bincount(codes[codes != GAP]))[::-1]
    slips = counts[2:].sum()
    return bool(
        len(counts) > 1 and (slips == 0 or (slips < counts[1] and slips <= 1 + len(codes) / 50))
    )


def positive_class(table: Table, name: str, classes: ClassColumn, positive: str | None) -> int:
    """The code of the positive one of exactly two classes."""
    counts = np.bincount(classes.codes, minlength=len(classes.keys))
    present = [int(code) for code in np.argsort(-counts, kind="stable") if counts[code]]
    spellings = [classes.spellings[code] for code in present]
    if len(present) > 2:
        raise table.error(
            int(np.argmax(classes.codes == present[2])),
            name,
            f"{quoted(spellings[2])} is a third label beside {listed(spellings[:2])} "
            f"({len(present):,} in all). Mend it, name another column with --label, or use "
            "a metric for many classes, such as --metric accuracy, with predicted classes or a "
            "column for each class.",
        )
    if len(present) < 2:
        raise FileError(
            f"column {quoted(name)} holds one class only: {quoted(spellings[0])} in "
            f"{counted(len(classes.codes), 'row')}. Both positives and negatives are needed."
        )
    keys = {classes.keys[code]: code for code in present}
    key = plainly_positive(keys) if positive is None else class_key(positive)
    if key in keys:
        return keys[key]
    problem = "" if positive is None else f", not {quoted(positive)}"
    raise FileError(
        f"column {quoted(name)} holds {listed(spellings)}{problem}. "
        "Say which is the positive one, the one that high scores point to, by --positive."
    )


def plainly_positive(keys: Iterable[str]) -> str | None:
    """The positive one of two classes that say so themselves, such as yes and no."""
    return next((pair[0] for pair in _PLAIN_PAIRS if set(pair) == set(keys)), None)


def as_keys(column: pl.Series) -> pl.Series:
    """A column of identifiers, with null for an empty cell. "NA" may well be one."""
    if column.dtype == pl.String:
        return column.str.strip_chars().str.normalize("NFC").replace("", None)
    return column.fill_nan(None) if column.dtype.is_float() else column


def joined_keys(columns: Sequence[pl.Series]) -> pl.Series:
    """The identifiers that several columns make together, as text."""
    if nested := [column for column in columns if column.dtype.is_nested()]:
        raise FileError(f"an identifier cannot be a list, such as {nested[0][0]}.")
    frame = pl.DataFrame(
        {str(at): as_keys(cells).cast(pl.String) for at, cells in enumerate(columns)}
    )
    return frame.select(pl.concat_str(pl.all(), separator=" / ")).to_series().alias("")


def key_codes(keys: pl.Series) -> np.ndarray:
    """Identifiers as 0, 1, 2, ... in the order of their first rows, and GAP for a null."""
    distinct = keys.drop_nulls().unique(maintain_order=True)
    codes = keys.replace_strict(distinct, np.arange(len(distinct)), default=GAP)
    return codes.fill_null(GAP).to_numpy()


def refuse_gap(table: Table, name: str, gaps: np.ndarray) -> None:
    """Raise for the first gap of a column, if it has any."""
    if gaps.any():
        more = f", as in {int(gaps.sum()) - 1:,} more rows" if gaps.sum() > 1 else ""
        advice = "Fill it in, or give --drop-missing to drop such rows for every candidate."
        raise table.error(int(gaps.argmax()), name, f"the value is missing{more}. {advice}")
