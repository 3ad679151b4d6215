"""An older store in the present format. The file changes only in a transaction that writes."""

import numpy as np
import polars as pl

from urace.shadow import _clock
from urace.shadow._columns import as_ids
from urace.shadow._facts import Facts
from urace.shadow._store import FORMAT, Tables

_NOT_JOINED = "Its labels were not joined, since their ids were written like 7.0 for 7."


def upgrade(tables: Tables) -> None:
    """Add what the store's format lacks. It goes on deciding by the rule that it began with."""
    if tables.format == 1:
        _from_format_1(tables)
    tables.facts.settings |= {"clip": None, "allows_for_skew": False}
    tables.format = FORMAT


def _from_format_1(tables: Tables) -> None:
    """Add the facts that format 1 lacks, and give each id one spelling."""
    facts, counts = tables.facts, tables.facts.counts
    closed = [] if facts.closed is None else [facts.closed]
    is_all_filled_in = (
        facts.settings["unlabelled"] is not None and counts["judged"] == counts["unlabelled"]
    )
    given = list(tables.given(facts.last_closed))
    rows = tables.rows("open", ["id", "period"]).unique("id")["period"].to_numpy()
    facts.settings["classes"] = None
    facts.matched = facts.closed if counts["judged"] and not is_all_filled_in else None
    # Whether a removed model's scores were ignored is not known: any that it lacks may have been.
    kept_up = [each.challenger for each in tables.gaps(facts.last_closed - 1)]
    facts.ignored = {
        name: sorted({*([] if name in kept_up else closed), *given, *np.unique(rows).tolist()})
        for name in facts.removed
    }
    _set_clock(facts, closed, given, rows)
    if tables.respell(as_ids) and tables.is_writing:
        _join_again(tables, is_all_filled_in)


def _set_clock(facts: Facts, closed: list[int], given: list[int], rows: np.ndarray) -> None:
    """Format 1 took the latest time for the clock, however far off it was."""
    latest, last = facts.latest, facts.present
    if latest is None:
        return

    def times(periods: list[int] | np.ndarray) -> np.ndarray:
        return np.where(np.array(periods) == last, latest, facts.calendar.times(np.array(periods)))

    facts.latest = float(times(closed)[0]) if closed else None
    for periods in (rows, given):
        if len(periods):
            _clock.advance(facts, times(periods))
    if facts.latest is None or last not in _clock.far_off(facts):
        _clock.advance(facts, times([last]))


def _join_again(tables: Tables, is_all_filled_in: bool) -> None:
    """Count rows and labels again, once two spellings of an id have become one."""
    facts = tables.facts
    facts.open_rows = tables.rows("open", ["id"])["id"].n_unique()
    labels = tables.take("labels", tables.rows("labels", ["id"])["id"])
    if not len(labels):
        return
    labels = labels.unique("id", keep="last", maintain_order=True)
    is_closed = labels["id"].is_in(tables.find("closed", labels["id"], ["id"])["id"].implode())
    missed = int((is_closed & ~labels["late"]).sum())
    tables.append("labels", labels.with_columns(late=pl.col("late") | is_closed))
    facts.counts["late_labels"] += missed
    if missed and is_all_filled_in:  # every gap rests on labels that were made up
        tables.sql("UPDATE gaps SET skipped = ? WHERE rows > 0", (_NOT_JOINED,))
