"""Storing scores, labels and whole periods, which may come in any order and more than once.

The store has three kinds of rows. "open" rows hold scores whose period has not closed; an id may
have several, one for each call that added to it. "labels" wait for their rows' period to close.
"closed" rows keep only an id, a period and any label, to recognise what comes again or too late.
"""

import math
import time
from typing import Any

import numpy as np
import polars as pl

from urace._validation import Classes, as_weights, check_aligned, named_candidates
from urace.metrics import is_outside
from urace.shadow import _far_off
from urace.shadow._clock import DAY, Clock
from urace.shadow._columns import as_cells, as_ids, as_prediction, to_labels, width
from urace.shadow._settings import Settings
from urace.shadow._store import Tables, stack

NEVER = -(2**62)  # a period before all others
_BOTH = "The period {} was given both as rows and as a whole. Give one or the other."


def clock(tables: Tables) -> Clock:
    """The store's periods."""
    return Clock(tables.facts["settings"]["period"], tables.facts["kinds"].get("times"))


def last_closed(tables: Tables) -> int:
    """The last period that has been counted."""
    return or_never(tables.facts["closed"])


def or_never(period: Any) -> int:
    """A period's number, with one before all others for None."""
    return NEVER if period is None else int(period)


def score_column(tables: Tables, model: str) -> str:
    """Where a model's scores are stored. Its name is not used, since polars reads some as code."""
    return f"score_{tables.facts['models'].index(model)}"


def add_scores(
    tables: Tables, settings: Settings, ids: Any, times: Any, scores: Any, sample_weight: Any
) -> None:
    """Store the scores that are new, and count those that are repeated or late."""
    facts, keys = tables.facts, as_ids(ids)
    named = named_candidates(scores)
    scores = {name: each for name, each in named.items() if name not in facts["removed"]}
    is_one_time = np.ndim(times) == 0 and not hasattr(times, "__next__")
    parts = {"ids": ids, "times": None if is_one_time else times, "weights": sample_weight}
    parts |= {f"scores of {name!r}": each for name, each in scores.items()}
    check_aligned({what: each for what, each in parts.items() if not isinstance(each, dict)})
    if not (len(keys) and named):
        return
    times, periods = _read_times(tables, settings, [times] if is_one_time else times)
    _note_ignored(tables, periods)
    if not scores:
        return
    query = "SELECT period FROM given WHERE period > ?"
    if clash := [p for (p,) in tables.sql(query, (last_closed(tables),)) if p in periods]:
        raise ValueError(_BOTH.format(clock(tables).start(clash[0])))
    columns: dict[str, Any] = {"id": keys, "period": np.broadcast_to(periods, len(keys))}
    if sample_weight is not None:
        columns["weight"] = as_weights(sample_weight, whole=False)
    words = {"period": "times, in different periods", "weight": "weights"}
    for name, values in scores.items():
        cells = as_prediction(values, what := f"scores of {name!r}", settings.measure)
        check_aligned({"ids": keys, what: cells})
        if cells.null_count() < len(cells):
            _enter(tables, name)
            _same_kind(facts, score_column(tables, name), cells, what)
            if cells.dtype == pl.Struct and hasattr(values, "columns"):  # which the struct sorts
                facts["headings"].setdefault(name, list(named_candidates(values)))
            _check_width(facts, cells, what)
            columns[score_column(tables, name)], words[score_column(tables, name)] = cells, what
    rows = merged(pl.DataFrame(columns), words)

    was_closed = tables.find("closed", rows["id"]).select("id", "period")
    was_open = merged(tables.find("open", rows["id"]))
    long_ago = was_closed.filter(pl.col("period") <= last_closed(tables) - settings.remember)
    if len(slips := long_ago.join(rows, on=["id", "period"], how="anti")):  # such as a year early
        was_closed = _without(was_closed, tables.take("closed", slips["id"]))
    if far_off := _far_off.periods(facts):
        rows, was_open = _correct_times(tables, rows, was_open, far_off, words)
    known = stack([was_closed, was_open])
    _refuse_conflicts(rows, known, words)
    is_new = ~keys.is_in(known["id"].implode()).to_numpy()
    _advance(tables, np.broadcast_to(times, len(keys)), is_new)
    rows = _without(rows, was_closed)
    is_late = pl.col("period") <= last_closed(tables)
    late = rows.filter(is_late).select("id", "period")
    rows = _with_news(rows.filter(~is_late), was_open)
    tables.append("closed", late)
    tables.append("open", rows)
    facts["open_rows"] += len(_without(rows, was_open))
    facts["counts"]["late_scores"] += len(late)
    facts["counts"]["repeated"] += len(keys) - len(late) - len(rows)


