"""Periods that lack labels: how long they stay open, and what to tell the user."""

from typing import NamedTuple

from urace.display.words import counted
from urace.shadow import _batches, _clock
from urace.shadow._calendar import span_text
from urace.shadow._facts import NEVER, or_never
from urace.shadow._settings import ShadowSettings
from urace.shadow._store import GapRecord, Tables

NO_ROWS = "No row has a label and the scores of both models."  # saved in the table ``gaps``


class Matches(NamedTuple):
    """How the labels that wait fit the rows of the open periods."""

    rows: int  # that have a label
    periods: list[int]  # in which they lie
    unmatched: int  # labels whose id is that of no row, whether they still wait or were forgotten
    is_astray: bool  # whether the labels that came last all match nothing
    doubted: list[int]  # open periods, in order, whose labels may have come with wrong ids


def matches(tables: Tables) -> Matches:
    """The waiting labels, joined to the open rows. The join is dear, so it is kept."""
    return tables.cached(_join)


def _join(tables: Tables) -> Matches:
    facts, labels = tables.facts, tables.rows("labels")
    if not len(labels):
        return Matches(0, [], facts.counts["unmatched_labels"], False, [])
    every = tables.rows("open", ["id", "period"])
    rows = every.join(labels, on="id")
    fits = labels["late"] | labels["id"].is_in(rows["id"].implode())
    came = labels["period"]
    last_fit = max(or_never(came.filter(fits).max()), or_never(facts.matched))
    # Those that came after the last one that fits may only be ahead of their scores.
    strays = labels.filter(~fits & (came <= last_fit))
    return Matches(
        int((fits & ~labels["late"]).sum()),
        rows["period"].unique().to_list(),
        int((~fits).sum()) + facts.counts["unmatched_labels"],
        or_never(came.filter(~fits).max()) > last_fit,
        _batches.doubted(tables, every["period"], rows, strays),
    )


def last_to_close(tables: Tables, settings: ShadowSettings, over: int) -> int:
    """Of the periods before ``over``, whose wait has passed, the last that may close."""
    if not settings.measure.needs_labels:
        return over - 1
    if settings.unlabelled is None and tables.cached(_last_has_label, over):
        return over - 1  # as on most nights, and far quicker to see than by joining everything
    found = matches(tables)
    far_off = {period for period in _clock.far_off(tables.facts) if period >= over}
    labelled = max(set(found.periods) - far_off, default=NEVER)
    if settings.unlabelled is not None:
        last = min(over - 1, labelled) if found.is_astray else over - 1
        return min([last, *(period - 1 for period in found.doubted)])
    if not (found.rows or tables.facts.counts["judged"]):
        return NEVER  # closing would only throw scores away
    return min(over - 1, max(labelled, over - 1 - settings.remember))


def _last_has_label(tables: Tables, over: int) -> bool:
    return tables.has_any("labels", tables.last_ids_before("open", over))


def why_held_open(tables: Tables, settings: ShadowSettings, over: int) -> str | None:
    """None, unless a period's wait is over and it stays open for want of labels."""
    first = tables.first_period("open")
    if first is None or first >= over or first <= last_to_close(tables, settings, over):
        return None
    found = matches(tables)
    if first in found.doubted:
        start = tables.facts.calendar.start
        return (
            f"The periods from {start(first)} to {start(found.doubted[-1])} are left open, since "
            f"their labels may have come with wrong ids. {_no_row(found.unmatched)} Feed the "
            "labels of these periods again, without those of unscored rows. If a period has none, "
            f"give one of its rows the label {settings.unlabelled!r}."
        )
    remedy = _no_row(found.unmatched) if found.unmatched else "Add the labels."
    return (
        f"No row from the period {tables.facts.calendar.start(first)} on has a label yet, so "
        f"periods whose wait is over are left open. {remedy}"
    )


def why_all_filled_in(tables: Tables, settings: ShadowSettings) -> str | None:
    """None, unless labels have come and yet every row was judged by ``unlabelled``."""
    counts = tables.facts.counts
    if settings.unlabelled is None or not 0 < counts["judged"] == counts["unlabelled"]:
        return None
    if not (causes := _causes(tables, settings)):
        return None
    return f"No row had a label in time, so all were counted as {settings.unlabelled!r}. {causes}"


def stray_notes(tables: Tables, settings: ShadowSettings) -> list[str]:
    """A note, if some labels match no row while rows with no label are given one."""
    if settings.unlabelled is None or not (unmatched := matches(tables).unmatched):
        return []
    return [f"{_no_row(unmatched)} A row that misses its label counts as {settings.unlabelled!r}."]


def why_skipped(tables: Tables, settings: ShadowSettings, records: list[GapRecord]) -> str | None:
    """None, unless the last period to close had no label. ``records`` are the gaps, in order."""
    closed = {each.period for each in records}
    bare = closed - {e.period for e in records if e.skipped != NO_ROWS or e.unscored}
    if not records or records[-1].period not in bare:
        return None
    unknown = (
        f"Add labels before you ask for a result; if they take over {span_text(settings.wait)}, "
        "feed a new store that has a longer wait."
    )
    return (
        f"{len(bare):,} of the {len(closed):,} closed periods, including the last, had no label in "
        f"time. {_causes(tables, settings) or unknown}"
    )


def _causes(tables: Tables, settings: ShadowSettings) -> str:
    causes = []
    if late := tables.facts.counts["late_labels"]:
        causes.append(
            f"{counted(late, 'label')} came too late, so the wait of {span_text(settings.wait)} "
            "seems shorter than their delay: feed a new store that has a longer wait."
        )
    if unmatched := matches(tables).unmatched:
        causes.append(_no_row(unmatched))
    return " ".join(causes)


def _no_row(count: int) -> str:
    advice = "check that labels and scores have the same ids"
    return f"{counted(count, 'label')} matched no row: {advice}."
