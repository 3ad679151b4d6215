"""Cells that name something, a class or an identifier, and which of them are the same."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from urace._validation.headings import spelling_key
from urace.tables._numbers import GAPS
from urace.tables._table import FileError, Table

GAP = -1
_PLAIN_PAIRS = [("1", "0"), ("1", "-1"), ("yes", "no"), ("y", "n"), ("t", "f")]
_PLAIN_PAIRS += [("positive", "negative"), ("pos", "neg"), ("+", "-")]


class ClassColumn(NamedTuple):
    """Each row's index into ``keys``, or GAP."""

    codes: np.ndarray
    keys: list[str]


def class_key(cell: object) -> str | None:
    """One spelling for all the ways to type a class, or None for a gap."""
    key = "" if cell is None else spelling_key(str(cell).strip("\ufeff\u200b\0"))
    return None if key in GAPS else key


def as_classes(column: pl.Series) -> ClassColumn:
    """The values of a column however they were typed, in the order of their first rows."""
    cells = column.drop_nulls().unique(maintain_order=True)
    keys = [class_key(cell) for cell in cells]
    index = {key: at for at, key in enumerate(dict.fromkeys(filter(None, keys)))}
    kind = pl.Int8 if len(index) < 128 else pl.Int32
    codes = pl.Series([GAP if key is None else index[key] for key in keys], dtype=kind)
    coded = column.replace_strict(cells, codes, default=GAP, return_dtype=kind).fill_null(GAP)
    return ClassColumn(coded.to_numpy(), list(index))


def differ(one: pl.Series, other: pl.Series) -> np.ndarray:
    """The rows in which two columns differ, by more than spelling or a float's rounding."""
    one, other = one.cast(pl.String), other.cast(pl.String)
    rows = one.ne_missing(other).to_numpy().copy()
    if rows.any():
        codes, keys = as_classes(pl.concat([one.filter(rows), other.filter(rows)]))
        codes = codes.reshape(2, -1)
        numbers = pl.Series([*keys, None], dtype=pl.String).cast(pl.Float64, strict=False)
        a, b = numbers.to_numpy()[codes]
        with np.errstate(invalid="ignore"):
            is_near = np.isclose(a, b, rtol=1e-12, atol=1e-15) & ((a % 1 > 0) | (b % 1 > 0))
        single = numbers.cast(pl.Float32)
        for saved in (single, single.cast(pl.String)):  # one file may have single precision
            short_a, short_b = saved.cast(pl.Float64).to_numpy()[codes]
            is_near |= ((short_a == b) | (short_b == a)) & (abs(a) < 2**23)
        rows[rows] = (codes[0] != codes[1]) & ~is_near
    return rows


def plain_pair(labels: Collection[object]) -> tuple[str, str] | None:
    """The positive and the negative class, if all these labels are such as yes and no."""
    keys = set(map(class_key, labels))
    return next((pair for pair in _PLAIN_PAIRS if keys <= set(pair)), None)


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
