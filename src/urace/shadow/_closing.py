"""Closing the periods whose wait is over: each becomes one gap for each challenger.

The labels that come first are no random sample. So a period counts once, in order, when its wait
is over, and a challenger and the champion are judged on the same rows.
"""

import time
from collections import defaultdict
from typing import Any

import numpy as np
import polars as pl

from urace._validation import Classes
from urace.shadow import _far_off
from urace.shadow._class_order import stored_prediction, why_unclear
from urace.shadow._clock import DAY, length
from urace.shadow._columns import as_cells, to_labels
from urace.shadow._intake import NEVER, clock, last_closed, merged, or_never, score_column
from urace.shadow._missing_labels import NO_ROWS, last_to_close, matches
from urace.shadow._settings import Settings, champion, require_champion
from urace.shadow._store import Tables

_PAIR = np.arange(2)
IGNORED = "It missed scores while it was removed."  # saved in the table ``gaps``
_FAR_NOW, _ABSURD_NOW = 300, 3000  # days after the latest time, or periods where times are numbers


def due(tables: Tables, settings: Settings, now: Any) -> int | None:
    """The period up to which to close, or None if there is nothing to close."""
    present, over = present_and_over(tables, settings, now)
    first_open = tables.first_period("open")
    if first_open is not None and first_open < over:
        last = last_to_close(tables, settings, over)
        if first_open <= last and not why_unclear(tables, settings):
            return last
    # A period given whole needs no wait, but it must not pass an earlier one that does.
    until = present if first_open is None else min(present, first_open - 1)
    query = "SELECT max(period) FROM given WHERE period > ? AND period <= ?"
    (last,) = tables.sql(query, (last_closed(tables), until)).fetchone()
    return None if last is None else int(last)


def present_and_over(tables: Tables, settings: Settings, now: Any) -> list[int]:
    """The present period, and the first whose wait is not over."""
    moment = tables.facts["latest"] if now is None else _read_now(tables, now)
    if moment is None:
        return [NEVER, NEVER]
    return list(clock(tables).periods([moment, moment - length(settings.wait)]).tolist())


def refuse_far_now(tables: Tables, settings: Settings, now: Any) -> None:
    """Raise if ``now`` looks mistyped: decades ahead, or a year where rows still lack labels."""
    latest = tables.facts["latest"]
    if now is None or latest is None:
        return
    moment, is_dated = _read_now(tables, now), isinstance(settings.period, str)
    spare = moment - latest - length(settings.wait)
    days = spare / (DAY if is_dated else length(settings.period))
    is_today = is_dated and abs(moment - time.time()) < 2 * DAY
    if is_today or days <= _FAR_NOW or spare <= settings.remember * length(settings.period):
        return
    lacks_labels = (
        settings.measure.needs_labels and matches(tables).rows < tables.facts["open_rows"]
    )
    if lacks_labels or tables.facts["far_off"] or days > _ABSURD_NOW:
        last = int(clock(tables).periods(latest))
        enough = last + 2 + int(length(settings.wait) / length(settings.period))
        raise ValueError(
            f"now={now} is far after the times that were fed, which end in the period "
            f"{clock(tables).start(last)}, and would close every period for good. Mend it, or "
            f"leave it out. By {clock(tables).start(enough)} every wait is over."
        )


def _read_now(tables: Tables, now: Any) -> float:
    return float(clock(tables).read([now], any_zone=True)[0][0])


def close(tables: Tables, settings: Settings, until: int) -> None:
    """Count every period up to ``until``, and forget what is older than ``remember``."""
    facts = tables.facts
    require_champion(facts)
    given: dict[int, dict[str, float]] = defaultdict(dict)
    query = "SELECT period, model, value FROM given WHERE period > ? AND period <= ?"
    for period, model, value in tables.sql(query, (last_closed(tables), until)).fetchall():
        given[period][model] = value
    for period, values in given.items():
        for name in values.keys() - {champion(facts)}:
            theirs = values.get(champion(facts))
            skipped = "The champion has no value." if theirs is None else None
            _record(tables, period, name, 0, 0, values[name], theirs, skipped)

    rows = merged(tables.take_until("open", until))
    labels = tables.take("labels", rows["id"])
    if len(labels):
        facts["matched"] = max(labels["period"].to_numpy().max().item(), or_never(facts["matched"]))
    elif "label" not in labels:
        labels = labels.with_columns(label=None)
    rows = rows.join(labels.select("id", "label"), on="id", how="left").sort("period", "id")
    _judge(tables, settings, rows)
    facts["open_rows"] -= len(rows)
    facts["closed"] = max([*given, *rows["period"].tail(1)])
    _record_ignored(tables, rows, given)
    _far_off.after_closing(facts)

    forgotten = facts["closed"] - settings.remember
    tables.take_until("closed", forgotten)
    tables.append(
        "closed", rows.select("id", "period", "label").filter(pl.col("period") > forgotten)
    )
    old = tables.take_until("labels", forgotten)
    if len(old):
        wanted = old.join(tables.find("open", old["id"], ["id"]), on="id", how="semi")
        tables.append("labels", wanted.with_columns(period=pl.lit(facts["closed"], pl.Int64)))
        facts["counts"]["unmatched_labels"] += int((~old["late"]).sum()) - len(wanted)


