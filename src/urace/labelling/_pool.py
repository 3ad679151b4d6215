"""From predictions to each row's outcomes, and to a *guess*: the probability of each outcome."""

import numpy as np
from scipy import sparse
from scipy.stats import rankdata

from urace._validation import Classes
from urace.labelling._outcomes import Outcomes
from urace.labelling._predictions import Predictions
from urace.metrics import AUC, Accuracy, Measure

_LEAST_CHANCE = 1e-3  # probabilities are clipped to this before their logarithm
_VOTE = 3.0  # a predicted class counts as this much log probability over the others
_NEWTON_STEPS = 8


class Pool:
    """The ``outcomes`` of a pool's rows, and a logistic model of which one each row has.

    The model's inputs are the candidates' log probabilities. It starts from their consensus, and
    learns from the labels how far to trust each. A poor guess costs labels, and never validity.
    """

    def __init__(self, predictions: Predictions, measure: Measure) -> None:
        self.predictions = predictions
        columns, self._classes = predictions.columns, len(predictions.classes)
        size = len(next(iter(columns.values())))
        if isinstance(measure, Accuracy):
            predicted = np.column_stack([self._predicted(column) for column in columns.values()])
            self._keys = self._accuracy_keys(predicted)
        else:
            self._keys = self._key(np.arange(size)[:, None], np.arange(self._classes)).ravel()
        self._row, self._class = np.divmod(self._keys, self._classes + 1)

        if isinstance(measure, Accuracy):
            values = predicted[self._row] == self._class[:, None]
        elif isinstance(measure, AUC):
            ranks = (rankdata(list(columns.values()), axis=1).T - (size + 1) / 2) / size
            values = np.column_stack([ranks, np.ones(size), np.zeros(size)])[self._row]
            values *= (self._class == predictions.positive)[:, None]
        else:
            values = np.column_stack([self._values(measure, name) for name in columns])
        starts = self._row.searchsorted(np.arange(size + 1))
        values = np.ascontiguousarray(values, np.float64)
        self.outcomes = Outcomes(values, starts, isinstance(measure, AUC))

        each = np.column_stack([self._log_chances(column) for column in columns.values()])
        consensus = each.mean(axis=1, keepdims=True)
        has_intercept = self._class == (1 if self._classes == 2 else self._classes)
        self._inputs = np.column_stack([consensus, has_intercept, each - consensus])
        self._prior = np.append(0.7, np.zeros(len(columns) + 1))
        self._prior_precision = np.append([4.0, 2.0], np.full(len(columns), 100.0))

    def _key(self, rows: np.ndarray, classes: np.ndarray | int) -> np.ndarray:
        """An outcome's key. One more than the last class stands for all that nobody predicts."""
        return np.asarray(rows * (self._classes + 1) + classes)

    def _predicted(self, column: np.ndarray) -> np.ndarray:
        if column.dtype.kind != "f":
            return column
        positive = self.predictions.positive
        return (
            column.argmax(1) if column.ndim == 2 else np.where(column > 0.5, positive, 1 - positive)
        )

    def _accuracy_keys(self, predicted: np.ndarray) -> np.ndarray:
        """The keys of each row's predicted classes, and one for all its other classes."""
        rows = np.arange(len(predicted))
        if self._classes == 2:
            return self._key(rows[:, None], np.arange(2)).ravel()
        keys = np.unique(self._key(rows[:, None], predicted))
        has_others = np.bincount(keys // (self._classes + 1)) < self._classes
        return np.union1d(keys, self._key(rows[has_others], self._classes))

    def _values(self, measure: Measure, name: str) -> np.ndarray:
        column, places = self.predictions.columns[name], range(self._classes)
        labels = places if column.ndim == 2 else [c == self.predictions.positive for c in places]
        classes = Classes(labels=list(places))
        losses = [measure.values(np.full(len(column), y), column, classes, name) for y in labels]
        return measure.to_unit(np.column_stack(losses).ravel())

    def _log_chances(self, column: np.ndarray) -> np.ndarray:
        if column.dtype.kind != "f":
            return np.asarray(_VOTE * (column[self._row] == self._class))
        if column.ndim == 1:
            is_positive = self._class == self.predictions.positive
            chances = np.where(is_positive, column[self._row], 1 - column[self._row])
        else:
            is_other = self._class == self._classes
            chances = column[self._row, np.where(is_other, 0, self._class)] * ~is_other
            chances += is_other * (1 - np.bincount(self._row, chances))[self._row]
        return np.log(np.clip(chances, _LEAST_CHANCE, 1))

    def outcome(self, rows: np.ndarray, classes: np.ndarray) -> np.ndarray:
        """The outcome of each of ``rows``, given its class."""
        keys = self._key(rows, classes)
        found = self._keys.searchsorted(keys)
        return np.where(self._keys[found] == keys, found, self.outcomes.starts[rows + 1] - 1)

    def guess(self, rows: np.ndarray, seen: np.ndarray) -> np.ndarray:
        """The chance of each outcome of ``rows``, by the model fitted to the outcomes ``seen``."""
        outcomes, starts = self.outcomes.of_rows(rows)
        chances = _softmax(self._inputs.take(outcomes, axis=0) @ self._fit(seen), starts)
        smoothing, sizes = 0.01 + 2 / (len(seen) + 10), np.diff(starts)
        return np.asarray((1 - smoothing) * chances + smoothing / np.repeat(sizes, sizes))

    def _fit(self, seen: np.ndarray) -> np.ndarray:
        """The posterior mode of the coefficients under a normal prior, by Newton's method.

        scikit-learn's logistic regression cannot share coefficients among a row's outcomes.
        """
        weights, precision = self._prior, self._prior_precision
        outcomes, starts = self.outcomes.of_rows(self._row[seen])
        inputs, observed = self._inputs[outcomes], self._inputs[seen].sum(axis=0)
        for _ in range(_NEWTON_STEPS if len(seen) else 0):
            chances = _softmax(inputs @ weights, starts)
            means = row_sums(chances, starts) @ inputs
            slope = observed - means.sum(axis=0) - precision * (weights - self._prior)
            curvature = (inputs.T * chances) @ inputs - means.T @ means + np.diag(precision)
            step = np.linalg.solve(curvature, slope)
            weights = weights + step / max(np.abs(inputs @ step).max() / 3, 1)
            if step @ slope < 0.5:
                break
        return weights


def row_sums(weights: np.ndarray, starts: np.ndarray) -> sparse.csr_array:
    """The matrix that sums each row's outcomes, with these weights."""
    shape = len(starts) - 1, len(weights)
    return sparse.csr_array((weights, np.arange(len(weights)), starts), shape=shape)


def _softmax(logits: np.ndarray, starts: np.ndarray) -> np.ndarray:
    sizes = np.diff(starts)
    odds = np.exp(logits - np.repeat(np.maximum.reduceat(logits, starts[:-1]), sizes))
    return np.asarray(odds / np.repeat(np.add.reduceat(odds, starts[:-1]), sizes))
