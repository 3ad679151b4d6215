"""A store of format 1 as one of format 2. The file changes only in a transaction that writes."""

import numpy as np
import polars as pl

from urace.shadow import _far_off
from urace.shadow._columns import as_ids
from urace.shadow._intake import clock, last_closed
from urace.shadow._store import Tables

_NOT_JOINED = "Its labels were not joined, since their ids were written like 7.0 for 7."


def upgrade(tables: Tables) -> None:
    """Add the facts that format 1 lacks, and give each id one spelling."""
    facts, counts = tables.facts, tables.facts["counts"]
    closed = [] if facts["closed"] is None else [facts["closed"]]
    is_all_filled_in = (
        facts["settings"]["unlabelled"] is not None and counts["judged"] == counts["unlabelled"]
    )
    query = "SELECT DISTINCT period FROM given WHERE period > ?"
    given = [period for (period,) in tables.sql(query, (last_closed(tables),))]
    rows = tables.rows("open", ["id", "period"]).unique("id")["period"].to_numpy()
    facts["settings"]["classes"], facts["headings"] = None, {}
    facts["matched"] = facts["closed"] if counts["judged"] and not is_all_filled_in else None
    # Whether a removed model's scores were ignored is not known: any that it lacks may have been.
    query = "SELECT challenger FROM gaps WHERE period = ?"
    kept_up = [name for (name,) in tables.sql(query, (facts["closed"],))]
    facts["ignored"] = {
        name: sorted({*([] if name in kept_up else closed), *given, *np.unique(rows).tolist()})
        for name in facts["removed"]
    }
    _set_clock(tables, closed, given, rows)
    if tables.respell(as_ids) and tables.is_writing:
        _join_again(tables, is_all_filled_in)


def _set_clock(tables: Tables, closed: list[int], given: list[int], rows: np.ndarray) -> None:
    """Format 1 took the latest time for the clock, however far off it was."""
    facts, latest = tables.facts, tables.facts["latest"]
    facts |= {"step": None, "far_off": []}
    if latest is None:
        return
    last = int(clock(tables).periods(latest))

    def times(periods: list[int] | np.ndarray) -> np.ndarray:
        return np.where(np.array(periods) == last, latest, clock(tables).times(np.array(periods)))

    facts["latest"] = float(times(closed)[0]) if closed else None
    for periods in (rows, given):
        if len(periods):
            _far_off.advance(facts, clock(tables), times(periods))
    if facts["latest"] is None or last not in _far_off.periods(facts):
        _far_off.advance(facts, clock(tables), times([last]))


def _join_again(tables: Tables, is_all_filled_in: bool) -> None:
    """Count rows and labels again, once two spellings of an id have become one."""
    facts = tables.facts
    facts["open_rows"] = tables.rows("open", ["id"])["id"].n_unique()
    labels = tables.take("labels", tables.rows("labels", ["id"])["id"])
    if not len(labels):
        return
    labels = labels.unique("id", keep="last", maintain_order=True)
    is_closed = labels["id"].is_in(tables.find("closed", labels["id"], ["id"])["id"].implode())
    missed = int((is_closed & ~labels["late"]).sum())
    tables.append("labels", labels.with_columns(late=pl.col("late") | is_closed))
    facts["counts"]["late_labels"] += missed
    if missed and is_all_filled_in:  # every gap rests on labels that were made up
        tables.sql("UPDATE gaps SET skipped = ? WHERE rows > 0", (_NOT_JOINED,))
