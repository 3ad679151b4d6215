"""Asking a fitted model, or a plain callable, for its predictions on some rows."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from urace._validation import Classes

_METHODS = ("predict_proba", "decision_function", "predict")


def is_model(candidate: Any) -> bool:
    """Whether a candidate computes its predictions, rather than being them."""
    return callable(candidate) or any(hasattr(type(candidate), name) for name in _METHODS)


def predictor(name: str, model: Any, response: str, classes: Classes) -> Callable[[Any], Any]:
    """The function from features to the "score", "probability" or "prediction" of ``model``."""
    owner = getattr(model, "__self__", None)
    if getattr(model, "__name__", None) in _METHODS and hasattr(owner, "classes_"):
        model, offered = owner, [model.__name__]  # a bound method still has classes to look up
    else:
        offered = [method for method in _METHODS if hasattr(model, method)]
    if not offered:
        return model  # type: ignore[no-any-return]
    if response == "prediction" and "predict" in offered:
        return model.predict  # type: ignore[no-any-return]
    if "predict_proba" in offered:
        return _of_positive_class(name, model, "predict_proba", classes)
    if "decision_function" in offered and response == "score":
        return _of_positive_class(name, model, "decision_function", classes)
    if hasattr(model, "classes_") or "predict" not in offered:
        needed = "predict_proba" + (" or decision_function" if response == "score" else "")
        raise ValueError(
            f"{name!r} is a classifier with no {needed}, and its hard labels are no {response}. "
            "Race it by metric='accuracy', or pass a function that gives the numbers you mean."
        )
    return model.predict  # type: ignore[no-any-return]  # a ranker, a regressor or a booster


def _of_positive_class(
    name: str, model: Any, method: str, classes: Classes
) -> Callable[[Any], Any]:
    positive = 1 if classes.positive is None else classes.positive
    known = np.asarray(model.classes_).tolist() if hasattr(model, "classes_") else None
    if known is not None and (len(known) != 2 or positive not in known):
        raise ValueError(
            f"{name!r} was fitted on the classes {known}, but this metric needs two, of which "
            f"one is the positive label {positive!r}."
        )
    if known is not None:
        column = known.index(positive)
    else:  # as in scikit-learn, columns follow the sorted labels
        column = int(classes.negative is None or classes.negative < positive)

    def predict(features: Any) -> Any:
        output = np.asarray(getattr(model, method)(features))
        if output.ndim == 2 and output.shape[1] == 2:
            return output[:, column]
        if column == 1:
            return output
        return 1 - output if method == "predict_proba" else -output

    return predict


def indexable(features: Any) -> Any:
    """``features`` in a form from which ``take_rows`` can take."""
    if hasattr(features, "tocsr"):
        return features.tocsr()
    if not hasattr(features, "__getitem__"):
        raise TypeError(
            f"X must be an array, a DataFrame, a sparse matrix or a list; got {type(features)}."
        )
    return features


def take_rows(features: Any, rows: np.ndarray) -> Any:
    """Those rows by position, in the container that the models know."""
    if hasattr(features, "iloc"):
        return features.iloc[rows]
    if isinstance(features, Mapping):
        return {key: take_rows(column, rows) for key, column in features.items()}
    if hasattr(features, "num_rows") and hasattr(features, "schema"):  # an Arrow table
        return features.take(rows)
    if hasattr(features, "shape"):
        return features[rows]
    return [features[row] for row in rows.tolist()]
