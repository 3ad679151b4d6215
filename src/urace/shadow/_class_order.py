"""Scores with a column for each class: no period closes while it is unclear which is which."""

from typing import Any

import numpy as np

from urace._validation import declared
from urace.metrics import class_columns
from urace.shadow._columns import to_labels, to_prediction, width
from urace.shadow._intake import merged
from urace.shadow._settings import ShadowSettings
from urace.shadow._store import Tables

_ENOUGH_ROWS = 200  # to tell whether labels are column numbers, where none of them is 0
_REORDERED = "It closed before classes= was given, so its columns may have been misread."


def why_unclear(tables: Tables, settings: ShadowSettings) -> str | None:
    """None, unless some class has had no label yet, and the open rows may be misread for that."""
    facts, classes = tables.facts, tables.facts.classes
    if classes.order or not (facts.has_class_columns and classes.labels):
        return None
    if not (settings.measure.many_classes and len(labels := tables.rows("labels"))):
        return None
    rows = merged(tables.find("open", labels["id"])).join(labels.select("id", "label"), on="id")
    for name in [each for each in facts.models if each not in facts.removed]:
        column = facts.score_column(name)
        if column not in rows or width(rows[column]) <= len(classes.labels):
            continue
        if not len(own := rows.drop_nulls(column)):
            continue
        what, prediction = f"scores of {name!r}", to_prediction(facts, own, name)
        numbered = settings.measure.name == "accuracy"
        if facts.headings.get(name) == [str(each) for each in range(width(own[column]))]:
            prediction, numbered = prediction.to_numpy(), True  # as pandas heads any array
        try:
            class_columns(
                to_labels(own["label"]), prediction, classes, what, None, numbered=numbered
            )
        except ValueError as error:
            return f"Periods are left open. {error}"
        is_unsure = isinstance(prediction, np.ndarray) and 0 not in classes.labels
        is_unsure &= len(own) < _ENOUGH_ROWS
        if is_unsure and (prediction[:, 0] > prediction[:, 1:].max(1)).any():
            return (
                "Periods are left open. Too few rows have a label to tell which column of the "
                f"{what} is which class. Give them in order as classes= (or --classes)."
            )
    return None


def give_classes(tables: Tables, classes: Any) -> None:
    """Add ``classes=`` to a store, and set aside the gaps that may rest on another order."""
    facts, before = tables.facts, tables.facts.classes
    after = declared(before.positive, classes)._replace(negative=before.negative)
    order = list(after.order or ())
    if strangers := [each for each in before.labels or () if each not in order]:
        raise ValueError(f"The store has the label {strangers[0]!r}, which is not in {order!r}.")
    facts.settings["classes"], facts.classes = order, after
    was_read_so = after.order == after.labels and (order[0] == 0 or isinstance(order[0], str))
    if not was_read_so and facts.has_class_columns:
        tables.sql("UPDATE gaps SET skipped = ? WHERE rows > 0", (_REORDERED,))
