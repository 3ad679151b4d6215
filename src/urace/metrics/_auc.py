"""The area under the ROC curve, for two classes."""

from typing import Any

import numpy as np

from urace._validation import Classes, as_scores
from urace.metrics._batch import Batch
from urace.metrics._blocks import AUCBlock
from urace.metrics._protocol import Measure, group_starts
from urace.stats._auc import exact_auc
from urace.stats._groups import grouped_auc


class AUC(Measure):
    """The share of positive-negative pairs that the scores rank rightly, a tie counting half."""

    name = "roc_auc"
    response = "score"
    binary = needs_both_classes = True
    block_kind = AUCBlock

    def values(
        self, targets: Any, prediction: Any, classes: Classes, name: str, rows: Any = None
    ) -> np.ndarray:
        return as_scores(prediction, f"scores of {name!r}", rows)

    def value(self, batch: Batch) -> np.ndarray:
        assert batch.y is not None
        if batch.weights is None:
            return np.array([exact_auc(batch.y, scores) for scores in batch.values])
        return np.array([delong(batch.y, scores, batch.weights)[0] for scores in batch.values])

    def influence(self, batch: Batch) -> np.ndarray:
        assert batch.y is not None
        return np.stack([delong(batch.y, scores, batch.weights)[1] for scores in batch.values])

    def block(self, batch: Batch) -> AUCBlock | None:
        assert batch.y is not None
        has_both_classes = 0 < np.count_nonzero(batch.y) < batch.rows
        return AUCBlock(batch.y, batch.values) if has_both_classes else None

    def by_group(self, batch: Batch) -> np.ndarray:
        assert batch.y is not None
        sizes = np.diff(group_starts(batch), append=batch.rows)
        return np.stack([grouped_auc(batch.y, scores, sizes) for scores in batch.values])


def delong(
    y: np.ndarray, scores: np.ndarray, weights: np.ndarray | None = None
) -> tuple[float, np.ndarray]:
    """The AUC and each row's influence on it (DeLong et al., 1988); NaN with one class.

    A row's *placement* is the share of the other class that it is ranked rightly against. Its
    influence is its placement less the AUC, times its share of its own class's weight.
    """
    level = np.unique(scores, return_inverse=True)[1]
    weights = np.ones(len(y)) if weights is None else weights
    with np.errstate(divide="ignore", invalid="ignore"):
        shares = weights / np.where(y, weights @ y, weights @ ~y)
        positives, negatives = np.bincount(level, shares * y), np.bincount(level, shares * ~y)
        of_positive = negatives.cumsum() - negatives / 2
        of_negative = 1 - positives.cumsum() + positives / 2
        auc = float(positives @ of_positive / (positives.sum() * negatives.sum()))
    return auc, shares * (np.where(y, of_positive[level], of_negative[level]) - auc)
