"""Pictures with a horizontal lane for each candidate."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from urace.display import canvas


class Span(NamedTuple):
    """An estimate with its interval, and which of ``canvas.LOOKS`` it takes."""

    name: str
    estimate: float
    low: float
    high: float
    look: str = "alive"


def look(entry: Any, result: Any) -> str:
    """Which of ``canvas.LOOKS`` a candidate takes."""
    goal = getattr(getattr(result, "settings", None), "goal", None)
    if entry.status in ("winner", "selected", "pass") or (not goal and entry.name == result.leader):
        return "best"
    return "dropped" if entry.status in ("dropped", "fail") else "alive"


def short_name(name: str, result: Any) -> str:
    """A candidate's name as its lane shows it, in quotes."""
    names = [entry.name for entry in result.standings]
    return f"'{canvas.short_names(names)[names.index(name)]}'"


def outcome(result: Any, tolerance: float = 0.0) -> str:
    """Who wins or leads, for a headline."""
    best = short_name(result.leader, result)
    if result.winner is not None:
        return f"{best} wins{f' (to within {tolerance:g})' if tolerance else ''}"
    return f"No winner: {best} leads, with {len(result.survivors):,} still in"


def legend(ax: Any, result: Any, dropped: str) -> None:
    """A legend of the looks that occur. ``dropped`` is the word for those who are out."""
    labels = {"best": "winner" if result.winner else "leader", "alive": "still in"}
    looks = {look(entry, result) for entry in result.standings}
    canvas.key(ax, {each: labels.get(each, dropped) for each in looks})


def legible(standings: Sequence[Any]) -> tuple[Sequence[Any], str]:
    """As many candidates as stay legible, and a remark if that is not all."""
    if len(standings) <= canvas.MOST_LANES:
        return standings, ""
    return standings[: canvas.MOST_LANES], f" (first {canvas.MOST_LANES} of {len(standings):,})"


def intervals(ax: Any, spans: Sequence[Span], label: str, null: float | None = None) -> Any:
    """A lane for each span, and a dashed line at ``null``."""
    ax = canvas.lanes(ax, [span.name for span in spans])
    if null is not None:
        ax.axvline(null, color="black", linewidth=0.8, linestyle="--")
    for lane, span in enumerate(spans):
        colour, marker, size = canvas.LOOKS[span.look]
        ax.plot([span.low, span.high], [lane, lane], color=colour, linewidth=2, marker="|")
        if math.isinf(span.high - span.low):
            ax.axhline(lane, color=colour, linewidth=1, linestyle=":")
        ax.plot(span.estimate, lane, color=colour, marker=marker, markersize=size, zorder=3)
    ax.locator_params(axis="x", nbins=6)
    ax.set_xlabel(canvas.literal(label))
    return ax
