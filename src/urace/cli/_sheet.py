"""The sheet that people fill in with labels.

Each row has a *ticket*: its position in the pool, and a check that ties it to the race. Only the
tickets and the labels are read back, so a spreadsheet may do as it likes with the other cells.
"""

import hashlib
import json
import re
from collections.abc import Callable, Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from urace.cli._output import tell
from urace.display.formats import as_csv, csv_cell
from urace.display.words import counted, listed, quoted
from urace.labelling import LabelRace
from urace.tables import (
    TICKET,
    WORKBOOKS,
    FileError,
    InputFile,
    Table,
    about_file,
    class_key,
    folded,
    local_file,
    looks_like_number,
    read_table,
)

_NEVER = "?"
_NO_TICKETS = (
    "it has no column 'ticket', which ties each label to its row and race. Copy that column back "
    "from the sheet as it was written; --ask writes the open rows again."
)


class _Entry(NamedTuple):
    """A label on a sheet, and where a person would find it."""

    label: Any
    place: str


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


def write_sheet(path: Path, race: LabelRace, table: Table, rows: np.ndarray) -> None:
    """Write a new file with ``rows``, their labels so far, and the columns of ``table`` to show."""
    ticket, shown = _tickets(race), race._sheet["columns"]
    cells = {} if race._sheet["id"] else {"row": np.asarray(table.rows)[rows].tolist()}
    for name in shown:
        heading = f"{name} (given)" if folded(name) in ("label", "ticket", *cells) else name
        texts = table.columns[name].gather(rows).to_list()
        cells[csv_cell(heading)] = ["" if text is None else str(text) for text in texts]
    labels, classes = race.labels, race._source.pool.predictions.classes
    numbers = [class_key(each) for each in classes if looks_like_number(str(each))]
    if twins := [each for each in classes if numbers.count(class_key(each)) > 1]:
        tell(
            f"warning: A spreadsheet takes {listed(twins)} for numbers, and would mix them up. "
            "Make the column 'label' text before typing in it."
        )
    cells["label"] = [_cell(labels[row], classes) if row in labels else "" for row in rows.tolist()]
    cells["ticket"] = list(map(ticket, rows.tolist()))
    records = [dict(zip(cells, row, strict=True)) for row in zip(*cells.values(), strict=True)]
    text = as_csv(records or [dict.fromkeys(cells, "")])
    text = text if records else text.partition("\n")[0]
    with path.open("x", encoding="utf-8-sig", newline="") as file:  # the mark tells Excel of UTF-8
        file.write(f"{text}\n")


def _cell(label: Any, classes: list[Any]) -> Any:
    if label is None:
        return "" if _NEVER in classes else _NEVER
    is_negative = re.fullmatch(r"-[1-9]\d*(\.\d+)?", str(label))  # no formula, so no apostrophe
    return Decimal(str(label)) if is_negative else label


def take_sheets(paths: list[str], race: LabelRace, may_correct: bool) -> list[str]:
    """Tell the race the sheets' labels, all or none. Return what to say once it is saved."""
    before, report = race.labels, []
    entries: dict[int, _Entry] = {}
    for path in paths:
        with about_file(path):
            for tab, sheet in _tabs(path).items():
                name = f"{path}, tab {quoted(tab)}" if tab else path
                with about_file(name):
                    report.append(f"{name}: {_read(name, sheet, race, entries)}")
    changed = [row for row, entry in entries.items() if before.get(row, entry.label) != entry.label]
    for row in changed:
        was, now = _spelt(before[row]), _spelt(entries[row].label)
        if not may_correct:
            with about_file(entries[row].place):
                others = f" That would change {len(changed):,} labels." * (len(changed) > 1)
                raise FileError(
                    f"it was labelled {was} before, so it cannot now be {now}. If the new label "
                    f"is right, add --correct.{others}"
                )
        report.append(f"{entries[row].place}: corrected from {was} to {now}.")
    race.correct(list(entries), [entry.label for entry in entries.values()])
    if changed:
        report.append(
            f"{counted(len(changed), 'label')} corrected, and the race counted again. Sheets that "
            "are out stay valid."
        )
    return report


def _spelt(label: Any) -> str:
    return quoted(_NEVER if label is None else label)


def _tabs(name: str) -> dict[str, Table]:
    """A file's tables: each tab of a workbook that has tickets, by name if there are several."""
    with local_file(name) as path:
        file = InputFile(path, lambda _: None)
        if file.head.startswith(WORKBOOKS):
            from urace.tables import read_tabs

            tabs, others = read_tabs(file.whole(), "ticket")
        else:
            tabs, others = {"": read_table(str(path), as_text=["label", "ticket"])}, []
    if not tabs:
        raise FileError(_NO_TICKETS)
    if others:
        tell(f"note: {name}: Tabs left out, as hidden or with no 'ticket': {listed(others, 15)}.")
    return tabs if others or len(tabs) > 1 else {"": tabs.popitem()[1]}


def _read(name: str, sheet: Table, race: LabelRace, entries: dict[int, _Entry]) -> str:
    """Add a sheet's labels to ``entries``, and say what was read."""
    for note in sheet.notes:
        tell(f"note: {name}: {note}")
    before, new, blank = race.labels, 0, set()
    for row, index, typed in _ticketed(sheet, race):
        if not typed:
            blank.add(row)
            continue
        entry = _Entry(_meant(sheet, index, typed, race), f"{name}: {sheet.where(index)}")
        new += row not in before and row not in entries
        if (other := entries.setdefault(row, entry)).label != entry.label:
            raise FileError(
                f"{sheet.where(index)} has the label {_spelt(entry.label)}, but the same ticket "
                f"has {_spelt(other.label)} in {other.place}. Make the two agree, or clear one."
            )
    return (
        f"{counted(new, 'new label')}, and {len(blank.difference(before, entries)):,} still blank."
    )


def _ticketed(sheet: Table, race: LabelRace) -> Iterator[tuple[int, int, str]]:
    """For each row of a sheet: its place in the pool, its place in the sheet, and its label."""
    if "ticket" not in map(folded, sheet.columns):
        raise FileError(_NO_TICKETS)
    label, ticket, ticket_of = sheet.find("label"), sheet.find("ticket"), _tickets(race)
    issued = {*race._source.asked.tolist(), *race.labels}
    for index, cells in enumerate(zip(sheet.columns[ticket], sheet.columns[label], strict=True)):
        code, typed = ("" if cell is None else str(cell).strip() for cell in cells)
        if not (code or typed):
            continue
        found = TICKET.fullmatch(code)
        if not found or code.lower() != ticket_of(row := int(found[1])):
            problem = f"{quoted(code)} is no ticket of this race: is the sheet from another one?"
            raise sheet.error(index, ticket, problem if code else "a label needs its ticket.")
        if row not in issued:
            problem = "this row has not been asked for. Is the state an older copy?"
            raise sheet.error(index, ticket, problem)
        yield row, index, typed


def _meant(sheet: Table, index: int, typed: str, race: LabelRace) -> Any:
    classes = race._source.pool.predictions.classes
    for text in (typed, typed.removeprefix("'")):  # an apostrophe keeps a cell from being a formula
        if (meant := class_of(text, classes)) is not None or text == _NEVER:
            return meant
    raise sheet.error(
        index,
        sheet.find("label"),
        f"{quoted(typed)} is none of the classes {listed(classes, 12)}. Leave the cell blank for "
        f"now, or type {_NEVER} if the row cannot be labelled.",
    )
