"""One interface to an online learner, whether it follows river's API or scikit-learn's."""

import copy
import inspect
import math
from contextlib import suppress
from typing import Any

import numpy as np

from urace._validation import Classes, ScorerError
from urace.online._rows import Columns, Rows
from urace.race import is_model, predictor

# Rows of each class after which a NaN score is an error. Before, a model's variances may be 0.
_SETTLED = 10


class Learner:
    """A named model that learns, and predicts the probability of the positive class.

    It is trained on booleans, unless it came fitted on labels of its own. What the model raises
    comes out as a ``ScorerError`` that names it.
    """

    _has_answered = False  # on the class, since a pickle of 0.1 lacks it

    def __init__(self, name: str, model: Any, pos_label: Any) -> None:
        self.name, self.model = name, model
        self._by_row = hasattr(model, "learn_one") and hasattr(model, "predict_proba_one")
        self._by_table = hasattr(model, "partial_fit") and is_model(model)
        if isinstance(model, type) or not (self._by_row or self._by_table):
            raise TypeError(
                f"{name!r} must be an online learner, with learn_one and predict_proba_one, or "
                f"with partial_fit and predict_proba or decision_function; got {model!r}."
            )
        known = np.asarray(getattr(model, "classes_", [])).tolist()
        self._labels = _own_labels(name, known, pos_label) if known else (False, True)
        # Rows of each class so far. A model that came fitted counts as having seen enough.
        self._seen = [_SETTLED * bool(known or hasattr(model, "n_features_in_"))] * 2
        self._recoded = None if known or pos_label == 1 else pos_label
        self._takes_classes = self._by_table and _takes_classes(model.partial_fit)

    def frozen(self, name: str) -> "Learner":
        """A deep copy under a new name, which later learning does not change."""
        try:
            twin = copy.deepcopy(self)
        except Exception as error:
            raise self._failure("be copied", error) from error
        twin.name = name
        return twin

    def chance_one(self, x: Any, columns: Columns | None) -> float:
        """The chance that one row is positive."""
        if not self._by_row:
            return float(self.chances(Rows([x], columns))[0])
        try:
            chances = dict(self.model.predict_proba_one(x) or {})
        except Exception as error:
            raise self._failure("predict", error) from error
        if not self._has_answered:
            self._adopt_labels(chances)
        chance = chances.get(self._labels[1]) if chances else 0.5
        if chance is None and self._labels[0] not in chances:
            unknown = ValueError(f"it knows the classes {list(chances)}, not {list(self._labels)}")
            raise self._failure("predict", unknown)
        if chance != chance:
            raise ValueError(f"{self.name!r} gave NaN as the score of a row.")
        return float(chance or 0.0)

    def _adopt_labels(self, chances: Any) -> None:
        """Take a fitted model's labels from its first answer: river's have no ``classes_``."""
        # Before any learning, river's two-class models give even odds, and the others nothing.
        even = chances == {False: 0.5, True: 0.5} and not getattr(self.model, "_multiclass", False)
        if chances and not even and not any(self._seen):
            known, positive = list(chances), 1 if self._recoded is None else self._recoded
            if set(known) <= {False, True} and (positive not in known or len(known) == 1):
                # river's two-class models answer False for -1, and True for any positive label.
                self._labels = (True, False) if positive in (0, -1) else (False, True)
            else:
                unseen = [positive] if len(known) == 1 and positive not in known else []
                self._labels = _own_labels(self.name, known + unseen, positive)
            self._recoded = None
        self._has_answered = True

    def chances(self, batch: Rows) -> np.ndarray:
        """The chance that each row is positive: one half from a model that knows nothing yet."""
        if self._by_row and not (self._by_table and batch.is_table):
            return np.array([self.chance_one(x, None) for x in batch.dicts], float)
        if not (min(self._seen) and len(batch)):
            return np.full(len(batch), 0.5)
        settled = min(self._seen) >= _SETTLED
        try:
            predict = predictor(self.name, self.model, "score", Classes(*self._labels[::-1]))
            with np.errstate(all=None if settled else "ignore"):
                scores = np.array(predict(batch.table_for(self.model)), float).reshape(len(batch))
        except Exception as error:
            raise self._failure("predict", error) from error
        if not hasattr(self.model, "predict_proba"):
            # Like the logistic curve near 0, but it does not round large margins into ties.
            scores = 0.5 + np.arctan(scores * (math.pi / 4)) / math.pi
        missing = np.isnan(scores)
        if settled and missing.any():
            raise ValueError(f"{self.name!r} gave NaN as the score of row {missing.argmax()}.")
        scores[missing] = 0.5
        return scores

    def learn_one(self, x: Any, positive: bool, columns: Columns | None) -> None:
        """Learn from one row."""
        if not self._by_row:
            return self.learn(Rows([x], columns), np.array([positive]))
        if not self._has_answered:
            chances = {}
            with suppress(Exception):  # a model may be unable to answer before it has learned
                chances = self.model.predict_proba_one(x)
            self._adopt_labels(chances)
        try:
            self.model.learn_one(x, self._labels[positive])
        except Exception as error:
            raise self._failure("learn", error) from error
        self._seen[positive] += 1

    def learn(self, batch: Rows, positive: np.ndarray) -> None:
        """Learn from a batch: in one call where the model takes tables, or else row by row."""
        if self._by_row and not (self._by_table and batch.is_table):
            for x, label in zip(batch.dicts, positive.tolist(), strict=True):
                self.learn_one(x, label, None)
            return
        labels = np.array(self._labels)
        labels = labels.astype(int) if labels.dtype == bool else labels
        first = self._takes_classes and not any(self._seen)
        try:
            table, y = batch.table_for(self.model), labels[positive.astype(int)]
            self.model.partial_fit(table, y, **({"classes": np.sort(labels)} if first else {}))
        except Exception as error:
            raise self._failure("learn", error) from error
        positives = int(np.count_nonzero(positive))
        self._seen = [self._seen[0] + len(positive) - positives, self._seen[1] + positives]

    def _failure(self, verb: str, error: Exception) -> ScorerError:
        message = f"{self.name!r} failed to {verb}: {type(error).__name__}: {error}"
        if verb == "learn" and self._recoded is not None:
            message += f" (It is taught 1 for {self._recoded!r}, and 0 for the other label.)"
        return ScorerError(message)


def untrained(model: Any) -> Any:
    """A new model with the settings of ``model``."""
    if hasattr(model, "clone"):
        return model.clone()
    from sklearn.base import clone

    return clone(model, safe=False)


def _own_labels(name: str, known: list[Any], pos_label: Any) -> tuple[Any, Any]:
    """The negative and the positive label of a model that was fitted elsewhere."""
    positive = pos_label if pos_label in known else 1
    if len(known) != 2 or positive not in known:
        raise ValueError(
            f"{name!r} was fitted on the classes {known}. Two are needed, and unless they are "
            "booleans, 0/1 or -1/1, pos_label must name the positive one."
        )
    index = known.index(positive)
    return known[1 - index], known[index]


def _takes_classes(partial_fit: Any) -> bool:
    parameters = inspect.signature(partial_fit).parameters.values()
    return any(each.name == "classes" or each.kind is each.VAR_KEYWORD for each in parameters)
