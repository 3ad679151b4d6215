"""A file of predictions with no labels: which columns are candidates, and what the classes are."""

from argparse import Namespace
from typing import Any

import numpy as np
import polars as pl

from urace.cli._output import tell
from urace.cli._sheet import class_of
from urace.report._words import listed, quoted
from urace.sources._label_race import LabelRace
from urace.sources.labels._predictions import check_predictions
from urace.tables._labels import class_key, has_label_name
from urace.tables._numbers import as_numbers, kind
from urace.tables._table import FileError, Table, folded


def read_pool(
    table: Table, options: Namespace, metric: str
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The arguments of a ``LabelRace`` that the file gives, and the columns of its sheets."""
    shown = _shown(table, options, {})
    named = [name for name in table.columns if has_label_name(name)]
    label = table.find(options.label) if options.label else next(iter(named), None)
    classes = _classes(options)
    names = _find(table, options.columns)
    if not names:
        taken = {label, *shown["columns"], *_find(table, options.ignore)}
        names = _candidates(table, [n for n in table.columns if n not in taken], metric, options)
    _refuse_to_show(shown, names)
    numbers = {name: _scores(table, name, metric, options) for name in names}
    if not classes:
        columns = [name for name in [*names, label] if name and numbers.get(name) is None]
        classes = _spellings(cell for name in columns for cell in _distinct(table.columns[name]))
    positive = None
    if any(scores is not None for scores in numbers.values()):
        if not options.classes and {class_key(each) for each in classes} <= {"0", "1"}:
            classes = ["0", "1"]
        positive = _positive(classes, options.positive)
    predictions = {
        name: _labels(table, name, classes) if scores is None else scores
        for name, scores in numbers.items()
    }
    known = _labels(table, label, classes, may_be_blank=True) if label else None
    tell(f"note: The candidates are {listed(names, 8)}; the classes are {listed(classes, 8)}.")
    arguments = {"predictions": predictions, "classes": classes, "known": known}
    return arguments | {"pos_label": positive}, shown


def check_unchanged(table: Table, options: Namespace, race: LabelRace) -> dict[str, Any]:
    """Refuse a file or flags that are not the race's own. Return the columns of its sheets."""
    measure, (kept, classes, positive) = race._source.race.measure, race._source.pool.predictions
    differences = {
        "--columns": set(_find(table, options.columns)) not in (set(), set(kept)),
        "--ignore": not kept.keys().isdisjoint(_find(table, options.ignore)),
        "--classes": options.classes
        and {class_of(each, classes) for each in _classes(options)} != set(classes),
        "--positive": options.positive and class_of(options.positive, classes) != classes[positive],
    }
    for flag in filter(differences.get, differences):
        raise FileError(f"{flag} differs from the first run, and cannot change. Leave it out.")
    if len(table.rows) != len(race._source.labels):
        raise FileError(
            f"it has {len(table.rows):,} rows, but the race's pool has "
            f"{len(race._source.labels):,}. Give the file that the race began with."
        )
    for name, before in kept.items():
        found = table.find(name)
        scores = _scores(table, found, measure.name, options)
        given = _labels(table, found, classes) if scores is None else scores
        now = check_predictions({name: given}, measure, classes, classes[positive % len(classes)])
        if not np.array_equal(now.columns[name], before):
            raise FileError(
                f"the predictions of {quoted(name)}, or the rows' order, have changed since the "
                "race began. Give the file that it began with, or start a new race."
            )
    shown = _shown(table, options, race._sheet)
    _refuse_to_show(shown, list(kept))
    return shown


def _find(table: Table, typed: list[str]) -> list[str]:
    names = ([word] if word in table.columns else word.split(",") for word in typed)
    return list(dict.fromkeys(table.find(name) for some in names for name in some))


def _shown(table: Table, options: Namespace, before: dict[str, Any]) -> dict[str, Any]:
    usual = [name for name in table.columns if folded(name) == "id"]
    key = options.id or before.get("id") or next(iter(usual), None)
    others = options.show or [n for n in before.get("columns", ()) if n != before["id"]]
    key = key and table.find(key)
    return {"id": key, "columns": _find(table, [key, *others] if key else others)}


def _refuse_to_show(shown: dict[str, Any], candidates: list[str]) -> None:
    if both := [name for name in shown["columns"] if name in candidates]:
        raise FileError(
            f"{quoted(both[0])} is a candidate, so it stays off the sheet: whoever labels would "
            "be swayed by it."
        )


def _classes(options: Namespace) -> list[str]:
    return _spellings(",".join(options.classes).split(","))


def _distinct(column: pl.Series) -> list[Any]:
    return column.drop_nulls().unique(maintain_order=True).to_list()


def _key(cell: Any) -> str:
    """Words such as "none" may be classes here, where a score file takes them for gaps."""
    return class_key(cell) or folded(str(cell))


def _spellings(cells: Any) -> list[str]:
    """One spelling of each class, sorted."""
    found: dict[str, str] = {}
    for cell in cells:
        found.setdefault(_key(cell), str(cell).strip())
    return sorted(filter(None, found.values()))


def _positive(classes: list[str], typed: str | None) -> str:
    plain = [each for each in classes if class_key(each) in ("1", "yes", "positive")]
    positive = class_of(typed, classes) if typed else next(iter(plain), None)
    if len(classes) != 2 or positive is None:
        raise FileError(
            f"scores need two classes, one of them positive, but the classes are "
            f"{listed(classes, 8)}. Give them as in --classes ham,spam --positive spam."
        )
    return str(positive)


def _numbers(table: Table, name: str, options: Namespace) -> pl.Series:
    return as_numbers(table, name, {"point": ".", "comma": ","}.get(options.decimal))


def _scores(table: Table, name: str, metric: str, options: Namespace) -> np.ndarray | None:
    """A candidate's probabilities or scores; None if it predicts classes."""
    if metric == "accuracy" and not _has_fractions(table, name, options):
        return None
    column = _numbers(table, name, options)
    if column.has_nulls():
        raise table.error(int(column.is_null().arg_true()[0]), name, "the prediction is missing.")
    return column.to_numpy()


def _has_fractions(table: Table, name: str, options: Namespace) -> bool:
    if kind(table.columns[name]) != "numbers":
        return False
    if table.columns[name].n_unique() < 50:  # few enough to be classes, which may be words too
        keys = [class_key(cell) or "" for cell in _distinct(table.columns[name])]
        if not any("." in key for key in keys) or set(keys) <= set(map(_key, _classes(options))):
            return False
    return bool((_numbers(table, name, options) % 1 > 0).any())


def _labels(table: Table, name: str, classes: list[Any], may_be_blank: bool = False) -> np.ndarray:
    cells = table.columns[name].to_list()
    meant = {cell: class_of(cell, classes) for cell in set(cells) - {None}} | {None: None}
    for cell in [cell for cell in dict.fromkeys(cells) if meant[cell] is None]:
        if class_key(cell) is not None:
            problem = f"{quoted(cell)} is none of the classes {listed(classes, 12)}."
            raise table.error(cells.index(cell), name, problem)
        if not may_be_blank:
            raise table.error(cells.index(cell), name, "the prediction is missing.")
    return np.array([meant[cell] for cell in cells], object)


def _candidates(table: Table, names: list[str], metric: str, options: Namespace) -> list[str]:
    """Those of ``names`` that hold scores, or classes on which another column often agrees."""
    plain = [name for name in names if kind(table.columns[name]) in ("numbers", "text")]
    chosen, keys = set(), {}
    for name in plain:
        column = table.columns[name]
        if _has_fractions(table, name, options):
            is_chance = _numbers(table, name, options).is_between(0, 1)
            if metric == "roc_auc" or is_chance.sum() >= 0.9 * is_chance.count():
                chosen.add(name)
        elif metric == "roc_auc":
            is_index = column.n_unique() == len(column) or name in table.unnamed
            chosen |= {name} if kind(column) == "numbers" and not is_index else set()
        elif column.n_unique() < max(len(column), 3):
            keys[name] = np.array(list(map(_key, column.gather_every(len(column) // 500 + 1))))
    for name, own in keys.items():
        shared = [np.isin(own, other).mean() for key, other in keys.items() if key != name]
        if set(own) <= {"0", "1"} or (metric == "accuracy" and max(shared, default=0) >= 0.5):
            chosen.add(name)
    if left_out := [name for name in names if name not in chosen]:
        tell(f"note: Left out, as no predictions: {listed(left_out, 8)}. See --columns and --show.")
    if not chosen:
        raise FileError("no column plainly holds predictions. Name them with --columns.")
    return [name for name in names if name in chosen]
