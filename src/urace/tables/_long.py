"""Long form: a row for each case and model, made into a row for each case."""

import re
from collections.abc import Callable, Collection, Sequence
from itertools import permutations

import numpy as np
import polars as pl

from urace.display.words import counted, listed, quoted
from urace.tables import _limits as limits
from urace.tables._labels import (
    GAP,
    as_classes,
    as_keys,
    differ,
    joined_keys,
    key_codes,
    refuse_gap,
)
from urace.tables._numbers import kind
from urace.tables._table import FileError, Table, folded, sample, tidy

_MODEL_NAME = re.compile(r"(model|method|algorithm|classifier|candidate|version)([\W_]?(name|id))?")


def keep_models(
    table: Table, model: str, choose: Callable[[list[str]], Collection[str]]
) -> list[str]:
    """Keep the rows of the models that ``choose`` picks from all, and name the others."""
    models, names = _models(table.columns[model])
    chosen = choose(names)
    table.keep(np.array([*(name in chosen for name in names), True])[models])
    return [name for name in names if name not in chosen]


def widen(
    table: Table,
    case: Sequence[str],
    model: str,
    value: str,
    carried: Sequence[str],
    drop_missing: bool,
    average: bool,
    costs: pl.Series | None,
) -> Table:
    """A column of ``value`` for each ``model``, and the ``carried`` ones, such as the label.

    The columns ``case`` together tell the cases apart. An absent pair of case and model is a gap,
    which only ``drop_missing`` lets through. A pair that repeats is a fault, unless ``average``.
    """
    keys = joined_keys([table.columns[name] for name in case])
    cases, (models, names) = key_codes(keys), _models(table.columns[model])
    for name, codes in [(case[0], cases), (model, models)]:
        if (codes == GAP).any():
            raise table.error(int(np.argmin(codes)), name, "the cell is empty, in long form.")
    if not drop_missing:
        refuse_gap(table, value, table.columns[value].is_null().to_numpy())
    firsts = np.unique(cases, return_index=True)[1]
    limits.check_shape(len(firsts), len(names))
    order = np.arange(len(cases))
    origin = np.full((len(names), len(firsts)), GAP)
    pairs, earliest = np.unique(models * len(firsts) + cases, return_index=True)
    origin.flat[pairs] = earliest

    def about(index: int) -> str:
        return f"{listed(case)} {quoted(keys[int(index)])}"

    again = origin[models, cases] != order
    if again.any() and not average:
        index = int(again.argmax())
        problem = f"{about(index)} already has a value for {quoted(names[models[index]])}, "
        earlier = table.rows[origin[models[index], cases[index]]]
        raise table.error(index, value, f"{problem}in row {earlier}.")
    counts = (origin != GAP).sum(axis=1)
    rarest = int(counts.argmin())
    if counts[rarest] <= 2 and 10 * counts[rarest] <= len(firsts):  # a slip, rather than gaps
        raise table.error(
            int(np.argmax(models == rarest)),
            model,
            f"{quoted(names[rarest])} has a value for only {counts[rarest]:,} of the "
            f"{len(firsts):,} cases. Mend it if it is misspelt, or leave it out with --ignore.",
        )
    if not drop_missing and (origin == GAP).any():
        absent, at = np.argwhere(origin == GAP)[0]
        problem = f"{about(firsts[at])} has no row for {quoted(names[absent])}. "
        raise table.error(firsts[at], model, f"{problem}Give --drop-missing to drop such cases.")
    columns = {name: _one_each(table, name, cases, about) for name in carried}
    if clash := next((name for name in names if name in columns), None):
        raise FileError(f"a model and a column are both named {quoted(clash)}: rename one.")
    values = table.columns[value]
    if again.any():
        frame = pl.DataFrame({"value": values, "pair": origin[models, cases]})
        values = frame.select(pl.col("value").mean().over("pair")).to_series().alias("")
    for name, indices in zip(names, origin, strict=True):
        columns[name] = values.gather(pl.Series(indices).replace(GAP, None))
    note = (
        f"Long form: {counted(len(firsts), 'case')} by {listed(case)}, "
        f"{counted(len(names), 'model')} by {quoted(model)}, values in {quoted(value)}."
    )
    wide = Table(columns, np.asarray(table.rows)[firsts], notes=[*table.notes, note])
    wide.keys, wide.key_name = keys.gather(firsts), listed(case)
    if again.any():
        most = int(np.bincount(origin[models, cases]).max())
        wide.notes.append(
            f"Repeats are averaged: {counted(len(cases), 'row')} make {len(pairs):,} values, of "
            f"up to {most:,} runs each."
        )
    if costs is not None:
        means = pl.DataFrame({"model": models, "cost": costs}).drop_nulls().group_by("model").mean()
        wide.costs = {names[at]: cost for at, cost in means.rows()}
    return wide


def _models(column: pl.Series) -> tuple[np.ndarray, list[str]]:
    """Each row's model, and their names. Like headings, these ignore case and spaces."""
    keys = as_keys(column)
    typed = [tidy(str(name)) for name in keys.drop_nulls().unique(maintain_order=True)]
    limits.check_shape(0, len(typed))
    spellings: dict[str, str] = {}
    merged = [spellings.setdefault(folded(name), name) for name in typed]
    position = {name: at for at, name in enumerate(spellings.values())}
    return np.array([*map(position.__getitem__, merged), GAP])[key_codes(keys)], list(position)


def _one_each(table: Table, name: str, cases: np.ndarray, about: Callable[[int], str]) -> pl.Series:
    """The one value that each case has in a column; rows may leave it out, but not contradict."""
    column = table.columns[name]
    codes = as_classes(column).codes
    given = np.flatnonzero(codes != GAP)
    origin = np.unique(cases, return_index=True)[1]
    told, earliest = np.unique(cases[given], return_index=True)
    origin[told] = given[earliest]
    if (differs := differ(column.gather(given), column.gather(origin[cases[given]]))).any():
        index = int(given[differs.argmax()])
        earlier = int(origin[cases[index]])
        problem = f"{about(index)} has {quoted(column[index])} here, but {quoted(column[earlier])}"
        raise table.error(index, name, f"{problem} in row {table.rows[earlier]}.")
    return column.gather(origin)


def has_model_name(name: str) -> bool:
    """Whether a heading says that its column names models."""
    return _MODEL_NAME.fullmatch(folded(name)) is not None


def seems_long(table: Table, label: str | None, taken: Collection[str]) -> tuple[str, str] | None:
    """The columns of case and model, if each case comes once for each of a few named models."""
    height, distinct = len(table.rows), {}
    free = {name: cells for name, cells in table.columns.items() if name not in taken}
    words = [name for name, cells in free.items() if has_model_name(name) or kind(cells) == "text"]
    if not any(sample(free[name]).n_unique() <= 200 for name in words):
        return None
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
            return case, model
    return None
