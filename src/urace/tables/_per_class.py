"""Candidates that give a number for each class."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import polars as pl

from urace._validation.headings import are_counted, class_headings
from urace.display.words import listed, quoted
from urace.metrics import are_shifted
from urace.tables import _numbers as numbers
from urace.tables._classes import GAP, ClassNames
from urace.tables._table import FileError, Table, matches, sample
from urace.tables.columns import PER_CLASS, has_label_name, other_use, predicts

_LIST = r"^\[[-+\d.e,\s]+\]$"  # as JSON, Python and numpy write one
_JOINT = r"(?:[\s_.:=/\[(-]+|(?<=\D)(?=\d+$))"
# Ways to cut a model's name from a heading: before its last word, after its first, its first, none.
_STEMS = [rf"(.+?){_JOINT}[^\s_.:=/\[(-]+", rf".+?{_JOINT}(.+)", rf"(.+?){_JOINT}.+", r"().*"]


class _Found(NamedTuple):
    """Columns that could be one model's. ``stem`` is what their headings share."""

    sums_to_one: bool
    stem: str
    headings: list[str]
    others: Sequence[str] = ()  # the headings with the same stem that name no known class


class _Columns:
    """Sets of a table's columns, as numbers. Each column is converted once."""

    def __init__(self, table: Table, classes: ClassNames, decimal: str | None) -> None:
        self.table, self.classes = table, classes
        self._read = cache(lambda name: numbers.as_numbers(table, name, decimal).cast(pl.Float64))

    def read(self, names: Sequence[str]) -> list[pl.Series]:
        return list(map(self._read, names))

    def sum_to_one(self, names: Sequence[str]) -> bool:
        try:
            return sum_to_one(self.read(names))
        except FileError:  # a faulty cell is named later, if its column is used at all
            return False

    def may_be_scores(self, names: Sequence[str]) -> bool:
        """Whether columns that are no probabilities could be one model's, and not three models."""
        return len(names) > 2 and not any(
            predicts(self.table.columns[name], self.classes) for name in names
        )

    def may_be_class(self, name: str, found: _Found) -> bool:
        """Whether a column is now and then the highest of a model's scores, as a class's is."""
        if found.sums_to_one or predicts(self.table.columns[name], self.classes):
            return False
        extra, *own = (column.to_numpy() for column in self.read([name, *found.headings]))
        highest = np.max(own, axis=0)
        return bool((extra > highest).any() and (extra < highest).any())


def gather_classes(
    table: Table,
    free: Sequence[str],
    classes: ClassNames,
    decimal: str | None,
    wanted: Sequence[str] = (),
    label: str | None = None,
    check: bool = True,
) -> dict[str, str]:
    """Make each such candidate among ``free`` one column of arrays, in the order of the classes.

    It may come as columns named for the classes (``forest_cat``, ``forest_dog``, ``forest_owl``),
    as other columns in the order that the user gave, or as one column of lists. Return the new
    columns, each with the model's name in its headings, or "". Probabilities that do not fit the
    classes are refused, unless only other columns are ``wanted``. With ``check``, their order is
    tried on the column ``label``, or else on one with a label's name.
    """

    def refuse(names: Sequence[str], problem: str, remedy: str = "") -> None:
        if not wanted or matches(names, wanted):
            raise FileError(f"{problem} {remedy or advice(classes)}")

    columns, count, made = _Columns(table, classes, decimal), len(classes.names), {}
    is_many = count > 2 or classes.is_given  # or else one number a row is the rule
    for name in free if is_many else ():
        parts = _from_lists(table.columns[name])
        if len(parts) == count:
            table.columns[name], made[name] = _arrays(parts), ""
        elif len(parts) > 1 and sum_to_one(parts):
            refuse([name], f"{quoted(name)} has {len(parts)} numbers a row.")
    left = [name for name in free if numbers.kind(table.columns[name]) == "numbers"]
    found = _disjoint(_by_heading(left, columns))
    used = {name for each in found for name in each.headings}
    for each in [] if classes.is_given else found:
        for name in [n for n in each.others if n not in used and columns.may_be_class(n, each)]:
            refuse(
                [each.stem, *each.headings],
                f"{quoted(name)} could be the column of a class that no row has, beside "
                f"{listed(each.headings)}.",
                "If so, list every class by --classes. If not, leave it out with --ignore.",
            )
    left = [name for name in left if name not in used and not other_use(table, name)]
    for each in _disjoint(_by_stem(left, columns)) if is_many else ():
        stem, names = each.stem, each.headings
        if classes.is_given and len(names) == count:
            _refuse_other_order(names, classes)
            table.notes.append(f"{listed(names, 6)} are for {listed(classes.names, 6)}, in turn.")
            found.append(each)
        elif columns.sum_to_one(names):
            refuse([stem, *names], f"the headings {listed(names, 6)} do not match the classes.")
    for _, stem, names, _ in found:
        arrays, title = _arrays(columns.read(names)), stem or "probabilities"
        for name in names:
            del table.columns[name]
        while title in table.columns:
            title += " (by class)"
        table.columns[title], made[title] = arrays, stem
        table.class_headings[title] = names
    label = label or next(filter(has_label_name, table.columns), None)
    for name in made if check else ():
        if not wanted or matches([name], wanted):
            y = np.full(len(table.rows), GAP)
            y = ClassNames(classes.names).codes(table.columns[label]) if label else y
            check_order(table, name, y, classes)
    return made


