"""The linear pairwise least-squares ranker."""

import copy
import math
from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from urace._validation import check_choice, check_number
from urace.online import _pair_sums
from urace.online._binary import Ranker

_CHUNK = 2048
_PLAIN_LABELS = (int, str, float, np.bool_, np.integer)


class PairwiseLeastSquares(Ranker):
    """A linear scorer that minimises the 2010 paper's surrogate (2), without forming the pairs.

    With labels ±1, the weights w minimise

        λ·‖w‖² + Σ over i ≠ j of (1 − (y_i − y_j)·⟨w, x_i − x_j⟩)².

    It learns from tables (`fit`), batches (`partial_fit`) or dicts (`learn_one`), with the same
    outcome however the rows are batched. Features need no scaling. With d of them it takes O(d²)
    memory and O(d²) time a row. The greater label is the positive one.

    Parameters
    ----------
    alpha : float
        λ, above 0. The loss is a sum over pairs, so its effect fades as rows arrive.
    pairs : {"all", "arriving"}
        "all" sums over every pair of the rows so far, and the first prediction after learning
        costs O(d³). "arriving" is the paper's rank-1 update: it sums over rows 1 and 2, rows 3
        and 4, and so on, and costs O(d²). A pair of one class teaches it nothing, so it needs
        rows whose classes are mixed.

    Attributes
    ----------
    coef_ : ndarray of shape (1, d)
        w, which is 0 until both classes have been seen.
    intercept_ : ndarray of shape (1,)
        What puts the score 0 at even odds. It does not affect the ranking.
    classes_ : ndarray of shape (2,)
        The negative label, then the positive one.

    Examples
    --------
    >>> ranker = PairwiseLeastSquares()
    >>> for size, spam in [(1.0, False), (4.0, True), (2.0, False), (5.0, True)]:
    ...     ranker.learn_one({"size": size}, spam)
    >>> ranker.predict_one({"size": 4.5})
    True
    >>> ranker.fit([[1], [4], [2], [5]], [0, 1, 0, 1]).predict([[0], [6]])
    array([0, 1])
    """

    # What river's pipelines ask of their last step.
    _supervised = True
    _multiclass = False

    def __init__(self, *, alpha: float = 1.0, pairs: str = "all") -> None:
        self.alpha = alpha
        self.pairs = pairs

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from a table, forgetting all earlier rows."""
        with self._all_or_nothing():
            self._learn_table(*self._fit_input(X, y), fresh=True)
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Learn from more rows, which may be of one class.

        ``classes`` is needed only if the first batch is, with a label other than 0, 1 or -1.
        """
        with self._all_or_nothing():
            rows, positive = self._partial_fit_input(X, y, classes)
            self._learn_table(rows, positive, fresh=not hasattr(self, "_sums"))
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """Each row's score: higher for the positive class."""
        rows = self._predict_input(X)
        weights, intercept, _ = self._solved()
        return np.asarray(rows @ weights + intercept)

    def learn_one(self, x: Mapping[Hashable, Any], y: Any) -> None:
        """Learn from one row, given as river does: a feature is 0 wherever it is absent."""
        _require_dict(x)
        if self._is_familiar(x, y):  # nothing but the sums will change, so nothing needs undoing
            positive = bool(y == self.classes_.item(1))
            return self._learn(_pair_sums.add_one, self._row(x), positive)
        with self._all_or_nothing():
            positive = bool(self._positive_mask(np.array([y]))[0])
            if not hasattr(self, "_sums"):
                self._columns: dict[Hashable, int] = {}
            if not x.keys() <= self._columns.keys() or not self._columns:
                self._add_features(x)
            row = self._row(x)
            if not hasattr(self, "_sums"):
                self._start(row)
            self._learn(_pair_sums.add_one, row, positive)

    def predict_proba_one(self, x: Mapping[Hashable, Any]) -> dict[Any, float]:
        """Each class's chance for one row, even before any learning. New features are ignored."""
        _require_dict(x)
        if not hasattr(self, "_sums"):
            return {False: 0.5, True: 0.5}
        weights, intercept, slope = self._solved()
        log_odds = slope * (float(self._row(x).dot(weights)) + intercept)
        negative, positive = self.classes_.tolist()
        odds = math.exp(-abs(log_odds))  # of the less likely class
        less, more = odds / (1 + odds), 1 / (1 + odds)
        return (
            {negative: less, positive: more} if log_odds > 0 else {negative: more, positive: less}
        )

    def predict_one(self, x: Mapping[Hashable, Any]) -> Any:
        """The likelier label for one row."""
        chances = self.predict_proba_one(x)
        return max(chances, key=chances.__getitem__)

    def clone(self, new_params: Any = None, include_attributes: bool = False) -> Self:
        """A ranker with the same settings, untrained unless asked, as river clones its models."""
        twin = copy.deepcopy(self) if include_attributes else clone(self)
        return twin.set_params(**(new_params or {}))

    @property
    def coef_(self) -> np.ndarray:
        return self._solved()[0][None].copy()

    @property
    def intercept_(self) -> np.ndarray:
        return np.array([self._solved()[1]])

    @property
    def _odds_slope(self) -> float:  # type: ignore[override]
        return self._solved()[2]

    def _solved(self) -> tuple[np.ndarray, float, float]:
        """The weights, the intercept and the slope of the log-odds, cached until the next row."""
        if getattr(self, "_solution", None) is None:
            if not hasattr(self, "_sums"):
                check_is_fitted(self)
            self._solution: Any = _pair_sums.solve_quickly(self._sums)
        return self._solution

    def _is_familiar(self, x: Mapping[Hashable, Any], y: Any) -> bool:
        """Whether the row's features and its label have all been met before."""
        if not (hasattr(self, "_sums") and isinstance(y, _PLAIN_LABELS)):
            return False
        known = self.classes_.tolist()[0 if self._negative_known else 1 :]
        return y in known and x.keys() <= self._columns.keys()

    def _start(self, first_row: np.ndarray) -> None:
        alpha = check_number("alpha", self.alpha, positive=True)
        pairs = check_choice("pairs", self.pairs, ("all", "arriving"))
        self._sums = _pair_sums.start(first_row, alpha, pairs)

    def _learn(self, add: Callable[..., _pair_sums.Sums], X: np.ndarray, positive: Any) -> None:
        if self.alpha != self._sums["alpha"] or self.pairs != self._sums["pairs"]:
            raise ValueError("alpha and pairs cannot change in a stream: call fit, or use a clone.")
        self._sums, self._solution = add(self._sums, X, positive), None

    def _learn_table(self, X: Any, positive: np.ndarray, fresh: bool) -> None:
        for first in range(0, len(positive), _CHUNK):
            rows = X[first : first + _CHUNK]
            rows = rows.toarray() if sparse.issparse(rows) else rows
            if fresh and not first:
                names = getattr(self, "feature_names_in_", range(self.n_features_in_))
                self._columns = {name: column for column, name in enumerate(names)}
                self._start(rows[0])
            self._learn(_pair_sums.add, rows, positive[first : first + _CHUNK])
        # Solve at once, since scikit-learn requires that predicting changes no attribute.
        self._solution = _pair_sums.solve(self._sums)

    def _add_features(self, x: Mapping[Hashable, Any]) -> None:
        self._refuse_names_after_array(x)
        names = list(dict.fromkeys([*self._columns, *x]))
        if hasattr(self, "_sums"):
            self._sums = _pair_sums.widen(self._sums, len(names) - len(self._columns))
        self._columns = {name: column for column, name in enumerate(names)}
        self.n_features_in_ = len(names)
        self.__dict__.pop("feature_names_in_", None)
        if names and all(isinstance(name, str) for name in names):
            self.feature_names_in_ = np.array(names, object)

    def _refuse_names_after_array(self, x: Mapping[Hashable, Any]) -> None:
        numbered = self._columns and all(isinstance(name, int) for name in self._columns)
        if numbered and x and all(isinstance(name, str) for name in x):
            raise ValueError(
                f"This ranker knows its features by number, but the row names them: {list(x)[:3]}. "
                "Fit it on a DataFrame, or key the row by column number."
            )

    def _row(self, x: Mapping[Hashable, Any]) -> np.ndarray:
        try:
            if list(x) == list(self._columns) and math.isfinite(sum(x.values())):
                return np.fromiter(x.values(), float, len(x))
        except (TypeError, ValueError, OverflowError):
            pass  # the loop below names the feature
        row = np.zeros(len(self._columns))
        found = False
        for name, value in x.items():
            column = self._columns.get(name)
            if column is not None:
                row[column], found = _number(name, value), True
        if not found:
            self._refuse_names_after_array(x)
        return row


with suppress(ImportError):  # river's metrics take probabilities only from its own Classifier
    from river.base import Classifier

    Classifier.register(PairwiseLeastSquares)


def _require_dict(x: Any) -> None:
    if not isinstance(x, (dict, Mapping)):
        raise TypeError(
            f"One row must be a dict of features; got {type(x).__name__}. "
            "For arrays and DataFrames, use partial_fit and predict_proba."
        )


def _number(name: Hashable, value: Any) -> Any:
    try:
        if math.isfinite(value):
            return value
    except (TypeError, OverflowError):
        pass
    raise ValueError(
        f"The feature {name!r} must be a finite number, but is {value!r}. "
        "Encode it, or leave a missing one out of the row."
    )
