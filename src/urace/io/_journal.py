"""The journal of paid calls: JSON Lines, of which each is on disk before its value is used."""

import json
import os
import threading
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

from urace.io._fingerprint import fingerprint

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
        content = self._path.read_bytes() if self._path.exists() else b""
        whole = self._replay(content)
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self._file = self._path.open("ab")
        self._file.truncate(whole)
        if not whole:
            self._append(_line(self._header))
        elif not content[:whole].endswith(b"\n"):
            self._append(b"\n")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._file.close()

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
