"""Accuracy, and the predicted labels that it shares with F1 and its kin."""

from typing import Any

import numpy as np

from urace._validation import Classes, as_labels, as_targets
from urace.metrics._class_columns import class_columns
from urace.metrics._classes import class_targets, require_classes
from urace.metrics._means import Mean, as_probabilities
from urace.metrics._metric import Metric


class Accuracy(Mean):
    """The share of rows whose predicted label is right. Probabilities become labels first."""

    many_classes = True

    def __init__(self) -> None:
        super().__init__(Metric(np.equal, (0, 1), greater_is_better=True, name="accuracy"))

    def targets(self, y: Any, classes: Classes) -> tuple[np.ndarray, Classes]:
        return class_targets(self.given(y), classes)

    def values(
        self, targets: Any, prediction: Any, classes: Classes, name: str, rows: Any = None
    ) -> np.ndarray:
        guess, is_positive = predicted_labels(targets, prediction, classes, name, rows, True)
        truth = as_labels(targets, classes)[0] if is_positive else targets
        return (truth == guess).astype(np.float64)


def predicted_labels(
    targets: np.ndarray,
    prediction: Any,
    classes: Classes,
    name: str,
    rows: np.ndarray | None,
    numbered: bool = False,
) -> tuple[np.ndarray, bool]:
    """Each row's predicted label; or, where the flag is True, whether it is the positive one.

    A column for each class predicts the highest, and one probability the positive class if it is
    above one half.
    """
    what = f"predictions of {name!r}"
    if table := class_columns(targets, prediction, classes, what, rows, numbered=numbered):
        return np.array(table.labels, object)[table.matrix.argmax(axis=1)], False
    guess = as_targets(prediction, what, rows)
    if _is_text(guess) and not _is_text(targets):
        raise ValueError(f"The {what} are text, such as {guess[0]!r}, but the labels are not.")
    if not _are_probabilities(targets, guess, classes):
        return guess, False
    require_classes(targets, "Accuracy" if numbered else "This metric")
    return as_probabilities(guess, name, rows) > 0.5, True


def _is_text(array: np.ndarray) -> bool:
    return len(array) > 0 and isinstance(array[0], str | bytes)


def _are_probabilities(labels: np.ndarray, guess: np.ndarray, classes: Classes) -> bool:
    """Whether predictions cannot be labels, and so are probabilities of the positive class."""
    if _is_text(guess) or _is_text(labels):
        return not _is_text(guess)
    if guess.dtype.kind != "f":
        return False
    two = {classes.positive, classes.negative, *(classes.labels or ())} - {None}
    has_two_others = classes.positive is not None and len(two) == 2 and 0 not in two
    lacks_zero = (labels == -1).any() or (has_two_others and (guess <= 1).all())
    zero_is_no_label = lacks_zero and not (labels == 0).any() and guess.min() == 0
    return bool((guess != np.round(guess)).any() or zero_is_no_label)
