"""Where the table lies in a sheet: under its titles and headings, and above its totals."""

import re
from collections import Counter
from collections.abc import Sequence
from statistics import median_high
from typing import NamedTuple

import numpy as np
import polars as pl

from urace.report._words import quoted
from urace.tables._table import TICKET, FileError, Table, folded

SAMPLE_ROWS = 300
FOOTER_ROWS = 8
_NUMBER = re.compile(
    r"[-+−(]?[$€£¥]?\s?(\d{1,3}([\s'’.,]\d{3})+([.,]\d*)?|\d+[.,]?\d*|[.,]\d+|inf(inity)?)"
    r"(e[-+]?\d+)?\s?[%€]?[-)]?|true|false",
    re.IGNORECASE,
)
_SUMMARY = re.compile(
    r"(grand |sub)?(totals?|sum|mean|average|avg|median|count|overall|accuracy|auc|summe"
    r"|gesamt\w*|mittelwert|moyenne|somme|totale|totaal|suma|promedio|итого|合计|合計):?"
)
_GAP_WORDS = {"na", "n/a", "nan", "null", "none", "#n/a"}


class Header(NamedTuple):
    """The headings, the index of the first row under them, and what was passed over."""

    names: list[str]
    start: int
    notes: list[str]


def looks_like_number(cell: str) -> bool:
    """A loose test, good enough to tell headings from data."""
    return _NUMBER.fullmatch(cell.strip()) is not None


class _Sheet:
    """The first rows of a sheet, and what is usual in each of its columns."""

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
        at = max(above, key=lambda index: (*_merit(sheet, index), index))
    elif data is not None and sheet.is_data(data):
        names = [f"column {position + 1}" for position in range(sheet.width)]
        note = "No row of headings: the columns are called 'column 1', 'column 2' and so on."
        return Header(names, data, [*_skipped_above(sheet, data), note])
    else:
        at = full if data is None else data
    names, start, notes = list(sheet.rows[at]), at + 1, _skipped_above(sheet, at)
    names[0] = names[0].removeprefix("# ")  # as numpy's savetxt writes it
    if at and sheet.filled[at - 1] > 1 and len(set(filter(None, names))) < sheet.filled[at]:
        names = _with_groups(sheet.rows[at - 1], names)
    if data is not None and start < data and sheet.is_units(start):
        notes.append(f"Skipped row {start + 1}, which holds units rather than data.")
        start += 1
    return Header(names, start, notes)


def _merit(sheet: _Sheet, index: int) -> tuple[bool, int]:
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


def trim(table: Table) -> Table:
    """The table without empty rows, repeats of its headings, or totals and remarks below it."""
    empty = np.ones(len(table.rows), bool)
    heading = np.ones(len(table.rows), bool)
    for name, column in table.columns.items():
        if not (empty.any() or heading.any()):
            break
        is_text = column.dtype == pl.String
        cells = column.str.strip_chars().fill_null("") if is_text else column
        empty &= (cells == "" if is_text else cells.is_null()).to_numpy()
        if name not in table.unnamed:
            heading &= (cells == name).to_numpy() if is_text else False
    heading &= ~empty & any(not looks_like_number(name) for name in table.columns)
    if heading.any():
        table.notes.append(
            f"Skipped the headings where they come again, from row {table.rows[heading.argmax()]}."
        )
    table.keep(~(empty | heading))
    footer = _footer_rows(table)
    if footer:
        table.notes.append(
            f"The table ends at row {table.rows[-footer - 1]}; the totals or remarks below it are "
            f"skipped, from {quoted(next(filter(None, _row(table, -footer)))[:40])} on."
        )
        table.keep(np.arange(len(table.rows)) < len(table.rows) - footer)
    return table


def _row(table: Table, index: int) -> list[str]:
    cells = (column[index] for column in table.columns.values())
    return ["" if cell is None else str(cell).strip() for cell in cells]


def _footer_rows(table: Table) -> int:
    count = 0
    while count < min(FOOTER_ROWS, len(table.rows) - 1) and _is_footer(table, -count - 1):
        count += 1
    return count


def _sums_up(table: Table, index: int, cells: Sequence[str]) -> bool:
    """Whether each number of a row is the sum or mean of those above, too nearly for chance."""
    digits = 0
    for cell, column in zip(cells, table.columns.values(), strict=True):
        if not (figure := re.fullmatch(r"-?\d+(?:[.,](\d+))?", cell)):
            continue
        above = column[:index]
        if above.dtype == pl.String:
            above = above.str.replace(",", ".", literal=True)
        above = above.cast(pl.Float64, strict=False).drop_nulls()
        if len(above) < 10:
            return False
        value, places = float(cell.replace(",", ".")), min(len(figure[1] or ""), 9)
        total = float(above.sum())
        if not any(
            abs(value - sought) <= 0.51 / 10**places for sought in (total, total / len(above))
        ):
            return False
        if not (above == value).any():
            digits += len(re.sub(r"\D", "", cell).strip("0"))
    return digits >= 4


def _is_footer(table: Table, index: int) -> bool:
    cells = _row(table, index)
    if any(map(TICKET.fullmatch, cells)):
        return False
    if _sums_up(table, index, cells):
        return True
    position, opening = next((at, cell) for at, cell in enumerate(cells) if cell)
    column = list(table.columns.values())[position]
    if column.dtype != pl.String or (column.str.strip_chars() == opening).sum() > 1:
        return False
    if _SUMMARY.fullmatch(folded(opening)):
        return True
    if opening.startswith(("```", "#")) and not any(map(looks_like_number, cells)):
        return True
    alone = len(cells) > 1 and sum(map(bool, cells)) == 1
    return alone and position == 0 and " " in opening and not looks_like_number(opening)
