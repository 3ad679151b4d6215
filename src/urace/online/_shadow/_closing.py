"""Closing the periods whose wait is over: each becomes one gap for each challenger.

The labels that come first are no random sample. So a period counts once, in order, when its wait
is over, and a challenger and the champion are judged on the same rows.
"""

from collections import defaultdict
from typing import Any

import numpy as np
import polars as pl

from urace._validation import Classes
from urace.online._shadow._clock import length
from urace.online._shadow._columns import as_cells, to_labels, to_prediction
from urace.online._shadow._intake import NEVER, clock, last_closed, merged, score_column
from urace.online._shadow._settings import Settings, challengers, champion, require_champion
from urace.storage._shadow import Tables

_PAIR = np.arange(2)
NO_ROWS = "No row has a label and the scores of both models."  # saved in the table ``gaps``


def due(tables: Tables, settings: Settings, now: Any) -> int | None:
    """The period up to which to close, or None if there is nothing to close."""
    present, over = _present_and_over(tables, settings, now)
    first_open = tables.first_period("open")
    if first_open is not None and first_open < over and not _lacks_labels(tables, settings):
        return int(over - 1)
    # A period given whole needs no wait, but it must not pass an earlier one that does.
    until = present if first_open is None else min(present, first_open - 1)
    query = "SELECT max(period) FROM given WHERE period > ? AND period <= ?"
    (last,) = tables.sql(query, (last_closed(tables), until)).fetchone()
    return None if last is None else int(last)


def is_held_open(tables: Tables, settings: Settings, now: Any) -> bool:
    """Whether a period's wait is over, but it stays open since no label has matched a row yet."""
    first_open, over = tables.first_period("open"), _present_and_over(tables, settings, now)[1]
    return first_open is not None and first_open < over and _lacks_labels(tables, settings)


def _present_and_over(tables: Tables, settings: Settings, now: Any) -> list[int]:
    """The present period, and the first whose wait is not over."""
    time = tables.facts["latest"]
    if now is not None:
        time = clock(tables).read([now], any_zone=True)[0][0]
    if time is None:
        return [NEVER, NEVER]
    return list(clock(tables).periods([time, time - length(settings.wait)]).tolist())


def _lacks_labels(tables: Tables, settings: Settings) -> bool:
    """Whether no row has had a label yet, so that closing would only throw scores away."""
    if not settings.measure.needs_labels or settings.unlabelled is not None:
        return False
    if tables.facts["counts"]["judged"]:
        return False
    return tables.find("open", tables.rows("labels")["id"], ["id"]).is_empty()


def close(tables: Tables, settings: Settings, until: int) -> None:
    """Count every period up to ``until``, and forget what is older than ``remember``."""
    facts = tables.facts
    require_champion(facts)
    given: dict[int, dict[str, float]] = defaultdict(dict)
    query = "SELECT period, model, value FROM given WHERE period > ? AND period <= ?"
    for period, model, value in tables.sql(query, (last_closed(tables), until)).fetchall():
        given[period][model] = value
    for period, values in given.items():
        for name in values.keys() & set(challengers(facts)):
            theirs = values.get(champion(facts))
            skipped = "The champion has no value." if theirs is None else None
            _record(tables, period, name, 0, 0, values[name], theirs, skipped)

    rows = merged(tables.take_until("open", until))
    labels = tables.take("labels", rows["id"])
    if "label" not in labels:
        labels = labels.with_columns(label=None)
    rows = rows.join(labels.select("id", "label"), on="id", how="left").sort("period", "id")
    _judge(tables, settings, rows)
    facts["open_rows"] -= len(rows)
    facts["closed"] = max([*given, *rows["period"].tail(1)])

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
    for name in challengers(facts):
        if (own := score_column(tables, name)) not in rows:
            continue
        scored = rows[own].is_not_null().to_numpy()
        shared = usable & scored & rows[of_champion].is_not_null().to_numpy()
        pair = _Pair(
            settings,
            Classes(*facts["classes"]),
            rows,
            shared,
            {name: own, champion(facts): of_champion},
        )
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
        settings: Settings,
        classes: Classes,
        rows: pl.DataFrame,
        shared: np.ndarray,
        columns: dict[str, str],
    ) -> None:
        measure = settings.measure  # rule "betting" cannot change the range that it began with
        self._measure = measure.suited_to(classes) if settings.rule == "normal" else measure
        self._classes = classes
        rows = rows.select("label", *columns.values(), pl.col("^weight$")).filter(shared)
        self._y = to_labels(rows["label"]) if measure.needs_labels else None
        self._weights = rows["weight"].fill_null(1.0).to_numpy() if "weight" in rows else None
        self._predictions = {
            name: to_prediction(rows[column], classes.labels or ())
            for name, column in columns.items()
        }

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
