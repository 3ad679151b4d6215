"""Metrics that are the mean of a value for each row."""

import math
from typing import Any

import numpy as np

from urace._validation import Classes, as_reals
from urace._validation.arrays import as_array, refuse_missing, row_number
from urace.metrics._batch import Batch
from urace.metrics._blocks import MeanBlock
from urace.metrics._metric import Metric, OfAllRows
from urace.metrics._protocol import Measure, group_starts, row_weights

_ROUNDING = 4 * float(np.finfo(np.float32).eps)


class Mean(Measure):
    """The mean of a ``Metric``'s value for each row. A batch holds those values, and no labels."""

    keeps_labels = False

    def __init__(self, metric: Metric) -> None:
        assert not isinstance(metric.function, OfAllRows)
        self.metric = metric
        self.function = metric.function
        self.bounds = metric.bounds
        self.greater_is_better = bool(metric.greater_is_better)
        inferred = getattr(metric.function, "__name__", "value")
        self.name = metric.name or ("loss" if inferred == "<lambda>" else inferred)
        self.needs_labels = metric.function is not None
        self.block_kind = MeanBlock if self.is_bounded else None

    def values(
        self, targets: Any, prediction: Any, classes: Classes, name: str, rows: Any = None
    ) -> np.ndarray:
        what = f"values of {name!r}"
        if self.function is None:
            advice = " If that can be, widen bounds=, or make it None."
            return within(as_reals(prediction, what, rows), self.bounds, what, rows, advice)
        prediction = as_predictions(targets, prediction, name, rows)
        values = as_reals(self.function(targets, prediction), what, rows)
        if len(values) != len(targets):
            raise ValueError(
                f"The metric {self.name!r} must give one value a row, but gave {len(values)} for "
                f"{len(targets)} rows of {name!r}."
            )
        return within(values, self.bounds, what, rows)

    def value(self, batch: Batch) -> np.ndarray:
        if not batch.rows or (batch.weights is not None and not batch.weights.any()):
            return np.full(len(batch.ids), math.nan)
        return np.asarray(np.average(batch.values.astype(np.float64, copy=False), 1, batch.weights))

    def influence(self, batch: Batch) -> np.ndarray:
        weights = row_weights(batch)
        shares = weights / (weights.sum() or math.nan)
        return np.asarray((batch.values - self.value(batch)[:, None]) * shares)

    def block(self, batch: Batch) -> MeanBlock | None:
        return MeanBlock(self.to_unit(batch.values), batch.weights) if self.is_bounded else None

    def by_group(self, batch: Batch) -> np.ndarray:
        starts, values, weights = group_starts(batch), batch.values, row_weights(batch)
        with np.errstate(invalid="ignore"):
            means = np.add.reduceat(values * weights, starts, 1) / np.add.reduceat(weights, starts)
        return np.clip(means, values.min(), values.max())  # rounding must not leave the bounds


def as_predictions(targets: Any, prediction: Any, name: str, rows: np.ndarray | None) -> np.ndarray:
    """The candidate ``name``'s predictions, of any kind and shape, for a user's function."""
    array = as_array(prediction, f"predictions of {name!r}")
    refuse_missing(array, f"predictions of {name!r}", rows)
    is_column = array.shape == (*targets.shape, 1)  # y - p would then broadcast to a matrix
    return array[..., 0] if is_column else array


def as_probabilities(prediction: Any, name: str, rows: np.ndarray | None) -> np.ndarray:
    """The candidate ``name``'s predictions, if all of them lie between 0 and 1."""
    what = f"probabilities of {name!r}"
    return within(as_reals(prediction, what, rows), (0.0, 1.0), what, rows)


def within(
    values: np.ndarray,
    bounds: tuple[float, float],
    what: str,
    rows: np.ndarray | None = None,
    advice: str = "",
) -> np.ndarray:
    """``values``, if all are finite and keep to ``bounds``. Rounding errors are clipped off."""
    if not ((values < bounds[0]) | (values > bounds[1]) | np.isinf(values)).any():
        return values
    if (outside := is_outside(values, bounds) | np.isinf(values)).any():
        index = int(outside.argmax())
        is_bound = not bounds[0] <= values[index] <= bounds[1]
        rule = f"lie in [{bounds[0]:g}, {bounds[1]:g}]" if is_bound else "be finite"
        raise ValueError(
            f"The {what} must {rule}, but row "
            f"{row_number(index, rows)} has {float(values[index])!r}.{advice * is_bound}"
        )
    return np.asarray(np.clip(values, *bounds))


def is_outside(values: Any, bounds: tuple[float, float]) -> Any:
    """Whether values pass ``bounds`` by more than rounding explains, even in 32-bit floats."""
    ends = [abs(end) for end in bounds if math.isfinite(end)]
    slack = _ROUNDING * min(max(ends, default=0.0) or 1.0, bounds[1] - bounds[0])
    return (values < bounds[0] - slack) | (values > bounds[1] + slack)
