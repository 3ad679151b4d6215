"""The columns of one file that have a role: label, group, weight, cost, and those of long form."""

import shlex
from collections.abc import Collection, Sequence

import polars as pl

from urace._validation.ids import joinable_ids
from urace.display.words import listed, quoted
from urace.tables import _numbers as numbers
from urace.tables._classes import ClassNames, spellings, tells_apart
from urace.tables._labels import class_key
from urace.tables._long import keep_models, widen
from urace.tables._per_class import gather_classes, names_twins
from urace.tables._ranges import check_range
from urace.tables._request import Request, find_all, matches
from urace.tables._table import FileError, Table, first
from urace.tables.columns import (
    is_two_valued,
    label_choices,
    looks_like_weights,
    only_label,
    predicts,
    why_no_model,
)

Roles = dict[str, str]  # from "label", "group" or "weight" to the column that has that role


def named_roles(table: Table, request: Request, must_have: bool) -> Roles:
    """The group and the weights. Unless ``must_have``, another file may hold them."""
    named = {"group": request.group, "weight": request.weight}
    return {
        role: table.find(name)
        for role, name in named.items()
        if name and (must_have or matches(table.columns, [name]))
    }


def could_be_labels(
    table: Table, request: Request, roles: Roles, others: Sequence[str] = ()
) -> list[str]:
    """The columns that could be the label, which is none of ``roles`` or ``others``."""
    named = matches(table.columns, [*request.columns, *request.ignore])
    taken = {*(map(table.find, request.long) if request.long else named), *roles.values(), *others}
    named = label_choices(table, taken, None, binary=False)
    if len(named) == 1 and request.measure.many_classes and request.positive is None:
        column = table.columns[named[0]]
        if 2 < column.n_unique() <= len(column) / 2 and not is_two_valued(column):
            return named  # of many classes, beside which a tree's probabilities have two values
    return label_choices(table, taken, request.positive, request.has_two_classes)


def label_of(table: Table, request: Request, roles: Roles, others: Sequence[str] = ()) -> str:
    """The label's column."""
    if request.label is not None:
        return table.find(request.label)
    choices = could_be_labels(table, request, roles, others)
    return only_label(choices, list(table.columns), request.has_two_classes)


def free_columns(table: Table, request: Request, taken: Collection[str]) -> list[str]:
    """The columns that have no role, and are not ignored."""
    passed = {*taken, *matches(table.columns, request.ignore)}
    return [name for name in table.columns if name not in passed]


def find_classes(
    labelled: Table, label: str, models: Sequence[tuple[Table, list[str]]], request: Request
) -> ClassNames:
    """The label's classes. ``models`` are the tables, each with its free columns.

    Two of the label's spellings are one class, unless one model tells them apart.
    """
    column, exact = labelled.columns[label], request.exact_labels
    if request.classes:
        classes = ClassNames.given(request.classes, exact)
        if (strange := pl.Series(classes.codes(column) >= len(classes.names))).any():
            problem = f"{quoted(column[first(strange)])} is not among --classes"
            problem += f" {listed(classes.names, 6)}. List them as the label spells them."
            if "," in str(column[first(strange)]):
                problem += """ Quote one that holds a comma, as in --classes '"a, b",c'."""
            raise labelled.error(first(strange), label, problem)
        return classes
    texts = spellings(column)
    merged = ClassNames.met(texts, exact)
    if len(merged.names) == len(texts) or (len(texts) > 2 and not request.measure.many_classes):
        return merged
    if any(names_twins(table, free, texts) for table, free in models):
        return ClassNames.met(texts, exact, apart=True)
    verdicts = {
        tells_apart(_labels_for(table, labelled, label), table.columns[name])
        for table, free in (models if request.needs == "prediction" else ())
        for name in free
        if predicts(table.columns[name], merged)
    }
    if None in verdicts and True not in verdicts:
        twins = [text for text in texts if sum(class_key(text) == class_key(t) for t in texts) > 1]
        raise FileError(
            f"the label and a model both have spellings such as {listed(twins)}. If those are "
            "different classes, give --exact-labels. If not, list each class once by --classes."
        )
    return ClassNames.met(texts, exact, apart=True in verdicts)


def _labels_for(table: Table, labelled: Table, label: str) -> pl.Series:
    """The label of each of a table's rows, which may come from another file; or null."""
    column = labelled.columns[label]
    if table is labelled or table.keys is None or labelled.keys is None:
        return column.extend_constant(None, len(table.rows))[: len(table.rows)]
    own, known = joinable_ids([table.keys, labelled.keys])
    return own.replace_strict(known, column, default=None)


def gather(table: Table, free: list[str], classes: ClassNames, request: Request) -> dict[str, str]:
    """``gather_classes``, where the metric can use that."""
    count = len(classes.names)
    if not (count > 1 and (request.measure.many_classes or (count == 2 and classes.is_given))):
        return {}
    if count == 2 and matches(free, request.columns):
        return {}
    wanted = request.columns
    if request.needs == "prediction" and not wanted:
        wanted = [name for name in free if not why_no_model(table, name, classes)]
    return gather_classes(table, free, classes, request.decimal, wanted)


def find_weights(table: Table, request: Request, roles: Roles) -> None:
    """Note the columns that look like weights, if the user named none."""
    if request.weight is None:
        free = free_columns(table, request, roles.values())
        table.like_weights = [n for n in free if looks_like_weights(n, table.columns[n])]


def widened(table: Table, request: Request, roles: Roles) -> Table:
    """A table in long form, made wide."""
    *case, model, value = map(table.find, request.long)
    if len({*case, model, value}) < len(request.long) or {model, value} & {*roles.values()}:
        raise FileError("--long needs three different columns, apart from the label and group.")

    def choose(models: list[str]) -> set[str]:
        chosen = set(find_all(models, request.columns) or models)
        chosen -= set(find_all(models, request.ignore))
        if models and not chosen:
            raise FileError("--ignore leaves out every model.")
        return chosen

    others = keep_models(table, model, choose)
    if request.needs != "prediction":  # here, while each value has its own row to be named
        table.columns[value] = numbers.as_numbers(table, value, request.decimal)
        check_range(table, value, request)
    costs = row_costs(table, request)
    carried = list(dict.fromkeys(roles.values()))
    average = request.metric is None
    wide = widen(table, case, model, value, carried, request.drop_missing, average, costs)
    unread = pl.Series(dtype=pl.Null).extend_constant(None, len(wide.rows))
    wide.columns = dict.fromkeys(others, unread) | wide.columns
    wide.like_weights = [name for name in table.like_weights if name != value]
    if len(case) > 1 and "group" not in roles:
        wide.notes.append(
            f"warning: each combination of {listed(case)} counts as independent. If those that "
            f"share a {quoted(case[0])} go together, as seeds on one data set do, give "
            f"--group {shlex.quote(case[0])}: without it, the answer is too sure."
        )
    return wide


def row_costs(table: Table, request: Request) -> pl.Series | None:
    """What each row cost, if the user named a column for that."""
    if request.cost is None:
        return None
    return numbers.as_numbers(table, table.find(request.cost), request.decimal).cast(pl.Float64)
