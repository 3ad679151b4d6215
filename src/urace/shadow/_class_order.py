"""Scores with a column for each class: no period closes while it is unclear which is which."""

from typing import Any

import numpy as np
import polars as pl

from urace._validation import Classes, declared
from urace.metrics import class_columns
from urace.shadow._columns import to_labels, to_prediction, width
from urace.shadow._intake import merged, score_column
from urace.shadow._settings import Settings
from urace.shadow._store import Tables

_ENOUGH_ROWS = 200  # to tell whether labels are column numbers, where none of them is 0
_REORDERED = "It closed before classes= was given, so its columns may have been misread."


def stored_prediction(tables: Tables, rows: pl.DataFrame, model: str) -> Any:
    """A model's scores on some rows, in the form that a measure takes."""
    labels, headings = Classes(*tables.facts["classes"]).labels, tables.facts["headings"].get(model)
    return to_prediction(rows[score_column(tables, model)], labels or (), headings)


def why_unclear(tables: Tables, settings: Settings) -> str | None:
    """None, unless some class has had no label yet, and the open rows may be misread for that."""
    facts, classes = tables.facts, Classes(*tables.facts["classes"])
    is_wide = any("columns" in kind for kind in facts["kinds"].values())
    if classes.order or not (is_wide and classes.labels and settings.measure.many_classes):
        return None
    if not len(labels := tables.rows("labels")):
        return None
    rows = merged(tables.find("open", labels["id"])).join(labels.select("id", "label"), on="id")
    for name in [each for each in facts["models"] if each not in facts["removed"]]:
        column = score_column(tables, name)
        if column not in rows or width(rows[column]) <= len(classes.labels):
            continue
        if not len(own := rows.drop_nulls(column)):
            continue
        what, prediction = f"scores of {name!r}", stored_prediction(tables, own, name)
        numbered = settings.measure.name == "accuracy"
        if facts["headings"].get(name) == [str(each) for each in range(width(own[column]))]:
            prediction, numbered = prediction.to_numpy(), True  # as pandas heads any array
        try:
            class_columns(
                to_labels(own["label"]), prediction, classes, what, None, numbered=numbered
            )
        except ValueError as error:
            return f"Periods are left open. {error}"
        is_unsure = isinstance(prediction, np.ndarray) and 0 not in classes.labels
        if (
            is_unsure
            and len(own) < _ENOUGH_ROWS
            and (prediction[:, 0] > prediction[:, 1:].max(1)).any()
        ):
            return (
                "Periods are left open. Too few rows have a label to tell which column of the "
                f"{what} is which class. Give them in order as classes= (or --classes)."
            )
    return None


def give_classes(tables: Tables, classes: Any) -> None:
    """Add ``classes=`` to a store, and set aside the gaps that may rest on another order."""
    facts, before = tables.facts, Classes(*tables.facts["classes"])
    after = declared(before.positive, classes)._replace(negative=before.negative)
    order = list(after.order or ())
    if strangers := [each for each in before.labels or () if each not in order]:
        raise ValueError(f"The store has the label {strangers[0]!r}, which is not in {order!r}.")
    facts["settings"]["classes"], facts["classes"] = order, list(after)
    was_read_so = after.order == after.labels and (order[0] == 0 or isinstance(order[0], str))
    if not was_read_so and any("columns" in kind for kind in facts["kinds"].values()):
        tables.sql("UPDATE gaps SET skipped = ? WHERE rows > 0", (_REORDERED,))