def add_labels(tables: Tables, settings: Settings, ids: Any, y: Any) -> None:
    """Store the labels that are new, and count those that are repeated or late."""
    check_aligned({"ids": ids, "labels": y})
    given = pl.DataFrame({"id": as_ids(ids), "label": as_cells(y, "labels")}).drop_nulls()
    if not len(given):
        return
    meet_labels(tables.facts, settings, given["label"])
    words = {"label": "labels"}
    rows = merged(given, words)
    waiting = tables.find("labels", rows["id"])
    # Most labels are for open rows, and so need not be sought among the many closed ones.
    unplaced = _without(rows, tables.find("open", rows["id"], ["id"]))
    closed = tables.find("closed", unplaced["id"])
    known = stack([waiting, closed, rows.clear()]).drop_nulls("label")
    _refuse_conflicts(rows, known, words)
    latest = tables.facts["latest"]
    rows = _without(rows, known).with_columns(
        period=pl.lit(NEVER if latest is None else int(clock(tables).periods(latest)), pl.Int64),
        late=pl.col("id").is_in(closed["id"].implode()),
    )
    tables.append("labels", rows)
    tables.facts["counts"]["late_labels"] += int(rows["late"].sum())
    tables.facts["counts"]["repeated"] += len(given) - len(rows)


def meet_labels(facts: dict[str, Any], settings: Settings, labels: pl.Series) -> None:
    """Refuse labels that the metric cannot take, and note their classes."""
    _same_kind(facts, "label", labels, "labels")
    before = Classes(*facts["classes"])
    array = to_labels(labels.unique(maintain_order=True))
    if array.dtype.kind == "f" and np.isinf(array).any():
        raise ValueError("The labels must be finite.")
    classes = settings.measure.targets(
        array, before if before.order else before._replace(labels=None)
    )[1]
    if classes.labels is not None and not before.order:
        classes = classes._replace(labels=sorted({*classes.labels, *(before.labels or ())}))
    facts["classes"] = list(classes)


def add_period(tables: Tables, settings: Settings, start: Any, values: Any) -> None:
    """Store a period's metric for each model, as computed elsewhere."""
    if not hasattr(values, "items"):
        raise TypeError(f"Give a mapping from each model's name to its metric; got {values!r}.")
    times, periods = _read_times(tables, settings, [start])
    period = int(periods[0])
    was_far_off = period in _far_off.periods(tables.facts)
    _note_ignored(tables, periods)
    when, (low, high) = clock(tables).start(period), settings.measure.bounds
    stored = dict(tables.sql("SELECT model, value FROM given WHERE period = ?", (period,)))
    cells = as_cells(list(values.values() if callable(values.values) else values), "values")
    new = {}
    for name, value in zip(map(str, values.keys()), cells, strict=True):
        if value is None or name in tables.facts["removed"]:
            continue
        if isinstance(value, str) or is_outside(value, (low, high)) or math.isinf(value):
            raise ValueError(
                f"The {settings.measure.name} of {name!r} must be a finite number in "
                f"[{low:g}, {high:g}]; got {value!r}."
            )
        value = min(max(value, low), high)
        if name in stored and math.isclose(stored[name], value, rel_tol=1e-9):
            continue
        if name in stored and not was_far_off:  # or else the first was a slip, and its day has come
            raise ValueError(
                f"The period {when} has two values for {name!r}: {stored[name]!r} and {value!r}. "
                "Nothing of this call was stored."
            )
        new[name] = value
    is_replaced = bool(new.keys() & stored.keys())
    if new and (is_replaced or not stored):
        _advance(tables, times, True)
    if new and period <= last_closed(tables):
        tables.facts["counts"]["late_periods"] += 1
        return
    if new and tables.has_period("open", period):
        raise ValueError(_BOTH.format(when))
    tables.facts["counts"]["repeated"] += bool(stored and not new)
    for name, value in new.items():
        _enter(tables, name)
        tables.sql("REPLACE INTO given VALUES (?, ?, ?)", (period, name, value))


def merged(rows: pl.DataFrame, words: dict[str, str] | None = None) -> pl.DataFrame:
    """One row an id, with the cells of all its rows. With ``words``, cells must not differ."""
    if np.diff(np.sort(rows["id"].hash().to_numpy())).all():  # a quick proof that none repeats
        return rows
    is_repeated = rows["id"].is_duplicated()
    repeated = rows.filter(is_repeated)
    first = repeated.group_by("id").agg(pl.all().drop_nulls().first())
    _refuse_conflicts(repeated, first, words or {})
    return stack([rows.filter(~is_repeated), first])


