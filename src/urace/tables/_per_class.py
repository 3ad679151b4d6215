"""Candidates that give a number for each of three or more classes."""

import re
from collections import defaultdict
from collections.abc import Collection

import polars as pl

from urace.tables import _numbers as numbers
from urace.tables._labels import ClassColumn, class_key
from urace.tables._table import Table, sample

PER_CLASS = "per class"  # the name of such a series; all others have none
_LIST = r"^\[[-+\d.e,\s]+\]$"  # as JSON, Python and numpy write one
_JOINT = re.compile(r"[\s_.:=/\[(-]+|(?<=\D)(?=\d+$)")


def gather_classes(
    table: Table, classes: ClassColumn, taken: Collection[str], decimal: str | None
) -> None:
    """Make each such candidate one column of arrays, in the order of the classes' codes.

    It may come as columns named for the classes (``forest_cat``, ``forest_dog``, ``forest_owl``),
    or as one column of lists in the order of the sorted labels, as scikit-learn has them.
    """
    for name, column in table.columns.items():
        if name not in taken and (parts := _from_lists(column, classes)):
            table.columns[name] = _arrays(parts)
    full = _named_for_classes(table, classes, taken)
    # Columns of one name in each file, such as "a: p_cat" and "b: p_cat", go by the file alone.
    endings = {model.partition(": ")[2] for model in full}
    for model, of in full.items():
        names = [of.pop(key) for key in classes.keys]
        if not set(names) <= table.columns.keys():
            continue
        parts = [numbers.as_numbers(table, name, decimal).cast(pl.Float64) for name in names]
        others = [name for name in of.values() if name in table.columns]
        unseen = [numbers.as_numbers(table, name, decimal).cast(pl.Float64) for name in others]
        if unseen and sum_to_one(parts + unseen):  # classes that no row has
            names, parts = names + others, parts + unseen
        for name in names:
            del table.columns[name]
        title = (model.partition(": ")[0] if len(endings) == 1 else model) or "probabilities"
        table.columns[f"{title} (by class)" if title in table.columns else title] = _arrays(parts)


def per_class_columns(table: Table, classes: ClassColumn, taken: Collection[str]) -> list[str]:
    """The columns that ``gather_classes`` would look at."""
    named = _named_for_classes(table, classes, taken).values()
    lists = [name for name, column in table.columns.items() if _from_lists(column, classes)]
    return [*lists, *(name for of in named for name in of.values())]


def _named_for_classes(
    table: Table, classes: ClassColumn, taken: Collection[str]
) -> dict[str, dict[str | None, str]]:
    """For each beginning that has a column for every class, the column of each of its endings."""
    sets: dict[str, dict[str | None, str]] = defaultdict(dict)
    for name, column in table.columns.items():
        if name not in taken and numbers.kind(column) == "numbers":
            if class_key(name) in classes.keys:
                sets[""][class_key(name)] = name
            for joint in _JOINT.finditer(name):
                sets[name[: joint.start()]][class_key(name[joint.end() :].rstrip(")]"))] = name
    return {model: of for model, of in sets.items() if set(classes.keys) <= of.keys()}


def _from_lists(column: pl.Series, classes: ClassColumn) -> list[pl.Series]:
    if column.dtype == pl.String and sample(column).str.contains(_LIST).all():
        cells = column.str.extract_all(r"[^\[\],\s]+")
        column = cells.list.eval(pl.element().cast(pl.Float64, strict=False))
    if not (isinstance(column.dtype, pl.List | pl.Array) and column.dtype.inner.is_numeric()):
        return []
    lists = column.cast(pl.List(pl.Float64))
    if set(lists.list.len().drop_nulls().unique()) != {len(classes.keys)}:
        return []
    is_numbered = all(re.fullmatch(r"-?[\d.]+", key) for key in classes.keys)
    labels = classes.keys if is_numbered else classes.spellings
    ordered = sorted(labels, key=float if is_numbered else str)
    return [lists.list.get(ordered.index(label)) for label in labels]


def sum_to_one(parts: list[pl.Series]) -> bool:
    """Whether columns could be the probabilities of all classes."""
    return bool(((sum(parts[1:], parts[0]) - 1).abs() < 0.02).all())


def _arrays(parts: list[pl.Series]) -> pl.Series:
    """One array a row, or null where any part of it is."""
    frame = pl.DataFrame({str(at): part for at, part in enumerate(parts)})
    is_whole = pl.all_horizontal(pl.all().is_not_null())
    return (
        frame.select(pl.when(is_whole).then(pl.concat_arr(pl.all()))).to_series().alias(PER_CLASS)
    )
