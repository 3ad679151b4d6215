"""The area under the ROC curve: for two classes, and for each of several against the rest."""

from typing import Any

import numpy as np

from urace._validation import Classes, as_scores
from urace.metrics._batch import Batch
from urace.metrics._blocks import AUCBlock
from urace.metrics._class_columns import class_columns
from urace.metrics._classes import OfClasses, positives
from urace.metrics._curve import Curve, OfCurve
from urace.stats import exact_auc


class AUC(OfCurve):
    """The share of positive-negative pairs that the scores rank rightly, a tie counting half.

    A row's *placement* is the share of the other class that it is ranked rightly against. Its
    influence is its placement less the AUC, times its share of its own class's weight (DeLong,
    DeLong and Clarke-Pearson, 1988).
    """

    name = "roc_auc"
    block_kind = AUCBlock

    def credit(self, curve: Curve) -> tuple[np.ndarray, Any]:
        below = curve.all_negatives - curve.negatives_above - curve.negatives / 2
        return below, curve.all_negatives

    def slopes(
        self, curve: Curve, credit: np.ndarray, value: float, negatives: float
    ) -> tuple[np.ndarray, np.ndarray]:
        above = (curve.positives_above + curve.positives / 2) / curve.all_positives
        return (credit - value) / curve.all_positives, (above - value) / curve.all_negatives

    def value(self, batch: Batch) -> np.ndarray:
        assert batch.y is not None
        if batch.weights is None:
            return np.array([exact_auc(batch.y, scores) for scores in batch.values])
        return super().value(batch)

    def block(self, batch: Batch) -> AUCBlock | None:
        assert batch.y is not None
        has_both_classes = 0 < np.count_nonzero(batch.y) < batch.rows
        return AUCBlock(batch.y, batch.values) if has_both_classes else None

    def effective_weights(self, targets: Any, weights: np.ndarray | None) -> np.ndarray | None:
        if weights is None:
            return None
        by_class = (np.unique(weights[side]) for side in (targets, ~targets))
        return None if all(len(each) <= 1 and each.all() for each in by_class) else weights


def delong(
    y: np.ndarray, scores: np.ndarray, weights: np.ndarray | None = None
) -> tuple[float, np.ndarray]:
    """The AUC of one column of scores and each row's influence on it; NaN with one class."""
    return AUC().assess_one(y, scores, weights)


class OneVsRestAUC(OfClasses):
    """The mean, over the classes that occur, of the AUC of each class against the rest.

    A row's values are its score for each class, and then the number of its own class's column.
    """

    name = "roc_auc_ovr"
    response = "score"

    def values(
        self, targets: Any, prediction: Any, classes: Classes, name: str, rows: Any = None
    ) -> np.ndarray:
        what = f"scores of {name!r}"
        if table := class_columns(targets, prediction, classes, what, rows):
            return np.column_stack([table.matrix, table.truth])
        scores = as_scores(prediction, what, rows)
        return np.column_stack([-scores, scores, positives(targets, classes, what)])

    def assess_one(
        self, y: np.ndarray, values: np.ndarray, weights: np.ndarray | None
    ) -> tuple[float, np.ndarray]:
        truth = values[:, -1].real.astype(np.intp)
        present = np.flatnonzero(np.bincount(truth, weights))
        if len(present) < 2:
            return np.nan, np.full(len(y), np.nan)
        aucs, influences = zip(
            *(delong(truth == column, values[:, column], weights) for column in present),
            strict=True,
        )
        return float(np.mean(aucs)), np.mean(influences, axis=0)
