"""One fit: a setting on a fold, scored as scikit-learn scores it. This is what workers run."""

import time
from dataclasses import dataclass
from numbers import Number
from traceback import format_exc
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.utils import _safe_indexing, get_tags, indexable

from urace.search._callbacks import Listeners
from urace.search._evidence import score_with_evidence

Scores = float | dict[str, float]
Split = tuple[Any, Any]


class Outcome(NamedTuple):
    """What one fit gave. The scores are None where it failed as a whole."""

    test: Scores | None
    train: Scores | None
    sketch: np.ndarray | None
    fit_time: float
    score_time: float
    fit_error: str | None = None
    score_errors: tuple[str, ...] = ()


@dataclass(frozen=True)
class Job:
    """Everything that the fits of one search share.

    With several metrics, ``parts`` holds their scorers by name and ``metric`` is the one raced.
    """

    estimator: Any
    X: Any
    y: Any
    fit_params: dict[str, Any]
    score_params: dict[str, Any]
    scorer: Any
    parts: dict[str, Any] | None
    metric: str | None
    wants_evidence: bool
    wants_train_score: bool
    error_score: Any

    def model(self, setting: dict[str, Any]) -> Any:
        """A new unfitted estimator; estimators among the setting's values are copied too."""
        return clone(self.estimator).set_params(**clone(setting, safe=False))

    def run(self, setting: dict[str, Any], split: Split, listeners: Listeners) -> Outcome:
        train, test = map(np.asarray, split)
        model = self.model(setting)
        start = time.perf_counter()
        seen, unseen = self._data(model, train, train), self._data(model, test, train)
        fit_params = self._select(self.fit_params, train)
        try:
            with listeners.told(*seen, model=model, weights=fit_params.get("sample_weight")):
                model.fit(*seen, **fit_params)
        except Exception:
            if self.error_score == "raise":
                raise
            return Outcome(None, None, None, time.perf_counter() - start, 0.0, format_exc())
        fitted = time.perf_counter()
        errors: list[str] = []
        scores, sketch = self._score(model, unseen, test, errors, self.wants_evidence)
        times = fitted - start, time.perf_counter() - fitted
        train_scores = None
        if self.wants_train_score:
            train_scores, _ = self._score(model, seen, train, errors, False)
        return Outcome(scores, train_scores, sketch, *times, None, tuple(errors))

    def _data(self, model: Any, rows: np.ndarray, train: np.ndarray) -> tuple[Any, ...]:
        """(X, y) for these rows, or (X,) where there is no y."""
        if not get_tags(model).input_tags.pairwise:
            X = _safe_indexing(self.X, rows)
        elif not hasattr(self.X, "shape"):
            raise ValueError("Precomputed kernels have to be arrays or sparse matrices.")
        elif self.X.shape[0] != self.X.shape[1]:
            raise ValueError(f"X should be a square kernel matrix, but has shape {self.X.shape}.")
        else:
            X = self.X[np.ix_(rows, train)]
        return (X,) if self.y is None else (X, _safe_indexing(self.y, rows))

    def _select(self, params: dict[str, Any], rows: np.ndarray) -> dict[str, Any]:
        return {
            name: _safe_indexing(*indexable(value), rows) if _is_by_row(value, self.X) else value
            for name, value in params.items()
        }

    def _score(
        self, model: Any, data: tuple[Any, ...], rows: np.ndarray, errors: list[str], watch: bool
    ) -> tuple[Scores | None, np.ndarray | None]:
        params = self._select(self.score_params, rows)
        try:
            if watch:
                scores, sketch = score_with_evidence(
                    self.scorer, self.parts, self.metric, model, data, params
                )
            else:
                scores, sketch = self.scorer(model, *data, **params), None
        except Exception:
            if self.error_score == "raise" or self.parts is not None:
                raise  # the scorer of several metrics has already caught what is each metric's own
            errors.append(format_exc())
            return None, None
        if not isinstance(scores, dict):
            return _as_number(scores, self.scorer), sketch
        for name, score in scores.items():
            if self.parts is not None and isinstance(score, str):  # that metric's traceback
                errors.append(score)
                scores[name] = self.error_score
        return {name: _as_number(score, name) for name, score in scores.items()}, sketch


def _is_by_row(value: Any, X: Any) -> bool:
    return (length := _length(value)) is not None and length == _length(X)


def _length(value: Any) -> int | None:
    if (shape := getattr(value, "shape", None)) is not None:
        return shape[0] if len(shape) else None
    if hasattr(value, "__len__"):
        return len(value)
    return _length(np.asarray(value)) if hasattr(value, "__array__") else None


def _as_number(score: Any, scorer: Any) -> float:
    if hasattr(score, "item") and np.prod(getattr(score, "shape", ())) == 1:
        score = score.item()
    if not isinstance(score, Number):
        raise ValueError(
            f"scoring must return a number, got {score} ({type(score)}) instead. (scorer={scorer})"
        )
    return float(score)  # type: ignore[arg-type]
