"""The tables and verdicts of answers on a fixed sample.

Each view takes, as ``beside``, the same answer by DeLong's method, to show next to its own.
"""

import math
from collections.abc import Mapping

from urace.report import _words as say
from urace.report._view import View, view
from urace.results._sample import AUCResult, Comparison, Ranking

Answer = AUCResult | Comparison | Ranking
_APPROXIMATE = (
    "DeLong's figures are a large-sample approximation, not a guarantee: with few rows of a class "
    "or an AUC near 1, they miss more often than they claim."
)
_NO_VARIANCE = (
    "A variance of 0 is no evidence, so DeLong's method cannot tell: use method 'betting'."
)


def _heading(result: Answer, what: str = "interval") -> str:
    if result.guaranteed:
        return f"{say.confidence(result.delta)} {what}"
    return f"DeLong {what} (approx.)"


def _level(result: Answer) -> str:
    return say.level(result.delta, result.guaranteed)


def _small_print(result: Answer, beside: object) -> list[str]:
    guarantee = f"The {say.confidence(result.delta)} intervals (method {say.quoted(result.method)})"
    lines = [f"{guarantee} hold at any sample size, each by itself."] if result.guaranteed else []
    return [*lines, _APPROXIMATE] if beside or not result.guaranteed else lines


def _limits(metric: str, gap: bool = False) -> tuple[float, float]:
    if metric not in ("roc_auc", "accuracy", "brier"):
        return -math.inf, math.inf
    return -1.0 if gap else 0.0, 1.0


@view.register
def _auc_view(result: AUCResult) -> View:
    return aucs_view({"": result})


def aucs_view(
    results: Mapping[str, AUCResult], beside: Mapping[str, AUCResult] | None = None
) -> View:
    """The AUCs of one or more columns on the same rows; a lone result has the name ""."""
    first = next(iter(results.values()))
    columns = {"candidate": list(results)} if any(results) else {}
    columns["AUC"] = [say.number(result.estimate) for result in results.values()]
    for answers in filter(None, [results, beside]):
        columns[_heading(next(iter(answers.values())))] = [
            say.interval(answer.low, answer.high, limits=(0, 1)) for answer in answers.values()
        ]
    title = (
        f"AUC on {say.counted(first.positives, 'positive')} "
        f"and {say.counted(first.negatives, 'negative')}"
    )
    verdict = _auc_verdict(first) if len(results) == 1 else _aucs_verdict(results, first)
    return View(title, columns, ["candidate"], verdict, _small_print(first, beside))


def _auc_verdict(result: AUCResult) -> str:
    estimate = f"The AUC is {say.number(result.estimate)} on these rows"
    if result.method == "delong" and result.variance == 0:
        return f"{estimate}. {_NO_VARIANCE}"
    if not (result.low > 0 or result.high < 1):
        return f"{estimate}, which are too few for method {say.quoted(result.method)} to bound it."
    return (
        f"{estimate}; {_level(result)} the true AUC lies between {say.number(result.low)} and "
        f"{say.number(result.high)}, assuming independent rows."
    )


def _aucs_verdict(results: Mapping[str, AUCResult], first: AUCResult) -> str:
    above = sum(result.low > 0.5 for result in results.values())
    return (
        f"{above:,} of the {len(results):,} do better than chance (0.5), each {_level(first)}, "
        "assuming independent rows. To tell them apart, rank them: that pairs the rows."
    )


@view.register
def comparison_view(
    result: Comparison,
    beside: Comparison | None = None,
    names: tuple[str, str] | None = None,
) -> View:
    """The paired difference of two scorers, which ``names`` names."""
    metric = say.metric_name(result.metric)
    first, second = map(say.quoted, names) if names else ("the first", "the second")
    places = say.decimals([result.first, result.second])
    answers = [result, beside] if beside else [result]
    limits = _limits(result.metric, gap=True)
    columns = {
        "method": [
            answer.method if answer.guaranteed else "DeLong (approx.)" for answer in answers
        ],
        "difference": [say.number(answer.difference, places, "+") for answer in answers],
        f"{say.confidence(result.delta)} interval": [
            say.interval(answer.low, answer.high, places, "+", limits) for answer in answers
        ],
        "p-value": [say.p_value(answer.p_value) for answer in answers],
    }
    title = (
        f"{metric[:1].upper()}{metric[1:]} of {first} ({say.number(result.first, places)}) less "
        f"that of {second} ({say.number(result.second, places)}), "
        f"on {say.counted(result.rows, 'row')}"
    )
    if result.low > 0 or result.high < 0:
        better = first if (result.low > 0) == result.greater_is_better else second
        least = say.number(min(abs(result.low), abs(result.high)), places)
        verdict = (
            f"{better[0].upper()}{better[1:]} is better: {_level(result)} its {metric} is "
            f"{'higher' if result.greater_is_better else 'lower'} by at least {least}, "
            "assuming independent rows."
        )
    else:
        verdict = (
            f"These rows do not show which is better ({_level(result)}, assuming independent "
            f"rows). {_why_not_shown(result, first, second)}"
        )
    details = _small_print(result, beside)
    if result.guaranteed and result.p_value == 1:
        details.append("A p-value that holds at any size stays at 1 until the evidence is strong.")
    details += [f"Note: {note}" for note in result.notes]
    return View(title, columns, ["method"], verdict, details)


