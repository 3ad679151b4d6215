"""Reading the files that a command names."""

from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from urace.cli._output import UsageError, tell

if TYPE_CHECKING:
    from urace.tables import Scores


def read_scores(options: Namespace, **overrides: Any) -> "Scores":
    """The files' scores, after telling the user what was taken and what looks wrong."""
    from urace.tables import Request, arguments, load_scores, suspicions

    flags = vars(options) | overrides
    if flags.get("pooled") and not options.group:
        raise UsageError("--pooled needs --group COL.")
    if flags.get("max_weight") and not options.weight:
        raise UsageError("--max-weight needs --weight COL.")
    request = Request.of(flags | {"classes": arguments.classes(flags.get("classes", []))})
    scores = load_scores(request)
    found = suspicions(scores, request.needs, flags.get("keep_order", False))
    for remark in [*scores.notes, *(f"warning: {suspicion}" for suspicion in found)]:
        tell(remark)
    return scores


def read_labelled(options: Namespace, **overrides: Any) -> "Scores":
    """As ``read_scores``, for a command that cannot do without labels."""
    scores = read_scores(options, **overrides)
    if scores.y is None:
        raise ValueError("a log holds no labels. Give it to `urace rank`, `compare` or `items`.")
    return scores


def find_candidate(typed: str, scores: "Scores") -> str:
    """The candidate that the user means: by its name, by its file, or by a part of its name."""
    from urace.tables import FileError, find_name, folded

    try:
        return find_name(typed, scores.candidates, "candidate")
    except FileError:
        of_file = scores._of_file.get(str(Path(typed)), [])
        matches = of_file or [name for name in scores.candidates if folded(typed) in folded(name)]
        if len(matches) != 1:
            raise
        tell(f"{typed!r} is taken to mean {matches[0]!r}.")
        return matches[0]
