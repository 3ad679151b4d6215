"""Identifiers: of rows, of groups, and of the models in long form."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from urace.display.words import listed, quoted
from urace.tables._classes import GAP
from urace.tables._table import FileError, Table, first, folded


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


def set_keys(table: Table, names: Sequence[str]) -> None:
    """Know the table's rows by these columns."""
    table.keys = keys = joined_keys([table.columns[name] for name in names])
    table.key_name = listed(names)
    if keys.has_nulls():
        raise table.error(first(keys.is_null()), names[0], "the identifier is missing.")
    if (again := ~keys.is_first_distinct()).any():
        key = keys[first(again)]
        raise table.error(
            first(again),
            names[0],
            f"{quoted(key)} comes again, after row {table.rows[first(keys == key)]}. Name the "
            "columns that tell the rows apart by --id A,B.",
        )
    question = next((name for name in table.columns if folded(name) == "question"), None)
    if question is not None and table.columns[question].dtype == pl.String:
        table.questions = as_keys(table.columns[question])
