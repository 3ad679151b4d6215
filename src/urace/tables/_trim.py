"""The rows that are no data: empty ones, repeated headings, and totals and remarks below."""

import re
from collections.abc import Callable, Iterator
from functools import cache

import numpy as np
import polars as pl

from urace.display.words import quoted
from urace.tables._numbers import looks_like_number
from urace.tables._table import TICKET, FileError, Table, folded, sample

MOST_ROWS = 8
_STATISTIC = re.compile(
    r"((grand|sub|mean|average|avg|total|overall|weighted|macro|micro|no|num|number|of|#"
    r"|friedman) ?)*"
    r"(totals?|sum|mean|average|avg|median|count|overall|accuracy|auc|summe|gesamt\w*|mittelwert"
    r"|moyenne|somme|totale|totaal|suma|promedio|итого|合计|合計|rank(s|ing)?|wins?|losses|best"
    r"|min(imum)?|max(imum)?|sd|st ?d( ?dev)?|st ?dev|standard deviation|geo(metric)? ?mean)"
    r"( (rate|count|score))?( ?\(.*\))?"
)
_BESIDE_A_MEAN = re.compile(
    r"ties|draws|se|sem|std? ?err(or)?|var(iance)?|\d+ ?%( ci)?|ci|q[13]|iqr|range|n"
    r"|std?\.? ?dev(iation)?|p[ -]?value|improvement|gain|diff(erence)?|delta"
)
_LONGEST_WITH_SUBTOTALS = 500  # rows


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
    _drop_footer(table)
    return table


def _drop_footer(table: Table) -> None:
    """Drop totals and remarks, with a note. A row that only begins with "Total" stays."""
    rows, most = _LastRows(table), min(MOST_ROWS, len(table.rows) - 1)
    # What stands below a proven summary is no data, whatever its name, unless it looks like data.
    reach = len(table.rows) - 2 if len(table.rows) <= _LONGEST_WITH_SUBTOTALS else 0
    named = [back for back in range(reach, most, -1) if _is_statistic(str(rows.columns[0][-back]))]
    for back in filter(lambda back: rows.is_proven_summary(-back, digits=5), named):
        _refuse_subtotal(table, rows, -back)
    count = next((back for back in range(most, 1, -1) if rows.is_proven_summary(-back)), 0)
    _refuse_subtotal(table, rows, -count)
    while count < most and rows.may_be_footer(-count - 1):
        count += 1
    while count and rows.is_data(-count):
        if any(map(looks_like_number, rows.cells(-count))):
            table.notes.append(
                f"Row {table.rows[-count]}, {quoted(rows.opening(-count)[1])}, is read as data, "
                "since its numbers do not sum up the rows above. If it is no data, delete it."
            )
        count -= 1
    if count:
        table.notes.append(
            f"The table ends at row {table.rows[-count - 1]}; the totals or remarks below it are "
            f"skipped, from {quoted(rows.opening(-count)[1][:40])} on."
        )
        table.keep(np.arange(len(table.rows)) < len(table.rows) - count)


def _refuse_subtotal(table: Table, rows: "_LastRows", summary: int) -> None:
    """Refuse a summary that has rows below it which could be data."""
    for index in range(summary + 1, 0):
        name = rows.opening(index)[1]
        if _is_statistic(name) or _BESIDE_A_MEAN.fullmatch(folded(name)):
            continue
        is_whole = all(value % 1 == 0 for _, value, _ in rows.figures(index))
        above = [rows.above(at, summary) for at, _, _ in rows.figures(index)]
        is_count = is_whole and above and np.mean(np.concatenate(above) % 1 > 0) > 0.5
        if above and not is_count and rows.has_form_of_those_above(index, summary):
            raise FileError(
                f"row {table.rows[summary]}, {quoted(rows.opening(summary)[1])}, sums up the rows "
                f"above it, but row {table.rows[index]}, {quoted(name)}, looks like more data. "
                "Delete every row that is no data, such as totals and subtotals."
            )


def _is_statistic(name: str) -> bool:
    return _STATISTIC.fullmatch(re.sub(r"[\s_.:*-]+", " ", folded(name)).strip()) is not None


