"""CSV and its kin, streamed, so that a large file costs little more memory than its numbers.

polars splits the blocks of lines that are regular. Python's csv module, which is slower and more
forgiving and can say where a fault lies, splits the rest.
"""

import csv
import re
from collections import Counter, deque
from collections.abc import Collection, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import polars as pl

from urace.tables import _limits as limits
from urace.tables._file import InputFile, line_blocks
from urace.tables._header import SAMPLE_ROWS, Header, find_header
from urace.tables._numbers import DECORATED, looks_like_number, plain_type
from urace.tables._table import FileError, Table, folded

SEPARATORS = "\t;|,"  # a tie goes to the earlier, since commas also stand in numbers and in prose


class TextOptions(NamedTuple):
    """How to read text. An encoding or a separator that is None is found from the file.

    The columns ``as_text`` stay text, even in a large file. With ``keeps_spelling``, so does any
    that may hold classes and would lose their spelling as numbers, as 1.10 would.
    """

    encoding: str | None
    separator: str | None
    as_text: Collection[str]
    keeps_spelling: bool


def read_delimited(file: InputFile, encoding: str, how: TextOptions) -> Table:
    """The table in delimited text, untrimmed."""
    as_text = set(map(folded, how.as_text))
    csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_CHARACTERS))
    text_columns: set[int] = set()
    while True:  # at most twice: again only if some column's numbers did not stay plain
        with file.text(encoding) as text:
            splitter = _Splitter(line_blocks(text))
            header = splitter.header(how.separator)
            text_columns |= {at for at, name in enumerate(header.names) if folded(name) in as_text}
            width = len(header.names)
            columns = [_Column(at not in text_columns, how.keeps_spelling) for at in range(width)]
            for frame in splitter.frames(width):
                for column, cells in zip(columns, frame, strict=True):
                    column.extend(cells)
        if not (has_text := {at for at, column in enumerate(columns) if column.has_text}):
            break
        text_columns |= has_text
    rows = range(header.start + 1, splitter.rows + 1)
    series = [column.cells() for column in columns]
    return Table.of(header.names, series, rows, header.notes + splitter.notes())


