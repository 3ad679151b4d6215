"""The result: the tests of each challenger's gaps since the champion took over."""

import math
from typing import Any

import numpy as np

from urace.shadow import _advice, _far_off
from urace.shadow._class_order import why_unclear
from urace.shadow._closing import IGNORED
from urace.shadow._intake import NEVER, clock, or_never
from urace.shadow._missing_labels import why_all_filled_in, why_held_open, why_skipped
from urace.shadow._result import Challenger, PeriodGap, Promotion, RowCounts, ShadowResult
from urace.shadow._settings import Settings, challengers, champion, reign_began_after
from urace.shadow._store import Tables

HISTORY = 1000  # periods for which the result keeps the advice of the time
_DECISIONS = {1: "promote", 0: "hold", -1: "behind"}
_STREAKY = 0.4  # the autocorrelation from which a warning is given


def summarise(tables: Tables, settings: Settings, notes: list[str], over: int) -> ShadowResult:
    """The result, from the periods that have closed. ``notes`` go first among its own.

    ``over`` is the first period whose wait is not over.
    """
    facts, start = tables.facts, clock(tables).start
    query = "SELECT * FROM gaps WHERE period > ? ORDER BY period"
    cursor = tables.sql(query, (or_never(reign_began_after(facts)),))
    headings = [column[0] for column in cursor.description]
    records = [dict(zip(headings, cells, strict=True)) for cells in cursor]

    periods = np.unique([each["period"] for each in records if each["skipped"] is None]).astype(int)
    last_ignored = {e["challenger"]: e["period"] for e in records if e["skipped"] == IGNORED}
    records = [each for each in records if each["skipped"] != IGNORED]
    present = np.zeros((len(facts["models"]), len(periods)), bool)
    own: dict[str, list[dict[str, Any]]] = {name: [] for name in facts["models"]}
    for record in records:
        own[record["challenger"]].append(record)
    for index, name in enumerate(own):
        present[index] = np.isin(periods, [each["period"] for each in own[name]])
    tests = _advice.schedule(present)

    problem = why_held_open(tables, settings, over) or why_all_filled_in(tables, settings)
    lacks_true_labels = problem is not None and settings.unlabelled is not None
    notes += _far_off.notes(facts, clock(tables))
    standings = []
    history: dict[str, tuple[PeriodGap, ...]] = {}
    for name in challengers(facts):
        shares, starts = tests.shares[facts["models"].index(name)], periods[tests.starts]
        # Not even the test right after an ignored period counts: its first gap could be picked.
        before = np.append(NEVER, periods)[tests.starts]
        is_own = (shares > 0) & (before > last_ignored[name] if name in last_ignored else True)
        shares, starts = shares[is_own], starts[is_own]
        first = starts[0] if len(starts) else math.inf
        counted = [e for e in own[name] if e["skipped"] is None and e["period"] >= first]
        latest: dict[str, Any] = {}
        history[name] = ()
        if counted:
            latest, history[name] = _tested(counted, starts, shares, settings, start)
            notes += _held_back(name, counted, latest, shares[0], settings)
            if lacks_true_labels or _has_lapsed(counted, periods, facts["closed"]):
                is_stale = latest["decision"] == "promote" or latest["stale"]
                latest |= {"decision": "hold", "stale": is_stale}
        if name in last_ignored:
            notes.append(
                f"{name!r} missed scores while it was removed, up to the period "
                f"{start(last_ignored[name])}. So only tests that start later count for it; one "
                f"starts every {_advice.RESTART} periods."
            )
        skipped = [each for each in own[name] if each["skipped"] is not None]
        if skipped:
            notes.append(
                f"{len(skipped):,} of the periods of {name!r} could not be counted. The last was "
                f"{start(skipped[-1]['period'])}: {skipped[-1]['skipped']}"
            )
        unscored = sum(each["unscored"] for each in own[name])
        standings.append(Challenger(name, skipped=len(skipped), unscored=unscored, **latest))
    return ShadowResult(
        champion=champion(facts),
        standings=tuple(standings),
        metric=settings.measure.name,
        _bounds=settings.measure.bounds,
        margin=settings.margin,
        delta=settings.delta,
        rule=settings.rule,
        guaranteed=settings.rule == "betting",
        period=settings.period,
        wait=settings.wait,
        unlabelled=settings.unlabelled,
        periods=len(periods),
        through=None if facts["closed"] is None else start(facts["closed"]),
        counts=RowCounts(waiting=facts["open_rows"], **facts["counts"]),
        history=history,
        promotions=tuple(
            Promotion(each["champion"], None if each["after"] is None else start(each["after"]))
            for each in facts["promotions"]
        ),
        removed=tuple(facts["removed"]),
        notes=(*notes, *streak_notes(standings, settings.rule), *settings.measure.notes),
        problem=problem or why_unclear(tables, settings) or why_skipped(tables, settings, records),
    )


