"""The journal of paid calls: JSON Lines, of which each is on disk before its value is used.

It names items by a digest that is the same in every process, and must never change.
"""

import dataclasses
import enum
import hashlib
import json
import os
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence, Set
from numbers import Integral
from pathlib import Path, PurePath
from typing import Any, NamedTuple

import numpy as np

from urace._files import Entry, JournalFile, parse_line, read_lines
from urace.race import LAST_ROW, NO_END


class Outcome(NamedTuple):
    """What one call gave: a number, or else the text of what it ``raised`` or ``returned``.

    ``cost`` is what it said that it cost. It is ``late`` if it came after the call had timed out.
    It is ``final`` if it raised what no retry can cure.
    """

    value: float | None = None
    raised: str | None = None
    returned: str | None = None
    cost: float | None = None
    late: bool | None = None
    final: bool | None = None


class Journal(JournalFile):
    """Opens or starts a journal for these items. A file that it refuses is left untouched.

    Its methods know an item by its place in ``items``, and the file knows it by its contents.

    Attributes
    ----------
    raced_in_another_set : whether some of the items were called as part of other items, or in
        another order
    stakes : those that its races use. Other stakes would stop elsewhere, and pay for other calls.
    """

    MARK, FORMAT = "urace_journal", 3
    WORK = "call will be paid for"
    IN_USE = (
        "Another race is using the journal {}, and both would pay for the same calls. Wait for it "
        "to end, or give this race a journal of its own."
    )
    FOREIGN = "{} is not a urace journal (those are JSON Lines in UTF-8). Give journal= a new file."

    def __init__(self, path: str | os.PathLike[str], items: Sequence[Any]) -> None:
        super().__init__(path)
        self._texts = texts(items)
        self._keys = item_keys(self._texts)
        self._set = {"items": len(items), "sha256": fingerprint(self._texts)}
        self._past: dict[tuple[str, str], list[Outcome]] = defaultdict(list)
        self._run: Entry = {}
        self._scorers_by_seed: dict[int | None, set[str]] = defaultdict(set)
        self.raced_in_another_set = False
        self.stakes = LAST_ROW

    def _load(self) -> None:
        if self._header:
            self.stakes = self._header.get("stakes", NO_END)
        if self.stakes not in (LAST_ROW, NO_END):
            raise ValueError(
                f"The journal {self._path} is marked for the stakes {self.stakes!r}, which this "
                "urace does not know. Upgrade it, or give journal= a new file."
            )
        entries = self._read(lambda entry: self._is_call(entry) or _is_run(entry))
        if self._header.get(self.MARK) == 1:
            entries = self._from_format_1(entries)
            self._rewrite(entries)
        self._replay(entries)
        self._open(stakes=self.stakes)

    def newcomers(self, names: list[str], seed: int) -> list[str]:
        """Those of ``names`` that were absent when other scorers read the items in this order."""
        known = self._scorers_by_seed.get(seed) or self._scorers_by_seed.get(None) or names
        return [name for name in names if name not in known]

    def begin(self, names: list[str], seed: int, rule: str) -> None:
        """Note who makes the calls to come, on which items, with what seed and by what rule."""
        run = {"seed": seed, "scorers": names, **self._set, "rule": rule}
        if run != {"rule": rule, **self._run}:  # formats 1 and 2 name no rule
            self._append([run])

    def past(self, scorer: str, item: int) -> list[Outcome]:
        """What earlier runs paid for, in order."""
        return self._past.get((scorer, self._keys[item]), [])

    def record(self, scorer: str, items: list[int], outcomes: list[Outcome]) -> None:
        """Keep one call's outcome on each item. Safe from any thread, and idle once closed."""
        self._append(
            {"scorer": scorer, "item": self._keys[item]}
            | {key: value for key, value in outcome._asdict().items() if value is not None}
            for item, outcome in zip(items, outcomes, strict=True)
        )

    def _is_call(self, entry: Any) -> bool:
        if not (isinstance(entry, dict) and isinstance(entry.get("scorer"), str)):
            return False
        item, count = entry.get("item"), self._header.get("items")
        if self._header[self.MARK] == 1:
            is_item = isinstance(item, int) and isinstance(count, int) and 0 <= item < count
        else:
            is_item = isinstance(item, str)
        failures = [entry.get(key) for key in ("raised", "returned")]
        return (
            is_item
            and isinstance(entry.get("cost", 0), int | float)
            and isinstance(entry.get("value", 0), int | float)
            and ("value" in entry or any(isinstance(text, str) for text in failures))
        )

    def _from_format_1(self, entries: list[Entry]) -> list[Entry]:
        """Format 1 knows items by their places, so its items must be the first of these."""
        count, digest = self._header.get("items"), self._header.get("sha256")
        if not isinstance(count, int) or digest != fingerprint(self._texts[:count]):
            raise ValueError(
                f"The journal {self._path} was kept by an earlier urace for other items ({count} "
                "of them), or for these in another order. Race those items once, which costs "
                "nothing that it holds, and it will serve any others. Or give a new journal."
            )
        kept = {"items": count, "sha256": digest}
        return [{"seed": None, "scorers": [], **kept}] + [
            entry | (kept if _is_run(entry) else {"item": self._keys[entry["item"]]})
            for entry in entries
        ]

    def _replay(self, entries: list[Entry]) -> None:
        keys = set(self._keys)
        for entry in entries:
            if _is_run(entry):
                self._run = entry
            is_this_set = self._run.get("sha256") in (None, self._set["sha256"])
            if is_this_set:
                names = entry["scorers"] if _is_run(entry) else [entry["scorer"]]
                self._scorers_by_seed[self._run.get("seed")].update(names)
            if not _is_run(entry) and entry["item"] in keys:
                outcome = Outcome(*map(entry.get, Outcome._fields))
                self._past[entry["scorer"], entry["item"]].append(outcome)
                self.raced_in_another_set |= not is_this_set


