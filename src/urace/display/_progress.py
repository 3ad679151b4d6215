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


class StatusLine:
    """The line, to use in a ``with`` block: always, never, or ("auto") for long, watched work.

    It redraws with a carriage return, which terminals and notebooks both honour, so it needs no
    widget, thread or colour. A log gets whole lines.
    """

    def __init__(self, progress: bool | str) -> None:
        is_auto = isinstance(progress, str) and progress == "auto"
        if not (is_auto or isinstance(progress, bool)):
            raise ValueError(f"progress must be True, False or 'auto'; got {progress!r}.")
        self._stream = sys.stderr
        self._redraws = _is_watched(self._stream)
        self._is_on = self._redraws if is_auto else bool(progress) and self._stream is not None
        self._due = time.monotonic() + (QUIET_SECONDS if is_auto else 0)
        self._drawn = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._is_on and self._drawn:
            self._write("\r" + " " * self._drawn + "\r")

    def is_due(self) -> bool:
        """Whether it is time to ``show`` a new text. Asking costs one look at the clock."""
        return self._is_on and time.monotonic() >= self._due

    def show(self, parts: list[str], done: float = 0, total: float | None = None) -> None:
        """Write the parts, after a bar if there is a ``total``."""
        self._due = time.monotonic() + (REDRAW_SECONDS if self._redraws else LOG_SECONDS)
        line = ", ".join(parts)
        if total:
            filled = min(int(BAR_CELLS * done / total), BAR_CELLS)
            line = f"[{'#' * filled:-<{BAR_CELLS}}] {line}"
        if self._redraws:
            line = line[: _width(self._stream) - 1]  # a wrapped line cannot be erased
            self._write("\r" + line.ljust(self._drawn))
            self._drawn = len(line)
        else:
            self._write(line + "\n")

    def _write(self, text: str) -> None:
        try:
            self._stream.write(text)
            self._stream.flush()
        except (OSError, ValueError):  # a closed terminal must not cost the user the race
            self._is_on = False


class ProgressBar:
    """Counts units of work on a line, and says how long the rest may take."""

    def __init__(self, line: StatusLine, total: int | None, unit: str) -> None:
        self._line, self._total, self._unit = line, total, unit
        # The pace is that of the latest updates, since it quickens as candidates leave.
        self._recent = deque([(time.monotonic(), 0)], maxlen=25)

    def update(self, done: int, survivors: int | None = None) -> None:
        """Report that ``done`` units are finished in all, with ``survivors`` still in the race."""
        if not self._line.is_due():
            return
        self._recent.append((now := time.monotonic(), done))
        then, before = self._recent[0]
        parts = [f"{done:,}{f'/{self._total:,}' if self._total else ''} {self._unit}"]
        if survivors is not None:
            parts.append(f"{survivors:,} in the race")
        if self._total and done > before:
            left = max(self._total - done, 0) * (now - then) / (done - before)
            parts.append(f"up to {duration(max(round(left), 1))} left")  # a race may end early
        self._line.show(parts, done, self._total)


@contextmanager
def progress_bar(progress: bool | str, total: int | None, unit: str) -> Iterator[ProgressBar]:
    """A bar on a line of its own. Update it as often as you like."""
    with StatusLine(progress) as line:
        yield ProgressBar(line, total, unit)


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