def check_order(table: Table, name: str, y: np.ndarray, classes: ClassNames) -> None:
    """Where --classes 1,0 overrules the headings p_0 and p_1, see that the labels allow it."""
    headings = table.class_headings.get(name, [])
    found = class_headings(headings, classes.names) if are_counted(headings) else []
    if not (classes.is_given and found and len(found[0].known) == len(headings)):
        return
    headed = np.array([headings.index(found[0].known[label]) for label in classes.names])
    if (headed == np.arange(len(headed))).all():
        return
    rows = np.flatnonzero((y != GAP) & (y < len(headed)))
    matrix = np.nan_to_num(table.columns[name].to_numpy(), posinf=0, neginf=0)
    gains = matrix[rows, headed[y[rows]]] - matrix[rows, y[rows]]  # of going by the headings
    fits_headings = gains.sum() > 2 * np.linalg.norm(gains) if len(rows) >= 30 else gains.sum() >= 0
    reading = f"{listed(headings, 6)} are for {listed(classes.names, 6)}, in turn"
    if fits_headings:
        raise FileError(
            f"by --classes, {reading}, but the headings say otherwise, and no labels here bear the "
            "flag out. List the classes in the headings' order, or head each column by its class."
        )
    table.notes.append(f"By --classes and against their headings, {reading}.")


def refuse_shifted(table: Table, name: str, y: np.ndarray, classes: ClassNames) -> None:
    """Refuse headings such as p_0 to p_3 over labels 1 to 3, if they only count their columns."""
    headings = table.class_headings.get(name, [])
    if classes.is_given or len(headings) <= len(classes.names):
        return
    counted = sorted(headings, key=lambda heading: (len(heading), heading))
    matrix = table.columns[name].to_numpy()[:, list(map(headings.index, counted))]
    truth = np.array(list(map(counted.index, headings)))[y]
    if are_shifted(counted, matrix, truth, 0 in truth, f"predictions of {quoted(name)}"):
        raise FileError(
            f"the headings {listed(counted, 6)} seem to count their columns, and not to name "
            f"classes. {advice(classes)}"
        )


def advice(classes: ClassNames) -> str:
    """How to say which column is which class."""
    have = f"{len(classes.names):,} classes, {listed(classes.names, 6)}"
    if classes.is_given:
        return f"--classes lists {have}: it must give the class of each column, in order."
    return (
        f"The label has {have}. Give the class of each column by --classes, in the columns' order "
        "and as the label spells them, with commas between. Include any class that no row has."
    )