def _record_ignored(tables: Tables, rows: pl.DataFrame, given: dict[int, dict[str, float]]) -> None:
    """Mark each period that was fed while a model was removed, and closes without its scores."""
    facts = tables.facts
    for name, periods in facts["ignored"].items():
        own = score_column(tables, name)
        unscored = rows.filter(pl.col(own).is_null()) if own in rows else rows
        whole = set(rows["period"].unique()) - set(unscored["period"].unique())
        whole |= {period for period, values in given.items() if name in values}
        for period in periods:
            if period <= facts["closed"] and period not in whole:
                cells = period, name, champion(facts), IGNORED
                tables.sql("REPLACE INTO gaps VALUES (?, ?, ?, 0, 0, NULL, NULL, ?)", cells)
        facts["ignored"][name] = [period for period in periods if period > facts["closed"]]


def _judge(tables: Tables, settings: Settings, rows: pl.DataFrame) -> None:
    """Record each challenger's gap in each period of these rows, which are sorted by period."""
    facts = tables.facts
    if settings.measure.needs_labels:
        facts["counts"]["unlabelled"] += rows["label"].null_count()
        if settings.unlabelled is not None:
            rows = rows.with_columns(
                pl.col("label").fill_null(as_cells([settings.unlabelled], "")[0])
            )
    usable = rows["label"].is_not_null().to_numpy() | (not settings.measure.needs_labels)
    facts["counts"]["judged"] += int(usable.sum())
    periods, firsts = np.unique(rows["period"].to_numpy(), return_index=True)
    bounds = np.append(firsts, len(rows))
    of_champion = score_column(tables, champion(facts))
    if of_champion not in rows:
        rows = rows.with_columns(pl.lit(None, pl.Float64).alias(of_champion))
    for name in facts["models"]:  # removed ones too, or a bad period could be made to vanish
        if name == champion(facts) or (own := score_column(tables, name)) not in rows:
            continue
        scored = rows[own].is_not_null().to_numpy()
        shared = usable & scored & rows[of_champion].is_not_null().to_numpy()
        pair = _Pair(tables, settings, rows, shared, [name, champion(facts)])
        counts = (
            np.diff(np.append(0, mask.cumsum())[bounds]).tolist()
            for mask in (scored, usable, shared)
        )
        stop = 0
        for period, has_scores, labelled, count in zip(periods.tolist(), *counts, strict=True):
            start, stop = stop, stop + count
            if has_scores:
                _record(tables, period, name, count, labelled - count, *pair.judge(start, stop))


class _Pair:
    """A challenger's and the champion's columns, on the labelled rows that both scored."""

    def __init__(
        self,
        tables: Tables,
        settings: Settings,
        rows: pl.DataFrame,
        shared: np.ndarray,
        names: list[str],
    ) -> None:
        classes, columns = (
            Classes(*tables.facts["classes"]),
            [score_column(tables, n) for n in names],
        )
        measure = settings.measure  # rule "betting" cannot change the range that it began with
        self._measure = measure.suited_to(classes) if settings.rule == "normal" else measure
        self._classes = classes
        rows = rows.select("label", *columns, pl.col("^weight$")).filter(shared)
        self._y = to_labels(rows["label"]) if measure.needs_labels else None
        self._weights = rows["weight"].fill_null(1.0).to_numpy() if "weight" in rows else None
        self._predictions = {name: stored_prediction(tables, rows, name) for name in names}

    def judge(self, start: int, stop: int) -> tuple[float | None, float | None, str | None]:
        """The two models' metric on some of the rows; or else why it is undefined there."""
        if start == stop:
            return None, None, NO_ROWS
        try:
            own, theirs = self._values(slice(start, stop))
        except ValueError as error:
            return None, None, str(error)
        return own, theirs, None

    def _values(self, rows: slice) -> Any:
        measure, weights = self._measure, _part(self._weights, rows)
        if weights is not None and not weights.any():
            raise ValueError("Every row has the weight 0.")
        targets, classes = measure.targets(_part(self._y, rows), self._classes)
        measure.require_defined(targets, weights, classes)
        columns = [
            measure.values(targets, _part(prediction, rows), classes, name)
            for name, prediction in self._predictions.items()
        ]
        values = measure.value(measure.batch(_PAIR, targets, np.stack(columns), weights))
        if not np.isfinite(values).all():
            raise ValueError(f"The metric {measure.name!r} is undefined on its rows.")
        return np.clip(values, *measure.bounds).tolist()


def _part(column: Any, rows: slice) -> Any:
    if isinstance(column, dict):
        return {name: each[rows] for name, each in column.items()}
    return None if column is None else column[rows]


def _record(tables: Tables, period: int, name: str, *figures: Any) -> None:
    """``figures`` are the columns of the table ``gaps`` from ``rows`` on."""
    cells = (period, name, champion(tables.facts), *figures)
    tables.sql("INSERT INTO gaps VALUES (?, ?, ?, ?, ?, ?, ?, ?)", cells)
