"""Each test row's influence on a score, from the very prediction that the scorer asked for.

The score is always the scorer's own. Influences count only where their metric reproduces that
score, so an option that changes a metric (``max_fpr``, ``normalize=False``) cannot be misread: the
fold then has no influences, and is raced on its score.
"""

import functools
import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils import get_tags

from urace.search._sketch import Assessment, assess_auc, assess_mean, sketch

_ONLY_PREDICT = ("ClassifierMixin", "RegressorMixin", "KNeighborsClassifier")

Weights = np.ndarray | None
Form = Callable[[np.ndarray, np.ndarray, Weights, Any], Assessment]


def _auc(y: np.ndarray, scores: np.ndarray, weights: Weights, classes: Any) -> Assessment:
    if scores.ndim == 1 or scores.shape[1] == 2:
        return assess_auc(y == classes[1], scores.reshape(len(y), -1)[:, -1], weights)
    return _average(
        [assess_auc(y == c, s, weights) for c, s in zip(classes, scores.T, strict=True)]
    )


def _accuracy(y: np.ndarray, labels: np.ndarray, weights: Weights, classes: Any) -> Assessment:
    return assess_mean((y == labels).reshape(len(y), -1).all(axis=1), weights)


def _balanced(y: np.ndarray, labels: np.ndarray, weights: Weights, classes: Any) -> Assessment:
    scale = 1.0 if weights is None else weights
    return _average([assess_mean(y == labels, scale * (y == c)) for c in np.unique(y)])


def _log_loss(y: np.ndarray, chances: np.ndarray, weights: Weights, classes: Any) -> Assessment:
    least = np.finfo(chances.dtype).eps
    truth = (chances * (y[:, None] == classes)).sum(axis=1)
    return assess_mean(-np.log(np.clip(truth, least, 1 - least)), weights)


def _brier(y: np.ndarray, chances: np.ndarray, weights: Weights, classes: Any) -> Assessment:
    squares = np.square(chances - (y[:, None] == classes)).sum(axis=1)
    return assess_mean(squares / 2 if len(classes) == 2 else squares, weights)


def _squared(y: np.ndarray, predicted: np.ndarray, weights: Weights, classes: Any) -> Assessment:
    return assess_mean(np.square(_outputs(y) - _outputs(predicted)).mean(axis=0), weights)


def _root(y: np.ndarray, predicted: np.ndarray, weights: Weights, classes: Any) -> Assessment:
    square, influence = _squared(y, predicted, weights, classes)
    return math.sqrt(square), influence / (2 * math.sqrt(square) or 1)


def _absolute(y: np.ndarray, predicted: np.ndarray, weights: Weights, classes: Any) -> Assessment:
    return assess_mean(np.abs(_outputs(y) - _outputs(predicted)).mean(axis=0), weights)


def _r_squared(y: np.ndarray, predicted: np.ndarray, weights: Weights, classes: Any) -> Assessment:
    parts = []
    for truth, guess in zip(_outputs(y), _outputs(predicted), strict=True):
        residual, of_residual = assess_mean((truth - guess) ** 2, weights)
        total, of_total = assess_mean((truth - np.average(truth, weights=weights)) ** 2, weights)
        parts.append((1 - residual / total, (residual / total * of_total - of_residual) / total))
    return _average(parts)


def _outputs(values: np.ndarray) -> np.ndarray:
    return values.astype(np.float64).reshape(len(values), -1).T


def _average(parts: list[Assessment]) -> Assessment:
    scores, influences = zip(*parts, strict=True)
    return float(np.mean(scores)), np.mean(influences, axis=0)


_FORMS: dict[str, Form] = {
    "roc_auc_score": _auc,
    "accuracy_score": _accuracy,
    "balanced_accuracy_score": _balanced,
    "log_loss": _log_loss,
    "brier_score_loss": _brier,
    "mean_squared_error": _squared,
    "root_mean_squared_error": _root,
    "mean_absolute_error": _absolute,
    "r2_score": _r_squared,
}


def score_with_evidence(
    scorer: Any,
    parts: dict[str, Any] | None,
    metric: str | None,
    model: Any,
    data: tuple[Any, ...],
    params: dict[str, Any],
) -> tuple[Any, np.ndarray | None]:
    """What ``scorer`` returns, and a sketch of the raced score's influences, if it has them.

    For a scorer of several metrics, ``parts`` holds theirs by name and ``metric`` is the one raced.
    """
    raced = scorer if parts is None or metric is None else parts[metric]
    if len(data) < 2 or not is_sklearns(raced):
        return scorer(model, *data, **params), None
    recorder = Recorder(model)
    if all(map(is_sklearns, (parts or {}).values())):
        scores = scorer(recorder, *data, **params)
    else:  # a user's scorer may copy or measure the model, so it gets the model itself
        scores = scorer(model, *data, **params)
        with suppress(Exception):
            raced(recorder, *data)
    # A scorer tells its function in no public way. One without any calls the model's `score`.
    default = "accuracy_score" if is_classifier(model) else "r2_score"
    name = getattr(raced._score_func, "__name__", "") if hasattr(raced, "_score_func") else default
    if name not in _FORMS:
        return scores, None

    score = scores if parts is None else scores[metric]
    classes = getattr(model, "classes_", None)
    for response in recorder.responses:
        # Routing may hand the scorer its weights under any name.
        for weights in (*params.values(), None):
            # Targets of a shape or kind that the form does not cover leave the fold without rows.
            with suppress(TypeError, ValueError, IndexError, ZeroDivisionError):
                weights = None if weights is None else np.asarray(weights, np.float64)
                value, influence = _FORMS[name](_flat(data[1]), _flat(response), weights, classes)
                if math.isclose(abs(value), abs(score), rel_tol=1e-4, abs_tol=1e-12):
                    return scores, sketch(influence)
    return scores, None


def _flat(values: Any) -> np.ndarray:
    array = np.asarray(values)
    return array[:, 0] if array.shape[1:] == (1,) else array


def is_sklearns(scorer: Any) -> bool:
    """Whether scikit-learn made the scorer, which then asks the model for predictions only."""
    return type(scorer).__module__.startswith("sklearn.")


class Recorder:
    """Stands in for a fitted model, and keeps the predictions that a scorer asks it for."""

    def __init__(self, model: Any) -> None:
        self.model = model
        self.responses: list[Any] = []

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self.model)

    def __sklearn_tags__(self) -> Any:
        return get_tags(self.model)

    def __getattr__(self, name: str) -> Any:
        found = getattr(self.model, name)
        if name not in ("predict", "predict_proba", "decision_function"):
            return found

        @functools.wraps(found)
        def record(*args: Any, **kwargs: Any) -> Any:
            self.responses.append(response := found(*args, **kwargs))
            return response

        return record

    def score(self, X: Any, *args: Any, **kwargs: Any) -> Any:
        """The model's own ``score``. Where that is known only to predict, it asks this stand-in."""
        own: Any = getattr(type(self.model), "score", None)
        if getattr(own, "__qualname__", "").removesuffix(".score") in _ONLY_PREDICT:
            return own(self, X, *args, **kwargs)
        with suppress(Exception):
            self.predict(X)
        return self.model.score(X, *args, **kwargs)
