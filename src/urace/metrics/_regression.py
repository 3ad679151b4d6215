"""Errors of predicted numbers. None of them has bounds, so no bet on them is proved."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from urace._validation import Classes, as_reals
from urace.metrics._batch import Batch
from urace.metrics._means import Mean, within
from urace.metrics._metric import Metric
from urace.metrics._protocol import Measure, row_weights

_UNBOUNDED = (-math.inf, math.inf)


class MeanError(Mean):
    """The mean of a ``loss`` of the difference between prediction and target."""

    def __init__(self, name: str, loss: Callable[[np.ndarray], np.ndarray]) -> None:
        super().__init__(Metric(np.subtract, (0, math.inf), name=name))
        self._loss = loss

    def targets(self, y: Any, classes: Classes) -> tuple[np.ndarray, Classes]:
        return within(as_reals(self.given(y), "targets"), _UNBOUNDED, "targets"), classes

    def values(
        self, targets: Any, prediction: Any, classes: Classes, name: str, rows: Any = None
    ) -> np.ndarray:
        what = f"predictions of {name!r}"
        predicted = within(as_reals(prediction, what, rows), _UNBOUNDED, what, rows)
        if len(predicted) != len(targets):
            raise ValueError(
                f"The lengths differ: {len(targets):,} targets, {len(predicted):,} {what}."
            )
        with np.errstate(over="ignore"):
            return within(self._loss(predicted - targets), self.bounds, f"errors of {name!r}", rows)


class _OfSquaredErrors(Measure):
    """A function of the mean squared error. A row's value is its squared error."""

    _mse = MeanError("mse", np.square)

    def targets(self, y: Any, classes: Classes) -> tuple[np.ndarray, Classes]:
        return self._mse.targets(self.given(y), classes)

    def values(
        self, targets: Any, prediction: Any, classes: Classes, name: str, rows: Any = None
    ) -> np.ndarray:
        return self._mse.values(targets, prediction, classes, name, rows)


class RootMeanSquaredError(_OfSquaredErrors):
    """The square root of the mean squared error."""

    name = "rmse"
    bounds = (0.0, math.inf)
    greater_is_better = keeps_labels = False

    def value(self, batch: Batch) -> np.ndarray:
        return np.asarray(np.sqrt(self._mse.value(batch)))

    def influence(self, batch: Batch) -> np.ndarray:
        root = self.value(batch)[:, None]
        return np.asarray(self._mse.influence(batch) / np.where(root == 0, 1.0, 2 * root))

    def by_group(self, batch: Batch) -> np.ndarray:
        return np.asarray(np.sqrt(self._mse.by_group(batch)))


class RSquared(_OfSquaredErrors):
    """1 less the mean squared error over the targets' variance; NaN if they are all equal."""

    name = "r2"
    bounds = (-math.inf, 1.0)

    def _deviations(self, batch: Batch) -> Batch:
        """The squared errors of the targets' own mean, as a batch of one candidate."""
        assert batch.y is not None
        weights = row_weights(batch)
        counted = batch.y[weights > 0]
        varies = len(counted) > 0 and counted.min() < counted.max()
        centre = np.average(batch.y, weights=weights) if varies else np.nan
        return batch._replace(ids=batch.ids[:1], values=(batch.y[None] - centre) ** 2)

    def value(self, batch: Batch) -> np.ndarray:
        return np.asarray(1 - self._mse.value(batch) / self._mse.value(self._deviations(batch)))

    def influence(self, batch: Batch) -> np.ndarray:
        variance, of_variance = self._mse.assess(self._deviations(batch))
        error, of_error = self._mse.assess(batch)
        return np.asarray((error[:, None] / variance * of_variance - of_error) / variance)

    def usable_groups(self, targets: Any, weights: Any, codes: np.ndarray) -> np.ndarray:
        return self.varies_within(targets, weights, codes)
