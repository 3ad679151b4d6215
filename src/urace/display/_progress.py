"""One line on standard error that says how far long work has come."""

import os
import sys
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self, TextIO

from urace.display.words import duration

QUIET_SECONDS = 1.0  # work that ends sooner shows nothing, unless progress is True
REDRAW_SECONDS = 0.2
LOG_SECONDS = 10.0  # between lines, where a line cannot be redrawn
BAR_CELLS = 20


class ProgressBar:
    """Call ``update`` as often as you like: it costs one look at the clock between redraws.

    It redraws with a carriage return, which terminals and notebooks both honour, so it needs no
    widget, thread or colour.
    """

    def __init__(self, stream: TextIO | None, total: int | None, unit: str, delay: float) -> None:
        self._stream = stream
        self._total = total
        self._unit = unit
        self._redraws = stream is not None and _is_watched(stream)
        now = time.monotonic()
        self._due = now + delay
        self._recent = deque([(now, 0)], maxlen=25)  # the pace quickens as candidates leave
        self._drawn = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._drawn:
            self._write("\r" + " " * self._drawn + "\r")

    def update(self, done: int, survivors: int | None = None) -> None:
        """Report that ``done`` units are finished in all, with ``survivors`` still in the race."""
        if self._stream is None or (now := time.monotonic()) < self._due:
            return
        self._due = now + (REDRAW_SECONDS if self._redraws else LOG_SECONDS)
        self._recent.append((now, done))
        line = self._line(done, survivors)
        if self._redraws:
            line = line[: _width(self._stream) - 1]  # a wrapped line cannot be erased
            self._write("\r" + line.ljust(self._drawn))
            self._drawn = len(line)
        else:
            self._write(line + "\n")

    def _line(self, done: int, survivors: int | None) -> str:
        parts = [f"{done:,}{f'/{self._total:,}' if self._total else ''} {self._unit}"]
        if survivors is not None:
            parts.append(f"{survivors:,} in the race")
        if not self._total:
            return ", ".join(parts)
        (then, before), (now, _) = self._recent[0], self._recent[-1]
        if done > before:
            left = max(self._total - done, 0) * (now - then) / (done - before)
            parts.append(
                f"up to {duration(max(round(left), 1))} left"
            )  # a race may end before its rows do
        filled = min(BAR_CELLS * done // self._total, BAR_CELLS)
        return f"[{'#' * filled:-<{BAR_CELLS}}] " + ", ".join(parts)

    def _write(self, text: str) -> None:
        if self._stream is None:
            return
        try:
            self._stream.write(text)
            self._stream.flush()
        except (OSError, ValueError):  # a closed terminal must not cost the user the race
            self._stream = None


def progress_bar(progress: bool | str, total: int | None, unit: str) -> ProgressBar:
    """A bar to use in a ``with`` block: always, never, or ("auto") for long, watched work."""
    if not (isinstance(progress, bool) or (isinstance(progress, str) and progress == "auto")):
        raise ValueError(f"progress must be True, False or 'auto'; got {progress!r}.")
    if progress == "auto":
        stream = sys.stderr if _is_watched(sys.stderr) else None
        return ProgressBar(stream, total, unit, QUIET_SECONDS)
    return ProgressBar(sys.stderr if progress else None, total, unit, 0.0)


@contextmanager
def stopwatch(work: str) -> Iterator[None]:
    """Count the seconds of long, watched work that cannot say how far it has come."""
    start, finished = time.monotonic(), threading.Event()

    def tick() -> None:
        with progress_bar("auto", None, f"s spent {work}") as bar:
            while not finished.wait(REDRAW_SECONDS):
                bar.update(int(time.monotonic() - start))

    clock = threading.Thread(target=tick, daemon=True)
    clock.start()
    try:
        yield
    finally:
        finished.set()
        clock.join()


def _width(stream: TextIO) -> int:
    try:
        return os.get_terminal_size(stream.fileno()).columns or 80
    except (OSError, ValueError):
        return 80


def _is_watched(stream: TextIO | None) -> bool:
    """Whether the stream is a terminal or a notebook's cell."""
    if type(stream).__module__.startswith("ipykernel"):
        return True
    try:
        return stream is not None and stream.isatty() and os.environ.get("TERM") != "dumb"
    except (AttributeError, ValueError):
        return False
