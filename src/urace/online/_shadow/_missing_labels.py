"""Why periods give no gap for want of labels, and what to do about it."""

from typing import Any

from urace.online._shadow._closing import NO_ROWS
from urace.online._shadow._settings import Settings
from urace.storage._shadow import Tables

_SAME_IDS = "check that labels and scores have the same ids"


def why_held_open(tables: Tables) -> str:
    """For a store in which no label has matched a row."""
    remedy = "Add the labels."
    if unmatched := _unmatched(tables):
        remedy = f"{_labels(unmatched)} matched no row: {_SAME_IDS}."
    return f"No row has a label yet, so periods whose wait is over are left open. {remedy}"


def why_skipped(tables: Tables, settings: Settings, records: list[dict[str, Any]]) -> str | None:
    """None, unless the last period to close had no label. ``records`` are the gaps, in order."""
    closed = {each["period"] for each in records}
    bare = closed - {e["period"] for e in records if e["skipped"] != NO_ROWS or e["unscored"]}
    if not records or records[-1]["period"] not in bare:
        return None
    wait = settings.wait if isinstance(settings.wait, str) else f"{settings.wait:.15g}"
    longer = "feed a new store that has a longer wait"
    causes = []
    if late := tables.facts["counts"]["late_labels"]:
        causes.append(
            f"{_labels(late)} came too late, so the wait of {wait} seems shorter than their "
            f"delay: {longer}."
        )
    if unmatched := _unmatched(tables):
        causes.append(f"{_labels(unmatched)} matched no row: {_SAME_IDS}.")
    unknown = f"Add labels before you ask for a result; if they take over {wait}, {longer}."
    return (
        f"{len(bare):,} of the {len(closed):,} closed periods, including the last, had no label in "
        f"time. {' '.join(causes) or unknown}"
    )


def _unmatched(tables: Tables) -> int:
    """The labels whose id is that of no row, whether they still wait or were forgotten."""
    labels = tables.rows("labels")
    ids = labels["id"].filter(~labels["late"]) if len(labels) else labels["id"]
    matched = tables.find("open", ids, ["id"])["id"].n_unique()
    return len(ids) - matched + int(tables.facts["counts"]["unmatched_labels"])


def _labels(count: int) -> str:
    return f"{count:,} label{'' if count == 1 else 's'}"
