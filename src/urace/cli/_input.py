"""Reading the files that a command names."""

from argparse import Namespace
from dataclasses import fields
from typing import TYPE_CHECKING, Any

from urace.cli._output import tell

if TYPE_CHECKING:
    from urace.tables._scores import Scores


def read_scores(options: Namespace, **overrides: Any) -> "Scores":
    """The file's scores, after telling the user what was taken and what looks wrong."""
    from urace.tables._scores import Request, load_scores
    from urace.tables._suspicions import suspicions

    flags = vars(options).copy()
    flags["decimal"] = {"point": ".", "comma": ","}.get(options.decimal)
    given = {field.name: flags[field.name] for field in fields(Request) if field.name in flags}
    request = Request(**given | overrides)
    scores = load_scores(request)
    found = suspicions(scores, request.needs, flags.get("keep_order", False))
    for remark in [*scores.notes, *(f"warning: {suspicion}" for suspicion in found)]:
        tell(remark)
    return scores
