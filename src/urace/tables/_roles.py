"""The columns of one file that have a role: label, group, weight, cost, and those of long form."""

import shlex
from collections.abc import Sequence

import polars as pl

from urace.report._words import listed, quoted
from urace.tables import _numbers as numbers
from urace.tables._labels import find_label
from urace.tables._long import keep_models, widen
from urace.tables._ranges import check_range, looks_like_weights
from urace.tables._request import Request, find_all, matches
from urace.tables._table import FileError, Table

Roles = dict[str, str]  # from "label", "group" or "weight" to the column that has that role


def named_roles(table: Table, request: Request, must_have: bool) -> Roles:
    """The group and the weights. Unless ``must_have``, another file may hold them."""
    named = {"group": request.group, "weight": request.weight}
    return {
        role: table.find(name)
        for role, name in named.items()
        if name and (must_have or matches(table.columns, [name]))
    }


def label_of(table: Table, request: Request, roles: Roles, others: Sequence[str] = ()) -> str:
    """The label's column, which is none of ``roles`` or ``others``."""
    if request.label is not None:
        return table.find(request.label)
    named = matches(table.columns, [*request.columns, *request.ignore])
    taken = {*(map(table.find, request.long) if request.long else named), *roles.values(), *others}
    binary = request.needs in ("score", "probability") or request.positive is not None
    return find_label(table, taken, request.positive, binary)


def find_weights(table: Table, request: Request, roles: Roles) -> None:
    """Note the columns that look like weights, if the user named none."""
    if request.weight is None:
        passed = {*roles.values(), *matches(table.columns, request.ignore)}
        free = {name: cells for name, cells in table.columns.items() if name not in passed}
        table.like_weights = [name for name in free if looks_like_weights(name, free[name])]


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
    if request.needs != "prediction" or numbers.kind(table.columns[value]) == "numbers":
        table.columns[value] = numbers.as_numbers(table, value, request.decimal)
        if request.needs != "prediction":  # here, while each value has its own row to be named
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
