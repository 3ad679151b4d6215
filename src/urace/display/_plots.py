"""The picture of each kind of result."""

import math
from collections.abc import Sequence
from functools import singledispatch
from typing import Any, NamedTuple

from urace.display import canvas
from urace.display import words as say
from urace.race._result import RaceResult
from urace.race._view import goal_answer, is_approximate, measure, unit
from urace.samples._result import AUCResult, Comparison, Ranking
from urace.samples._ustatistic_result import UStatistic
from urace.samples._view import extent, measured, with_sd
from urace.search._result import SearchResult
from urace.search._view import by_fold


class Span(NamedTuple):
    """An estimate with its interval, and which of ``canvas.LOOKS`` it takes."""

    name: str
    estimate: float
    low: float
    high: float
    look: str = "alive"


@singledispatch
def draw(result: Any, ax: Any = None) -> Any:
    """Draw a result, and return the axes. Each kind registers its own picture."""
    raise TypeError(f"A {type(result).__name__} has no picture: print it, or use to_frame().")


draw.register(SearchResult, by_fold)


def _look(entry: Any, result: Any) -> str:
    goal = getattr(getattr(result, "settings", None), "goal", None)
    if entry.status in ("winner", "selected", "pass") or (not goal and entry.name == result.leader):
        return "best"
    return "dropped" if entry.status in ("dropped", "fail") else "alive"


def _short(name: str, result: RaceResult | Ranking) -> str:
    names = [entry.name for entry in result.standings]
    return f"'{canvas.short_names(names)[names.index(name)]}'"


def _outcome(result: RaceResult | Ranking, tolerance: float = 0.0) -> str:
    best = _short(result.leader, result)
    if result.winner is not None:
        return f"{best} wins{f' (to within {tolerance:g})' if tolerance else ''}"
    return f"No winner: {best} leads, with {len(result.survivors):,} still in"


def _key(ax: Any, result: RaceResult | Ranking, dropped: str) -> None:
    labels = {"best": "winner" if result.winner else "leader", "alive": "still in"}
    looks = {_look(entry, result) for entry in result.standings}
    canvas.key(ax, {look: labels.get(look, dropped) for look in looks})


def _first(standings: Sequence[Any]) -> tuple[Sequence[Any], str]:
    """As many candidates as stay legible, and a remark if that is not all."""
    if len(standings) <= canvas.MOST_LANES:
        return standings, ""
    return standings[: canvas.MOST_LANES], f" (first {canvas.MOST_LANES} of {len(standings):,})"


@draw.register
def _race(result: RaceResult, ax: Any = None) -> Any:
    """A lane for each candidate, as long as it stayed: the blank is the work saved."""
    standings, remark = _first(result.standings)
    ax = canvas.lanes(ax, [entry.name for entry in standings])
    for lane, entry in enumerate(standings):
        colour, marker, size = canvas.LOOKS[_look(entry, result)]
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
    outcome = _outcome(result, result.settings.tolerance)
    if result.failed_calls or result.drifts:
        outcome = f"{_short(result.leader, result)} leads, but nothing is certified"
    elif result.settings.goal is not None:
        outcome = goal_answer(result).headline
    outcome += " (approximate)" * is_approximate(result)
    canvas.headline(ax, f"{outcome}, on {say.share(result.work)} of the work{remark}")
    if result.settings.goal is None:
        _key(ax, result, "dropped")
    else:
        still_in = "open, or the baseline" if result.decisions else "still in"
        labels = {_look(entry, result): entry.status for entry in standings}
        canvas.key(
            ax, {look: still_in if look == "alive" else word for look, word in labels.items()}
        )
    return ax


def _intervals(ax: Any, spans: Sequence[Span], label: str, null: float | None = None) -> Any:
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


def _level(result: AUCResult | Comparison | Ranking) -> str:
    return f"{'' if result.guaranteed else 'approximate '}{say.confidence(result.delta)} interval"


@draw.register
def _gaps(result: Ranking, ax: Any = None) -> Any:
    standings, remark = _first(result.standings)
    spans = [
        Span(place.name, place.gap, place.gap_low, place.gap_high, _look(place, result))
        for place in standings
    ]
    metric, reference = measured(result), _short(result.reference, result)
    reference = "the leader" if result.reference == result.leader else reference
    ax = _intervals(ax, spans, f"{metric} less that of {reference}, with {_level(result)}", 0)
    places = say.decimals(place.estimate for place in standings)
    canvas.margin(ax, [with_sd(place, places) for place in standings])
    for lane, (place, gaps) in enumerate(zip(standings, result._gaps, strict=False)):
        if place.name != result.reference:
            ax.plot(
                gaps, [lane + 0.22] * len(gaps), ".", color=canvas.GREY, markersize=3.5, alpha=0.7
            )
    if result._gaps:
        dots = f"each dot is one {'row' if result.groups is None else 'group'}"
        ax.set_xlabel(f"{ax.get_xlabel()}; {dots}")
    approximate = "" if result.guaranteed else " (approximate)"
    canvas.headline(ax, f"{_outcome(result)}, on {extent(result)}{approximate}{remark}")
    _key(ax, result, "ruled out")
    return ax


@draw.register
def difference(
    result: Comparison, ax: Any = None, names: tuple[str, str] = ("first", "second")
) -> Any:
    """The paired difference of two scorers, against zero."""
    name = " less ".join(canvas.short_names(names, 19))
    span = Span(name, result.difference, result.low, result.high)
    label = f"difference in {measured(result)}, with {_level(result)}"
    return _intervals(ax, [span], label, 0)


@draw.register
def _auc(result: AUCResult, ax: Any = None) -> Any:
    span = Span("", result.estimate, result.low, result.high)
    ax = _intervals(ax, [span], f"{measured(result)}, with {_level(result)}", 0.5)
    ax.set_xlim(0, 1)
    return ax


@draw.register
def _u_statistic(result: UStatistic, ax: Any = None) -> Any:
    return _intervals(ax, [Span("", result.estimate, result.low, result.high)], "estimate")
