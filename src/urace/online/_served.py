"""What ``RaceRanker`` and ``SnapshotRace`` share: the classifier's methods, and their checks."""

import copy
import inspect
import warnings
from abc import abstractmethod
from importlib.util import find_spec
from numbers import Real
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from urace._validation import Classes, as_labels, as_targets, check_aligned
from urace.online._learner import Learner
from urace.online._rows import Columns, Rows, check_row

# river asks isinstance(model, Classifier) before it takes probabilities from a model.
if not TYPE_CHECKING and find_spec("river"):
    from river.base import MiniBatchClassifier as _Classifier
else:
    _Classifier = object

_MOST_LOG_ODDS = 750.0  # beyond those of any float strictly between 0 and 1


class Served(_Classifier):
    """A two-class model, for river and for scikit-learn, that answers with one of its learners."""

    def __init__(self, pos_label: Any) -> None:
        if pos_label is not None and pos_label != 1 and isinstance(pos_label, Real | np.bool_):
            warnings.warn(
                f"A learner that is not yet fitted is taught 1 (True) for pos_label={pos_label!r}, "
                "and 0 for the other label, so its own predictions are not in your labels. Those "
                f"of the {type(self).__name__} are.",
                stacklevel=3,
            )
        self.pos_label = pos_label
        self._classes = Classes(pos_label)
        self._is_positive: dict[Any, bool] = {}
        self._columns: Columns | None = None
        self._dicts_checked = False

    @abstractmethod
    def _serving(self) -> Learner:
        """The learner that answers now."""

    @abstractmethod
    def _untrained(self) -> dict[str, Any]:
        """The constructor's argument that holds the learners, with untrained copies of them."""

    @abstractmethod
    def _learn_one(self, x: Any, positive: bool) -> None:
        """Test on one row whose label has been checked, and then learn from it."""

    @abstractmethod
    def _learn(self, batch: Rows, positive: np.ndarray) -> None:
        """The same for a batch."""

    @property
    @abstractmethod
    def rows(self) -> int:
        """The rows learned so far."""

    @property
    def best_model(self) -> Any:
        """The leader's own model. Unless it came fitted, it knows the labels as False and True."""
        return self._serving().model

    @property
    def classes_(self) -> np.ndarray:
        """The negative label, then the positive one."""
        negative, positive = self._labels()
        return np.array([negative, positive], None if type(negative) is type(positive) else object)

    def learn_one(self, x: Any, y: Any) -> None:
        """Test on one row, a dict of features, and then learn from it."""
        try:
            positive = self._is_positive[y] if self._dicts_checked else None
        except (KeyError, TypeError):
            positive = None
        if positive is not None:
            return self._learn_one(x, positive)
        labels, classes = self._read_labels([y], self._classes)
        columns = Rows([x], self._columns).columns if isinstance(x, dict) else self._columns
        rows, positive = self.rows, bool(labels[0])
        try:
            self._learn_one(x, positive)
        finally:
            if self.rows > rows:
                self._classes, self._columns, self._dicts_checked = classes, columns, True
                self._is_positive[y.item() if hasattr(y, "item") else y] = positive

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Test on a batch, and then learn from it. ``classes`` is optional, here and later.

        ``X`` is an array, a sparse matrix, a DataFrame or a list of dicts.
        """
        known = self._classes if classes is None else self._read_labels(classes, self._classes)[1]
        positive, known = self._read_labels(y, known)
        batch = self._batch(X)
        check_aligned({"features": batch.X, "labels": y if hasattr(y, "iloc") else positive})
        rows = self.rows
        try:
            if len(batch):
                self._learn(batch, positive)
        finally:
            if self.rows > rows:
                self._classes, self._columns = known, batch.columns
        return self

    def predict_proba_one(self, x: Any) -> dict[Any, float]:
        """The leader's chance of each class, for one row."""
        chance = self._chance_one(x)
        negative, positive = self._labels()
        return {positive: chance} if negative is None else {negative: 1 - chance, positive: chance}

    def predict_one(self, x: Any) -> Any:
        """The likelier label of one row."""
        return self._labels()[self._chance_one(x) > 0.5]

    def predict_proba(self, X: Any) -> np.ndarray:
        """The leader's chance of each class, in the order of ``classes_``."""
        chances = self._chances(self._batch(X))
        return np.column_stack([1 - chances, chances])

    def decision_function(self, X: Any) -> np.ndarray:
        """The leader's log-odds of the positive class, kept finite."""
        chances = np.clip(self._chances(self._batch(X)), 0.0, 1.0)
        with np.errstate(divide="ignore"):
            log_odds = np.log(chances) - np.log1p(-chances)
        return np.clip(log_odds, -_MOST_LOG_ODDS, _MOST_LOG_ODDS)

    def predict(self, X: Any) -> np.ndarray:
        """The likelier label of each row."""
        return self.classes_[(self._chances(self._batch(X)) > 0.5).astype(int)]

    def learn_many(self, X: Any, y: Any) -> None:
        """``partial_fit``, as river's pipelines call it."""
        self.partial_fit(X, y)

    def predict_proba_many(self, X: Any) -> Any:
        """``predict_proba`` as a pandas DataFrame, as river's pipelines call it."""
        import pandas

        index = X.index if hasattr(X, "iloc") else None
        return pandas.DataFrame(self.predict_proba(X), index, list(self._labels()))

    def clone(self, new_params: Any = None, include_attributes: bool = False) -> Self:
        """A new one with the same settings and untrained learners, as river clones its models."""
        if include_attributes and not new_params:
            return copy.deepcopy(self)
        names = inspect.signature(type(self)).parameters
        settings = {name: getattr(self, name) for name in names}
        return type(self)(**{**settings, **self._untrained(), **(new_params or {})})

    def _chance_one(self, x: Any) -> float:
        check_row(x)
        return self._serving().chance_one(x, self._columns)

    def _chances(self, batch: Rows) -> np.ndarray:
        return self._serving().chances(batch)

    def _batch(self, X: Any) -> Rows:
        batch = Rows(X, self._columns)
        batch.check()
        return batch

    def _read_labels(self, y: Any, known: Classes) -> tuple[np.ndarray, Classes]:
        labels = as_targets(y)
        try:
            return as_labels(labels, known)
        except ValueError as error:
            raise ValueError(f"A {type(self).__name__} ranks two classes only. {error}") from None

    def _labels(self) -> tuple[Any, Any]:
        """The two labels as the user types them. The negative is None until it can be known."""
        positive, negative = self._classes[:2]
        if positive is not None:
            return negative, positive
        return (False, True) if negative is None else (negative, type(negative)(1))

    def __getstate__(self) -> dict[str, Any]:
        # Not river's own, so that a pickle loads where river is not installed.
        return vars(self).copy()

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
