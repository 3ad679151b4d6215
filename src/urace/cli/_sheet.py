"""The sheet that people fill in with labels.

Each row has a *ticket*: its position in the pool, and a check that ties it to the race. Only the
tickets and the labels are read back, so a spreadsheet may do as it likes with the other cells.
"""

import hashlib
import json
import re
from argparse import Namespace
from collections.abc import Callable, Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import urace
from urace.cli._output import OutputError, tell
from urace.display.formats import as_csv, csv_cell
from urace.display.words import counted, listed, quoted
from urace.labelling import LabelRace
from urace.tables import (
    TICKET,
    WORKBOOKS,
    ClassNames,
    FileError,
    InputFile,
    Table,
    about_file,
    class_key,
    folded,
    local_file,
    looks_like_number,
    read_table,
    read_tabs,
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


def exchange_sheets(race: LabelRace, table: Table, state: Path, options: Namespace) -> None:
    """Read the sheets of --tell, save the race, and write the sheets of --export and --ask."""
    report = _take_sheets(options.tell, race, options.correct)
    if not (options.tell or race.done) and (waiting := len(race._source.open_rows)):
        tell(
            f"warning: {waiting:,} rows of earlier sheets have no label yet, and come first on any "
            "new sheet. A sheet that you have filled in counts only once you give it to --tell."
        )
    rows = race.ask(options.ask) if options.ask else np.empty(0, np.int64)
    if Path(options.export or "").suffix.lower() in (".xlsx", ".parquet", ".json", ".jsonl"):
        raise OutputError(f"--export {options.export}: it writes CSV, so end the name in .csv.")
    export = options.export and _new_file("--export", Path(options.export), state)
    numbered = (state.with_name(f"{state.stem}-{n}.csv") for n in range(1, 1_000_000))
    free = (p for p in numbered if not (p.exists() or (export and p.resolve() == export.resolve())))
    path = Path(options.out) if options.out else next(free)
    if len(rows):
        _new_file("--out", path, state, export)
    urace.save(race, state)  # first, so that no sheet ever holds a row that the race has not asked
    for line in report:
        tell(line)
    if export:
        _write_sheet(export, race, table, np.array(list(race.labels), np.int64))
        tell(f"Wrote every label so far to {export} ({len(race.labels):,} rows).")
    if len(rows):
        _write_sheet(path, race, table, rows)
        tell(f"Fill in the column 'label' of {path} ({len(rows):,} rows), and give it to --tell.")
    elif options.ask:
        tell("The race is over, so there is no new sheet.")


def _new_file(name: str, path: Path, *others: Path | None) -> Path:
    """``path``, once it is known that a sheet can be written there at no loss."""
    if path.exists():
        raise OutputError(f"{name} {path} exists, and may hold labels. Name another file.")
    if any(other and other.resolve() == path.resolve() for other in others):
        raise OutputError(f"{name} {path} is also named by another flag. Name another file.")
    if not path.parent.is_dir():
        raise OutputError(f"{name} {path}: there is no folder {path.parent}.")
    return path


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


def _write_sheet(path: Path, race: LabelRace, table: Table, rows: np.ndarray) -> None:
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


def _take_sheets(paths: list[str], race: LabelRace, may_correct: bool) -> list[str]:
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
    """The class that a cell means, however it was typed or saved; None for "cannot be labelled"."""
    classes = race._source.pool.predictions.classes
    for text in (typed, typed.removeprefix("'")):  # an apostrophe keeps a cell from being a formula
        # Letter case comes first, so that "TRUE" means the class "true" even beside a class 1.
        alike = [each for each in classes if folded(str(each)) == folded(text)] or classes
        if (code := ClassNames(map(str, alike)).find(text)) is not None:
            return alike[code]
        if text == _NEVER:
            return None
    raise sheet.error(
        index,
        sheet.find("label"),
        f"{quoted(typed)} is none of the classes {listed(classes, 12)}. Leave the cell blank for "
        f"now, or type {_NEVER} if the row cannot be labelled.",
    )