def _refuse_conflicts(rows: pl.DataFrame, known: pl.DataFrame, words: dict[str, str]) -> None:
    """Raise if a cell differs from the known one. ``words`` names the columns to compare."""
    if not len(known):
        return
    both = rows.join(known, on="id", suffix=" known")
    for column in [each for each in words if each in rows and each in known]:
        new, old = both[column], both[f"{column} known"]
        differs = new.is_not_null() & old.is_not_null() & (new != old)
        if new.dtype == pl.Float64 and column != "label":  # a file may have rounded a score
            differs &= ((new - old).abs() > 1e-6 * old.abs()) | old.is_infinite()
        if differs.any():
            at = int(differs.arg_true()[0])
            cells = "" if column == "period" else f": {old[at]!r} and {new[at]!r}"
            raise ValueError(
                f"The id {both['id'][at]!r} has two different {words[column]}{cells}. "
                f"{int(differs.sum()):,} of these rows conflict so. An id must name one "
                "prediction. Nothing of this call was stored."
            )


def _without(rows: pl.DataFrame, known: pl.DataFrame) -> pl.DataFrame:
    return rows.join(known, on="id", how="anti") if len(known) else rows


def _with_news(rows: pl.DataFrame, known: pl.DataFrame) -> pl.DataFrame:
    """The rows that have a cell which their id's known row lacks."""
    if not len(known):
        return rows
    known = stack([known, rows.clear()]).select(rows.columns)
    both = rows.join(known, on="id", how="left", suffix=" known")
    news = (
        pl.col(name).is_not_null() & pl.col(f"{name} known").is_null() for name in rows.columns[1:]
    )
    return both.filter(pl.any_horizontal(news)).select(rows.columns)


def _read_times(tables: Tables, settings: Settings, times: Any) -> tuple[np.ndarray, np.ndarray]:
    """Each time as a number, and its period."""
    facts = tables.facts
    numbers, facts["kinds"]["times"] = clock(tables).read(times)
    periods, latest = clock(tables).periods(numbers), facts["latest"]
    if isinstance(settings.period, str) and numbers.max() > time.time() + DAY:
        met = np.union1d(periods, clock(tables).periods([] if latest is None else [latest]))
        today = clock(tables).periods(time.time() + DAY)
        if len(far := met[1:][(np.diff(met) > settings.remember) & (met[1:] > today)]):
            raise ValueError(
                f"The time {clock(tables).start(int(far[0]))} is in the future, and far after all "
                "the others. Mend it. Nothing of this call was stored."
            )
    return numbers, periods


def _advance(tables: Tables, times: np.ndarray, is_new: np.ndarray | bool) -> None:
    is_first = tables.facts["latest"] is None
    _far_off.advance(tables.facts, clock(tables), times, is_new)
    if is_first:  # labels that came before any time start their wait now
        present = pl.lit(int(clock(tables).periods(tables.facts["latest"])), pl.Int64)
        tables.append("labels", tables.take_until("labels", NEVER).with_columns(period=present))


def _correct_times(
    tables: Tables,
    rows: pl.DataFrame,
    was_open: pl.DataFrame,
    far_off: list[int],
    words: dict[str, str],
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Take rows with a far-off time that come with another out of the store, and into ``rows``."""
    slips = was_open.filter(pl.col("period").is_in(far_off))
    slips = slips.join(rows, on=["id", "period"], how="anti")
    if not len(slips):
        return rows, was_open
    tables.take("open", slips["id"])
    tables.facts["open_rows"] -= len(slips)
    emptied = [each for each in slips["period"].unique() if not tables.has_period("open", each)]
    _far_off.forget(tables.facts, emptied)
    return merged(stack([rows, slips.drop("period")]), words), _without(was_open, slips)


def _note_ignored(tables: Tables, periods: np.ndarray) -> None:
    """Keep the open periods that are fed while a model is removed."""
    ignored = tables.facts["ignored"]
    for name in tables.facts["removed"]:
        still_open = np.unique(periods[periods > last_closed(tables)]).tolist()
        ignored[name] = sorted({*ignored.get(name, ()), *still_open})


def _enter(tables: Tables, model: str) -> None:
    if model not in tables.facts["models"]:
        tables.facts["models"].append(model)


def _check_width(facts: dict[str, Any], cells: pl.Series, what: str) -> None:
    order = facts["settings"]["classes"]
    if order and width(cells) not in (1, len(order)):
        raise ValueError(f"The {what} have {width(cells)} columns, but classes={order!r}.")


def _same_kind(facts: dict[str, Any], column: str, cells: pl.Series, what: str) -> None:
    kind = "text" if cells.dtype == pl.String else "numbers"
    if isinstance(cells.dtype, pl.Array):
        kind = f"{cells.dtype.size} columns"
    elif isinstance(cells.dtype, pl.Struct):
        kind = "columns for " + ", ".join(field.name for field in cells.dtype.fields)
    if (before := facts["kinds"].setdefault(column, kind)) != kind:
        raise ValueError(f"The {what} are {kind}, but the earlier ones were {before}.")
