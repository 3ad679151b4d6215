"""Spreadsheets: xlsx, and the older and open kinds that the same library reads."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from xml.etree import ElementTree

import fastexcel
import polars as pl

from urace.display.words import listed, quoted
from urace.tables import _limits as limits
from urace.tables._header import SAMPLE_ROWS, find_header
from urace.tables._numbers import looks_like_number
from urace.tables._table import FileError, Table, find_name, folded
from urace.tables._trim import trim

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^<>]*?\br="([A-Z]{1,3})(\d{1,9})"[^<>]*(?<!/)>(?!</)')
_SPARSE_CELLS = 2_000_000  # a smaller rectangle is cheap to load, however empty
_DAMAGE = (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, ElementTree.ParseError)
_BAD_PART = (KeyError, EOFError, RuntimeError, UnicodeError)  # as zipfile reports a bad part


def read_workbook(contents: bytes, sheet: str | None) -> Table:
    """The table on the sheet named, or on the only sheet that holds one."""
    with _damage_named():
        book, name = _open(contents, sheet)
        name = name or _choose(book)
        table = _table(book, name)
    if len(book.sheet_names) > 1:
        table.notes.insert(0, f"Sheet {quoted(name)}.")
    return table


def read_tabs(contents: bytes, heading: str) -> tuple[dict[str, Table], list[str]]:
    """The table on each visible sheet that has a cell ``heading``, and the other sheets' names."""
    with _damage_named():
        book = _open(contents, None)[0]
        tables = {
            name: _table(book, name)
            for name, head in _heads(book).items()
            if any(folded(cell) == heading for column in head for cell in column.drop_nulls())
        }
        return tables, [name for name in book.sheet_names if name not in tables]


@contextmanager
def _damage_named() -> Iterator[None]:
    try:
        yield
    except (*_DAMAGE, *_BAD_PART) as error:
        reason = str(error).partition("\n")[0]
        raise FileError(f"the workbook is damaged, or has a password ({reason}).") from None


def _open(contents: bytes, sheet: str | None) -> tuple[Any, str | None]:
    """The workbook, checked to be safe to load, and its own spelling of ``sheet``."""
    archive = zipfile.ZipFile(io.BytesIO(contents)) if contents.startswith(b"PK") else None
    if archive:
        size = sum(member.file_size for member in archive.infolist())
        limits.check_size(size, limits.IN_MEMORY_BYTES)
    book = fastexcel.read_excel(contents)
    name = sheet and find_name(sheet, book.sheet_names, "sheet")
    if archive and "xl/workbook.xml" in archive.namelist():
        for title, part in _sheet_parts(archive).items():
            if name in (None, title):
                _refuse_stray_cell(archive, part, title)
    return book, name


def _table(book: Any, name: str) -> Table:
    text, numbers = (_load(book, name, kind).to_polars() for kind in ("string", "float"))
    limits.check_shape(*text.shape)
    header = find_header(text.head(SAMPLE_ROWS).rows())
    columns = [_exact(*pair)[header.start :] for pair in zip(text, numbers, strict=True)]
    rows = range(header.start + 1, text.height + 1)
    return trim(Table.of(header.names, columns, rows, header.notes))


def _sheet_parts(archive: zipfile.ZipFile) -> dict[str, str]:
    """The member of an xlsx archive that holds each sheet."""
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    return {
        sheet.attrib["name"]: "xl/" + targets[value].lstrip("/").removeprefix("xl/")
        for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        for key, value in sheet.items()
        if key.endswith("}id") and value in targets
    }


def _refuse_stray_cell(archive: zipfile.ZipFile, part: str, sheet: str) -> None:
    """Name a cell far from the rest: fastexcel would hold every empty cell up to it in memory."""
    count, rest = 0, b""
    lowest = rightmost = (b"A", b"1")
    with archive.open(part) as stream:
        while block := stream.read(2**22):
            text, _, rest = (rest[-(2**22) :] + block).rpartition(b"row>")
            cells = _FILLED_CELL.findall(text)
            count += len(cells)
            lowest = max([lowest, *cells], key=lambda cell: int(cell[1]))
            rightmost = max([rightmost, *cells], key=lambda cell: (len(cell[0]), cell[0]))
    height = int(lowest[1])
    width = sum((letter - 64) * 26**at for at, letter in enumerate(reversed(rightmost[0])))
    is_costly = height * width > _SPARSE_CELLS or width > limits.COLUMNS
    if is_costly and height * width > max(min(20, height / 2), 2) * count:
        stray = b"".join(lowest if height > 64 * width else rightmost).decode()
        raise FileError(
            f"cell {stray} of sheet {quoted(sheet)} lies far from the rest, and holds something, "
            "if only a space. Delete it, or copy the table to a new workbook."
        )


def _load(book: Any, name: str, kind: str, rows: int | None = None) -> Any:
    return book.load_sheet(name, header_row=None, skip_rows=0, n_rows=rows, dtypes=kind)


def _exact(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """The cells as text, with the digits that fastexcel's own text rounds away."""
    rounded = (text.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    return numbers.cast(pl.String).zip_with(rounded, text)


def _heads(book: Any) -> dict[str, pl.DataFrame]:
    """The first rows of each visible sheet that has any."""
    heads = {}
    for name in book.sheet_names:
        try:
            sheet = _load(book, name, "string", SAMPLE_ROWS)
        except fastexcel.CalamineError:  # a sheet that is only a chart
            continue
        if sheet.visible == "visible" and sheet.height:
            heads[name] = sheet.to_polars()
    return heads


def _choose(book: Any) -> str:
    if len(book.sheet_names) == 1:
        return str(book.sheet_names[0])
    heads = _heads(book)
    choices = [name for name, head in heads.items() if _holds_table(head)] or list(heads)
    if not choices:
        raise FileError("it is empty.")
    if len(choices) > 1:
        raise FileError(f"the table could be on sheets {listed(choices, 15)}. Name one by --sheet.")
    return choices[0]


def _holds_table(head: pl.DataFrame) -> bool:
    columns = [cells for column in head if (cells := column.drop_nulls().to_list())]
    return len(columns) > 1 and any(sum(map(looks_like_number, cells)) > 2 for cells in columns)
