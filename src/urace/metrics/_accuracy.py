"""Accuracy, for any number of classes."""

from typing import Any

import numpy as np

from urace._validation import Classes, as_labels, as_targets
from urace._validation.arrays import as_array, refuse_missing
from urace._validation.labels import NOT_CLASSES
from urace.metrics._means import Mean, Metric, as_probabilities


class Accuracy(Mean):
    """The share of rows whose predicted label is right. Probabilities become labels first."""

    def __init__(self) -> None:
        super().__init__(Metric(np.equal, (0, 1), greater_is_better=True, name="accuracy"))

    def targets(self, y: Any, classes: Classes) -> tuple[np.ndarray, Classes]:
        return as_targets(y), classes

    def values(
        self, targets: Any, prediction: Any, classes: Classes, name: str, rows: Any = None
    ) -> np.ndarray:
        what = f"predictions of {name!r}"
        guess = as_array(prediction, what)
        if guess.ndim == 2 and guess.shape[1] > 1:
            refuse_missing(guess, what, rows)
            if not np.isin(targets, np.arange(guess.shape[1])).all():
                raise ValueError(
                    f"The {what} have {guess.shape[1]} columns, which needs the labels to be "
                    "column numbers from 0. Give the predicted labels instead."
                )
            guess = guess.argmax(axis=1)
        guess = as_targets(guess, what, rows)
        if _is_text(guess) and not _is_text(targets):
            raise ValueError(f"The {what} are text, such as {guess[0]!r}, but the labels are not.")
        if _are_probabilities(targets, guess):
            if targets.dtype.kind == "f" and (targets != np.round(targets)).any():
                raise ValueError(f"Accuracy needs classes. {NOT_CLASSES}")
            targets = as_labels(targets, classes)[0]
            guess = as_probabilities(guess, name, rows) > 0.5
        return (targets == guess).astype(np.float64)


def _is_text(array: np.ndarray) -> bool:
    return len(array) > 0 and isinstance(array[0], str | bytes)


def _are_probabilities(labels: np.ndarray, guess: np.ndarray) -> bool:
    """Whether predictions cannot be labels, and so are probabilities of the positive class."""
    if _is_text(guess) or _is_text(labels):
        return not _is_text(guess)
    if guess.dtype.kind != "f":
        return False
    zero_is_no_label = (labels == -1).any() and not (labels == 0).any() and guess.min() == 0
    return bool((guess != np.round(guess)).any() or zero_is_no_label)
