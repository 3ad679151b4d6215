"""Spreadsheets: xlsx, and the older and open kinds that the same library reads."""

import io
import zipfile
from typing import Any

import fastexcel
import polars as pl

from urace.io import _limits as limits
from urace.io._layout import SAMPLE_ROWS, find_header, looks_like_number, trim
from urace.io._table import FileError, Table, find_name
from urace.report._words import listed, quoted


def read_workbook(contents: bytes, sheet: str | None) -> Table:
    """The table on the sheet named, or on the only sheet that holds one."""
    try:
        if contents.startswith(b"PK"):
            members = zipfile.ZipFile(io.BytesIO(contents)).infolist()
            limits.check_size(sum(member.file_size for member in members), limits.IN_MEMORY_BYTES)
        book = fastexcel.read_excel(contents)
        name = _choose(book) if sheet is None else find_name(sheet, book.sheet_names, "sheet")
        text, numbers = (_load(book, name, kind).to_polars() for kind in ("string", "float"))
    except (fastexcel.FastExcelError, zipfile.BadZipFile) as error:
        reason = str(error).splitlines()[0]
        raise FileError(f"the workbook is damaged, or has a password ({reason}).") from None
    limits.check_shape(*text.shape)
    header = find_header(text.head(SAMPLE_ROWS).rows())
    columns = [_exact(*pair)[header.start :] for pair in zip(text, numbers, strict=True)]
    notes = [f"Sheet {quoted(name)}."] if len(book.sheet_names) > 1 else []
    rows = range(header.start + 1, text.height + 1)
    return trim(Table.of(header.names, columns, rows, notes + header.notes))


def _load(book: Any, name: str, kind: str, rows: int | None = None) -> Any:
    return book.load_sheet(name, header_row=None, skip_rows=0, n_rows=rows, dtypes=kind)


def _exact(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """The cells as text, with the digits that fastexcel's own text rounds away."""
    rounded = (text.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    return numbers.cast(pl.String).zip_with(rounded, text)


def _choose(book: Any) -> str:
    if len(book.sheet_names) == 1:
        return str(book.sheet_names[0])
    heads = {}
    for name in book.sheet_names:
        try:
            sheet = _load(book, name, "string", SAMPLE_ROWS)
        except fastexcel.CalamineError:  # a sheet that is only a chart
            continue
        if sheet.visible == "visible" and sheet.height:
            heads[name] = sheet.to_polars()
    choices = [name for name, head in heads.items() if _holds_table(head)] or list(heads)
    if not choices:
        raise FileError("it is empty.")
    if len(choices) > 1:
        raise FileError(f"the table could be on sheets {listed(choices, 15)}. Name one by --sheet.")
    return choices[0]


def _holds_table(head: pl.DataFrame) -> bool:
    columns = [cells for column in head if (cells := column.drop_nulls().to_list())]
    return len(columns) > 1 and any(sum(map(looks_like_number, cells)) > 2 for cells in columns)
