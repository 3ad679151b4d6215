"""Any function of all the rows, whose error is found by leaving out one slice at a time."""

from collections.abc import Callable
from typing import Any

import numpy as np

from urace._validation import Classes
from urace.metrics._batch import Batch
from urace.metrics._means import as_predictions, is_outside
from urace.metrics._metric import Metric
from urace.metrics._protocol import Measure, group_starts

SLICES = 20
_MOST_SLICES = 200  # the standard error is then known to 5%; with 20 slices, to 16%
_MOST_ROWS = 2 * 10**7  # the budget for more slices, in rows passed to the function
_CALL = 5000  # a call's fixed cost, in rows


class Jackknife(Measure):
    """``function(y, prediction)``, which gives one number. A row's value is its prediction.

    The rows, or the groups, are dealt into slices. A slice's whole influence is put on its first
    row, and the other rows get 0: so sums of squares, and sums within groups, come out right.
    """

    def __init__(self, metric: Metric, function: Callable[..., Any], slices: int = SLICES) -> None:
        self._slices = slices
        self.metric, self.function, self.name = metric, function, str(metric.name)
        self.bounds, self.greater_is_better = metric.bounds, bool(metric.greater_is_better)

    def values(
        self, targets: Any, prediction: Any, classes: Classes, name: str, rows: Any = None
    ) -> np.ndarray:
        return as_predictions(targets, prediction, name, rows)

    def effective_weights(self, targets: Any, weights: np.ndarray | None) -> np.ndarray | None:
        return weights  # the function may be a sum, which equal weights change too

    def value(self, batch: Batch) -> np.ndarray:
        assert batch.y is not None
        if not batch.rows or (batch.weights is not None and not batch.weights.any()):
            return np.full(len(batch.ids), np.nan)
        return np.array([self._call(batch.y, each, batch.weights) for each in batch.values])

    def _call(self, y: np.ndarray, prediction: np.ndarray, weights: np.ndarray | None) -> float:
        weighting = {} if weights is None else {"sample_weight": weights}
        try:
            value = self.function(y, prediction, **weighting)
        except ZeroDivisionError:
            return np.nan
        except (ValueError, TypeError) as error:
            if isinstance(error, ValueError) and (y == y[0]).all():
                return np.nan  # many metrics refuse rows of one class
            also = ", sample_weight=weights" if weighting else ""
            raise ValueError(
                f"The metric {self.name!r} failed when called as function(y, prediction{also}): "
                f"{error}"
            ) from error
        if np.ndim(value):
            raise ValueError(
                f"The metric {self.name!r} must give one number for all the rows, but gave shape "
                f"{np.shape(value)}. For a value for each row, use urace.Metric(function, bounds)."
            )
        if is_outside(value, self.bounds):
            raise ValueError(f"The metric {self.name!r} gave {value}, outside {self.bounds}.")
        return float(np.clip(value, *self.bounds)) if np.isfinite(value) else np.nan

    def undefined_groups(self, batch: Batch, codes: np.ndarray) -> np.ndarray:
        undefined = super().undefined_groups(batch, codes)
        if batch.rows:
            ordered = batch._replace(groups=codes).take(codes.argsort(kind="stable"))
            undefined[:, np.unique(codes)] = np.isnan(self.by_group(ordered))
        return undefined

    def for_one_look(self, batch: Batch) -> "Jackknife":
        affordable = _MOST_ROWS // (len(batch.ids) * (batch.rows + _CALL))
        return Jackknife(self.metric, self.function, min(max(affordable, SLICES), _MOST_SLICES))

    def terms(self, batch: Batch) -> int:
        return min(super().terms(batch), self._slices)

    def influence(self, batch: Batch) -> np.ndarray:
        influence, count = np.zeros((len(batch.ids), batch.rows)), self.terms(batch)
        if count < 2:
            return influence
        starts = np.arange(batch.rows) if batch.groups is None else group_starts(batch)
        # Each run of `count` units is dealt at random, so that no period in the rows matches the
        # slices. The deal is fixed, so that more rows leave the earlier ones in their slices.
        deals = np.random.default_rng(0).random((-(-len(starts) // count), count)).argsort(axis=1)
        slices = np.repeat(deals.ravel()[: len(starts)], np.diff(starts, append=batch.rows))
        without = np.column_stack([self.value(batch.take(slices != each)) for each in deals[0]])
        centred = without.mean(axis=1, keepdims=True) - without
        influence[:, starts[:count]] = centred * (count - 1) / count
        return influence
