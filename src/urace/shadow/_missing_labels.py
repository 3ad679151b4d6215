"""Periods that lack labels: how long they stay open, and what to tell the user."""

import math
from typing import NamedTuple

import polars as pl

from urace.display.words import counted
from urace.shadow import _clock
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
    is_garbled: bool  # whether some of the recent labels match, but clearly most do not


def matches(tables: Tables) -> Matches:
    """Join the waiting labels to the open rows."""
    facts, labels = tables.facts, tables.rows("labels")
    if not len(labels):
        return Matches(0, [], facts.counts["unmatched_labels"], False, False)
    rows = tables.rows("open", ["id", "period"]).join(labels, on="id", how="semi")
    fits = labels["late"] | labels["id"].is_in(rows["id"].implode())
    came = labels["period"]
    last_fit = max(or_never(came.filter(fits).max()), or_never(facts.matched))
    # Of the labels that came since ``matched``, none has left with its row, so they can be counted.
    # Those that came after the last one that fits may only be ahead of their scores.
    recent = fits.filter((came > or_never(facts.matched)) & (came <= last_fit))
    return Matches(
        int((fits & ~labels["late"]).sum()),
        rows["period"].unique().to_list(),
        int((~fits).sum()) + facts.counts["unmatched_labels"],
        or_never(came.filter(~fits).max()) > last_fit,
        _clearly_most(~recent) and not _clearly_most(fits.filter(came == last_fit)),
    )


def _clearly_most(flags: pl.Series) -> bool:
    """Whether the share that is true is above two thirds, by three standard errors.

    One half would not do: wrong labels stay beside the mended ones, and may outnumber them.
    """
    return int(flags.sum()) - len(flags) * 2 / 3 > 3 * math.sqrt(len(flags) * 2 / 9)


def last_to_close(tables: Tables, settings: ShadowSettings, over: int) -> int:
    """Of the periods before ``over``, whose wait has passed, the last that may close."""
    if not settings.measure.needs_labels:
        return over - 1
    if settings.unlabelled is None:
        last_ids = tables.last_ids_before("open", over)
        if len(tables.find("labels", last_ids, ["id"])):
            return over - 1  # as on most nights, and far quicker to see than by joining everything
    found = matches(tables)
    far_off = {period for period in _clock.far_off(tables.facts) if period >= over}
    labelled = max(set(found.periods) - far_off, default=NEVER)
    if settings.unlabelled is not None:
        if found.is_garbled:
            return NEVER
        return min(over - 1, labelled) if found.is_astray else over - 1
    if not (found.rows or tables.facts.counts["judged"]):
        return NEVER  # closing would only throw scores away
    return min(over - 1, max(labelled, over - 1 - settings.remember))


def why_held_open(tables: Tables, settings: ShadowSettings, over: int) -> str | None:
    """None, unless a period's wait is over and it stays open for want of labels."""
    first = tables.first_period("open")
    if first is None or first >= over or first <= last_to_close(tables, settings, over):
        return None
    found = matches(tables)
    if found.is_garbled and settings.unlabelled is not None:
        return (
            f"Most of the recent labels match no row, so periods are left open. "
            f"{_no_row(found.unmatched)} Feed them again, and leave out those of unscored rows."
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
