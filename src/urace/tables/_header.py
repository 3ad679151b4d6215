"""Where the table begins in a sheet: under its titles, headings and units."""

from collections import Counter
from collections.abc import Sequence
from statistics import median_high
from typing import NamedTuple

from urace.tables._numbers import looks_like_number
from urace.tables._table import TICKET, FileError, folded

SAMPLE_ROWS = 300
_GAP_WORDS = {"na", "n/a", "nan", "null", "none", "#n/a"}


class Header(NamedTuple):
    """The headings, the index of the first row under them, and what was passed over."""

    names: list[str]
    start: int
    notes: list[str]


class _Sheet:
    """The first rows of a sheet, and what is usual in each of its columns.

    ``filled`` counts each row's filled cells, and ``usual`` is their median. ``numeric`` are the
    columns of which a third or more is numbers.
    """

    def __init__(self, rows: Sequence[Sequence[str | None]]) -> None:
        self.width = max(map(len, rows), default=0)
        self.rows = [
            [(cell or "").strip() for cell in row] + [""] * (self.width - len(row)) for row in rows
        ]
        self.filled = [sum(map(bool, row)) for row in self.rows]
        if not any(self.filled):
            raise FileError("it is empty.")
        used = [row for row in self.rows if any(row)]
        widest = max(self.filled)
        self.usual = median_high(count for count in self.filled if count >= min(2, widest))
        self.counts = [Counter(column) for column in zip(*set(map(tuple, used)), strict=True)]
        self.numeric = [
            column
            for column, cells in enumerate(zip(*used, strict=True))
            if any(cells) and 3 * sum(map(looks_like_number, cells)) >= sum(map(bool, cells))
        ]

    def numbers(self, index: int) -> int:
        return sum(looks_like_number(self.rows[index][column]) for column in self.numeric)

    def is_wide(self, index: int) -> bool:
        return 2 * self.filled[index] >= self.usual and self.filled[index] >= min(2, self.usual)

    def recurs(self, index: int) -> bool:
        """Whether the row holds a word that other rows hold in the same column, as a label is."""
        cells = zip(self.rows[index], self.counts, strict=True)
        return any(cell and seen[cell] > 1 and not looks_like_number(cell) for cell, seen in cells)

    def is_data(self, index: int) -> bool:
        """Whether a row with numbers in it is data, rather than headings such as 0, 1, 2."""
        cells = [cell for cell in self.rows[index] if cell]
        words = [cell for cell in cells if not looks_like_number(cell)]
        if words:
            return self.recurs(index) or all(folded(word) in _GAP_WORDS for word in words)
        counting = ([str(n + start) for n in range(len(cells))] for start in (0, 1))
        return len(cells) < 3 or cells not in counting

    def heads_an_index(self, index: int) -> bool:
        """Whether a row lacks only its first heading, and has data right below it."""
        has_figures = any(cell[:1].isdigit() for cell in self.rows[index + 1][1:])
        is_one_short = not self.rows[index][0] and self.filled[index] == self.usual - 1
        return is_one_short and (has_figures or self.recurs(index + 1))

    def is_units(self, index: int) -> bool:
        cells = [cell for cell in self.rows[index] if cell]
        if any(looks_like_number(cell) or folded(cell) in _GAP_WORDS for cell in cells):
            return False
        return not self.recurs(index) and any(self.rows[index][at] for at in self.numeric)


def find_header(rows: Sequence[Sequence[str | None]]) -> Header:
    """The headings among the first rows: the fullest row of words above the first numbers."""
    sheet = _Sheet(rows)
    if any(TICKET.fullmatch(cell) for row in sheet.rows for cell in row):
        for at, row in enumerate(sheet.rows):
            if {"label", "ticket"} <= set(map(folded, row)):
                return Header(list(row), at + 1, _skipped_above(sheet, at))
    wide = [index for index in range(len(rows)) if sheet.is_wide(index)]
    full = next(index for index in wide if sheet.filled[index] >= sheet.usual)
    with_numbers = (
        index
        for index in wide
        if 2 * sheet.numbers(index) >= max(len(sheet.numeric), 1)
        # "Rows exported, 60" above the headings is no data.
        and (index >= full or sheet.filled[index] >= max(sheet.usual - 1, 3))
    )
    data = next(with_numbers, None)
    above = [index for index in wide if data is not None and index < data]
    if above:
        at = max(above, key=lambda index: (*_heading_rank(sheet, index), index))
    elif data is not None and sheet.is_data(data):
        names = [f"column {position + 1}" for position in range(sheet.width)]
        note = "No row of headings: the columns are called 'column 1', 'column 2' and so on."
        return Header(names, data, [*_skipped_above(sheet, data), note])
    elif data is None:
        at = full - 1 if full and sheet.heads_an_index(full - 1) else full
    else:
        at = data
    names, start, notes = list(sheet.rows[at]), at + 1, _skipped_above(sheet, at)
    names[0] = names[0].removeprefix("# ")  # as numpy's savetxt writes it
    if at and sheet.filled[at - 1] > 1 and len(set(filter(None, names))) < sheet.filled[at]:
        names = _with_groups(sheet.rows[at - 1], names)
    if data is not None and start < data and sheet.is_units(start):
        notes.append(f"Skipped row {start + 1}, which holds units rather than data.")
        start += 1
    return Header(names, start, notes)


def _heading_rank(sheet: _Sheet, index: int) -> tuple[bool, int]:
    """Of two rows, the likelier headings repeat no word of the data, and have more names."""
    names = {cell for cell in sheet.rows[index] if cell and folded(cell) not in _GAP_WORDS}
    return not sheet.recurs(index), sum(name[0] not in "([-:" for name in names)


def _with_groups(groups: Sequence[str], names: Sequence[str]) -> list[str]:
    """Repeated headings, told apart by the merged cells above them."""
    joined, group = [], ""
    for above, name in zip(groups, names, strict=True):
        group = above or group
        joined.append(f"{group} {name}" if names.count(name) > 1 and name else name or above)
    return joined


def _skipped_above(sheet: _Sheet, header: int) -> list[str]:
    count = sum(map(bool, sheet.filled[:header]))
    return [f"The table starts at row {header + 1}; the text above it is skipped."] if count else []
