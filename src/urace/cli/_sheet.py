"""The sheet that people fill in with labels.

Each row has a *ticket*: its position in the pool, and a check that ties it to the race. Only the
tickets and the labels are read back, so a spreadsheet may do as it likes with the other cells.
"""

import hashlib
import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from urace.cli._output import tell
from urace.report._formats import _csv_cell, as_csv
from urace.report._words import counted, listed, quoted
from urace.rules._outcomes import NO_LABEL
from urace.sources._label_race import LabelRace
from urace.sources.labels._source import UNTOLD
from urace.tables._labels import class_key
from urace.tables._read import read_table
from urace.tables._table import FileError, Table, about_file, folded

_NEVER = "?"
_TICKET = re.compile(r"r(\d{1,12})-[0-9a-f]{8}")


def class_of(cell: Any, classes: list[Any]) -> Any:
    """The class that a cell means, however it was typed or saved; None if it means none."""
    spellings: list[Callable[[Any], Any]] = [str, lambda each: folded(str(each)), class_key]
    for spell in spellings:
        matches = [
            each for each in classes if spell(cell) is not None and spell(each) == spell(cell)
        ]
        if len(matches) == 1:
            return matches[0]
    return None


def _tickets(race: LabelRace) -> Callable[[int], str]:
    source = race._source
    settings, (columns, classes, _) = source.race.settings, source.pool.predictions
    facts = [settings.metric, settings.delta, settings.tolerance, settings.random_state, classes]
    digest = hashlib.sha256(
        json.dumps([*facts, repr(settings.goal), list(columns), source.known]).encode()
    )
    for column in columns.values():
        digest.update(column.astype("<f8").tobytes())
    key = digest.hexdigest()
    return lambda row: f"r{row}-{hashlib.sha256(f'{key}{row}'.encode()).hexdigest()[:8]}"


def write_sheet(path: Path, race: LabelRace, table: Table, rows: Any) -> None:
    """Write a new file with ``rows``, the columns of ``table`` to be shown, and no predictions."""
    ticket, shown = _tickets(race), race._sheet["columns"]
    cells = {} if race._sheet["id"] else {"row": np.asarray(table.rows)[rows].tolist()}
    for name in shown:
        heading = f"{name} (given)" if folded(name) in ("label", "ticket", *cells) else name
        texts = table.columns[name].gather(rows).to_list()
        cells[_csv_cell(heading)] = ["" if text is None else str(text) for text in texts]
    cells |= {"label": [""] * len(rows), "ticket": list(map(ticket, rows.tolist()))}
    records = [dict(zip(cells, row, strict=True)) for row in zip(*cells.values(), strict=True)]
    with path.open("x", encoding="utf-8-sig", newline="") as file:  # the mark tells Excel of UTF-8
        file.write(f"{as_csv(records)}\n")


def take_sheets(paths: list[str], race: LabelRace, may_correct: bool) -> LabelRace:
    """Tell the race the sheets' labels, all or none. A corrected label makes it a new race."""
    source, classes = race._source, race._source.pool.predictions.classes
    rows = np.flatnonzero(source.labels != UNTOLD).tolist()
    before = {
        row: None if source.labels[row] == NO_LABEL else classes[source.labels[row]] for row in rows
    }
    told = dict(before)
    for path in paths:
        with about_file(path):
            tell(f"{path}: {_read(path, race, told, may_correct)}")
    if not (corrected := sum(told[row] != label for row, label in before.items())):
        race.tell(list(told), list(told.values()))
        return race
    tell(
        f"{counted(corrected, 'label')} corrected. The race starts again, with every label so far "
        "as known and a new chance of error. Its earlier sheets are no longer valid."
    )
    return _started_again(race, told)


def _started_again(race: LabelRace, known: dict[int, Any]) -> LabelRace:
    controller, (columns, classes, _) = race._source.race, race._source.pool.predictions
    settings, labels = controller.settings, np.array(classes, object)
    new = LabelRace(
        {name: each if each.dtype.kind == "f" else labels[each] for name, each in columns.items()},
        metric=controller.measure,  # type: ignore[arg-type]
        goal=settings.goal,
        delta=settings.delta,
        tolerance=settings.tolerance,
        classes=classes,
        pos_label=settings.pos_label,
        known=known,
        random_state=settings.random_state,
    )
    new._sheet = race._sheet
    return new


def _read(path: str, race: LabelRace, told: dict[int, Any], may_correct: bool) -> str:
    """Add a sheet's labels to ``told``, and say what was read."""
    sheet = read_table(path, as_text=["label", "ticket"])
    if "ticket" not in map(folded, sheet.columns):
        raise FileError(
            "it has no column 'ticket', which ties each label to its row and race. Copy that "
            "column back from the sheet as it was written; --ask writes the open rows again."
        )
    label, ticket = sheet.find("label"), sheet.find("ticket")
    source, ticket_of, before = race._source, _tickets(race), len(told)
    classes, asked = source.pool.predictions.classes, set(source.asked.tolist())
    blank = 0
    for index, cells in enumerate(zip(sheet.columns[ticket], sheet.columns[label], strict=True)):
        code, typed = ("" if cell is None else str(cell).strip() for cell in cells)
        if not (code or typed):
            continue
        found = _TICKET.fullmatch(code.lower())
        if not found or found[0] != ticket_of(row := int(found[1])):
            problem = f"{quoted(code)} is no ticket of this race: is the sheet from another one?"
            raise sheet.error(index, ticket, problem if code else "a label needs its ticket.")
        if row not in asked:
            problem = "this row has not been asked for. Is the state an older copy?"
            raise sheet.error(index, ticket, problem)
        if not typed:
            blank += row not in told
            continue
        meant = class_of(typed, classes)
        if meant is None and typed != _NEVER:
            raise sheet.error(
                index,
                label,
                f"{quoted(typed)} is none of the classes {listed(classes, 12)}. Leave the cell "
                f"blank for now, or type {_NEVER} if the row cannot be labelled.",
            )
        if told.get(row, meant) != meant and not may_correct:
            raise sheet.error(
                index,
                label,
                f"it was labelled {quoted(_NEVER if told[row] is None else told[row])} before, so "
                f"it cannot now be {quoted(typed)}. If the new label is right, add --correct.",
            )
        told[row] = meant
    return f"{counted(len(told) - before, 'new label')}, and {blank:,} still blank."
