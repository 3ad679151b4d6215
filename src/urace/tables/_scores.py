"""From files to labels and candidates, saying what was taken and never guessing in silence."""

import math
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from urace.report._words import counted, listed, quoted
from urace.tables import _labels as labels
from urace.tables import _numbers as numbers
from urace.tables._candidates import choose_candidates, is_per_class, predicts
from urace.tables._labels import GAP, ClassColumn, as_classes
from urace.tables._per_class import gather_classes
from urace.tables._ranges import check_range, refuse_outside
from urace.tables._request import Request, find_all
from urace.tables._table import FileError, Table, first
from urace.tables._wide import wide_table


@dataclass(frozen=True)
class Scores:
    """What ``read_scores`` found, ready for ``rank``, ``run_race`` or ``race_items``.

    Attributes
    ----------
    y : array or None
        True for the positive class; or each class's number, where there are more than two or the
        candidates predict classes; or numbers, for regression. None for per-item values.
    candidates : dict of arrays
        Each candidate's column, or its column for each class, with rows in the order of ``y``.
    groups, weights : array or None
        Each row's group, numbered from 0, and its weight.
    costs : dict
        Each candidate's mean cost for an item, where a log or the column ``cost`` gives it.
    notes : list of str
        What was taken, joined, left out and assumed.
    """

    y: np.ndarray | None
    candidates: dict[str, np.ndarray]
    groups: np.ndarray | None
    notes: list[str]
    weights: np.ndarray | None = None
    costs: dict[str, float] = field(default_factory=dict)
    _like_weights: list[str] = field(default_factory=list, repr=False)
    _of_file: dict[str, list[str]] = field(default_factory=dict, repr=False)


def load_scores(request: Request) -> Scores:
    """Read files. A FileError says what is wrong, where, and which flag would settle it."""
    table, roles, request = wide_table(request)
    label, group, weight = map(roles.get, ["label", "group", "weight"])
    classes = as_classes(table.columns[label]) if label and request.needs != "estimate" else None
    predicted = classes if request.needs == "prediction" else None
    if classes is not None and len(classes.keys) > 2 and request.measure.many_classes:
        free = (cells for name, cells in table.columns.items() if name not in roles.values())
        if request.columns or not any(predicts(cells, predicted) for cells in free):
            gather_classes(table, classes, roles.values(), request.decimal)
    names = choose_candidates(table, request, roles.values(), predicted)
    flipped = find_all(table.columns, request.lower_is_positive)
    of_classes = [name for name in names if predicts(table.columns[name], predicted)]
    per_class = [name for name in names if is_per_class(table.columns[name])]
    others = {*of_classes, *per_class}
    single = [name for name in names if name not in others]
    can_flip = single if request.needs != "estimate" else []
    if stray := [name for name in flipped if name not in can_flip]:
        raise FileError(f"--lower-is-positive names {listed(stray)}, not a column of scores.")

    values = {name: table.columns[name] for name in per_class}
    for name in [*single, *filter(None, [weight, None if classes else label])]:
        values[name] = numbers.as_numbers(table, name, request.decimal)
    if label and classes is not None:
        values |= {name: _predictions(table.columns[name], classes) for name in of_classes}
        values[label] = pl.Series(classes.codes).replace(GAP, None)
    if group:
        values[group] = values.get(group, labels.as_keys(table.columns[group]))
    table.columns = values
    _settle_gaps(table, request.drop_missing)

    y, taken = None, []
    if label and classes is None:
        refuse_outside(table, label, -math.inf, math.inf, "Mend it.")
        y, taken = table.columns[label].to_numpy(), [f"Label {quoted(label)}: numbers to predict."]
    elif label and classes is not None:
        classes = classes._replace(codes=table.columns[label].to_numpy())
        if per_class and single:
            raise FileError(
                f"the label has {len(classes.keys):,} classes, but {listed(single)} gives no "
                "number for each. Leave that out with --ignore."
            )
        if request.measure.many_classes and not single:
            y, taken = classes.codes, [f"Label {quoted(label)}, with {len(classes.keys):,} classes"]
            taken[0] += "; the candidates predict them."
        else:
            y, taken = _two_classes(table, label, classes, request.positive, of_classes)
    for name in single:
        check_range(table, name, request)
    candidates = {name: table.columns[name].to_numpy() for name in names}
    for name in flipped:
        candidates[name] = _flip(candidates[name], request.needs)
    size = f"{counted(len(names), 'candidate')} on {counted(len(table.rows), 'row')}"
    taken.append(f"{size}: {listed(names, 12 if len(names) <= 12 else 4)}.")
    if flipped:
        taken.append(f"Turned round, so that low values point to the positive: {listed(flipped)}.")
    groups = weights = None
    if group:
        groups = labels.key_codes(table.columns[group])
        taken.append(f"{counted(int(groups.max()) + 1, 'group')} by {quoted(group)}.")
    if weight:
        refuse_outside(table, weight, 0, math.inf, "A weight is a number of at least 0.")
        weights = table.columns[weight].cast(pl.Float64).to_numpy()
        taken.append(f"Rows are weighted by {quoted(weight)}.")
    costs = {name: table.costs[name] for name in names if name in table.costs}
    of_file = {file: [n for n in its if n in candidates] for file, its in table.of_file.items()}
    notes = taken + table.notes
    return Scores(y, candidates, groups, notes, weights, costs, table.like_weights, of_file)


def _predictions(column: pl.Series, classes: ClassColumn) -> pl.Series:
    """Predicted classes in the label's codes. One that the label never takes is simply wrong."""
    own = as_classes(column)
    code = {key: position for position, key in enumerate(classes.keys)}
    recoded = np.array([*(code.setdefault(key, len(code)) for key in own.keys), GAP], np.int32)
    return pl.Series(recoded[own.codes]).replace(GAP, None)


def _settle_gaps(table: Table, drop: bool) -> None:
    gaps = np.zeros(len(table.rows), bool)
    for name, column in table.columns.items():
        if column.has_nulls():
            gaps |= column.is_null().to_numpy()
            if not drop:
                labels.refuse_gap(table, name, gaps)
    if gaps.all():
        raise FileError("every row has a gap. Leave out the sparse columns with --ignore.")
    if gaps.any():
        table.notes.append(
            f"Dropped {int(gaps.sum()):,} of {counted(len(gaps), 'row')} for a gap, "
            f"for every candidate; the first is {table.where(int(gaps.argmax()))}."
        )
        table.keep(~gaps)


def _two_classes(
    table: Table, label: str, classes: ClassColumn, typed: str | None, of_classes: list[str]
) -> tuple[np.ndarray, list[str]]:
    """Which rows are positive, and a note on that. Predicted classes become 0 or 1."""
    positive = labels.positive_class(table, label, classes, typed)
    y = classes.codes == positive
    for name in of_classes:
        codes = table.columns[name]
        if (unknown := codes >= len(classes.keys)).any():
            raise table.error(first(unknown), name, "the prediction is neither of the labels.")
        table.columns[name] = (codes == positive).cast(pl.Float64)
    note = f"{quoted(classes.spellings[positive])} is positive, in {counted(int(y.sum()), 'row')}"
    return y, [f"Label {quoted(label)}: {note}."]


def _flip(scores: np.ndarray, needs: str) -> np.ndarray:
    if needs != "score":
        return 1 - scores.astype(np.float64)
    return -scores if scores.dtype.kind == "f" else ~scores  # ~ cannot overflow
