"""Several files as one table: their rows paired, and their candidates side by side."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import polars as pl

from urace._validation.ids import joinable_ids
from urace.display.words import counted, listed, quoted
from urace.tables._classes import ClassNames
from urace.tables._labels import GAP, as_keys, differ, joined_keys
from urace.tables._table import FileError, Table, about_file, first, folded


@dataclass
class Part:
    """One file's share of the table.

    ``candidates`` are headings of ``table``. ``roles`` gives the heading, if the file has one, for
    each column that all candidates share, such as the label. ``reasons`` says why each other column
    is no candidate. ``models`` are the headings that are known to be a model's own name.
    """

    file: str
    name: str
    table: Table
    candidates: list[str]
    roles: dict[str, str]
    reasons: dict[str, str] = field(default_factory=dict)
    models: list[str] = field(default_factory=list)

    @property
    def is_named(self) -> bool:
        """Whether the file itself names its candidates."""
        return self.table.is_log or set(self.candidates) <= set(self.models)


def set_keys(table: Table, names: Sequence[str]) -> None:
    """Know the table's rows by these columns."""
    table.keys = keys = joined_keys([table.columns[name] for name in names])
    if keys.has_nulls():
        raise table.error(first(keys.is_null()), names[0], "the identifier is missing.")
    if (again := ~keys.is_first_distinct()).any():
        key = keys[first(again)]
        raise table.error(
            first(again),
            names[0],
            f"{quoted(key)} comes again, after row {table.rows[first(keys == key)]}. Name the "
            "columns that tell the rows apart by --id A,B.",
        )
    question = next((name for name in table.columns if folded(name) == "question"), None)
    if question is not None and table.columns[question].dtype == pl.String:
        table.questions = as_keys(table.columns[question])


def join(parts: Sequence[Part], drop_missing: bool, classes: ClassNames | None) -> Table:
    """The candidates of all parts, and each shared column under its role's first heading."""
    common = [note for note in parts[0].table.notes if all(note in p.table.notes for p in parts)]
    notes = [f"Each file: {note}" for note in common]
    notes += [f"{p.file}: {note}" for p in parts for note in p.table.notes if note not in common]
    indices = _pair_rows(parts, drop_missing, notes)
    height = len(indices[0])
    joined = Table({}, range(1, height + 1), notes=notes, is_log=parts[0].table.is_log)
    origins: dict[str, tuple[Part, np.ndarray, str]] = {}
    asked = [(p, at, p.table.questions) for p, at in zip(parts, indices, strict=True)]
    _refuse_other_questions([(p, at, cells) for p, at, cells in asked if cells is not None])
    for role in dict.fromkeys(role for part in parts for role in part.roles):
        having = [
            (p, at, p.roles[role]) for p, at in zip(parts, indices, strict=True) if role in p.roles
        ]
        _refuse_disagreement(having, classes if role == "label" else None)
        origins[having[0][2]] = having[0]
    for part, at, names in zip(parts, indices, _names(parts, list(origins)), strict=True):
        joined.of_file[str(Path(part.file))] = names
        for heading, name in zip(part.candidates, names, strict=True):
            if name in origins:
                raise FileError(f"two candidates would be named {quoted(name)}: rename a file.")
            origins[name] = (part, at, heading)
            joined.class_headings[name] = part.table.class_headings.get(heading, [])
            if heading in part.table.costs:
                joined.costs[name] = part.table.costs[heading]
    joined.columns = {
        name: part.table.columns[heading].gather(at)
        for name, (part, at, heading) in origins.items()
    }

    def place(row: int, name: str | None) -> str:
        part, at, heading = origins.get(name or "", (parts[0], indices[0], None))
        where = part.table.where(int(at[row - 1]), heading)
        return where if name else f"{where} of {part.file}"

    joined.place = place
    joined.files = {name: part.file for name, (part, _, _) in origins.items()}
    return joined


def _names(parts: Sequence[Part], taken: list[str]) -> list[list[str]]:
    """A file's only candidate goes by the file's name, unless the file names its model."""
    wanted = [
        [p.name] if len(p.candidates) == 1 and not p.is_named else p.candidates for p in parts
    ]
    counts = Counter([*taken, *(name for names in wanted for name in names)])
    for at, part in enumerate(parts):
        if any(counts[name] > 1 for name in wanted[at]):
            is_one_model = len(part.candidates) == 1 and part.is_named
            longer = [f"{part.name}: {heading}" for heading in part.candidates]
            wanted[at] = [part.name] if is_one_model else longer
    return wanted


def _pair_rows(parts: Sequence[Part], drop_missing: bool, notes: list[str]) -> list[np.ndarray]:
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


def _refuse_other_questions(asked: Sequence[tuple[Part, np.ndarray, pl.Series]]) -> None:
    for part, at, questions in asked[1:]:
        leader, its_at, its_questions = asked[0]
        if part.table.keys is None or part.table.is_log != leader.table.is_log:
            continue
        if (differs := questions.gather(at) != its_questions.gather(its_at)).any():
            item = part.table.keys[int(at[first(differs)])]
            with about_file(part.file):
                raise FileError(f"item {quoted(item)} is another question than in {leader.file}.")


def _refuse_disagreement(
    having: Sequence[tuple[Part, np.ndarray, str]], classes: ClassNames | None
) -> None:
    """A column that several files hold, such as the label, must be the same in all of them."""
    cells = [part.table.columns[name].gather(at) for part, at, name in having]
    for (part, at, name), its in zip(having[1:], cells[1:], strict=True):
        differs = (
            classes.codes(its) != classes.codes(cells[0]) if classes else differ(its, cells[0])
        )
        if differs.any():
            index, keys = int(differs.argmax()), part.table.keys
            item = "the row" if keys is None else f"item {quoted(keys[int(at[index])])}"
            here, there = (quoted(each.cast(pl.String)[index] or "") for each in (its, cells[0]))
            problem = (
                f"{item} has {here} here, but {there} "
                f"in {having[0][0].file}; {counted(int(differs.sum()), 'row')} in all disagree."
            )
            if keys is None:
                problem += " To pair rows that are in another order, name their identifier by --id."
            with about_file(part.file):
                raise part.table.error(int(at[index]), name, problem)
