"""Periods that lack labels: how long they stay open, and what to tell the user."""

from typing import Any, NamedTuple

from urace.shadow import _far_off
from urace.shadow._intake import NEVER, clock, or_never
from urace.shadow._settings import Settings
from urace.shadow._store import Tables

NO_ROWS = "No row has a label and the scores of both models."  # saved in the table ``gaps``


class Matches(NamedTuple):
    """How the labels that wait fit the rows of the open periods."""

    rows: int  # that have a label
    periods: list[int]  # in which they lie
    unmatched: int  # labels whose id is that of no row, whether they still wait or were forgotten
    is_astray: bool  # whether the labels that came last all match nothing


def matches(tables: Tables) -> Matches:
    """Join the waiting labels to the open rows."""
    facts, labels = tables.facts, tables.rows("labels")
    if not len(labels):
        return Matches(0, [], facts["counts"]["unmatched_labels"], False)
    rows = tables.rows("open", ["id", "period"]).join(labels, on="id", how="semi")
    fits = labels["late"] | labels["id"].is_in(rows["id"].implode())
    came = labels["period"]
    last_fit = max(or_never(came.filter(fits).max()), or_never(facts["matched"]))
    return Matches(
        int((fits & ~labels["late"]).sum()),
        rows["period"].unique().to_list(),
        int((~fits).sum()) + facts["counts"]["unmatched_labels"],
        or_never(came.filter(~fits).max()) > last_fit,
    )


def last_to_close(tables: Tables, settings: Settings, over: int) -> int:
    """Of the periods before ``over``, whose wait has passed, the last that may close."""
    if not settings.measure.needs_labels:
        return over - 1
    if len(tables.find("labels", tables.last_ids_before("open", over), ["id"])):
        return over - 1  # as on most nights, and far quicker to see than by joining everything
    found = matches(tables)
    far_off = {period for period in _far_off.periods(tables.facts) if period >= over}
    labelled = max(set(found.periods) - far_off, default=NEVER)
    if settings.unlabelled is not None:
        return min(over - 1, labelled) if found.is_astray else over - 1
    if not (found.rows or tables.facts["counts"]["judged"]):
        return NEVER  # closing would only throw scores away
    return min(over - 1, max(labelled, over - 1 - settings.remember))


def why_held_open(tables: Tables, settings: Settings, over: int) -> str | None:
    """None, unless a period's wait is over and it stays open for want of labels."""
    first = tables.first_period("open")
    if first is None or first >= over or first <= last_to_close(tables, settings, over):
        return None
    unmatched = matches(tables).unmatched
    return (
        f"No row from the period {clock(tables).start(first)} on has a label yet, so periods whose "
        f"wait is over are left open. {_no_row(unmatched) if unmatched else 'Add the labels.'}"
    )


def why_all_filled_in(tables: Tables, settings: Settings) -> str | None:
    """None, unless labels have come and yet every row was judged by ``unlabelled``."""
    counts = tables.facts["counts"]
    if settings.unlabelled is None or not 0 < counts["judged"] == counts["unlabelled"]:
        return None
    if not (causes := _causes(tables, settings)):
        return None
    return f"No row had a label in time, so all were counted as {settings.unlabelled!r}. {causes}"


def why_skipped(tables: Tables, settings: Settings, records: list[dict[str, Any]]) -> str | None:
    """None, unless the last period to close had no label. ``records`` are the gaps, in order."""
    closed = {each["period"] for each in records}
    bare = closed - {e["period"] for e in records if e["skipped"] != NO_ROWS or e["unscored"]}
    if not records or records[-1]["period"] not in bare:
        return None
    unknown = (
        f"Add labels before you ask for a result; if they take over {_wait(settings)}, feed a new "
        "store that has a longer wait."
    )
    return (
        f"{len(bare):,} of the {len(closed):,} closed periods, including the last, had no label in "
        f"time. {_causes(tables, settings) or unknown}"
    )


def _causes(tables: Tables, settings: Settings) -> str:
    causes = []
    if late := tables.facts["counts"]["late_labels"]:
        causes.append(
            f"{_labels(late)} came too late, so the wait of {_wait(settings)} seems shorter than "
            "their delay: feed a new store that has a longer wait."
        )
    if unmatched := matches(tables).unmatched:
        causes.append(_no_row(unmatched))
    return " ".join(causes)


def _no_row(count: int) -> str:
    return f"{_labels(count)} matched no row: check that labels and scores have the same ids."


def _labels(count: int) -> str:
    return f"{count:,} label{'' if count == 1 else 's'}"


def _wait(settings: Settings) -> str:
    return settings.wait if isinstance(settings.wait, str) else f"{settings.wait:.15g}"
