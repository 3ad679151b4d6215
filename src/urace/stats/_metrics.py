"""What a race is judged by: the AUC, or the mean of a bounded value for each row."""

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from urace._validation import (
    Classes,
    as_labels,
    as_reals,
    as_scores,
    as_targets,
    check_bounds,
    check_choice,
    check_number,
)
from urace._validation.arrays import as_array, refuse_missing, row_number
from urace._validation.labels import NOT_CLASSES

_DEFAULT_CLIP = 1e-3


@dataclass(frozen=True)
class Metric:
    """The mean of your own value for each row, such as a regression loss.

    Parameters
    ----------
    function : callable or None
        ``function(y, prediction)`` takes two arrays and returns one number a row. None means that
        candidates give their values ready made, and that ``y`` may be None. A model's prediction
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


class Measure:
    """A metric as the library uses it. This base is the mean of a ``Metric``'s values.

    ``targets`` checks the labels once; ``values`` turns one candidate's predictions into what a
    race compares. In both, ``rows`` gives the user's row numbers for errors.
    """

    pairwise = False  # True for the AUC, whose values are scores and have no mean
    binary = False  # whether ``targets`` gives booleans
    response = "prediction"  # what to ask of a model: "prediction", "probability" or "score"

    def __init__(self, metric: Metric) -> None:
        self.metric = metric
        self.function = metric.function
        self.bounds = metric.bounds
        self.greater_is_better = bool(metric.greater_is_better)
        inferred = getattr(metric.function, "__name__", "value")
        self.name = metric.name or ("loss" if inferred == "<lambda>" else inferred)
        self.clip = self.function.clip if isinstance(self.function, _ClippedLogLoss) else None

    @property
    def ready_made(self) -> bool:
        """Whether candidates give their values themselves, so that no labels are needed."""
        return self.function is None and not self.pairwise

    @property
    def is_saved_whole(self) -> bool:
        """Whether plain facts describe it, as they do not a user's function."""
        return self.ready_made or self.clip is not None or built_in_name(self) is not None

    def schedule_labels(self, targets: np.ndarray) -> np.ndarray:
        """The labels that a rule may see: none for a mean, whose blocks must not depend on them."""
        return targets if self.pairwise else np.zeros(len(targets), bool)

    def targets(self, y: Any, classes: Classes) -> tuple[np.ndarray, Classes]:
        """The checked labels, and the classes known after them."""
        if y is None:
            raise ValueError(f"The metric {self.name!r} needs labels, but y is None.")
        if self.binary:
            return as_labels(y, classes)
        array = as_array(y, "labels")
        refuse_missing(array, "labels")
        return array, classes

    def values(
        self,
        targets: np.ndarray,
        prediction: Any,
        classes: Classes,
        name: str,
        rows: np.ndarray | None = None,
    ) -> np.ndarray:
        """One checked value a row for the candidate ``name``."""
        what = f"values of {name!r}"
        if self.function is None:
            return within(as_reals(prediction, what, rows), self.bounds, what, rows)
        if self.response == "probability":
            prediction = _probabilities(prediction, name, rows)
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

    def to_unit(self, values: np.ndarray) -> np.ndarray:
        """Values on the scale [0, 1], on which higher is better."""
        low, high = self.bounds
        return (values - low if self.greater_is_better else high - values) / (high - low)

    def from_unit(self, unit: np.ndarray) -> np.ndarray:
        """The inverse of ``to_unit``. For a loss it swaps the ends of an interval."""
        low, high = self.bounds
        return low + unit * (high - low) if self.greater_is_better else high - unit * (high - low)


class _OfProbabilities(Measure):
    binary = True
    response = "probability"


class _AUC(Measure):
    pairwise = True
    binary = True
    response = "score"

    def values(
        self,
        targets: np.ndarray,
        prediction: Any,
        classes: Classes,
        name: str,
        rows: np.ndarray | None = None,
    ) -> np.ndarray:
        return as_scores(prediction, f"scores of {name!r}", rows)

    def to_unit(self, values: np.ndarray) -> np.ndarray:
        return values


class _Accuracy(Measure):
    def targets(self, y: Any, classes: Classes) -> tuple[np.ndarray, Classes]:
        return as_targets(y), classes

    def values(
        self,
        targets: np.ndarray,
        prediction: Any,
        classes: Classes,
        name: str,
        rows: np.ndarray | None = None,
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
            guess = _probabilities(guess, name, rows) > 0.5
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


def _probabilities(prediction: Any, name: str, rows: np.ndarray | None) -> np.ndarray:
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


def _squared_error(y: np.ndarray, probability: np.ndarray) -> np.ndarray:
    return (probability - y) ** 2


_BUILT_IN: dict[str, Measure] = {
    "roc_auc": _AUC(Metric(None, (0, 1), greater_is_better=True, name="roc_auc")),
    "accuracy": _Accuracy(Metric(np.equal, (0, 1), greater_is_better=True, name="accuracy")),
    "brier": _OfProbabilities(Metric(_squared_error, (0, 1), name="brier")),
    "log_loss": _OfProbabilities(Metric.log_loss()),
}


def resolve_metric(metric: str | Metric) -> Measure:
    """The measure for what a user passed as ``metric``."""
    if isinstance(metric, Metric):
        is_log_loss = isinstance(metric.function, _ClippedLogLoss)
        return _OfProbabilities(metric) if is_log_loss else Measure(metric)
    if callable(metric):
        raise TypeError(
            "A guarantee needs the range of your loss: pass "
            "metric=urace.Metric(function, bounds=(low, high))."
        )
    try:
        return _BUILT_IN[
            check_choice("metric", "roc_auc" if metric == "auc" else metric, _BUILT_IN)
        ]
    except ValueError as error:
        raise ValueError(f"{error} For any other, pass urace.Metric(function, bounds).") from None


def built_in_name(measure: Measure) -> str | None:
    """The name that ``resolve_metric`` takes for this measure, if there is one."""
    return measure.name if _BUILT_IN.get(measure.name) is measure else None
