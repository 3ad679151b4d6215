"""The largest file that is read. Each limit is checked as the file streams in."""

from urace.tables._table import FileError

COLUMNS = 10_000  # and so candidates, in long form too
ROWS = 200_000_000
CELLS = 2_000_000_000
LINE_CHARACTERS = 16 * 2**20
UNPACKED_BYTES = 32 * 2**30  # text, which is streamed
IN_MEMORY_BYTES = 2 * 2**30  # a workbook, a JSON array, or a compressed Parquet file


def check_shape(rows: int, columns: int) -> None:
    """Refuse a table that is too large, before it is held in memory."""
    for count, limit, what in [
        (columns, COLUMNS, "columns"),
        (rows, ROWS, "rows"),
        (rows * columns, CELLS, "cells"),
    ]:
        if count > limit:
            raise FileError(
                f"it has more than {limit:,} {what}, which is the limit. Take a part of it, or "
                "feed it to urace.Race from Python."
            )


def check_size(size: int, limit: int) -> None:
    """Refuse contents that unpack to more than ``limit`` bytes."""
    if size > limit:
        raise FileError(f"it unpacks to more than {limit / 2**30:g} GiB, which is the limit.")