def _why_not_shown(result: Comparison, first: str, second: str) -> str:
    if result.method == "delong" and result.variance == 0 and result.difference != 0:
        return _NO_VARIANCE
    if result.p_value < min(2 * result.delta, 1):
        ahead = first if (result.difference > 0) == result.greater_is_better else second
        return (
            f"It is close: this test is two-sided, and rank's one-sided test names {ahead} the "
            "winner, which claims only that it is no worse."
        )
    return "That does not make them equal: try more rows."


@view.register
def ranking_view(result: Ranking, beside: Ranking | None = None) -> View:
    """Every candidate's estimate, and its paired gap to the reference."""
    standings, metric = result.standings, say.metric_name(result.metric)
    places = say.decimals(place.estimate for place in standings)
    columns = {
        "candidate": [place.name for place in standings],
        "status": [_status(place.name, place.status, result) for place in standings],
        metric: [say.number(place.estimate, places) for place in standings],
        _heading(result): [
            say.interval(place.low, place.high, places, limits=_limits(result.metric))
            for place in standings
        ],
        "gap": [
            "" if place.name == result.reference else say.number(place.gap, places, "+")
            for place in standings
        ],
    }
    limits = _limits(result.metric, gap=True)
    for answer in filter(None, [result, beside]):
        gaps = {
            place.name: say.interval(place.gap_low, place.gap_high, places, "+", limits)
            for place in answer.standings
            if place.name != result.reference
        }
        columns[_heading(answer, "gap")] = [gaps.get(place.name, "") for place in standings]
    title = (
        f"Ranking of {say.counted(len(standings), 'candidate')} by {metric} "
        f"({'higher' if result.greater_is_better else 'lower'} is better) "
        f"on {say.counted(result.rows, 'row')}"
    )
    details = [f"Gaps are to {say.quoted(result.reference)}, paired on the same rows."]
    if result.reference == result.leader and len(standings) > 1:
        details[0] += " These rows also picked it, which flatters it: judge by the status."
    if result.tied:
        details.append(f"Tied with {say.quoted(result.leader)}: {say.listed(result.tied)}.")
    if result.metric == "roc_auc" and result.rows >= 30:
        details += say.doubts(standings)
    details += _small_print(result, beside) + [f"Note: {note}" for note in result.notes]
    statuses = [place.status for place in standings]
    words = ["candidate", "status"]
    return View(
        title, columns, words, _ranking_verdict(result) + _one_sided(result), details, statuses
    )


def _status(name: str, status: str, result: Ranking) -> str:
    if status != "alive":
        return "ruled out" if status == "dropped" else status
    return "leader" if name == result.leader else "tied" if name in result.tied else "alive"


def _ranking_verdict(result: Ranking) -> str:
    leader = say.quoted(result.leader)
    if len(result.standings) == 1:
        return f"{leader} is the only candidate, so there is nothing to compare."
    if result.winner is not None:
        return (
            f"{say.quoted(result.winner)} wins: {_level(result)}, no other candidate beats its "
            f"{say.metric_name(result.metric)}, assuming independent rows."
        )
    others = [name for name in result.survivors if name != result.leader]
    rivals = say.quoted(others[0]) if len(others) == 1 else f"{len(others):,} others"
    copies = set(others) <= set(result.tied)
    silent = result.method == "delong" and any(
        place.gap != 0 and place.p_value == 1 and place.name in others for place in result.standings
    )
    advice = _NO_VARIANCE if silent and result.rows > 3 else "Try more rows."
    return (
        f"No winner: {leader} leads, but {rivals} could still be the best ({_level(result)}, "
        "assuming independent rows). " + ("They are tied on these rows." if copies else advice)
    )


def _one_sided(result: Ranking) -> str:
    """Why a candidate is ruled out although the interval of its gap to the leader reaches 0."""
    dropped = {place.name for place in result.standings if place.status == "dropped"}
    close = [
        name
        for place in result.standings
        if place.gap_low <= 0 <= place.gap_high and result.leader in (place.name, result.reference)
        for name in dropped & {place.name, result.reference}
    ]
    if not close:
        return ""
    return (
        f" The gap between {say.quoted(result.leader)} and {say.listed(close)} could still be 0: "
        "ruling out is a one-sided test, while the intervals, like compare, are two-sided."
    )
