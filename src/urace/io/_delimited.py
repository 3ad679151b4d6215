"""CSV and its kin, streamed, so that a large file costs little more memory than its numbers.

polars splits the blocks of lines that are regular. Python's csv module, which is slower and more
forgiving and can say where a fault lies, splits the rest.
"""

import csv
import re
from collections import Counter, deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, islice

import numpy as np
import polars as pl

from urace.io import _limits as limits
from urace.io._layout import SAMPLE_ROWS, Header, find_header, looks_like_number, trim
from urace.io._numbers import plain_type
from urace.io._source import Source, line_blocks
from urace.io._table import FileError, Table, folded

SEPARATORS = "\t;|,"  # a tie goes to the earlier, since commas also stand in numbers and in prose


def read_delimited(source: Source, encoding: str, as_text: Collection[str]) -> Table:
    """The table in delimited text. Columns whose folded names are in ``as_text`` stay text."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_CHARACTERS))
    untidy: set[int] = set()
    while True:  # at most twice: again only if some column's numbers did not stay plain
        with source.text(encoding) as text:
            splitter = _Splitter(line_blocks(text))
            header = splitter.header()
            untidy |= {at for at, name in enumerate(header.names) if folded(name) in as_text}
            columns = [_Column(at not in untidy) for at in range(len(header.names))]
            for frame in splitter.frames(len(columns)):
                for column, cells in zip(columns, frame, strict=True):
                    column.extend(cells)
        if not (spoilt := {at for at, column in enumerate(columns) if column.spoilt}):
            break
        untidy |= spoilt
    rows = range(header.start + 1, splitter.rows + 1)
    return trim(Table.of(header.names, [column.cells() for column in columns], rows, header.notes))


class _Column:
    """Gathers a column's blocks: as bare numbers if they are plainly so, and as text otherwise."""

    def __init__(self, may_pack: bool) -> None:
        self._may_pack = may_pack
        self._blocks: list[pl.Series] = []
        self._type: type[pl.DataType] | None = None
        self._packed = bytearray()  # grows in place, where a list of arrays would be copied whole
        self._gaps: list[np.ndarray] = []
        self.spoilt = False

    def extend(self, cells: pl.Series) -> None:
        if self._may_pack and len(self._blocks) == 1:  # a file of one block is left as text
            self._may_pack = False
            self._type = plain_type(self._blocks[0])
            if self._type is not None:
                self._pack(self._blocks.pop())
        if self._type is None:
            self._blocks.append(cells)
        elif not self.spoilt:
            self._pack(cells)

    def _pack(self, cells: pl.Series) -> None:
        assert self._type is not None
        numbers = cells.cast(self._type, strict=False)
        if numbers.has_nulls():
            self.spoilt = numbers.null_count() > cells.null_count()
            self._gaps.append(numbers.is_null().arg_true().to_numpy() + len(self._packed) // 8)
            numbers = numbers.fill_null(0)
        self._packed += numbers.to_numpy().data

    def cells(self) -> pl.Series:
        if self._type is None:
            return pl.concat(self._blocks) if self._blocks else pl.Series(dtype=pl.String)
        numbers = pl.Series(np.frombuffer(self._packed, "f8" if self._type is pl.Float64 else "i8"))
        return numbers.scatter(np.concatenate(self._gaps), None) if self._gaps else numbers


class _Splitter:
    """Turns blocks of lines into frames of text cells, and counts the rows."""

    def __init__(self, blocks: Iterator[list[str]]) -> None:
        self._blocks = blocks
        self._lines = deque(next(blocks, []))
        self._separator = ","
        self.rows = 0

    def header(self) -> Header:
        """Find the separator and the headings, and move past them."""
        if self._lines and (told := re.fullmatch(r'"?sep=(.)"?[,;\t]*', self._lines[0], re.I)):
            self._separator, self._lines[0] = told[1], ""  # Excel's way to name it
        else:
            self._separator = _sniff(list(islice(self._lines, SAMPLE_ROWS)))
        rows = _split(islice(self._lines, SAMPLE_ROWS), self._separator)
        limits.check_shape(0, max(map(len, rows), default=0))
        header = find_header(rows)
        names = header.names
        if header.start and not header.names[-1]:
            names = _fit(names, len(rows[header.start - 1]), rows[header.start :], self._separator)
        for _ in range(header.start):
            self._record(strict=False)
        return header._replace(names=names)

    def frames(self, width: int) -> Iterator[pl.DataFrame]:
        """The rest of the file, a block at a time."""
        while self._lines or self._refill():
            frame = self._split_quickly(width)
            yield self._split_slowly(width) if frame is None else frame
            limits.check_shape(self.rows, width)

    def _refill(self) -> bool:
        self._lines.extend(next(self._blocks, []))
        return bool(self._lines)

    def _split_quickly(self, width: int) -> pl.DataFrame | None:
        separator, text = self._separator, "\n".join(self._lines) + "\n"
        if separator not in SEPARATORS:
            return None
        if '"' in text:
            cell = rf'(?:"(?:[^"\n]|"")*"|[^"\n{separator}]*)'
            if not pl.Series([text]).str.contains(rf"^(?:{cell}[\n{separator}])*$").item():
                return None
        try:
            frame = pl.read_csv(
                # polars takes the table's width from the first line, so that line is ours.
                (separator.join("x" * width) + "\n" + text).encode(),
                separator=separator,
                has_header=False,
                infer_schema=False,
            )[1:]
        except pl.exceptions.PolarsError:
            return None
        if frame.shape != (len(self._lines), width):
            return None
        self.rows += frame.height
        self._lines.clear()
        return frame

    def _split_slowly(self, width: int) -> pl.DataFrame:
        records = []
        for _ in range(len(self._lines)):
            if not self._lines:
                break
            cells = self._record(strict=True, width=width)
            if any(map(str.strip, cells[width:])):
                raise FileError(_too_many(self.rows, len(cells), width, self._separator))
            records.append(cells[:width] + [""] * (width - len(cells)))
        columns = (pl.Series(cells, dtype=pl.String) for cells in zip(*records, strict=True))
        return pl.DataFrame({str(at): cells.replace("", None) for at, cells in enumerate(columns)})

    def _record(self, strict: bool, width: int = 0) -> list[str]:
        """The next row, which takes several lines if a quoted cell holds a line break."""
        self.rows += 1
        if '"' not in self._lines[0] and self._separator != " ":
            return self._lines.popleft().split(self._separator)
        taken: list[str] = []

        def lines() -> Iterator[str]:
            while self._lines or self._refill():
                taken.append(self._lines.popleft())
                yield (taken[-1].strip(" ") if self._separator == " " else taken[-1]) + "\n"

        try:
            return next(_reader(lines(), self._separator, strict))
        except csv.Error:
            # Writers that do not quote leave quotation marks as they fall: take the line as it is.
            self._lines.extendleft(reversed(taken[1:]))
            for cells in (_split(taken[:1], self._separator)[0], taken[0].split(self._separator)):
                if len(cells) == width:
                    return cells
            raise FileError(
                f"row {self.rows} has a quotation mark that is not closed, or text after one."
            ) from None


def _reader(lines: Iterable[str], separator: str, strict: bool = False) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _split(lines: Iterable[str], separator: str) -> list[list[str]]:
    return list(_reader((line.strip(" ") + "\n" for line in lines), separator))


def _sniff(lines: Sequence[str]) -> str:
    """The separator that yields the most numbers and the most rows of one width."""

    def merit(separator: str) -> int:
        rows = [row for row in _split(lines, separator) if any(row)]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        if 2 * widths.total() < len(rows) and max(widths.values(), default=0) < 3:
            return 0
        numbers = sum(map(looks_like_number, chain.from_iterable(row[:50] for row in rows)))
        return max(widths.values(), default=0) and numbers + max(widths.values())

    merits = {separator: merit(separator) for separator in SEPARATORS + " "}
    return max(merits, key=merits.__getitem__) if any(merits.values()) else ","


def _fit(names: list[str], count: int, rows: Sequence[Sequence[str]], separator: str) -> list[str]:
    """The headings, where rows are longer than the ``count`` cells of the heading's own line."""
    rows = [row for row in rows if any(row)]
    is_longer = all(len(row) == count + 1 and row[-1] for row in rows)
    # With no point anywhere, the extra cell may be the far side of a decimal comma.
    may_be_split = separator == "," and not any("." in cell for row in rows for cell in row)
    if is_longer and not may_be_split and len({row[0] for row in rows}) == len(rows) > 2:
        return ["", *names[:count]]  # R writes no heading over its row names
    return names[: max(count, *(at + 1 for at, name in enumerate(names) if name), 1)]


def _too_many(row: int, cells: int, width: int, separator: str) -> str:
    hint = " A decimal comma needs quotes around its number." if separator == "," else ""
    return f"row {row} has {cells:,} cells, but there are {width:,} headings.{hint}"
