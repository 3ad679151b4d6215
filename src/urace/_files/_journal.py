"""What both journals share: a locked file of JSON Lines, which a kill may cut short anywhere."""

import json
import os
import threading
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, ClassVar, Self

import filelock

from urace._files._lock import lock_beside, replacing

Entry = dict[str, Any]


class JournalFile:
    """A header line, and then entries, each of which is on disk before its value is used.

    Use it in a ``with`` block, which holds the lock. Nothing is written before ``_open`` or
    ``_rewrite``, so a subclass that checks the file first leaves one that it refuses untouched.
    """

    MARK: ClassVar[str]  # the header's first key, whose value is the file's format
    FORMAT: ClassVar[int]  # the newest
    WORK: ClassVar[str]  # what an entry saves, as in "only its ... again"
    IN_USE: ClassVar[str]  # two errors, each with a place for the path
    FOREIGN: ClassVar[str]

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path = Path(path)
        self._writing, self._syncing = threading.Lock(), threading.Lock()
        self._written = self._synced = 0

    def __enter__(self) -> Self:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack:
            try:
                stack.enter_context(lock_beside(self._path, wait=False))
            except filelock.Timeout:
                raise RuntimeError(self.IN_USE.format(self._path)) from None
            self._held = stack
            self._lines = read_lines(self._path)
            self._header = self._read_header()
            self._load()
            self._held = stack.pop_all()
        return self

    def __exit__(self, *error: object) -> None:
        with self._syncing, self._writing:
            self._held.close()

    def _load(self) -> None:
        """A subclass's first step, once the lock is held and the header is read."""

    def _read_header(self) -> Entry:
        """The header. It is empty if the file is new, or was cut short within its first line."""
        first, *others = [line for line in self._lines if line.strip()] or [b""]
        header, opening = parse_line(first), f'{{"{self.MARK}"'.encode()
        is_torn = header is None and opening.startswith(first.rstrip(b"\0\n")[: len(opening)])
        if is_torn and not others:
            self._lines = []
            return {}
        if not (isinstance(header, dict) and isinstance(header.get(self.MARK), int)):
            raise ValueError(self.FOREIGN.format(self._path))
        if header[self.MARK] > self.FORMAT:
            raise ValueError(
                f"The journal {self._path} has format {header[self.MARK]}, from a newer urace. "
                f"This one reads up to format {self.FORMAT}: upgrade it."
            )
        return header

    def _read(self, is_sound: Callable[[Any], bool]) -> list[Entry]:
        """The entries after the header. A last line that was cut short is dropped."""
        entries = []
        written = [(number, line) for number, line in enumerate(self._lines, 1) if line.strip()]
        for number, line in written[1:]:
            if is_sound(entry := parse_line(line)):
                entries.append(entry)
            elif not line.endswith((b"\n", b"\r")):
                self._lines.pop()
            else:
                raise ValueError(
                    f"Line {number} of the journal {self._path} is damaged. Remove that line, and "
                    f"only its {self.WORK} again."
                )
        return entries

    def _rewrite(self, entries: list[Entry]) -> None:
        """Replace the file, in one step, by these entries under a header of the newest format."""
        self._header = {self.MARK: self.FORMAT}
        self._lines = [_line(entry) for entry in (self._header, *entries)]
        with replacing(self._path) as file:
            file.writelines(self._lines)

    def _open(self, **header: Any) -> None:
        """Get ready to append after what ``_read`` kept. A new file gets this header."""
        self._file = self._held.enter_context(self._path.open("ab"))
        self._file.truncate(sum(map(len, self._lines)))
        if not self._header:
            self._append([{self.MARK: self.FORMAT, **header}])
        elif not self._lines[-1].endswith((b"\n", b"\r")):
            self._file.write(b"\n")
        del self._lines

    def _append(self, entries: Iterable[Entry]) -> None:
        """Put entries on disk. Safe from any thread, and does nothing once the file is closed."""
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


def read_lines(path: Path) -> list[bytes]:
    """A journal's lines, with their ends; none if there is no file yet."""
    return path.read_bytes().splitlines(keepends=True) if path.exists() else []


def parse_line(line: bytes) -> Any:
    """A line's JSON, or None if it is not JSON."""
    try:
        return json.loads(line.decode("utf-8-sig"))
    except ValueError:
        return None


def _line(entry: Entry) -> bytes:
    return json.dumps(entry, allow_nan=False).encode() + b"\n"
