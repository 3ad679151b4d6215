"""What the two-class estimators share: input checks, labels, and the rankers' probabilities."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets, unique_labels
from sklearn.utils.validation import check_is_fitted, validate_data

from urace._validation import check_aligned
from urace._validation.arrays import refuse_missing


class BinaryEstimator(ClassifierMixin, BaseEstimator):
    """A classifier whose ``decision_function`` is above 0 for the greater of two labels."""

    classes_: np.ndarray
    n_features_in_: int

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.sparse = True
        return tags

    def predict(self, X: Any) -> np.ndarray:
        """The label of each row: ``classes_[1]`` where its score is above 0."""
        positive = self.decision_function(X) > 0
        return self.classes_[positive.astype(int)]

    @contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        """Restore the attributes on an error. The body may replace them, but not mutate them."""
        before = vars(self).copy()
        try:
            yield
        except BaseException:
            self.__dict__.clear()
            self.__dict__.update(before)
            raise

    def _predict_input(self, X: Any) -> Any:
        check_is_fitted(self)
        return validate_data(self, X, reset=False, accept_sparse="csr", dtype=np.float64)

    def _validate(self, X: Any, y: Any, reset: bool) -> tuple[Any, np.ndarray]:
        rows, labels = validate_data(self, X, y, reset=reset, accept_sparse="csr", dtype=np.float64)
        if hasattr(X, "iloc") and hasattr(y, "iloc"):
            check_aligned({"features": X, "labels": y})
        return rows, labels

    def _fit_input(self, X: Any, y: Any) -> tuple[Any, np.ndarray]:
        """The rows of ``fit``, and which are positive."""
        rows, labels = self._validate(X, y, reset=True)
        self.classes_, self._negative_known = _two_classes(labels), True
        return rows, labels == self.classes_[1]

    def _partial_fit_input(self, X: Any, y: Any, classes: Any) -> tuple[Any, np.ndarray]:
        """The rows of ``partial_fit``, and which are positive."""
        started = hasattr(self, "classes_")
        rows, labels = self._validate(X, y, reset=not started)
        if classes is not None:
            given = _two_classes(np.asarray(classes))
            if started:
                self._positive_mask(given)
            self.classes_, self._negative_known = given, True
        return rows, self._positive_mask(labels)

    def _positive_mask(self, labels: np.ndarray) -> np.ndarray:
        """Which labels are positive. After only 1s, the negative class may yet be 0 or -1."""
        if not hasattr(self, "classes_"):
            self._infer_classes(labels)
        positive = np.asarray(labels == self.classes_[1])
        if not (self._negative_known or positive.all()):
            if labels[np.argmin(positive)] == -1:
                self.classes_ = np.array([-1, 1], labels.dtype)
            self._negative_known = True
        known = positive | (labels == self.classes_[0])
        if not known.all():
            raise ValueError(
                f"The label {labels[~known].tolist()[0]!r} is neither of the two classes, "
                f"{self.classes_.tolist()}."
            )
        return positive

    def _infer_classes(self, labels: np.ndarray) -> None:
        refuse_missing(labels, "labels")
        self._negative_known = bool((labels != labels[0]).any())
        if self._negative_known:
            self.classes_ = _two_classes(labels)
        elif labels[0] in (-1, 0, 1):
            self.classes_ = np.array([0, 1], labels.dtype)
        else:
            raise ValueError(
                f"The first labels hold one class, {labels.tolist()[0]!r}. Name both with "
                "partial_fit(X, y, classes=[...]), or use booleans, 0/1 or -1/1."
            )


def _two_classes(labels: np.ndarray) -> np.ndarray:
    check_classification_targets(labels)
    classes: np.ndarray = unique_labels(labels)
    if len(classes) > 2:
        raise ValueError(
            f"Only binary classification is supported, but the labels hold {len(classes)} classes. "
            "Wrap this estimator in OneVsRestClassifier."
        )
    if len(classes) < 2:
        raise ValueError(f"Two classes are needed, but the labels hold one class: {classes}.")
    return classes


class Ranker(BinaryEstimator):
    """An estimator whose log-odds are a multiple of its ``decision_function``."""

    _odds_slope: float

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each row's chance of either class, in the order of ``classes_``.

        It rises with the score. It is an approximation, which takes the scores of the training
        rows as normal within each class.
        """
        log_odds = self.decision_function(X) * self._odds_slope
        return np.column_stack([expit(-log_odds), expit(log_odds)])


def calibration(counts: Any, gap: float, scatters: Any) -> tuple[float, float]:
    """The slope of the log-odds, and the distance of even odds above the classes' midpoint.

    The ranking loss fixes neither, so they are fitted as in linear discriminant analysis: from the
    negatives' and positives' ``counts``, the ``gap`` between their mean scores and their
    ``scatters``, the sums of squared deviations.
    """
    negatives, positives = counts
    slope = 1.0  # a floor, so that probabilities always order the rows as the scores do
    if gap > 0:
        # Adding gap² keeps the slope moderate where a few rows happen to be separable.
        variance = (scatters[0] + gap * gap) / negatives + (scatters[1] + gap * gap) / positives
        if variance > 0:
            slope = max(slope, 2 * gap / variance)
    return slope, math.log((negatives + 0.5) / (positives + 0.5)) / slope
