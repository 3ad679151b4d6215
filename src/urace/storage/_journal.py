"""The journal of paid calls: JSON Lines, of which each is on disk before its value is used."""

import json
import os
import threading
from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple, Self

import filelock

from urace.storage._fingerprint import fingerprint
from urace.storage._lock import lock_beside

FORMAT = 1
_MARK = "urace_journal"


class Outcome(NamedTuple):
    """What one call gave: a number, or else the text of what it ``raised`` or ``returned``."""

    value: float | None = None
    raised: str | None = None
    returned: str | None = None


class Journal:
    """Opens or starts the journal of these items. A file that it refuses is left untouched."""

    def __init__(self, path: str | os.PathLike[str], items: Sequence[Any]) -> None:
        self._path = Path(path)
        self._header = {_MARK: FORMAT, "items": len(items), "sha256": fingerprint(items)}
        self._past: dict[tuple[str, int], list[Outcome]] = defaultdict(list)
        self._lock = threading.Lock()
        self._seed: int | None = None
        self._scorers_by_seed: dict[int | None, set[str]] = defaultdict(set)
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
        whole = self._replay(content)
        self._file = stack.enter_context(self._path.open("ab"))
        self._file.truncate(whole)
        if not whole:
            self._append(_line(self._header))
        elif not content[:whole].endswith(b"\n"):
            self._append(b"\n")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._close()

    def keep_seed(self, seed: int, names: list[str]) -> None:
        """Note the seed of the calls to come, and who races under it."""
        if seed != self._seed or not self._scorers_by_seed[seed].issuperset(names):
            self._seed = seed
            self._append(_line({"seed": seed, "scorers": names}))

    def newcomers(self, names: list[str], seed: int) -> list[str]:
        """Those of ``names`` that were absent when other scorers read the items in this order."""
        known = self._scorers_by_seed.get(seed) or self._scorers_by_seed.get(None) or names
        return [name for name in names if name not in known]

    def past(self, scorer: str, item: int) -> list[Outcome]:
        """What earlier runs paid for, in order."""
        return self._past.get((scorer, item), [])

    def record(self, scorer: str, item: int, outcome: Outcome) -> None:
        """Keep one call. Safe from any thread."""
        told = {key: value for key, value in outcome._asdict().items() if value is not None}
        self._append(_line({"scorer": scorer, "item": item, **told}))

    def _append(self, line: bytes) -> None:
        with self._lock:
            self._file.write(line)
            self._file.flush()
            os.fsync(self._file.fileno())

    def _replay(self, content: bytes) -> int:
        """Read the calls, and return how many bytes to keep: all but a line that was cut short."""
        if _line(self._header).startswith(content.rstrip(b"\0\n")):
            return 0
        lines = content.splitlines(keepends=True)
        written = [(number, line) for number, line in enumerate(lines, 1) if line.strip()]
        self._check_header(_parse(written[0][1]) if written else None)
        for number, line in written[1:]:
            entry = _parse(line)
            if _is_call(entry):
                outcome = Outcome(*map(entry.get, Outcome._fields))
                self._past[entry["scorer"], entry["item"]].append(outcome)
                self._scorers_by_seed[self._seed].add(entry["scorer"])
            elif _is_seed(entry):
                self._seed = entry["seed"]
                self._scorers_by_seed[self._seed].update(entry.get("scorers", ()))
            elif number == len(lines) and not line.endswith(b"\n"):
                return len(content) - len(line)
            else:
                raise ValueError(
                    f"Line {number} of the journal {self._path} is damaged. Remove that line, and "
                    "only its call will be paid for again."
                )
        return len(content)

    def _check_header(self, header: Any) -> None:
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
        if header.get("sha256") != self._header["sha256"]:
            raise ValueError(
                f"The journal {self._path} was kept for other items ({header.get('items')} of "
                "them), or for these in another order. Give the same items, or a new journal."
            )


def kept_seed(path: str | os.PathLike[str], default: int) -> int:
    """The last seed that the journal at ``path`` was used with."""
    lines = Path(path).read_bytes().splitlines() if Path(path).exists() else []
    return next((e["seed"] for e in map(_parse, reversed(lines)) if _is_seed(e)), default)


def _is_seed(entry: Any) -> bool:
    return isinstance(entry, dict) and isinstance(entry.get("seed"), int)


def _line(entry: dict[str, Any]) -> bytes:
    return json.dumps(entry, allow_nan=False).encode() + b"\n"


def _parse(line: bytes) -> Any:
    try:
        return json.loads(line.decode("utf-8-sig"))
    except ValueError:
        return None


def _is_call(entry: Any) -> bool:
    return (
        isinstance(entry, dict)
        and isinstance(entry.get("scorer"), str)
        and isinstance(entry.get("item"), int)
        and (
            isinstance(entry.get("value"), int | float) or "raised" in entry or "returned" in entry
        )
    )