def kept_seed(path: str | os.PathLike[str], default: int) -> int:
    """The last seed that the journal at ``path`` was used with."""
    entries = map(parse_line, reversed(read_lines(Path(path))))
    seeds = (entry["seed"] for entry in entries if _is_run(entry))
    return next((seed for seed in seeds if seed is not None), default)


def _is_run(entry: Any) -> bool:
    return (
        isinstance(entry, dict)
        and isinstance(entry.get("seed", ""), int | None)
        and isinstance(entry.get("scorers"), list)
        and all(isinstance(name, str) for name in entry["scorers"])
    )


def fingerprint(contents: Sequence[str]) -> str:
    """SHA-256 of the items' ``texts``, in their order."""
    digest = hashlib.sha256()
    for text in contents:
        digest.update(text.encode() + b"\n")
    return digest.hexdigest()


def item_keys(contents: Sequence[str]) -> list[str]:
    """A name for each item, from its text. Identical ones are told apart by a count from 0."""
    seen: Counter[str] = Counter()
    keys = []
    for text in contents:
        digest = hashlib.sha256(text.encode()).hexdigest()[:24]
        keys.append(f"{digest}-{seen[digest]}")
        seen[digest] += 1
    return keys


def texts(items: Sequence[Any]) -> list[str]:
    """Each item's contents, as a line of JSON."""
    lines = []
    for index, item in enumerate(items):
        try:
            lines.append(_text(item))
        except (TypeError, RecursionError) as error:
            raise TypeError(
                f"A journal must recognise its items in a later run, but item {index} (a "
                f"{type(item).__name__}) has no stable contents. Race over their names or numbers, "
                "and look each up in the scorer."
            ) from error
    return lines


def _text(item: Any) -> str:
    return json.dumps(_contents(item))


def _contents(item: Any) -> Any:
    if isinstance(item, enum.Enum):
        return {"enum": item.name}
    if item is None or isinstance(item, str | bool | float):
        return item
    if isinstance(item, Integral):
        return int(item)
    if isinstance(item, bytes | bytearray):
        return {"bytes": hashlib.sha256(item).hexdigest()}
    if isinstance(item, PurePath):
        return item.as_posix()
    if isinstance(item, Mapping):
        return {"map": sorted(map(_text, item.items()))}
    if isinstance(item, Set):
        return {"set": sorted(map(_text, item))}
    if isinstance(item, Sequence):
        return [_contents(part) for part in item]
    if hasattr(item, "__array__") or hasattr(item, "__array_interface__"):
        array = np.asarray(item)
        if array.ndim and array.dtype.kind in "biuf":
            return {"array": [array.dtype.str, array.shape, _contents(array.tobytes())]}
        if array.ndim or isinstance(item, np.generic | np.ndarray):
            return _contents(array.tolist())
    if dataclasses.is_dataclass(item):
        return _contents({f.name: getattr(item, f.name) for f in dataclasses.fields(item)})
    if getattr(item, "__dict__", None) and not callable(item):
        return _contents(vars(item))
    if " at 0x" in repr(item):
        raise TypeError("only an address tells this object from another")
    return {"text": str(item)}  # dates, decimals, identifiers