class _Column:
    """Gathers a column's blocks: as numbers if they are plainly so, and as text otherwise.

    ``has_text`` says that text came after numbers were packed, so the column must be read again.
    """

    def __init__(self, may_pack: bool, keeps_spelling: bool) -> None:
        self._may_pack, self._keeps_spelling = may_pack, keeps_spelling
        self._blocks: list[pl.Series] = []
        self._type: type[pl.DataType] | None = None
        self._packed = bytearray()  # grows in place, where a list of arrays would be copied whole
        self._gaps: list[np.ndarray] = []
        self.has_text = False

    def extend(self, cells: pl.Series) -> None:
        if self._may_pack and len(self._blocks) == 1:  # a file of one block is left as text
            self._may_pack = False
            self._type = plain_type(self._blocks[0])
            if self._type is not None and self._loses_spelling(self._blocks[0]):
                self._type = None
            if self._type is not None:
                self._pack(self._blocks.pop())
        if self._type is None:
            self._blocks.append(cells)
        elif not self.has_text:
            self._pack(cells)

    def _loses_spelling(self, cells: pl.Series) -> bool:
        assert self._type is not None
        if not self._keeps_spelling or 2 * cells[:2000].n_unique() > min(len(cells), 2000) > 100:
            return False  # nearly all differ, so they are no classes
        distinct = cells.unique()
        return bool((distinct.cast(self._type, strict=False).cast(pl.String) != distinct).any())

    def _pack(self, cells: pl.Series) -> None:
        assert self._type is not None
        numbers = cells.cast(self._type, strict=False)
        if numbers.has_nulls():
            self.has_text = numbers.null_count() > cells.null_count()
            self._gaps.append(numbers.is_null().arg_true().to_numpy() + len(self._packed) // 8)
            numbers = numbers.fill_null(0)
        self.has_text |= self._loses_spelling(cells)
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
        self._lines_loaded = len(self._lines)
        self._lines_retried = 0
        self._is_aligned = False  # whether a run of spaces is one separator
        self._doubtful: list[tuple[int, int]] = []  # rows that may be several, and their lines
        self.rows = 0

    def header(self, separator: str | None) -> Header:
        """Find the separator, unless it is given, and the headings, and move past them."""
        if self._lines and (told := re.fullmatch(r'"?sep=(.)"?[,;\t]*', self._lines[0], re.I)):
            separator, self._lines[0] = separator or told[1], ""  # Excel's way to name it
        samples = {mark: self._peek(mark) for mark in separator or SEPARATORS + " "}
        spaced = [row for row in samples.get(" ", []) if any(row)]
        if spaced and not (all(spaced[0][1:]) and len(set(map(len, spaced))) == 1):
            self._is_aligned = True
            samples[" "] = self._peek(" ")
        self._separator = separator or _likeliest(samples)
        rows = samples[self._separator]
        limits.check_shape(0, max(map(len, rows), default=0))
        header = find_header(rows)
        names = header.names
        if header.start and not header.names[-1]:
            names = _fit(names, len(rows[header.start - 1]), rows[header.start :], self._separator)
        for _ in range(header.start):
            self._record(self._separator)
        self.rows = header.start
        return header._replace(names=names)

    def _peek(self, separator: str) -> list[list[str]]:
        """The first rows as ``separator`` would split them. They stay to be read."""
        records: list[tuple[list[str], list[str]]] = []
        while len(records) < SAMPLE_ROWS and (self._lines or self._refill()):
            records.append(self._record(separator))
        self._lines.extendleft(reversed([line for _, lines in records for line in lines]))
        return [cells for cells, _ in records]

    def frames(self, width: int) -> Iterator[pl.DataFrame]:
        """The rest of the file, a block at a time."""
        while self._lines or self._refill():
            frame = self._split_quickly(width)
            yield self._split_slowly(width) if frame is None else frame
            limits.check_shape(self.rows, width)

    def _refill(self) -> bool:
        self._lines.extend(next(self._blocks, []))
        self._lines_loaded += len(self._lines)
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
            self.rows += 1
            if "\r" in (line := self._lines[0]) and '"' not in line:
                parts = line.split("\r")
                if all(part.count(self._separator) >= width - 1 for part in parts):  # line ends
                    self._lines.popleft()
                    self._lines.extendleft(reversed(parts))
            cells, lines = self._record(self._separator, width)
            if len(lines) > 1 and _look_like_rows(lines, self._separator, width):
                self._doubtful.append((self.rows, len(lines)))
            if any(map(str.strip, cells[width:])):
                raise FileError(_too_many(self.rows, len(cells), width, self._separator))
            records.append(cells[:width] + [""] * (width - len(cells)))
        columns = (pl.Series(cells, dtype=pl.String) for cells in zip(*records, strict=True))
        return pl.DataFrame({str(at): cells.replace("", None) for at, cells in enumerate(columns)})

    def _record(self, separator: str, width: int = 0) -> tuple[list[str], list[str]]:
        """The next row's cells, and its lines: several, if a quoted cell holds a line break.

        Writers differ in how they quote. The first reading that gives ``width`` cells is taken.
        """
        line = self._lines[0]
        if '"' not in line:
            cells = line.split(separator)
            if separator == " " and (self._is_aligned or width not in (0, len(cells))):
                cells = list(filter(None, cells))
            return cells, [self._lines.popleft()]
        fallback = None
        for cells, lines in self._readings(separator):
            if len(cells) == width or not width:
                break
            fallback = fallback or (cells, lines)
        else:
            # Writers that do not quote leave quotation marks as they fall.
            loose = next(
                csv.reader([line.replace("\r", "")], delimiter=separator, skipinitialspace=True)
            )
            plain = [cells for cells in (line.split(separator), loose) if width in (0, len(cells))]
            if fallback and (len(fallback[1]) == 1 or not plain):
                cells, lines = fallback
            elif plain:
                cells, lines = plain[0], [line]
            else:
                raise FileError(
                    f"row {self.rows} has a quotation mark that is not closed, or text after one."
                )
        return cells, [self._lines.popleft() for _ in lines]

    def _readings(self, separator: str) -> Iterator[tuple[list[str], list[str]]]:
        """Each valid way to read the next row, the likeliest first. Its lines stay to be read."""
        for quote in ('""', '\\"'):  # a quotation mark inside a cell: R's write.table has \"
            padded, lines = self._parse(separator, quote, skip_spaces=True)
            exact = None
            if separator == " " or any(f"{separator} " in separator + line for line in lines):
                exact, exact_lines = self._parse(separator, quote, skip_spaces=False)
            if padded and separator == " " and lines[-1].endswith(" "):
                padded.pop()
            if exact and separator == " " and not self._is_aligned:
                yield exact, exact_lines
            if exact and exact_lines == lines and padded and _stripped(exact) == _stripped(padded):
                padded = exact  # the spaces belong to the cells
            if padded:
                yield padded, lines
            if exact:
                yield exact, exact_lines

    def _parse(
        self, separator: str, quote: str, skip_spaces: bool
    ) -> tuple[list[str] | None, list[str]]:
        taken: list[str] = []

        def lines() -> Iterator[str]:
            while self._lines or self._refill():
                taken.append(self._lines.popleft())
                # pandas leaves a return in a cell unquoted. NUL, which no line holds, stands in.
                yield taken[-1].replace(quote, '""').replace("\r", "\0") + "\n"

        reader = csv.reader(lines(), delimiter=separator, skipinitialspace=skip_spaces, strict=True)
        try:
            cells = [cell.replace("\0", "\r") for cell in next(reader)]
        except csv.Error:
            cells = None
        self._lines.extendleft(reversed(taken))
        self._lines_retried += len(taken) - 1
        if self._lines_retried > 100 * self._lines_loaded:  # or the time would be quadratic
            raise FileError("row after row has a quotation mark that is not closed.")
        return cells, taken

    def notes(self) -> list[str]:
        """Two stray quotation marks, rows apart, cannot be told from one cell of many lines."""
        notes = [
            f"A quotation mark opens in row {row} and closes in what would be row "
            f"{row + count - 1}, so those {count:,} lines are read as one row. If each is a row of "
            "its own, take both marks out."
            for row, count in self._doubtful[:3]
        ]
        if more := self._doubtful[3:]:
            notes.append(f"The same goes for {len(more):,} more, from row {more[0][0]} on.")
        return notes


def _look_like_rows(lines: Sequence[str], separator: str, width: int) -> bool:
    is_wide = [line.count(separator) >= width - 1 for line in lines]
    return is_wide[0] and is_wide[-1] and 2 * sum(is_wide) > len(lines)


def _stripped(cells: Sequence[str]) -> list[str]:
    return [cell.strip() for cell in cells]


def _is_figure(cell: str) -> bool:
    # In "Case 0, 0, 0.393", spaces leave a comma on each number.
    return (looks_like_number(cell) and cell[-1] != ",") or bool(re.match(DECORATED, cell))


class _Merit(NamedTuple):
    """How well a separator splits the first rows. Of two, the greater is the likelier."""

    is_regular: bool  # the headings and all rows have one width, and some cell is a number
    has_headings: bool
    is_regular_and_no_prose: bool
    evidence: int  # the cells that are numbers, and the rows of the usual width


def _likeliest(samples: dict[str, list[list[str]]]) -> str:
    """The separator that gives the headings and the rows one width, or else the most numbers."""
    split = {
        mark: [row for row in rows if any(map(str.strip, row))] for mark, rows in samples.items()
    }
    figures = [_is_figure(cell) for row in split[" "][1:] for cell in row[:50]]
    if 2 * sum(figures) <= len(figures) and any(_is_even(split[mark]) for mark in SEPARATORS):
        del split[" "]  # the spaces stand inside cells of text
    merits = {mark: merit for mark, rows in split.items() if (merit := _merit(mark, rows))}
    return max(merits, key=merits.__getitem__, default=",")


def _is_even(rows: list[list[str]]) -> bool:
    """Whether all rows have as many cells as the first, and that is two or more."""
    return len(set(map(len, rows))) == 1 and len(rows[0]) > 1 and not _splits_quotes(rows[0])


def _splits_quotes(row: list[str]) -> bool:
    return any(cell.count('"') % 2 for cell in row)


def _merit(separator: str, rows: list[list[str]]) -> _Merit | None:
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths or (2 * widths.total() < len(rows) and max(widths.values()) < 3):
        return None
    width, count = widths.most_common(1)[0]
    numbers = [list(map(_is_figure, row[:50])) for row in rows]
    found = sum(chain.from_iterable(numbers))
    data = next((at for at, row in enumerate(rows) if len(row) == width and any(numbers[at])), 0)
    # R writes no heading over its row names, so the headings may be one short.
    has_headings = data > 0 and len(rows[data - 1]) in (width, max(width - 1, 2))
    has_one_width = count + (len(rows[0]) == width - 1 > 1) == len(rows)
    is_regular = has_one_width and found > 0 and not _splits_quotes(rows[0])
    is_prose = separator == " " and not all(chain.from_iterable(numbers[data:]))
    return _Merit(
        is_regular, has_headings or is_regular, is_regular and not is_prose, found + count
    )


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