def is_streaky(autocorrelation: float, periods: int) -> bool:
    """Whether gaps run in streaks, clearly and strongly enough to mislead."""
    return autocorrelation > max(_STREAKY, 2 / math.sqrt(max(periods, 1)))


def streak_notes(standings: Any, rule: str) -> list[str]:
    """A warning, if any challenger's gaps run in streaks."""
    names = [
        repr(each.name) for each in standings if is_streaky(each.autocorrelation, each.counted)
    ]
    if not names:
        return []
    often = ", more often than δ" if rule == "normal" else ""
    return [
        f"The gaps of {' and '.join(names)} run in streaks, so a passing one may be taken for a "
        f"gain{often}. Longer periods are safer: use them in a new store, on rows still to come."
    ]


def _has_lapsed(records: list[dict[str, Any]], periods: np.ndarray, closed: int) -> bool:
    """Whether a challenger has missed its last ten gaps, by others' gaps or at its own pace."""
    own = [each["period"] for each in records]
    pace = np.median(np.diff(own)) if len(own) > 1 else 1
    return bool(max((periods > own[-1]).sum(), (closed - own[-1]) / pace) >= _advice.RESTART)


def _held_back(
    name: str,
    records: list[dict[str, Any]],
    standing: dict[str, Any],
    share: float,
    settings: Settings,
) -> list[str]:
    """A note, if the allowance for streaks is why a challenger's first test decides nothing."""
    if settings.rule != "normal" or standing["decision"] != "hold" or standing["stale"]:
        return []
    gaps = _gaps(records, settings)
    worth = _advice.streaks_hold_back(gaps, settings.delta * share, settings.margin)
    if worth is None:
        return []
    return [
        f"{name!r} is held by the allowance for streaks: its {len(gaps):,} periods count as "
        f"{worth:.1f} independent ones. Similar gaps in a row, even good ones, lower that number."
    ]


def _gaps(records: list[dict[str, Any]], settings: Settings) -> np.ndarray:
    gaps = np.array([each["value"] - each["champion_value"] for each in records])
    return gaps if settings.measure.greater_is_better else 0.0 - gaps


def _tested(
    records: list[dict[str, Any]],
    starts: np.ndarray,
    shares: np.ndarray,
    settings: Settings,
    start: Any,
) -> tuple[dict[str, Any], tuple[PeriodGap, ...]]:
    """One challenger's standing now, and its history. ``starts`` are its tests' first periods."""
    measure = settings.measure
    periods = np.array([each["period"] for each in records])
    own, theirs = (np.array([each[key] for each in records]) for key in ("value", "champion_value"))
    gaps = _gaps(records, settings)
    reach = measure.bounds[1] - measure.bounds[0]
    ends = np.arange(1, len(gaps) + 1)[-HISTORY:]
    advice = _advice.advise(
        gaps,
        periods.searchsorted(starts),
        settings.delta * shares,
        ends,
        settings.margin,
        reach if settings.rule == "betting" else None,
    )
    history = tuple(
        PeriodGap(
            start(int(periods[end - 1])),
            records[end - 1]["rows"],
            float(gaps[end - 1]),
            gain,
            gain - radius,
            gain + radius,
            _DECISIONS[side],
        )
        for end, gain, radius, side in zip(
            ends, advice.gain.tolist(), advice.radius.tolist(), advice.side.tolist(), strict=True
        )
    )
    now, first = history[-1], int(advice.first[-1])
    standing = {
        "decision": now.decision,
        "gain": now.gain,
        "low": now.low,
        "high": now.high,
        "since": start(int(periods[first])),
        "periods": int(advice.periods[-1]),
        "estimate": float(own[first:].mean()),
        "champion_estimate": float(theirs[first:].mean()),
        "stale": bool(advice.stale[-1]),
        "counted": len(gaps),
        "autocorrelation": _advice.autocorrelation(gaps),
    }
    return standing, history
