"""Results go to standard output, and everything else to standard error."""

import io
import json
import shutil
import sys
import warnings
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from urace._validation import DependenceWarning, require
from urace.report import _formats as formats
from urace.report._view import View, records, view
from urace.report._words import visible

_PICTURE_KINDS = (".png", ".svg", ".pdf", ".eps", ".jpg", ".jpeg", ".tif", ".tiff", ".webp")
_DOTS_PER_INCH = 150


class OutputError(Exception):
    """A result cannot be written where it was asked for."""


@dataclass(frozen=True)
class Answer:
    """A command's outcome, and how to make each form of it. Only the form asked for is made."""

    data: Callable[[], Any]
    records: Callable[[], list[dict[str, Any]]]
    view: Callable[[], View]
    picture: Callable[[Any], Any]
    winner: str | None = None
    interrupted: bool = False
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, result: Any) -> "Answer":
        """The answer that a result gives by itself."""
        return cls(
            result.to_dict,
            lambda: records(result),
            lambda: view(result),
            result.plot,
            getattr(result, "winner", None),
            getattr(result, "stopped", None) == "interrupted",
            getattr(result, "notes", ()),
        )


def tell(message: str) -> None:
    """Say something beside the result."""
    print(visible(message), file=sys.stderr, flush=True)


def prepare(options: Namespace) -> None:
    """Fail now, and not after the race, if its result could not be written."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A file for another program is UTF-8, whatever the console's code page.
        for_program = options.format not in (None, "text") and not sys.stdout.isatty()
        sys.stdout.reconfigure(encoding="utf-8" if for_program else None, errors="backslashreplace")
    if options.plot is None:
        return
    path = Path(options.plot)
    if path.suffix.lower() not in _PICTURE_KINDS:
        raise OutputError(f"--plot {path}: the name must end in .png, .svg or .pdf.")
    if not path.parent.is_dir():
        raise OutputError(f"--plot {path}: there is no folder {path.parent}.")
    try:
        require("matplotlib", "plot").use("Agg")  # a picture for a file needs no window
    except ImportError as error:
        raise OutputError(f"--plot: {error}") from None


@contextmanager
def warnings_shown() -> Iterator[None]:
    """Show warnings as plain sentences, with no file and line of urace's own."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DependenceWarning)  # it is among the result's notes
        warnings.showwarning = lambda message, *_, **__: tell(f"warning: {message}")
        yield


def show(answer: Answer, options: Namespace) -> None:
    """Print the answer in the format asked for, and save its picture."""
    if options.format in ("json", "csv") or (not sys.stdout.isatty() and sys.stderr.isatty()):
        for note in answer.notes:  # they would not be seen otherwise
            tell(f"warning: {note}")
    if options.format == "json":
        print(json.dumps(answer.data(), indent=2, allow_nan=False))
    elif options.format == "csv":
        print(formats.as_csv(answer.records()))
    elif options.format == "markdown":
        print(formats.as_markdown(answer.view()))
    elif options.format == "latex":
        print(formats.as_latex(answer.view()))
    else:
        _print_text(answer.view())
    if options.plot is not None:
        _save_picture(answer, options.plot)


def _print_text(view: View) -> None:
    if not sys.stdout.isatty():
        print(formats.as_text(view))
        return
    from rich.console import Console

    console = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
    console.print()
    width = min(max(shutil.get_terminal_size().columns - 1, 40), formats.PROSE_WIDTH)
    for line, style in formats.styled_lines(view, width):
        console.print(line, style=None if console.no_color else style)


def _save_picture(answer: Answer, path: str) -> None:
    from matplotlib import pyplot

    figure = answer.picture(None).figure
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            figure.savefig(path, dpi=_DOTS_PER_INCH)
    except OSError as error:
        raise OutputError(f"--plot {path}: {error.strerror or error}.") from None
    finally:
        pyplot.close(figure)
    if any("Glyph" in str(warning.message) for warning in caught):
        tell("warning: matplotlib's font lacks some letters of the names: set its font.family.")
