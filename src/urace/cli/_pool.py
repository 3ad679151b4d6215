"""A label race from a file and flags, and the check that a later run has the same ones."""

from argparse import Namespace
from types import SimpleNamespace
from typing import Any

import numpy as np

from urace.cli import _goals as goals
from urace.cli._output import UsageError, tell
from urace.display.words import quoted
from urace.labelling import LabelRace, check_metric, check_predictions
from urace.metrics import Measure
from urace.tables import ClassNames, FileError, Request, Table, arguments, find_all, folded
from urace.tables.pool import PoolReader, refuse_to_show

_MOST_FOOTER_ROWS = 8  # that version 0.2 may have taken for totals when it began a race


def new_race(table: Table, options: Namespace) -> LabelRace:
    """The race that the file and the flags describe."""
    measure, shown = check_metric(options.metric or "accuracy"), _shown(table, options, {})
    pool = _reader(table, options, measure).read(shown["columns"])
    race = LabelRace(**pool._asdict(), **_settings(options, list(pool.predictions)))
    race._sheet = shown
    return race


def _reader(table: Table, options: Namespace, measure: Measure) -> PoolReader:
    flags = vars(options) | {"files": options.file, "classes": arguments.classes(options.classes)}
    return PoolReader(table, Request.of(flags), measure, lambda note: tell(f"note: {note}"))


def _settings(options: Namespace, names: list[str]) -> dict[str, Any]:
    """The arguments of a ``LabelRace`` that were given as flags."""
    given = {
        "metric": options.metric,
        "delta": options.delta,
        "tolerance": options.tolerance,
        "random_state": options.seed,
        "goal": goals.goal(options, SimpleNamespace(candidates=names, costs={}, _of_file={})),
    }
    return {key: value for key, value in given.items() if value is not None}


def check_same_race(race: LabelRace, table: Table, options: Namespace) -> None:
    """Refuse a file or flags that are not the race's own. The columns of its sheets may change."""
    measure, size = race._source.race.measure, len(race._source.labels)
    kept, labels, positive = race._source.pool.predictions
    for key, value in _settings(options, list(kept)).items():
        if value != (before := getattr(race._source.race.settings, key)):
            raise UsageError(
                f"this race's {key.replace('random_state', 'seed')} is {before}, and cannot change "
                f"to {value} once its rows are drawn. Leave the flag out."
            )
    if 0 < len(table.rows) - size <= _MOST_FOOTER_ROWS:
        tell(
            f"warning: The race's pool ends at row {table.rows[size - 1]}. Later rows are left out."
        )
        table.keep(np.arange(len(table.rows)) < size)
    classes = ClassNames(map(str, labels), options.exact_labels, is_given=True)
    reader = _reader(table, options, measure)
    if any(column.ndim == 2 for column in kept.values()):
        reader.gather(race._sheet.get("columns", ()), classes, check=False)
    table, given = reader.table, reader.given
    differences = {
        "--columns": set(find_all(table.columns, options.columns)) not in (set(), set(kept)),
        "--ignore": not kept.keys().isdisjoint(find_all(table.columns, options.ignore)),
        "--classes": given and set(map(classes.find, given.names)) != set(range(len(labels))),
        "--positive": options.positive and classes.find(options.positive) != positive,
    }
    for flag in filter(differences.get, differences):
        raise FileError(f"{flag} differs from the first run, and cannot change. Leave it out.")
    if len(table.rows) != size:
        raise FileError(
            f"it has {len(table.rows):,} rows, but the race's pool has {size:,}. Give the file "
            "that the race began with."
        )
    for name, before in kept.items():
        found = table.find(name)
        cells = reader.scores(found, classes)
        if cells is None:
            cells = np.array(labels, object)[reader.codes(found, classes)]
        now = check_predictions({name: cells}, measure, labels, labels[positive % len(labels)])
        if not np.array_equal(now.columns[name], before):
            raise FileError(
                f"the predictions of {quoted(name)}, or the rows' order, have changed since the "
                "race began. Give the file that it began with, or start a new race."
            )
    race._sheet = _shown(table, options, race._sheet)
    refuse_to_show(race._sheet["columns"], kept)


def _shown(table: Table, options: Namespace, before: dict[str, Any]) -> dict[str, Any]:
    """The id and all the columns that sheets show: by the flags, or else as ``before``."""
    usual = [name for name in table.columns if folded(name) == "id"]
    key = options.id or before.get("id") or next(iter(usual), None)
    others = options.show or [n for n in before.get("columns", ()) if n != before["id"]]
    key = key and table.find(key)
    return {"id": key, "columns": find_all(table.columns, [key, *others] if key else others)}