def _by_heading(names: Sequence[str], columns: _Columns) -> Iterator[_Found]:
    """Each set of columns whose headings name every class."""
    classes = columns.classes
    for found in class_headings(names, classes.names):
        if len(found.known) < len(classes.names):
            break
        own = [found.known[label] for label in classes.names]
        if classes.is_given and are_counted([name for name in names if name in own]):
            own = [name for name in names if name in own]  # p_0, p_1 and p_2 only count columns
        unseen = [name for name in found.others.values() if not other_use(columns.table, name)]
        whole = [name for name in names if name in own + unseen]
        if classes.is_given and unseen and are_counted(whole):  # more columns than classes
            continue
        if unseen and columns.sum_to_one(own + unseen):  # classes that no row has
            own += unseen
        is_whole = columns.sum_to_one(own)
        if (is_whole and (classes.is_given or len(own) > 2)) or columns.may_be_scores(own):
            yield _Found(is_whole, found.stem, own, unseen)


def _by_stem(names: Sequence[str], columns: _Columns) -> Iterator[_Found]:
    """Each set of columns that could be one model's, though their headings name no classes."""
    groups = defaultdict(list)
    for pattern in _STEMS:
        for name in names:
            if match := re.fullmatch(pattern, name):
                groups[pattern, match[1]].append(name)
    for (_, stem), own in groups.items():
        is_whole = len(own) > 1 and columns.sum_to_one(own)
        if is_whole or (len(own) == len(columns.classes.names) and columns.may_be_scores(own)):
            yield _Found(is_whole, stem, own)


def _disjoint(sets: Iterable[_Found]) -> list[_Found]:
    """Sets that share no column. A sum of 1 says which part of ``p0_m1`` is the class."""
    chosen, used = [], set[str]()
    for found in sorted(sets, key=lambda found: not found.sums_to_one):
        if used.isdisjoint(found.headings):
            used.update(found.headings)
            chosen.append(found)
    return chosen


def _refuse_other_order(names: Sequence[str], classes: ClassNames) -> None:
    """Refuse to take columns in turn, if a heading names another class than its place gives it."""
    for found in [] if are_counted(names) else class_headings(names, classes.names):
        if len(found.known) + len(found.others) < len(names):
            continue
        for label, heading in found.known.items():
            if (due := classes.names[names.index(heading)]) != label:
                raise FileError(
                    f"by --classes, {quoted(heading)} would be the column of {quoted(due)}. List "
                    "the classes in the columns' order, or head each column by its class."
                )


def _from_lists(column: pl.Series) -> list[pl.Series]:
    """The numbers at each place of a column's lists, if they all have one length."""
    if column.dtype == pl.String and sample(column).str.contains(_LIST).all():
        cells = column.str.extract_all(r"[^\[\],\s]+")
        column = cells.list.eval(pl.element().cast(pl.Float64, strict=False))
    if not (isinstance(column.dtype, pl.List | pl.Array) and column.dtype.inner.is_numeric()):
        return []
    lists = column.cast(pl.List(pl.Float64))
    lengths = lists.list.len().drop_nulls().unique()
    return [lists.list.get(at) for at in range(lengths[0])] if len(lengths) == 1 else []


def names_twins(table: Table, free: Sequence[str], labels: Sequence[str]) -> bool:
    """Whether some model has a number for each of these spellings, as if each were a class."""
    if any(len(_from_lists(table.columns[name])) == len(labels) for name in free):
        return True
    return any(len(each.known) == len(labels) for each in class_headings(free, labels)[:1])


def sum_to_one(parts: list[pl.Series]) -> bool:
    """Whether columns could be the probabilities of all classes."""
    slack = np.clip(0.005 * len(parts), 0.02, 0.1)  # each may be rounded to two places
    is_one = (sum(parts[1:], parts[0]) - 1).abs() < slack
    return bool(is_one.all() and is_one.any())


def _arrays(parts: list[pl.Series]) -> pl.Series:
    """One array a row, or null where any part of it is."""
    frame = pl.DataFrame({str(at): part for at, part in enumerate(parts)})
    is_whole = pl.all_horizontal(pl.all().is_not_null())
    return (
        frame.select(pl.when(is_whole).then(pl.concat_arr(pl.all()))).to_series().alias(PER_CLASS)
    )
