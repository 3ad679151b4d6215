"""The journal of paid calls: JSON Lines, of which each is on disk before its value is used."""

import json
import os
import threading
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple, Self

import filelock

from urace._files import lock_beside, replacing
from urace.calls._fingerprint import fingerprint, item_keys, texts

FORMAT = 2
_MARK = "urace_journal"

_Entry = dict[str, Any]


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


class Journal:
    """Opens or starts a journal for these items. A file that it refuses is left untouched.

    Its methods know an item by its place in ``items``, and the file knows it by its contents.

    Attributes
    ----------
    raced_in_another_set : whether some of the items were called as part of other items, or in
        another order
    """

    def __init__(self, path: str | os.PathLike[str], items: Sequence[Any]) -> None:
        self._path = Path(path)
        self._texts = texts(items)
        self._keys = item_keys(self._texts)
        self._set = {"items": len(items), "sha256": fingerprint(self._texts)}
        self._past: dict[tuple[str, str], list[Outcome]] = defaultdict(list)
        self._run: _Entry = {}
        self._scorers_by_seed: dict[int | None, set[str]] = defaultdict(set)
        self.raced_in_another_set = False
        self._writing, self._syncing = threading.Lock(), threading.Lock()
        self._written = self._synced = 0
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack:
            try:
                stack.enter_context(lock_beside(self._path, wait=False))
            except filelock.Timeout:
                raise RuntimeError(
                    f"Another race is using the journal {self._path}, and both would pay for the "
                    "same calls. Wait for it to end, or give this race a journal of its own."
                ) from None
            self._open(stack)
            self._close = stack.pop_all().close

    def _open(self, stack: ExitStack) -> None:
        content = self._path.read_bytes() if self._path.exists() else b""
        entries, whole = self._read(content)
        if entries and entries[0][_MARK] == 1:
            entries = self._from_format_1(entries)
            content = b"".join(map(_line, entries))
            with replacing(self._path) as file:
                whole = file.write(content)
        self._replay(entries[1:])
        self._file = stack.enter_context(self._path.open("ab"))
        self._file.truncate(whole)
        if not whole:
            self._append([{_MARK: FORMAT}])
        elif not content[:whole].endswith(b"\n"):
            self._file.write(b"\n")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        with self._syncing, self._writing:
            self._close()

    def newcomers(self, names: list[str], seed: int) -> list[str]:
        """Those of ``names`` that were absent when other scorers read the items in this order."""
        known = self._scorers_by_seed.get(seed) or self._scorers_by_seed.get(None) or names
        return [name for name in names if name not in known]

    def begin(self, names: list[str], seed: int) -> None:
        """Note who makes the calls to come, on which items, and with what seed."""
        if (run := {"seed": seed, "scorers": names, **self._set}) != self._run:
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

    def _append(self, entries: Iterable[_Entry]) -> None:
        lines = b"".join(map(_line, entries))
        with self._writing:
            if self._file.closed:
                return
            self._file.write(lines)
            self._file.flush()
            mine = self._written = self._written + 1
        with self._syncing:  # one sync serves all the threads that wrote while they waited here
            if self._synced < mine and not self._file.closed:
                written = self._written
                os.fsync(self._file.fileno())
                self._synced = written

    def _read(self, content: bytes) -> tuple[list[_Entry], int]:
        """The entries, and how many bytes to keep: all but a line that was cut short."""
        first = content.rstrip(b"\0\n")
        if any(_line(head).startswith(first) for head in ({_MARK: FORMAT}, {_MARK: 1} | self._set)):
            return [], 0
        lines = content.splitlines(keepends=True)
        written = [(number, line) for number, line in enumerate(lines, 1) if line.strip()]
        entries = [self._checked_header(_parse(written[0][1]) if written else None)]
        for number, line in written[1:]:
            if _is_call(entry := _parse(line), entries[0]) or _is_run(entry):
                entries.append(entry)
            elif number == len(lines) and not line.endswith(b"\n"):
                return entries, len(content) - len(line)
            else:
                raise ValueError(
                    f"Line {number} of the journal {self._path} is damaged. Remove that line, and "
                    "only its call will be paid for again."
                )
        return entries, len(content)

    def _checked_header(self, header: Any) -> _Entry:
        if not (isinstance(header, dict) and isinstance(header.get(_MARK), int)):
            raise ValueError(
                f"{self._path} is not a urace journal (those are JSON Lines in UTF-8). "
                "Give journal= a new file."
            )
        if header[_MARK] > FORMAT:
            raise ValueError(
                f"The journal {self._path} has format {header[_MARK]}, from a newer urace. "
                f"This one reads up to format {FORMAT}: upgrade it."
            )
        return header

    def _from_format_1(self, entries: list[_Entry]) -> list[_Entry]:
        """Format 1 knows items by their places, so its items must be the first of these."""
        count, digest = entries[0].get("items"), entries[0].get("sha256")
        if not isinstance(count, int) or digest != fingerprint(self._texts[:count]):
            raise ValueError(
                f"The journal {self._path} was kept by an earlier urace for other items ({count} "
                "of them), or for these in another order. Race those items once, which costs "
                "nothing that it holds, and it will serve any others. Or give a new journal."
            )
        kept = {"items": count, "sha256": digest}
        return [{_MARK: FORMAT}, {"seed": None, "scorers": [], **kept}] + [
            entry | (kept if _is_run(entry) else {"item": self._keys[entry["item"]]})
            for entry in entries[1:]
        ]

    def _replay(self, entries: list[_Entry]) -> None:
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
    lines = Path(path).read_bytes().splitlines() if Path(path).exists() else []
    seeds = (entry["seed"] for entry in map(_parse, reversed(lines)) if _is_run(entry))
    return next((seed for seed in seeds if seed is not None), default)


def _line(entry: _Entry) -> bytes:
    return json.dumps(entry, allow_nan=False).encode() + b"\n"


def _parse(line: bytes) -> Any:
    try:
        return json.loads(line.decode("utf-8-sig"))
    except ValueError:
        return None


def _is_run(entry: Any) -> bool:
    return (
        isinstance(entry, dict)
        and isinstance(entry.get("seed", ""), int | None)
        and isinstance(entry.get("scorers"), list)
        and all(isinstance(name, str) for name in entry["scorers"])
    )


def _is_call(entry: Any, header: _Entry) -> bool:
    if not (isinstance(entry, dict) and isinstance(entry.get("scorer"), str)):
        return False
    item, count = entry.get("item"), header.get("items")
    if header[_MARK] == 1:
        is_item = isinstance(item, int) and isinstance(count, int) and 0 <= item < count
    else:
        is_item = isinstance(item, str)
    told = [entry.get(key) for key in ("raised", "returned")]
    return (
        is_item
        and isinstance(entry.get("cost", 0), int | float)
        and isinstance(entry.get("value", 0), int | float)
        and ("value" in entry or any(isinstance(text, str) for text in told))
    )
