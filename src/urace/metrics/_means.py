"""Metrics that are the mean of a value for each row: a user's own, Brier score and log loss."""

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from urace._validation import Classes, as_reals, check_bounds, check_number
from urace._validation.arrays import as_array, refuse_missing, row_number
from urace.metrics._batch import Batch
from urace.metrics._blocks import MeanBlock
from urace.metrics._protocol import Measure, group_starts

_DEFAULT_CLIP = 1e-3


@dataclass(frozen=True)
class Metric:
    """The mean of your own value for each row, such as a regression loss.

    Parameters
    ----------
    function : callable or None
        ``function(y, prediction)`` takes two arrays and returns one number a row. None means that
        candidates give their values themselves, and that ``y`` may be None. A model's prediction
        is its ``predict``: for probabilities, make ``model.predict_proba`` the candidate.
    bounds : (low, high)
        A range that every value keeps to, fixed before the data are seen. A value outside it is
        refused, so clip the loss if it has no natural limit. The narrower, the shorter the race.
    greater_is_better : bool
        False for a loss.
    name : str, optional
        For reports. The default is the function's name.

    Examples
    --------
    >>> import numpy as np, urace
    >>> error = urace.Metric(lambda y, p: np.minimum(abs(y - p), 3), bounds=(0, 3), name="error")
    >>> y = np.random.default_rng(0).normal(size=500)
    >>> urace.run_race(y, {"zero": 0 * y, "half": y / 2}, metric=error).winner
    'half'
    """

    function: Callable[[np.ndarray, np.ndarray], Any] | None
    bounds: tuple[float, float]
    _: KW_ONLY
    greater_is_better: bool = False
    name: str | None = None

    def __post_init__(self) -> None:
        if not (self.function is None or callable(self.function)):
            raise TypeError(f"function must be callable, or None; got {self.function!r}.")
        object.__setattr__(self, "bounds", check_bounds(self.bounds))

    @staticmethod
    def log_loss(clip: float = _DEFAULT_CLIP) -> "Metric":
        """The log loss of two classes, with probabilities clipped to [clip, 1 - clip].

        ``metric="log_loss"`` is this with the default clip. The loss is then at most -ln(clip).
        """
        if not check_number("clip", clip, positive=True) < 0.5:
            raise ValueError(f"clip must be below 0.5; got {clip!r}.")
        return Metric(_ClippedLogLoss(float(clip)), (0.0, -math.log(clip)), name="log_loss")


@dataclass(frozen=True)
class _ClippedLogLoss:
    clip: float

    def __call__(self, y: np.ndarray, probability: np.ndarray) -> np.ndarray:
        of_truth = np.where(y, probability, 1 - probability)
        loss = -np.log(np.clip(of_truth, self.clip, 1 - self.clip))
        return np.minimum(loss, -math.log(self.clip))  # numpy's log may round the other way


class Mean(Measure):
    """The mean of a ``Metric``'s value for each row. A batch holds those values, and no labels."""

    block_kind = MeanBlock
    keeps_labels = False

    def __init__(self, metric: Metric) -> None:
        self.metric = metric
        self.function = metric.function
        self.bounds = metric.bounds
        self.greater_is_better = bool(metric.greater_is_better)
        inferred = getattr(metric.function, "__name__", "value")
        self.name = metric.name or ("loss" if inferred == "<lambda>" else inferred)
        self.needs_labels = metric.function is not None

    def values(
        self, targets: Any, prediction: Any, classes: Classes, name: str, rows: Any = None
    ) -> np.ndarray:
        what = f"values of {name!r}"
        if self.function is None:
            return within(as_reals(prediction, what, rows), self.bounds, what, rows)
        if self.response == "probability":
            prediction = as_probabilities(prediction, name, rows)
        else:
            prediction = as_array(prediction, f"predictions of {name!r}")
            refuse_missing(prediction, f"predictions of {name!r}", rows)
            if prediction.shape == (*targets.shape, 1):  # or y - p would broadcast to a square
                prediction = prediction[..., 0]
        values = as_reals(self.function(targets, prediction), what, rows)
        if len(values) != len(targets):
            raise ValueError(
                f"The metric {self.name!r} must give one value a row, but gave {len(values)} for "
                f"{len(targets)} rows of {name!r}."
            )
        return within(values, self.bounds, what, rows)

    def value(self, batch: Batch) -> np.ndarray:
        if not batch.rows:
            return np.full(len(batch.ids), math.nan)
        return np.asarray(np.average(batch.values.astype(np.float64), 1, batch.weights))

    def influence(self, batch: Batch) -> np.ndarray:
        shares = 1 / batch.rows if batch.weights is None else batch.weights / batch.weights.sum()
        return np.asarray((batch.values - self.value(batch)[:, None]) * shares)

    def block(self, batch: Batch) -> MeanBlock:
        return MeanBlock(self.to_unit(batch.values))

    def by_group(self, batch: Batch) -> np.ndarray:
        starts, values = group_starts(batch), batch.values
        means = np.add.reduceat(values, starts, axis=1) / np.diff(starts, append=batch.rows)
        return np.clip(means, values.min(), values.max())  # rounding must not leave the bounds


class OfProbabilities(Mean):
    """A loss of the probability given to the positive class."""

    binary = True
    response = "probability"

    def __init__(self, metric: Metric) -> None:
        super().__init__(metric)
        if clip := getattr(metric.function, "clip", None):
            self.notes = (
                f"For the log loss, probabilities are clipped to [{clip:g}, {1 - clip:.12g}].",
            )


def squared_error(y: np.ndarray, probability: np.ndarray) -> np.ndarray:
    """Each row's part of the Brier score."""
    return (probability - y) ** 2


def as_probabilities(prediction: Any, name: str, rows: np.ndarray | None) -> np.ndarray:
    """The candidate ``name``'s predictions, if all of them lie between 0 and 1."""
    what = f"probabilities of {name!r}"
    return within(as_reals(prediction, what, rows), (0.0, 1.0), what, rows)


def within(
    values: np.ndarray, bounds: tuple[float, float], what: str, rows: np.ndarray | None = None
) -> np.ndarray:
    """``values``, if all of them keep to ``bounds``."""
    outside = (values < bounds[0]) | (values > bounds[1])
    if outside.any():
        index = int(outside.argmax())
        raise ValueError(
            f"The {what} must lie in [{bounds[0]:g}, {bounds[1]:g}], but row "
            f"{row_number(index, rows)} has {float(values[index])!r}."
        )
    return values
