"""The picture of a race."""

from typing import Any

from urace.display import canvas, draw, lanes, words as say
from urace.race._result import RaceResult
from urace.race._view import goal_verdict, is_approximate, measure, unit


@draw.register
def _race(result: RaceResult, ax: Any = None) -> Any:
    """A lane for each candidate, as long as it stayed: the blank is the work saved."""
    standings, remark = lanes.legible(result.standings)
    ax = canvas.lanes(ax, [entry.name for entry in standings])
    for lane, entry in enumerate(standings):
        colour, marker, size = canvas.LOOKS[lanes.look(entry, result)]
        end = entry.rows if result.settings.goal or entry.status == "dropped" else result.rows
        if entry.status == "dropped":  # a late entrant's own rows are fewer than the race's
            seen = (point.rows for point in result.history if point.name == entry.name)
            end = max(seen, default=end) if result.settings.late_entrants != 0 else end
        end = max(end, entry.rows)
        ax.plot([end - entry.rows, end], [lane, lane], color=colour, linewidth=2.5)
        ax.plot(end, lane, color=colour, marker=marker, markersize=size, clip_on=False, zorder=3)
    places = say.decimals(entry.estimate for entry in standings)
    canvas.margin(ax, [say.number(entry.estimate, places) for entry in standings])
    # Rows that nobody needed are shown too, unless they would squash the race.
    span = result.rows_available if 2 * result.rows >= result.rows_available else result.rows
    ax.set_xlim(0, max(span, result.rows, 1) * 1.02)
    canvas.whole_numbers(ax)
    axis = f"{unit(result)}s seen, of {result.rows_available:,}"
    ax.set_xlabel(canvas.literal(f"{axis}; at right, {measure(result)} on them"))
    outcome = lanes.outcome(result, result.settings.tolerance)
    if result.failed_calls or result.drifts:
        outcome = f"{lanes.short_name(result.leader, result)} leads, but nothing is certified"
    elif result.settings.goal is not None:
        outcome = goal_verdict(result).headline
    outcome += " (approximate)" * is_approximate(result)
    canvas.headline(ax, f"{outcome}, on {say.share(result.work)} of the work{remark}")
    if result.settings.goal is None:
        lanes.legend(ax, result, "dropped")
    else:
        still_in = "open, or the baseline" if result.decisions else "still in"
        labels = {lanes.look(entry, result): entry.status for entry in standings}
        canvas.key(
            ax, {look: still_in if look == "alive" else word for look, word in labels.items()}
        )
    return ax
