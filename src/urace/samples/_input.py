"""From what a user passes to ``auc``, ``compare`` or ``rank`` to a checked batch and a method."""

from collections.abc import Mapping, Sized
from typing import Any

import numpy as np

from urace._validation import Classes, check_aligned, check_choice, require_both_classes
from urace.metrics import AUCBlock, Batch, Measure
from urace.samples._betting import Betting
from urace.samples._method import DeLong, Method


def choose_method(name: str, measure: Measure) -> type[Method]:
    """The method that a user named."""
    if check_choice("method", name, ("betting", "delong")) == "betting":
        return Betting
    if measure.block_kind is not AUCBlock:
        raise ValueError(
            f"Method 'delong' is for the AUC only. For {measure.name!r}, use method='betting'."
        )
    return DeLong


def checked_batch(
    y: Any, columns: Mapping[str, Any], measure: Measure, pos_label: Any
) -> tuple[Batch, Any]:
    """The batch and its targets, or an error that names the candidate and the cause."""
    targets, classes = measure.targets(y, Classes(pos_label))
    sized = {f"scores of {name!r}": c for name, c in columns.items() if isinstance(c, Sized)}
    check_aligned({"labels": y if isinstance(y, Sized) else targets, **sized})
    if measure.needs_both_classes:
        require_both_classes(targets, classes)
    values = {
        f"scores of {n!r}": measure.values(targets, c, classes, n) for n, c in columns.items()
    }
    check_aligned({"labels": targets, **values})
    batch = measure.batch(np.arange(len(values)), targets, np.stack(list(values.values())))
    if not batch.rows:
        raise ValueError("There are no rows.")
    return batch, targets
