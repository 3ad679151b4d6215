"""Per-row evidence from the very prediction that scikit-learn's scorer asked for.

The score is always the scorer's own. Its rows count as evidence only where they add up to that
score, so an option that changes a metric (``max_fpr``, ``normalize=False``) cannot be misread: the
fold then has no rows, and is raced on its score.
"""

import functools
import math
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, is_classifier
from sklearn.pipeline import Pipeline

from urace.search import _influence
from urace.search._influence import Influence

Weights = np.ndarray | None
Form = Callable[[np.ndarray, np.ndarray, Weights, Any], Influence]


def _auc(y: np.ndarray, scores: np.ndarray, weights: Weights, classes: Any) -> Influence:
    if scores.ndim == 1 or scores.shape[1] == 2:
        return _influence.auc(y == classes[1], scores.reshape(len(y), -1)[:, -1], weights)
    return _average(
        [_influence.auc(y == c, s, weights) for c, s in zip(classes, scores.T, strict=True)]
    )


def _accuracy(y: np.ndarray, labels: np.ndarray, weights: Weights, classes: Any) -> Influence:
    return _influence.mean((y == labels).reshape(len(y), -1).all(axis=1), weights)


def _balanced(y: np.ndarray, labels: np.ndarray, weights: Weights, classes: Any) -> Influence:
    return _influence.mean(y == labels, weights, np.unique(y, return_inverse=True)[1])


def _log_loss(y: np.ndarray, chances: np.ndarray, weights: Weights, classes: Any) -> Influence:
    least = np.finfo(chances.dtype).eps
    truth = (chances * (y[:, None] == classes)).sum(axis=1)
    return _influence.mean(-np.log(np.clip(truth, least, 1 - least)), weights)


def _brier(y: np.ndarray, chances: np.ndarray, weights: Weights, classes: Any) -> Influence:
    squares = np.square(chances - (y[:, None] == classes)).sum(axis=1)
    return _influence.mean(squares / 2 if len(classes) == 2 else squares, weights)


def _squared(y: np.ndarray, predicted: np.ndarray, weights: Weights, classes: Any) -> Influence:
    return _influence.mean(np.square(_outputs(y) - _outputs(predicted)).mean(axis=0), weights)


def _root(y: np.ndarray, predicted: np.ndarray, weights: Weights, classes: Any) -> Influence:
    square, influence = _squared(y, predicted, weights, classes)
    return math.sqrt(square), influence / (2 * math.sqrt(square) or 1)


def _absolute(y: np.ndarray, predicted: np.ndarray, weights: Weights, classes: Any) -> Influence:
    return _influence.mean(np.abs(_outputs(y) - _outputs(predicted)).mean(axis=0), weights)


def _r_squared(y: np.ndarray, predicted: np.ndarray, weights: Weights, classes: Any) -> Influence:
    pairs = zip(_outputs(y), _outputs(predicted), strict=True)
    return _average([_influence.r_squared(*pair, weights) for pair in pairs])


def _outputs(values: np.ndarray) -> np.ndarray:
    return values.astype(np.float64).reshape(len(values), -1).T


def _average(parts: list[Influence]) -> Influence:
    scores, influences = zip(*parts, strict=True)
    return float(np.mean(scores)), np.mean(influences, axis=0)


_PREDICT, _PROBA = ("predict",), ("predict_proba",)
# Each metric's per-row form, and the methods whose response it may have been given.
_FORMS: dict[str, tuple[Form, tuple[str, ...]]] = {
    "roc_auc_score": (_auc, ("decision_function", *_PROBA)),
    "accuracy_score": (_accuracy, _PREDICT),
    "balanced_accuracy_score": (_balanced, _PREDICT),
    "log_loss": (_log_loss, _PROBA),
    "brier_score_loss": (_brier, _PROBA),
    "mean_squared_error": (_squared, _PREDICT),
    "root_mean_squared_error": (_root, _PREDICT),
    "mean_absolute_error": (_absolute, _PREDICT),
    "r2_score": (_r_squared, _PREDICT),
}


def score_with_evidence(
    scorer: Any,
    parts: dict[str, Any] | None,
    metric: str | None,
    model: Any,
    data: tuple[Any, ...],
    params: dict[str, Any],
) -> tuple[Any, np.ndarray | None]:
    """What ``scorer`` returns, and a sketch of the rows behind the raced score, if it has one.

    For a scorer of several metrics, ``parts`` holds theirs by name and ``metric`` is the one raced.
    """
    raced = scorer if parts is None or metric is None else parts[metric]
    function, predictor = _recognise(raced, model)
    if len(data) < 2 or function not in _FORMS:
        return scorer(model, *data, **params), None
    form, methods = _FORMS[function]
    if all(map(_is_sklearns, (parts or {}).values())):
        with _listening(predictor, methods) as responses:
            scores = scorer(model, *data, **params)
    else:  # a user's scorer may copy or measure the model, so it must find it untouched
        scores = scorer(model, *data, **params)
        with _listening(predictor, methods) as responses, suppress(Exception):
            raced(model, *data)

    score = scores if parts is None else scores[metric]
    classes = getattr(predictor, "classes_", None)
    for response in responses:
        # Routing may hand the scorer its weights under any name.
        for weights in (*params.values(), None):
            # Targets of a shape or kind that the form does not cover leave the fold without rows.
            with suppress(TypeError, ValueError, IndexError, ZeroDivisionError):
                weights = None if weights is None else np.asarray(weights, np.float64)
                value, influence = form(_flat(data[1]), _flat(response), weights, classes)
                if math.isclose(abs(value), abs(score), rel_tol=1e-4, abs_tol=1e-12):
                    return scores, _influence.sketch(influence)
    return scores, None


def _flat(values: Any) -> np.ndarray:
    array = np.asarray(values)
    return array[:, 0] if array.shape[1:] == (1,) else array


def _is_sklearns(scorer: Any) -> bool:
    return type(scorer).__module__.startswith("sklearn.")


def _recognise(scorer: Any, model: Any) -> tuple[str, Any]:
    """The metric that the scorer probably computes, and the estimator that it will ask."""
    if not _is_sklearns(scorer):
        return "", model
    try:
        made = re.match(r"make_scorer\((\w*)", repr(scorer))  # its only public word on its metric
    except AttributeError:  # a metric without a name, in scikit-learn 1.6
        return "", model
    if made:
        return made[1], model
    while isinstance(model, Pipeline) or hasattr(model, "best_estimator_"):  # they pass `score` on
        model = model[-1] if isinstance(model, Pipeline) else model.best_estimator_
    return ("accuracy_score" if is_classifier(model) else "r2_score"), model


@contextmanager
def _listening(model: Any, methods: tuple[str, ...]) -> Iterator[list[Any]]:
    """Collect what these methods of the search's own copy of the estimator return meanwhile.

    The methods are shadowed on the instance, as a wrapper would not be heard by its own ``score``.
    """
    responses: list[Any] = []

    def heard(method: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(method)
        def call(*args: Any, **kwargs: Any) -> Any:
            responses.append(response := method(*args, **kwargs))
            return response

        return call

    # An estimator that clones itself its own way, as a frozen one does, may be the caller's object.
    usual = BaseEstimator.__sklearn_clone__
    is_ours = getattr(type(model), "__sklearn_clone__", usual) is usual
    state = getattr(model, "__dict__", {}) if is_ours else {}
    shadowed = [name for name in methods if hasattr(model, name) and name not in state]
    state.update({name: heard(getattr(model, name)) for name in shadowed})
    try:
        yield responses
    finally:
        for name in shadowed:
            del state[name]
