"""The pictures of the answers on a fixed sample."""

from typing import Any

from urace.display import canvas, draw, lanes, words as say
from urace.samples._result import AUCResult, Comparison, Ranking
from urace.samples._ustatistic_result import UStatistic
from urace.samples._view import extent, measured, with_sd


def _level(result: AUCResult | Comparison | Ranking) -> str:
    return f"{'' if result.guaranteed else 'approximate '}{say.confidence(result.delta)} interval"


@draw.register
def _gaps(result: Ranking, ax: Any = None) -> Any:
    standings, remark = lanes.legible(result.standings)
    spans = [
        lanes.Span(place.name, place.gap, place.gap_low, place.gap_high, lanes.look(place, result))
        for place in standings
    ]
    metric, reference = measured(result), lanes.short_name(result.reference, result)
    reference = "the leader" if result.reference == result.leader else reference
    ax = lanes.intervals(ax, spans, f"{metric} less that of {reference}, with {_level(result)}", 0)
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
    canvas.headline(ax, f"{lanes.outcome(result)}, on {extent(result)}{approximate}{remark}")
    lanes.legend(ax, result, "ruled out")
    return ax


@draw.register
def difference(
    result: Comparison, ax: Any = None, names: tuple[str, str] = ("first", "second")
) -> Any:
    """The paired difference of two scorers, against zero."""
    name = " less ".join(canvas.short_names(names, 19))
    span = lanes.Span(name, result.difference, result.low, result.high)
    label = f"difference in {measured(result)}, with {_level(result)}"
    return lanes.intervals(ax, [span], label, 0)


@draw.register
def _auc(result: AUCResult, ax: Any = None) -> Any:
    span = lanes.Span("", result.estimate, result.low, result.high)
    ax = lanes.intervals(ax, [span], f"{measured(result)}, with {_level(result)}", 0.5)
    ax.set_xlim(0, 1)
    return ax


@draw.register
def _u_statistic(result: UStatistic, ax: Any = None) -> Any:
    return lanes.intervals(
        ax, [lanes.Span("", result.estimate, result.low, result.high)], "estimate"
    )