class _LastRows:
    """Questions about a table's last rows, which are counted from its end: -1, -2 and so on."""

    def __init__(self, table: Table) -> None:
        self.columns = list(table.columns.values())
        self.numbers = cache(self._numbers)

    def _numbers(self, position: int) -> pl.Series:
        column = self.columns[position]
        if column.dtype == pl.String:
            column = column.str.strip_chars(" %").str.replace(",", ".", literal=True)
        return column.cast(pl.Float64, strict=False).fill_nan(None)

    def cells(self, index: int) -> list[str]:
        cells = (column[index] for column in self.columns)
        return ["" if cell is None else str(cell).strip() for cell in cells]

    def opening(self, index: int) -> tuple[int, str]:
        """The position and text of the first cell that is filled."""
        return next((at, cell) for at, cell in enumerate(self.cells(index)) if cell)

    def figures(self, index: int) -> Iterator[tuple[int, float, int]]:
        """The position, value and number of decimal places of each number in a row."""
        for at, cell in enumerate(self.cells(index)):
            if figure := re.fullmatch(r"(-?\d+(?:[.,](\d+))?) ?%?", cell):
                yield at, float(figure[1].replace(",", ".")), min(len(figure[2] or ""), 9)

    def names_statistic(self, index: int) -> bool:
        return _is_statistic(self.opening(index)[1])

    def is_proven_summary(self, index: int, digits: int = 3) -> bool:
        """Whether a row is the statistic that it names, to too many digits for chance."""
        if not (self.names_statistic(index) and self.sums_up(index, index)):
            return False
        has_tickets = any(TICKET.fullmatch(c) for row in range(index, 0) for c in self.cells(row))
        return self.new_digits(index) >= digits and not has_tickets

    def new_digits(self, index: int) -> int:
        """The significant digits in those of a row's numbers that no row above it has."""
        return sum(
            len(re.sub(r"\D", "", f"{value:.{places}f}").strip("0"))
            for at, value, places in self.figures(index)
            if value not in self.above(at, index)
        )

    def above(self, position: int, index: int) -> np.ndarray:
        """The numbers of a column above a row."""
        return self.numbers(position)[:index].drop_nulls().to_numpy()

    def may_be_footer(self, index: int) -> bool:
        if any(map(TICKET.fullmatch, self.cells(index))):
            return False
        if self.has_totals_beyond_chance(index):
            return True
        cells, (position, opening) = self.cells(index), self.opening(index)
        column = self.columns[position]
        if column.dtype != pl.String or (column.str.strip_chars() == opening).sum() > 1:
            return False
        if self.names_statistic(index):
            return True
        if opening.startswith(("```", "#")) and not any(map(looks_like_number, cells)):
            return True
        alone = len(cells) > 1 and sum(map(bool, cells)) == 1
        return alone and position == 0 and " " in opening and not looks_like_number(opening)

    def has_totals_beyond_chance(self, index: int) -> bool:
        """Whether each number is the sum or mean of those above, to too many digits for chance."""
        for at, value, places in self.figures(index):
            above, slack = self.above(at, index), 0.51 / 10**places
            if len(above) < 10 or not _is_near([above.sum(), above.mean()], value, slack):
                return False
        return self.new_digits(index) >= 4

    def is_data(self, index: int) -> bool:
        """Whether a row that may be the first of the footer is rather the last of the table."""
        if not (self.names_statistic(index) and self.is_like_those_above(index)):
            return False
        is_summary = any(self.sums_up(row, index) for row in range(index, 0))
        return not (is_summary or self.may_be_weighted_mean(index))

    def may_be_weighted_mean(self, index: int) -> bool:
        """Whether a row says that it is one, and has new numbers within each column's range."""
        if not re.search("overall|weighted|micro", folded(self.opening(index)[1])):
            return False
        pairs = [(value, self.above(at, index)) for at, value, _ in self.figures(index)]
        is_within = all((above <= value).any() and (above >= value).any() for value, above in pairs)
        return is_within and self.new_digits(index) >= 3

    def has_form_of_those_above(self, index: int, end: int) -> bool:
        """Whether a row has text, numbers and gaps where the rows before ``end`` have."""
        for cell, column in zip(self.cells(index), self.columns, strict=True):
            above = sample(column[:end], 200).cast(pl.String).fill_null("").str.strip_chars()
            kinds = {(bool(each), looks_like_number(each)) for each in above}
            if (bool(cell), looks_like_number(cell)) not in kinds:
                return False
        return True

    def is_like_those_above(self, index: int) -> bool:
        """Whether a row has their form, and numbers of their size."""
        if not self.has_form_of_those_above(index, index):
            return False
        position, _ = self.opening(index)
        for at, value, _ in self.figures(index):
            known = self.above(at, index)
            if len(known) and abs(value - np.median(known)) > 2 * max(np.ptp(known), 0.5):
                return False
        is_in_label = self.columns[position][:index].n_unique() == 2 < len(self.columns[0][:index])
        return not (is_in_label and any(self.figures(index)))

    def sums_up(self, index: int, end: int) -> bool:
        """Whether a row's numbers are the statistic that it names, of the rows before ``end``."""
        if not (figures := list(self.figures(index))):
            return False
        above = np.column_stack([self.numbers(at)[:end].to_numpy() for at, _, _ in figures])
        above = above[~np.isnan(above).any(axis=1)]
        if not len(above) or (above == above[0]).all():
            return False
        statistics = _statistics(above, folded(self.opening(index)[1]))
        for (_, value, places), column, exact in zip(figures, above.T, statistics.T, strict=True):
            is_grade = value in column and len(np.unique(column)) <= min(10, len(column) / 2)
            # Under 0s and 1s, a 1 is no rounded mean. Elsewhere the rows above are rounded too.
            if not _is_near(exact, value, 0 if is_grade else 1.01 / 10**places):
                return False
        return True


def _statistics(rows: np.ndarray, name: str) -> np.ndarray:
    """What a row of this name could hold for each column: a line for each way to work it out."""
    if re.search("rank|win|losses|best", name):
        from scipy.stats import rankdata  # slow to import, and seldom needed

        methods = ("average", "min", "max", "dense")
        ranks = np.array([rankdata(way, how, axis=1) for way in (rows, -rows) for how in methods])
        wins = (ranks == 1).sum(axis=1)
        return np.concatenate([ranks.mean(axis=1), wins, wins / len(rows), 100 * wins / len(rows)])
    ways: dict[str, Callable[[], list[np.ndarray]]] = {
        "median": lambda: [np.median(rows, axis=0)],
        "count": lambda: [np.full(rows.shape[1], len(rows)), np.count_nonzero(rows, axis=0)],
        "min": lambda: [rows.min(axis=0)],
        "max": lambda: [rows.max(axis=0)],
        "^s[td]": lambda: [rows.std(axis=0), rows.std(axis=0, ddof=1)],
        "^geo": lambda: [np.exp(np.log(rows.clip(1e-300)).mean(axis=0))],
        "": lambda: [rows.sum(axis=0), rows.mean(axis=0), 100 * rows.mean(axis=0)],
    }
    return np.array(next(way for word, way in ways.items() if re.search(word, name))())


def _is_near(exact: list[float] | np.ndarray, value: float, slack: float) -> bool:
    return bool((abs(np.array(exact) - value) <= slack).any())
