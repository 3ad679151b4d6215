"""The ``urace`` command: its arguments and its exit codes."""

import errno
import os
import sys
from collections.abc import Sequence
from contextlib import suppress

from urace.cli import _output
from urace.cli._parser import parse

_BAD_INPUT = 2
_INTERRUPTED = 130  # 128 and the signal's number, as shells report it
_PIPE_CLOSED = 141


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit code."""
    try:
        try:
            return _run(argv)
        finally:
            sys.stdout.flush()  # a closed pipe should be met here, not as Python exits
    except KeyboardInterrupt:
        print("urace: interrupted", file=sys.stderr)
        return _INTERRUPTED
    except OSError as error:
        if not isinstance(error, BrokenPipeError) and error.errno != errno.EINVAL:  # as on Windows
            raise
        with suppress(OSError):  # so that Python's last flush has somewhere to go
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED


def _run(argv: Sequence[str] | None) -> int:
    options = parse(argv)
    try:
        _output.prepare(options)
        with _output.warnings_shown():
            answer = options.run(options)
            _output.show(answer, options)
    except (_output.OutputError, _output.UsageError) as error:
        _output.tell(f"urace: error: {error}")
        return _BAD_INPUT
    except (ValueError, MemoryError) as error:
        problem = str(error) if isinstance(error, ValueError) else "it does not fit in memory."
        if not getattr(error, "file", None):  # otherwise the message begins with it
            files = getattr(options, "files", None) or [getattr(options, "file", options.command)]
            shown = ["standard input" if file == "-" else file for file in files[:3]]
            problem = f"{', '.join(shown + ['...'] * (len(files) > 3))}: {problem}"
        _output.tell(f"urace: error: {problem}")
        return _BAD_INPUT
    if getattr(answer.result, "stopped", None) == "interrupted":
        return _INTERRUPTED
    if getattr(options, "require_winner", False):
        return int(not (answer.result.winner or getattr(answer.result, "selected", None)))
    return answer.exit_code
