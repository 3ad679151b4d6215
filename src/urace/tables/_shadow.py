"""The columns of the files that ``urace shadow`` is fed: scores, labels and whole periods."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import polars as pl

from urace.report._words import listed, quoted
from urace.tables._labels import as_keys, class_key, has_label_name
from urace.tables._numbers import as_numbers, kind
from urace.tables._table import FileError, Table, first, folded

_TIME_NAME = re.compile(r"(.*[\W_])?(time(stamp)?|date(time)?|day|ts|period|start|at)")
# 03/04/2024 is not among these: one night's file may not show which number is the month.
_PLAIN_DATES = ("%Y/%m/%d", "%d.%m.%Y", "%d %B %Y", "%d-%B-%Y", "%B %d, %Y")
_WEIGHT_NAME = re.compile(r"(sample.?)?weights?")
_SWAPPED = "it seems to hold {}, but was given to {}. Are --scores and --labels swapped?"


class Layout(NamedTuple):
    """The columns that the user named, as the flags of these names give them."""

    id: str
    time: str | None
    label: str | None
    weight: str | None
    columns: list[str]
    ignore: list[str]
    decimal: str | None
    time_format: str | None


def scores(table: Table, layout: Layout, known: Sequence[str]) -> tuple[Any, ...]:
    """The ids, times, scores and weights. ``known`` are the models that the store has met."""
    key, weight = _find(table, layout.id, "--id"), layout.weight and table.find(layout.weight)
    try:
        time = _time_column(table, layout, [key, weight])
        models = _models(table, layout, [key, time, weight], known)
    except FileError as error:
        has_label = len(table.columns) == 2 or any(map(has_label_name, table.columns))
        if not has_label or _has_any(table, known):
            raise
        raise FileError(f"{_SWAPPED.format('labels', '--scores')} If not: {error}") from None
    weights = weight and _whole(table, weight, as_numbers(table, weight, layout.decimal))
    ids = _whole(table, key, as_keys(table.columns[key]))
    return ids, _times(table, time, layout), models, weights


def labels(table: Table, layout: Layout, champion: str) -> tuple[pl.Series, pl.Series]:
    """The ids and their labels, with null for a label that is not known yet."""
    key = _find(table, layout.id, "--id")
    others = [name for name in table.columns if name != key and name not in table.unnamed]
    choices = list(filter(has_label_name, others)) or others
    if layout.label is None and len(choices) != 1:
        problem = f"say which of {listed(list(table.columns), 15)} is the label, by --label."
        if _has_any(table, [champion]):
            problem = f"{_SWAPPED.format('scores', '--labels')} If not: {problem}"
        raise FileError(problem)
    name = choices[0] if layout.label is None else table.find(layout.label)
    return _whole(table, key, as_keys(table.columns[key])), _cells(table, name, layout)


def periods(table: Table, layout: Layout) -> Iterator[tuple[Any, dict[str, Any]]]:
    """Each row's time, and each model's metric."""
    time = _time_column(table, layout, [])
    models = _models(table, layout, [time], [])
    for row, start in enumerate(_times(table, time, layout)):
        yield start, {name: column[row] for name, column in models.items()}


def _has_any(table: Table, models: Sequence[str]) -> bool:
    return not set(map(folded, models)).isdisjoint(map(folded, table.columns))


def _find(table: Table, name: str, flag: str) -> str:
    try:
        return table.find(name)
    except FileError as error:
        raise FileError(f"{error} Name it with {flag}.") from None


def _whole(table: Table, name: str, cells: pl.Series) -> pl.Series:
    if cells.has_nulls():
        raise table.error(first(cells.is_null()), name, "the value is missing.")
    return cells


def _time_column(table: Table, layout: Layout, taken: list[str | None]) -> str:
    if layout.time is not None:
        return table.find(layout.time)
    free = [name for name in table.columns if name not in taken]
    choices = [name for name in free if _TIME_NAME.fullmatch(folded(name))]
    choices = choices or [name for name in free if kind(table.columns[name]) == "dates"]
    if len(choices) != 1:
        raise FileError(f"say which of {listed(choices or free, 15)} is the time, by --time.")
    return choices[0]


def _times(table: Table, name: str, layout: Layout) -> pl.Series:
    column = table.columns[name]
    if layout.time_format is None and kind(column) == "numbers":
        return _whole(table, name, as_numbers(table, name, layout.decimal))
    cells = _whole(table, name, as_keys(column))
    if cells.dtype.is_temporal():
        return cells
    cells = cells.cast(pl.String)
    if layout.time_format is None and cells.str.contains(r"^\d{4}-\d").all():
        return cells  # ISO text, which the race reads itself
    usual = [day + time for day in _PLAIN_DATES for time in ("", " %H:%M", " %H:%M:%S")]
    unread = cells.str.contains(r"^\d{4}-\d").not_()
    for spelling in usual if layout.time_format is None else [layout.time_format]:
        with suppress(pl.exceptions.PolarsError):  # a format that is none
            times = cells.str.to_datetime(spelling, strict=False)
            has_short_year = layout.time_format is None and (times.dt.year() < 1000).any()
            if not (times.has_nulls() or has_short_year):
                return times
            unread = times.is_null() if 2 * times.null_count() < len(times) else unread
    row = first(unread) if unread.any() else 0
    advice = "Write times as 2024-03-31, or give their --time-format, such as %d/%m/%Y."
    raise table.error(row, name, f"{quoted(cells[row])} cannot be read as a time. {advice}")


def _cells(table: Table, name: str, layout: Layout) -> pl.Series:
    """A column as numbers if it holds them, and else as text; with null for each gap."""
    column = table.columns[name]
    if kind(column) == "numbers":
        return as_numbers(table, name, layout.decimal)
    if column.dtype != pl.String:
        return column
    gaps = [cell for cell in column.unique() if class_key(cell) is None]
    return as_keys(
        column.set(column.is_in(pl.Series(gaps, dtype=pl.String).implode()).fill_null(False), None)
    )


def _models(
    table: Table, layout: Layout, taken: list[str | None], known: Sequence[str]
) -> dict[str, pl.Series]:
    """The columns that were named; or the known models, and any other column of numbers."""

    def named(lists: list[str]) -> list[str]:
        return [
            name
            for text in lists
            for name in ([text] if text in table.columns else text.split(","))
        ]

    spelt = {folded(name): name for name in known}
    if layout.columns:
        names = list(map(table.find, named(layout.columns)))
    else:
        unwanted = set(map(folded, [*named(layout.ignore), *filter(None, [layout.label])]))
        free = [n for n in table.columns if n not in taken and folded(n) not in unwanted]
        names = [name for name in free if folded(name) in spelt or _may_be_scores(table, name)]
        if left := [name for name in free if name not in names]:
            table.notes.append(f"Not taken for models: {listed(left, 8)}. --columns names them.")
    if not names:
        raise FileError("no column holds a model's numbers. Name the models with --columns.")
    own = {name: spelt.get(folded(name), name) for name in names if name not in known}
    own = {name: model for name, model in own.items() if model not in names}  # 'PROD' is 'prod'
    return {own.get(name, name): _cells(table, name, layout) for name in names}


def _may_be_scores(table: Table, name: str) -> bool:
    has_other_use = has_label_name(name) or _WEIGHT_NAME.fullmatch(folded(name))
    is_key = name in table.unnamed or re.fullmatch(
        r"(.*[\W_])?(id|index)|unnamed: \d+", folded(name)
    )
    return kind(table.columns[name]) == "numbers" and not (has_other_use or is_key)
