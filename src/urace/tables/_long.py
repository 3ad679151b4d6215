"""Long form: a row for each case and model, made into a row for each case."""

import re
import shlex
from collections.abc import Collection, Mapping
from itertools import permutations

import numpy as np
import polars as pl

from urace.display.words import counted, listed, quoted
from urace.tables import _limits as limits
from urace.tables._classes import GAP, class_codes, differ
from urace.tables._keys import as_keys, joined_keys, key_codes
from urace.tables._numbers import as_numbers, check_range, kind
from urace.tables._table import FileError, Table, find_all, folded, sample, tidy
from urace.tables.arguments import Request

_MODEL_NAME = re.compile(r"(model|method|algorithm|classifier|candidate|version)([\W_]?(name|id))?")


def widen(table: Table, request: Request, roles: Mapping[str, str]) -> Table:
    """A column of values for each model, beside those of ``roles``, such as the label.

    An absent pair of case and model is a gap. A pair that repeats is averaged if it holds per-item
    values, and is otherwise a fault.
    """
    *case, model, value = map(table.find, request.long)
    if len({*case, model, value}) < len(request.long) or {model, value} & {*roles.values()}:
        raise FileError("--long needs three different columns, apart from the label and group.")
    dropped = _drop_models(table, model, request)
    if request.needs != "prediction":  # here, while each value has its own row to be named
        table.columns[value] = as_numbers(table, value, request.decimal)
        check_range(table, value, request)
    costs = row_costs(table, request)
    grid = _Grid(table, case, model)
    grid.check(value, request)
    columns = {name: grid.of_each_case(name) for name in roles.values()}
    if clash := next((name for name in grid.names if name in columns), None):
        raise FileError(f"a model and a column are both named {quoted(clash)}: rename one.")
    height, values = len(grid.case_rows), table.columns[value]
    table.notes.append(
        f"Long form: {counted(height, 'case')} by {listed(case)}, "
        f"{counted(len(grid.names), 'model')} by {quoted(model)}, values in {quoted(value)}."
    )
    if (runs := np.bincount(grid.pairs)).max() > 1:
        frame = pl.DataFrame({"value": values, "pair": grid.pairs})
        values = frame.select(pl.col("value").mean().over("pair")).to_series().alias("")
        table.notes.append(
            f"Repeats are averaged: {counted(len(values), 'row')} make "
            f"{np.count_nonzero(runs):,} values, of up to {runs.max():,} runs each."
        )
    if len(case) > 1 and "group" not in roles:
        table.notes.append(
            f"warning: each combination of {listed(case)} counts as independent. If those that "
            f"share a {quoted(case[0])} go together, as seeds on one data set do, give "
            f"--group {shlex.quote(case[0])}: without it, the answer is too sure."
        )
    for name, rows in zip(grid.names, grid.rows, strict=True):
        columns[name] = values.gather(pl.Series(rows).replace(GAP, None))
    empty = pl.Series(dtype=pl.Null).extend_constant(None, height)
    columns = dict.fromkeys(dropped, empty) | columns  # so that --ignore still finds their names
    wide = Table(columns, np.asarray(table.rows)[grid.case_rows], notes=table.notes)
    wide.keys, wide.key_name = grid.keys.gather(grid.case_rows), listed(case)
    wide.like_weights = [name for name in table.like_weights if name != value]
    if costs is not None:
        paid = pl.DataFrame({"model": grid.models, "cost": costs}).drop_nulls()
        wide.costs = {grid.names[at]: cost for at, cost in paid.group_by("model").mean().rows()}
    return wide


def row_costs(table: Table, request: Request) -> pl.Series | None:
    """What each row cost, if the user named a column for that."""
    if request.cost is None:
        return None
    return as_numbers(table, table.find(request.cost), request.decimal).cast(pl.Float64)


def _drop_models(table: Table, model: str, request: Request) -> list[str]:
    """Drop the rows of the models that --columns and --ignore leave out, and name those."""
    models, names = _models(table.columns[model])
    chosen = set(find_all(names, request.columns) or names) - set(find_all(names, request.ignore))
    if names and not chosen:
        raise FileError("--ignore leaves out every model.")
    table.keep(np.array([*(name in chosen for name in names), True])[models])
    return [name for name in names if name not in chosen]


def _models(column: pl.Series) -> tuple[np.ndarray, list[str]]:
    """Each row's model, and their names. Like headings, these ignore case and spaces."""
    keys = as_keys(column)
    typed = [tidy(str(name)) for name in keys.drop_nulls().unique(maintain_order=True)]
    limits.check_shape(0, len(typed))
    spellings: dict[str, str] = {}
    merged = [spellings.setdefault(folded(name), name) for name in typed]
    position = {name: at for at, name in enumerate(spellings.values())}
    return np.array([*map(position.__getitem__, merged), GAP])[key_codes(keys)], list(position)


