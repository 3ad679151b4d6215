"""JSON Lines, and whole JSON documents that hold a table."""

import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import chain, islice
from typing import Any, TextIO

import numpy as np
import polars as pl

from urace.display.words import quoted
from urace.tables import _limits as limits
from urace.tables._file import InputFile, line_blocks
from urace.tables._table import FileError, Table

BATCH_RECORDS = 20_000
_REMARK = re.compile(r"^[ \t]*(//|#|```).*", re.MULTILINE)  # a comment, or a Markdown fence
_OPEN_STRING = re.compile(r'"(?:[^"\\]|\\.?)*+', re.DOTALL)  # with no closing quotation mark


def is_json(file: InputFile, encoding: str) -> bool:
    """Whether the text opens as JSON does, rather than with a heading such as "[id]"."""
    head = file.head.decode(encoding, "ignore").lstrip("\ufeff").splitlines()
    text = "".join("".join(line.split()) for line in head if _is_data(line))
    return text.startswith(('{"', "[{", "[[", "{'", "[]", "{}"))


def _is_data(line: str) -> bool:
    return bool(line.strip()) and not _REMARK.match(line)


def read_document(file: InputFile, encoding: str) -> Any:
    """The one JSON value that the whole file is."""
    return parse(_REMARK.sub("", file.whole().decode(encoding).lstrip("\ufeff")))


def read_lines(text: TextIO) -> Iterator[tuple[int, Any]]:
    """The values of JSON Lines, each with the number of its line."""
    numbered = enumerate(chain.from_iterable(line_blocks(text)), 1)
    return ((row, parse(line, row)) for row, line in numbered if _is_data(line))


def document_table(document: Any) -> Table:
    """The table that a JSON document holds."""
    notes: list[str] = []
    table = gather(enumerate(_records(document, notes), 1))
    table.notes += notes
    return table


def is_by_line(file: InputFile, encoding: str) -> bool:
    """Whether there is an object to a line, rather than one document over all the lines."""
    with file.text(encoding) as text:
        lines = iter(lambda: text.readline(limits.LINE_CHARACTERS), "")
        opening = list(islice(filter(_is_data, (line.lstrip("\ufeff ") for line in lines)), 2))
    if len(opening) < 2 or not opening[0].startswith("{"):
        return False
    return opening[0].rstrip().endswith("}") or all(line.startswith('{"') for line in opening)


def parse(text: str, line: int = 1) -> Any:
    """The value of JSON text that begins at this line of its file."""
    try:
        return json.loads(text.rstrip().removesuffix(","), strict=False)
    except json.JSONDecodeError as error:
        is_cut = error.pos >= len(text.rstrip()) - 1 or _OPEN_STRING.fullmatch(text, error.pos)
        cut = " The file seems cut short." if is_cut else ""
        where = f"line {line + error.lineno - 1}, character {error.colno}"
        raise FileError(f"{where} is not valid JSON: {error.msg}.{cut}") from None
    except (RecursionError, ValueError):
        raise FileError(f"line {line} is nested too deeply, or has too long a number.") from None


def _records(document: Any, notes: list[str]) -> Iterable[Any]:
    """The records of a list, of a list under a key, or of a mapping of columns or rows."""
    if isinstance(document, list):
        return document
    if isinstance(document.get("columns"), list) and isinstance(rows := document.get("data"), list):
        names = list(map(str, document["columns"]))
        return (dict(zip(names, row, strict=False)) if type(row) is list else row for row in rows)
    lists = [value for value in document.values() if isinstance(value, list) and value]
    if len(lists) == 1 and isinstance(lists[0][0], dict):
        return lists[0]
    if not all(isinstance(value, list | dict) for value in document.values()):
        return [document]
    columns = {
        name: cells if isinstance(cells, dict) else dict(enumerate(cells))
        for name, cells in document.items()
    }
    keys = dict.fromkeys(chain.from_iterable(columns.values()))
    if all(isinstance(value, dict) for value in document.values()) and _are_rows(document, keys):
        notes.append(f"Each outer key, such as {quoted(next(iter(document)))}, is read as a row.")
        return document.values()
    return ({name: cells.get(key) for name, cells in columns.items()} for key in keys)


def _are_rows(outer: Collection[str], inner: Collection[Any]) -> bool:
    """Whether the outer keys of an object of objects name rows, as in pandas' orient="index"."""
    outer_counts, inner_counts = (
        all(map(str.isdecimal, keys)) and ("0" in keys or len(keys) > 10) for keys in (outer, inner)
    )
    return outer_counts if outer_counts != inner_counts else len(outer) > len(inner)


def gather(records: Iterator[tuple[int, Any]]) -> Table:
    """One row for each numbered object. The keys of nested objects are joined by dots."""
    rows: list[int] = []
    positions: dict[str, str] = {}
    frames = []
    while batch := list(islice(records, BATCH_RECORDS)):
        rows += [row for row, _ in batch]
        flat = [_flat(record, row) for row, record in batch]
        names = dict.fromkeys(chain.from_iterable(flat))
        for name in names:
            positions.setdefault(name, str(len(positions)))
        limits.check_shape(len(rows), len(positions))
        columns = {positions[name]: _column([row.get(name) for row in flat]) for name in names}
        frames.append(pl.DataFrame(columns))
    if not positions:
        raise FileError("it is empty.")
    frame = pl.concat(frames, how="diagonal_relaxed")
    return Table.of(list(positions), [frame[at] for at in positions.values()], np.array(rows))


def _flat(record: Any, row: int, prefix: str = "") -> dict[str, Any]:
    if not isinstance(record, Mapping):
        raise FileError(f'row {row} is not an object, such as {{"label": 1, "model": 0.8}}.')
    if not prefix and dict not in map(type, record.values()):
        return dict(record)
    flat: dict[str, Any] = {}
    for key, value in record.items():
        if isinstance(value, dict):
            flat |= _flat(value, row, f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}"] = value
    return flat


def _column(cells: list[Any]) -> pl.Series:
    """Numbers where all are numbers. Otherwise text, so that an odd cell can be pointed at."""
    kinds = set(map(type, cells)) - {type(None)}
    if float in kinds and kinds <= {int, float}:
        return pl.Series(cells, dtype=pl.Float64, strict=False)
    texts = (cell if cell is None or type(cell) is str else json.dumps(cell) for cell in cells)
    # JSON can spell half of a surrogate pair, which is no character.
    whole = [text and text.encode(errors="replace").decode() for text in texts]
    return pl.Series(whole, dtype=pl.String)
