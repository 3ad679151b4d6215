"""What is shown of a result, before any format is chosen."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import singledispatch
from typing import Any


@dataclass(frozen=True)
class View:
    """A title, a table, a verdict and the small print. Every string is plain text, not markup.

    ``columns`` maps each heading to its cells; those named in ``words`` align left, and the rest
    are figures. ``statuses`` has one entry a row, or none, and lets a format stress the winner.
    """

    title: str
    columns: Mapping[str, Sequence[str]]
    words: Sequence[str]
    verdict: str
    details: Sequence[str] = ()
    statuses: Sequence[str] = ()

    @property
    def rows(self) -> list[tuple[str, ...]]:
        return list(zip(*self.columns.values(), strict=True))

    def status(self, row: int) -> str:
        return self.statuses[row] if self.statuses else ""


def records(result: Any) -> list[dict[str, Any]]:
    """A result's standings as one dict each; without standings, its own fields as the only one.

    A table travels without its verdict, so each row of one that is not guaranteed says so.
    """
    flag = {} if getattr(result, "guaranteed", True) else {"guaranteed": False}
    return [_fields(entry) | flag for entry in getattr(result, "standings", [result])]


def _fields(entry: Any) -> dict[str, Any]:
    names = (field.name for field in dataclasses.fields(entry))
    return {name: getattr(entry, name) for name in names if name[0] != "_" and name != "notes"}


@singledispatch
def view(result: Any) -> View:
    """The view of a result. Each kind registers its own."""
    raise NotImplementedError(f"No view is registered for a {type(result).__name__}.")


@singledispatch
def draw(result: Any, ax: Any = None) -> Any:
    """Draw a result, and return the axes. Each kind registers its own picture."""
    raise TypeError(f"A {type(result).__name__} has no picture: print it, or use to_frame().")
