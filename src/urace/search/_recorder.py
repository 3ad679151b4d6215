"""A stand-in for a fitted model, which predicts a fold once however often it is scored."""

import copy
import functools
from typing import Any

import numpy as np
from sklearn.utils import _safe_indexing, get_tags

RESPONSES = ("predict", "predict_proba", "predict_log_proba", "decision_function")
_ONLY_PREDICT = ("ClassifierMixin.score", "RegressorMixin.score", "KNeighborsClassifier.score")


class Recorder:
    """Acts as ``model``, and keeps in ``responses``, by method, what it predicts for ``X``.

    A model that is still being fitted has no ``classes_`` of its own, so they can be given.
    """

    def __init__(self, model: Any, X: Any, classes: np.ndarray | None = None) -> None:
        self._model, self._X, self._classes = model, X, classes
        self.responses: dict[str, Any] = {}
        if classes is not None:
            self.classes_ = classes

    def on_rows(self, rows: np.ndarray, X: Any) -> "Recorder":
        """A stand-in for ``X``, which is some ``rows`` of this one's, and so already predicted."""
        part = Recorder(self._model, X, self._classes)
        part.responses = {name: _safe_indexing(kept, rows) for name, kept in self.responses.items()}
        return part

    def only(self, method: str) -> "Recorder":
        """A stand-in that has recorded nothing but this method's output."""
        part = Recorder(self._model, self._X, self._classes)
        part.responses = {method: self.responses[method]}
        return part

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self._model)

    def __sklearn_tags__(self) -> Any:
        return get_tags(self._model)

    def __getitem__(self, step: Any) -> Any:
        return self._model[step]

    def __getattr__(self, name: str) -> Any:
        found = getattr(object.__getattribute__(self, "_model"), name)
        if name not in RESPONSES:
            return found

        @functools.wraps(found)
        def respond(X: Any, *args: Any, **kwargs: Any) -> Any:
            if X is not self._X or args or kwargs:
                return found(X, *args, **kwargs)
            if name not in self.responses:
                self.responses[name] = found(X)
            return copy.deepcopy(self.responses[name])  # a scorer may overwrite what it gets

        return respond

    def score(self, X: Any, *args: Any, **kwargs: Any) -> Any:
        """The model's own ``score``. Where that is known only to predict, it asks this stand-in."""
        own: Any = getattr(type(self._model), "score", None)
        if getattr(own, "__qualname__", "") in _ONLY_PREDICT:
            return own(self, X, *args, **kwargs)
        return self._model.score(X, *args, **kwargs)
