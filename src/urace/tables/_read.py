"""One reader for every format."""

import re
from collections.abc import Collection
from itertools import chain

import polars as pl

from urace.display import progress_bar
from urace.tables import _json as json, _limits as limits
from urace.tables._delimited import TextOptions, read_delimited
from urace.tables._file import InputFile, local_file
from urace.tables._table import FileError, NoRows, Table
from urace.tables._trim import trim
from urace.tables._workbook import read_workbook
from urace.tables.logs import Log, from_archive, from_document, from_records, from_table

_MARKUP = re.compile(r"\s*<(\?xml|!doctype|html|table)[\s>]", re.IGNORECASE)
WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_table(
    name: str,
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    as_text: Collection[str] = (),
) -> Table:
    """The table in a file, or on standard input ("-"), with at least one row.

    ``as_text`` names the columns that hold keys, in which 1.10 is not 1.1.
    """
    table = read_file(name, sheet, TextOptions(encoding, separator, as_text, True), logs=False)
    assert isinstance(table, Table)
    return table


def read_file(name: str, sheet: str | None, how: TextOptions, logs: bool) -> Table | Log:
    """As ``read_table``; but if ``logs``, a tool's log is known as one."""
    table: Table | Log
    with (
        local_file(name) as path,
        progress_bar("auto", path.stat().st_size >> 20, "MiB read") as bar,
    ):
        file = InputFile(path, lambda done: bar.update(done >> 20))
        if file.is_inspect_archive():
            if not logs:
                raise FileError("it is a log of Inspect, which has no columns to name.")
            table = from_archive(path)
        elif file.head.startswith(WORKBOOKS):
            table = read_workbook(file.whole(), sheet)
        elif sheet is not None:
            raise FileError("it is not a workbook, so --sheet does not apply.")
        elif file.head.startswith(b"PAR1") and not file.head[4:8].decode("latin-1").isprintable():
            table = _read_parquet(file)
        else:
            table = _read_text(file, how, logs)
    if isinstance(table, Table) and not len(table.rows):
        raise NoRows("it has headings but no rows of data.")
    return table


def _read_text(file: InputFile, how: TextOptions, logs: bool) -> Table | Log:
    def read(encoding: str) -> Table | Log:
        if _MARKUP.match(file.head.decode(encoding, "ignore")):
            raise FileError("it is a web page or XML. Open it in a spreadsheet, and save it again.")
        if not json.is_json(file, encoding):
            table = read_delimited(file, encoding, how)
            return (logs and from_table(table)) or trim(table)
        if not json.is_by_line(file, encoding):
            document = json.read_document(file, encoding)
            return (logs and from_document(document, file.path)) or json.document_table(document)
        with file.text(encoding) as text:
            lines = json.read_lines(text)
            row, record = next(lines)
            log = logs and from_records(record, (record for _, record in lines), file.path)
            return log or json.gather(chain([(row, record)], lines))

    table, guess = file.decoded(read, how.encoding)
    if guess:
        note = f"It is not UTF-8, so it was read as {guess}. If names look wrong, give --encoding."
        table.notes.insert(0, note)
    return table


def _read_parquet(file: InputFile) -> Table:
    try:
        scan = pl.scan_parquet(file.whole() if file.packed else file.path, glob=False)
        names = scan.collect_schema().names()
        height = scan.select(pl.len()).collect().item()
        limits.check_shape(height, len(names))
        size = file.path.stat().st_size
        columns = []
        for position in range(len(names)):  # one at a time, so that only one is ever held twice
            column = scan.select(pl.nth(position)).collect().to_series().rechunk()
            is_coded = column.dtype in (pl.Categorical, pl.Enum)
            columns.append(column.cast(pl.String) if is_coded else column)
            file.advance(size * (position + 1) // len(names))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        reason = str(error).splitlines()[0]
        raise FileError(f"the Parquet file is damaged or cut short ({reason}).") from None
    return Table.of(names, columns, range(1, height + 1))
