"""Several files as one table: their rows paired, and their candidates side by side."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from urace._validation.ids import joinable_ids
from urace.display.words import counted, listed, quoted
from urace.tables._classes import GAP, ClassNames, differ
from urace.tables._score_table import ScoreTable
from urace.tables._table import FileError, Table, about_file, first


class _Source(NamedTuple):
    """Where a column of the joined table comes from: a file, its rows in turn, and a heading."""

    part: ScoreTable
    rows: np.ndarray
    heading: str

    def cells(self) -> pl.Series:
        return self.part.table.columns[self.heading].gather(self.rows)


def join(parts: Sequence[ScoreTable], drop_missing: bool, classes: ClassNames | None) -> Table:
    """The candidates of all files, and each shared column under its role's first heading."""
    common = [note for note in parts[0].table.notes if all(note in p.table.notes for p in parts)]
    notes = [f"Each file: {note}" for note in common]
    notes += [f"{p.file}: {note}" for p in parts for note in p.table.notes if note not in common]
    paired = list(zip(parts, _pair_rows(parts, drop_missing, notes), strict=True))
    _refuse_other_questions(paired)
    joined = Table({}, range(1, len(paired[0][1]) + 1), notes=notes, is_log=parts[0].table.is_log)
    sources: dict[str, _Source] = {}
    for role in dict.fromkeys(role for part in parts for role in part.roles):
        lead, *rest = (_Source(p, rows, p.roles[role]) for p, rows in paired if role in p.roles)
        for other in rest:
            _refuse_disagreement(lead, other, classes if role == "label" else None)
        sources[lead.heading] = lead
    for (part, rows), names in zip(paired, _names(parts, list(sources)), strict=True):
        joined.of_file[str(Path(part.file))] = names
        for heading, name in zip(part.candidates, names, strict=True):
            if name in sources:
                raise FileError(f"two candidates would be named {quoted(name)}: rename a file.")
            sources[name] = _Source(part, rows, heading)
            joined.class_headings[name] = part.table.class_headings.get(heading, [])
            if heading in part.table.costs:
                joined.costs[name] = part.table.costs[heading]

    def place(row: int, name: str | None) -> str:
        part, rows, heading = sources.get(name or "", (*paired[0], None))
        where = part.table.where(int(rows[row - 1]), heading)
        return where if name else f"{where} of {part.file}"

    joined.place = place
    joined.columns = {name: source.cells() for name, source in sources.items()}
    joined.files = {name: source.part.file for name, source in sources.items()}
    joined.like_weights = list(dict.fromkeys(n for part in parts for n in part.table.like_weights))
    return joined


def _names(parts: Sequence[ScoreTable], taken: list[str]) -> list[list[str]]:
    """A file's only candidate goes by the file's name, unless the file names its model."""
    is_named = [p.table.is_log or set(p.candidates) <= set(p.models) for p in parts]
    wanted = [
        [part.name] if len(part.candidates) == 1 and not is_named[at] else part.candidates
        for at, part in enumerate(parts)
    ]
    counts = Counter([*taken, *(name for names in wanted for name in names)])
    for at, part in enumerate(parts):
        if any(counts[name] > 1 for name in wanted[at]):
            is_one_model = len(part.candidates) == 1 and is_named[at]
            longer = [f"{part.name}: {heading}" for heading in part.candidates]
            wanted[at] = [part.name] if is_one_model else longer
    return wanted


def _pair_rows(
    parts: Sequence[ScoreTable], drop_missing: bool, notes: list[str]
) -> list[np.ndarray]:
    """For each part, the index of its row for each row of the joined table."""
    keys = [part.table.keys for part in parts if part.table.keys is not None]
    files = listed([part.file for part in parts])
    if len(keys) < len(parts):
        heights = [len(part.table.rows) for part in parts]
        if len(set(heights)) > 1 or not all("label" in part.roles for part in parts):
            reason = "not all have labels to check their order by"
            if len(set(heights)) > 1:
                reason = f"they hold {' and '.join(f'{height:,}' for height in heights)} rows"
            raise FileError(
                f"their rows cannot be paired: they share no identifier, and {reason}. Name a "
                "column that tells the rows apart by --id."
            )
        notes.insert(0, f"Joined {files} by position, as their labels agree row for row.")
        return [np.arange(heights[0])] * len(parts)
    keys = joinable_ids(keys)
    every = pl.concat(keys).unique(maintain_order=True)
    found = [every.replace_strict(each, np.arange(len(each)), default=GAP) for each in keys]
    indices = np.array([each.to_numpy() for each in found])
    shared = (indices != GAP).all(axis=0)
    if not shared.all():
        lacks = "; ".join(
            f"{part.file} lacks {len(absent):,} ({listed(absent[:4].to_list(), 5)}"
            f"{', and more' if len(absent) > 4 else ''})"
            for part, at in zip(parts, indices, strict=True)
            if len(absent := every.filter(pl.Series(at == GAP)))
        )
        if not shared.any():
            raise FileError(f"no item is in every file: {lacks}.")
        if not drop_missing:
            raise FileError(
                f"their items differ: {lacks}. Give --drop-missing to keep the "
                f"{int(shared.sum()):,} that they have in common."
            )
        notes.append(f"Dropped {counted(int((~shared).sum()), 'item')} not in every file: {lacks}.")
    notes.insert(0, f"Joined {files} on {parts[0].table.key_name}.")
    return list(indices[:, shared])


def _refuse_other_questions(paired: Sequence[tuple[ScoreTable, np.ndarray]]) -> None:
    asked = [(part, rows, part.table.questions) for part, rows in paired]
    having = [(part, rows, cells[rows]) for part, rows, cells in asked if cells is not None]
    for part, rows, questions in having[1:]:
        lead, _, expected = having[0]
        if part.table.keys is None or part.table.is_log != lead.table.is_log:
            continue
        if (differs := questions != expected).any():
            item = part.table.keys[int(rows[first(differs)])]
            with about_file(part.file):
                raise FileError(f"item {quoted(item)} is another question than in {lead.file}.")


def _refuse_disagreement(lead: _Source, other: _Source, classes: ClassNames | None) -> None:
    """A column that several files hold, such as the label, must be the same in all of them."""
    cells, expected, table = other.cells(), lead.cells(), other.part.table
    differs = (
        classes.codes(cells) != classes.codes(expected) if classes else differ(cells, expected)
    )
    if not differs.any():
        return
    index = int(differs.argmax())
    row = int(other.rows[index])
    item = "the row" if table.keys is None else f"item {quoted(table.keys[row])}"
    here, there = (quoted(each.cast(pl.String)[index] or "") for each in (cells, expected))
    count = counted(int(differs.sum()), "row")
    problem = f"{item} has {here} here, but {there} in {lead.part.file}; {count} in all disagree."
    if table.keys is None:
        problem += " To pair rows that are in another order, name their identifier by --id."
    with about_file(other.part.file):
        raise table.error(row, other.heading, problem)
