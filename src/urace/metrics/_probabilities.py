"""Losses of predicted probabilities, for any number of classes: the Brier score and log loss."""

from contextlib import suppress
from typing import Any

import numpy as np

from urace._validation import Classes, as_labels
from urace._validation.arrays import row_number
from urace.metrics._class_columns import class_columns
from urace.metrics._classes import (
    class_targets,
    given_labels,
    positives,
    require_classes,
)
from urace.metrics._means import Mean, as_probabilities, within
from urace.metrics._metric import Metric

_ROUNDED = 0.1  # how far from 1 a row of rounded probabilities may sum


class OfProbabilities(Mean):
    """A loss of the positive class's probability, or of a probability for each class.

    ``targets`` gives booleans while the labels are of two classes, and otherwise the labels.
    """

    binary = many_classes = True
    response = "probability"

    def __init__(self, metric: Metric) -> None:
        super().__init__(metric)
        self.clip = clip = getattr(metric.function, "clip", 0.0)
        if clip:
            self.notes = (
                f"For the log loss, probabilities are clipped to [{clip:g}, {1 - clip:.12g}]. "
                "That spares sure mistakes, so the order can differ from scikit-learn's: "
                "Metric.log_loss(1e-15) comes close to that.",
            )

    def targets(self, y: Any, classes: Classes) -> tuple[np.ndarray, Classes]:
        targets, classes = class_targets(self.given(y), classes)
        if targets.dtype == bool:
            return as_labels(targets, classes)
        with suppress(ValueError):  # that is an error only for one probability a row
            return as_labels(targets, classes)
        require_classes(targets, f"The metric {self.name!r}")
        return targets, classes

    def values(
        self, targets: Any, prediction: Any, classes: Classes, name: str, rows: Any = None
    ) -> np.ndarray:
        what, is_binary = f"probabilities of {name!r}", targets.dtype == bool
        if (
            is_binary
            and isinstance(prediction, np.ndarray)
            and prediction.dtype.kind == "f"
            and prediction.ndim == 1
        ):
            table = None
        else:
            labels = given_labels(targets, classes) if is_binary else targets
            table = class_columns(labels, prediction, classes, what, rows)
        if table is None:
            targets = targets if is_binary else positives(targets, classes, what)
            return super().values(targets, as_probabilities(prediction, name, rows), classes, name)
        matrix = np.column_stack([within(each, (0.0, 1.0), what, rows) for each in table.matrix.T])
        sums = matrix.sum(axis=1)
        if (wrong := abs(sums - 1) > _ROUNDED).any():
            raise ValueError(
                f"The {what} must sum to 1 over the classes, but those of row "
                f"{row_number(wrong.argmax(), rows)} sum to {sums[wrong][0]:g}."
            )
        return self.losses(matrix, table.truth)

    def losses(self, matrix: np.ndarray, truth: np.ndarray) -> np.ndarray:
        """Each row's loss, from a probability for each class and the column of its own."""
        assert self.function is not None
        of_truth = matrix[np.arange(len(truth)), truth]
        return np.asarray(self.function(np.ones(len(truth), bool), of_truth))


class Brier(OfProbabilities):
    """The squared error of the probabilities, summed over the classes; halved if there are two.

    So it is at most 1 with two classes, and at most 2 with more, as in scikit-learn.
    """

    def __init__(self, most: float = 1.0) -> None:
        super().__init__(Metric(squared_error, (0, most), name="brier"))

    def suited_to(self, classes: Classes) -> "Brier":
        return MULTICLASS_BRIER if len(classes.labels or ()) > 2 else self

    def losses(self, matrix: np.ndarray, truth: np.ndarray) -> np.ndarray:
        total = squared_error(truth[:, None] == np.arange(matrix.shape[1]), matrix).sum(axis=1)
        if matrix.shape[1] == 2:
            return np.asarray(total / 2)
        if self.bounds[1] < 2:
            raise ValueError(
                "With more than two classes the Brier score runs to 2, which must be known before "
                "the rows come: use metric='brier_multiclass'."
            )
        return np.minimum(total, 2.0)  # rounded probabilities can pass it


def squared_error(y: np.ndarray, probability: np.ndarray) -> np.ndarray:
    """Each row's part of the Brier score."""
    return (probability - y) ** 2


MULTICLASS_BRIER = Brier(2.0)
