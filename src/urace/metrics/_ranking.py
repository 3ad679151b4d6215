"""Metrics of the top of a ranking: average precision, and the ROC curve up to a given rate."""

from typing import Any

import numpy as np

from urace.metrics._auc import AUC
from urace.metrics._batch import Batch
from urace.metrics._curve import Curve, OfCurve, roc_curve

_ROUNDING = 1e-12
_FALSE_POSITIVE_WORTH = 4  # in `support`, each expected false positive counts as so many rows


class _OfTheTop(OfCurve):
    """Such a metric is as low for weak scores as for reversed ones, so the AUC tells them apart."""

    def doubts(self, batch: Batch, names: list[str]) -> tuple[str, ...]:
        if batch.rows < 30:
            return ()
        aucs = AUC().value(batch._replace(weights=None))
        backward = ", ".join(repr(n) for n, auc in zip(names, aucs, strict=True) if auc < 0.3)
        return (
            f"worse than chance, and so perhaps reversed: {backward}. A higher score must point to "
            "the positive label.",
        ) * bool(backward)


class AveragePrecision(_OfTheTop):
    """The mean, over the positives, of the precision of the rows that score at least as high."""

    name = "average_precision"
    needs_both_classes = False

    def credit(self, curve: Curve) -> tuple[np.ndarray, Any]:
        return (curve.positives_above + curve.positives) / _flagged(curve), 1.0

    def slopes(
        self, curve: Curve, credit: np.ndarray, value: float, negatives: float
    ) -> tuple[np.ndarray, np.ndarray]:
        # A row joins the rows flagged at its own level and at every lower one.
        share = curve.positives / _flagged(curve)
        gained, diluted = (part[::-1].cumsum()[::-1] for part in (share, share * credit))
        total = curve.all_positives
        return (credit - value + gained - diluted) / total, -diluted / total


def _flagged(curve: Curve) -> np.ndarray:
    """The weight at each level or above it; 1 where there is none, and so no positive either."""
    weight = curve.positives_above + curve.positives + curve.negatives_above + curve.negatives
    return np.where(weight > 0, weight, 1.0)


class _UpToRate(_OfTheTop):
    """A metric of the ROC curve as far as a false-positive ``rate``."""

    kind: str

    def __init__(self, rate: float) -> None:
        self.rate, self.name = rate, f"{self.kind}({rate:g})"

    def support(self, batch: Batch) -> np.ndarray:
        assert batch.y is not None
        false_positives = self.rate * np.count_nonzero(~batch.y)
        return np.minimum(super().support(batch), int(_FALSE_POSITIVE_WORTH * false_positives))


def _share_flagged(curve: Curve, rate: float) -> np.ndarray:
    """The share of each level's rows that a threshold with this false-positive rate flags."""
    room = rate * curve.all_negatives - curve.negatives_above
    reached = room >= -_ROUNDING * curve.all_negatives
    return np.where(curve.negatives > 0, np.clip(room / curve.negatives, 0, 1), reached)


def _recall(curve: Curve, rate: float) -> float:
    return float(curve.positives @ _share_flagged(curve, rate) / curve.all_positives)


class RecallAtRate(_UpToRate):
    """The recall at a false-positive rate. Rows tied at the threshold count by their share."""

    kind = "recall_at_fpr"
    curve = staticmethod(roc_curve)  # a negative's influence depends on its side of the threshold

    def credit(self, curve: Curve) -> tuple[np.ndarray, Any]:
        return _share_flagged(curve, self.rate), np.where(curve.all_negatives > 0, 1.0, np.nan)

    def slopes(
        self, curve: Curve, credit: np.ndarray, value: float, negatives: float
    ) -> tuple[np.ndarray, np.ndarray]:
        # A negative acts by moving the threshold. The curve is a staircase, so its slope is taken
        # over two standard errors of the rate on either side.
        rate = self.rate
        step = min(rate, 1 - rate, 2 * np.sqrt(rate * (1 - rate) / negatives))
        slope = (_recall(curve, rate + step) - _recall(curve, rate - step)) / (2 * step)
        return (credit - value) / curve.all_positives, slope * (rate - credit) / curve.all_negatives


class PartialAUC(_UpToRate):
    """The area up to a false-positive rate, on McClish's (1989) scale: chance 0.5, perfect 1."""

    kind = "partial_auc"

    def __init__(self, rate: float) -> None:
        super().__init__(rate)
        self._chance, self._span = rate**2 / 2, 2 * (rate - rate**2 / 2)

    def credit(self, curve: Curve) -> tuple[np.ndarray, Any]:
        beyond = self.rate * curve.all_negatives - curve.negatives_above - curve.negatives
        area = np.maximum(beyond, 0) + curve.negatives * _share_flagged(curve, self.rate) ** 2 / 2
        return 0.5 + (area / curve.all_negatives - self._chance) / self._span, 1.0

    def slopes(
        self, curve: Curve, credit: np.ndarray, value: float, negatives: float
    ) -> tuple[np.ndarray, np.ndarray]:
        # A flagged negative widens the curve at its own recall, and pushes out the curve's end.
        share = _share_flagged(curve, self.rate)
        recall = (curve.positives_above + curve.positives * share / 2) / curve.all_positives
        gain = share * (recall - _recall(curve, self.rate)) / self._span
        gain -= curve.negatives @ gain / curve.all_negatives
        return (credit - value) / curve.all_positives, gain / curve.all_negatives