class _Grid:
    """Which row of a long table belongs to which model and case.

    ``models`` and ``cases`` are each row's codes. ``rows[model, case]`` is the first row of that
    pair, or GAP; ``pairs`` holds that for each row. ``case_rows`` are the first row of each case.
    """

    def __init__(self, table: Table, case: list[str], model: str) -> None:
        self.table, self.case, self.model = table, case, model
        self.keys = joined_keys([table.columns[name] for name in case])
        self.cases = key_codes(self.keys)
        self.models, self.names = _models(table.columns[model])
        for name, codes in [(case[0], self.cases), (model, self.models)]:
            if (codes == GAP).any():
                raise table.error(int(np.argmin(codes)), name, "the cell is empty, in long form.")
        self.case_rows = np.unique(self.cases, return_index=True)[1]
        height = len(self.case_rows)
        limits.check_shape(height, len(self.names))
        self.rows = np.full((len(self.names), height), GAP)
        cells, earliest = np.unique(self.models * height + self.cases, return_index=True)
        self.rows.flat[cells] = earliest
        self.pairs = self.rows[self.models, self.cases]

    def check(self, value: str, request: Request) -> None:
        """Refuse gaps and repeats that the request does not allow, and a misspelt model."""
        table, height = self.table, len(self.case_rows)
        if not request.drop_missing:
            table.refuse_gap(value)
        again = self.pairs != np.arange(len(self.pairs))
        if again.any() and (request.metric is not None or request.folds):
            row = int(again.argmax())
            problem = f"already has a value for {quoted(self.names[self.models[row]])}"
            problem += f", in row {table.rows[self.pairs[row]]}."
            advice = " Name the repeat too, as in --long repeat,fold,model,score."
            raise self._error(row, value, problem + advice * bool(request.folds))
        counts = (self.rows != GAP).sum(axis=1)
        rarest = int(counts.argmin())
        if counts[rarest] <= 2 and 10 * counts[rarest] <= height:  # a slip, rather than gaps
            raise table.error(
                int(np.argmax(self.models == rarest)),
                self.model,
                f"{quoted(self.names[rarest])} has a value for only {counts[rarest]:,} of the "
                f"{height:,} cases. Mend it if it is misspelt, or leave it out with --ignore.",
            )
        if not request.drop_missing and (self.rows == GAP).any():
            model, case = np.argwhere(self.rows == GAP)[0]
            problem = f"has no row for {quoted(self.names[model])}."
            advice = "Give --drop-missing to drop such cases."
            raise self._error(int(self.case_rows[case]), self.model, f"{problem} {advice}")

    def of_each_case(self, name: str) -> pl.Series:
        """The one value that each case has in a column. Rows may omit it, but not contradict it."""
        column, rows = self.table.columns[name], self.case_rows.copy()
        filled = np.flatnonzero(class_codes(column) != GAP)
        cases, earliest = np.unique(self.cases[filled], return_index=True)
        rows[cases] = filled[earliest]
        differs = differ(column.gather(filled), column.gather(rows[self.cases[filled]]))
        if differs.any():
            row = int(filled[differs.argmax()])
            earlier = int(rows[self.cases[row]])
            problem = f"has {quoted(column[row])} here, but {quoted(column[earlier])}"
            raise self._error(row, name, f"{problem} in row {self.table.rows[earlier]}.")
        return column.gather(rows)

    def _error(self, row: int, name: str, problem: str) -> FileError:
        case = f"{listed(self.case)} {quoted(self.keys[row])}"
        return self.table.error(row, name, f"{case} {problem}")


def has_model_name(name: str) -> bool:
    """Whether a heading says that its column names models."""
    return _MODEL_NAME.fullmatch(folded(name)) is not None


def refuse_long_form(table: Table, label: str | None, ignored: Collection[str]) -> None:
    """Refuse a table that is taken as wide, if each case comes once for each of a few models."""
    height, distinct = len(table.rows), {}
    free = {name: cells for name, cells in table.columns.items() if name not in (*ignored, label)}
    words = [name for name, cells in free.items() if has_model_name(name) or kind(cells) == "text"]
    if not any(sample(free[name]).n_unique() <= 200 for name in words):
        return
    for name, cells in free.items():
        if cells.dtype == pl.String or cells.dtype.is_integer():
            distinct[name] = cells.n_unique()
    for case, model in permutations(distinct, 2):
        grid = distinct[case] * distinct[model]
        few_models = model in words and distinct[case] > max(distinct[model], 3)
        if not (few_models and distinct[model] > 1 and height <= grid <= 1.1 * height):
            continue
        frame = pl.DataFrame({"case": free[case], "model": free[model]})
        labelled = frame.select("case", label=table.columns[label or case])
        if frame.n_unique() == height and labelled.n_unique() == distinct[case]:
            others = [name for name in table.columns if name not in (case, model, label)]
            scores = [name for name in others if kind(table.columns[name]) == "numbers"]
            flag = shlex.quote(f"{case},{model},{scores[0] if len(scores) == 1 else 'SCORE'}")
            choices = f", where SCORE is one of {listed(scores, 12)}" if len(scores) > 1 else ""
            raise FileError(
                f"it seems to be in long form, with a row for each {quoted(case)} and "
                f"{quoted(model)}. Give --long {flag}{choices}. "
                "To take the rows as they stand, name the candidates with --columns."
            )
