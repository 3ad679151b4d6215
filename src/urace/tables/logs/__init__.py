"""The logs of tools that evaluate language models: one small reader for each tool."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

from urace.tables._table import FileError
from urace.tables.logs import _harness, _inspect, _promptfoo
from urace.tables.logs._harness import is_summary
from urace.tables.logs._log import Log
from urace.tables.logs._promptfoo import from_table


@contextmanager
def _well_formed() -> Iterator[None]:
    """Turn what a record of the wrong shape raises into a FileError."""
    try:
        yield
    except (LookupError, TypeError, AttributeError, RecursionError) as error:
        problem = f"a record lacks {error}" if isinstance(error, KeyError) else str(error)
        raise FileError(f"the log is damaged, or of a form not known ({problem}).") from None


@_well_formed()
def from_document(document: Any, path: Path) -> Log | None:
    """The log that a whole JSON document is; None if it is no log."""
    if _inspect.is_log(document):
        return _inspect.read(document, document.get("samples") or [])
    if (results := _promptfoo.results_in(document)) is not None:
        return _promptfoo.read(results)
    records = document if isinstance(document, list) else [document]
    return from_records(records[0], records[1:], path) if records else None


@_well_formed()
def from_records(first: Any, rest: Iterable[Any], path: Path) -> Log | None:
    """The log that JSON Lines are; None, with ``rest`` unread, if they are no log."""
    if _harness.is_record(first):
        return _harness.read(chain([first], rest), path)
    return _promptfoo.read(chain([first], rest)) if _promptfoo.is_result(first) else None


from_archive = _well_formed()(_inspect.read_archive)
