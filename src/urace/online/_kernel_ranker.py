"""The pairwise least-squares ranker in a reproducing kernel Hilbert space."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from scipy import linalg
from sklearn.metrics.pairwise import pairwise_kernels

from urace._validation import check_number
from urace.online._binary import Ranker, calibration

_CHUNK_CELLS = 1 << 22


class KernelPairwiseLeastSquares(Ranker):
    """`PairwiseLeastSquares` with a kernel k: the ranker of the 2010 paper's Figure 2.

    With labels ±1, the scorer f = Σ a_i·k(x_i, ·) minimises

        λ·‖f‖² + Σ over i ≠ j of (1 − (y_i − y_j)·(f(x_i) − f(x_j)))².

    No pair is formed, but n rows take O(n²) memory and O(n³) time. For a stream, or beyond some
    10,000 rows, put scikit-learn's ``Nystroem`` before `PairwiseLeastSquares`.

    Parameters
    ----------
    alpha : float
        λ, above 0.
    kernel : str or callable
        A positive definite kernel, as ``sklearn.metrics.pairwise_kernels`` takes it, or
        "precomputed".
    gamma : float, optional
        "rbf" is exp(−gamma·‖x − x'‖²). By default 1/d, for d features.
    degree, coef0 : float
        Those of the polynomial kernel.

    Attributes
    ----------
    dual_coef_ : ndarray of shape (n,)
        The a_i.
    intercept_ : ndarray of shape (1,)
        What puts the score 0 at even odds. It does not affect the ranking.
    X_fit_ : ndarray or sparse matrix
        The training rows.
    classes_ : ndarray of shape (2,)
        The negative label, then the positive one.

    Examples
    --------
    >>> ranker = KernelPairwiseLeastSquares().fit([[-2], [-0.5], [0.5], [2]], [0, 1, 1, 0])
    >>> ranker.predict([[-2.2], [0], [2.2]])
    array([0, 1, 0])
    """

    def __init__(
        self,
        *,
        alpha: float = 1.0,
        kernel: str | Callable[..., float] = "rbf",
        gamma: float | None = None,
        degree: float = 3,
        coef0: float = 1.0,
    ) -> None:
        self.alpha = alpha
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from a table."""
        alpha = check_number("alpha", self.alpha, positive=True)
        with self._all_or_nothing():
            rows, positive = self._fit_input(X, y)
            self.X_fit_ = rows.copy()
            gram = self._gram(self.X_fit_)
            # The minimum solves (λI + 8·L·K)·a = 4·c. L is the Laplacian of the graph that joins
            # each row to those of the other class, and c is its degrees, signed by class.
            counts = np.bincount(positive)
            degrees = counts[1 - positive]
            sums = np.array([~positive, positive], float) @ gram
            system = 8.0 * degrees[:, None] * gram
            system[positive] -= 8 * sums[0]
            system[~positive] -= 8 * sums[1]
            system.flat[:: len(system) + 1] += alpha
            targets = np.where(positive, 4.0, -4.0) * degrees
            self.dual_coef_ = linalg.lu_solve(linalg.lu_factor(system, overwrite_a=True), targets)

            scores = gram @ self.dual_coef_
            low, high = scores[~positive], scores[positive]
            scatters = counts * [low.var(), high.var()]
            self._odds_slope, even = calibration(counts, high.mean() - low.mean(), scatters)
            self.intercept_ = np.array([-(low.mean() + high.mean()) / 2 - even])
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """Each row's score: higher for the positive class."""
        rows = self._predict_input(X)
        step = max(1, _CHUNK_CELLS // len(self.dual_coef_))
        parts = (rows[first : first + step] for first in range(0, rows.shape[0], step))
        scores = np.concatenate([self._gram(part) @ self.dual_coef_ for part in parts])
        return scores + self.intercept_

    def _gram(self, rows: Any) -> np.ndarray:
        settings: dict[str, Any] = {}
        if not callable(self.kernel):
            settings = {"degree": self.degree, "coef0": self.coef0}
            if self.gamma is not None:
                settings["gamma"] = check_number("gamma", self.gamma)
        gram = pairwise_kernels(rows, self.X_fit_, self.kernel, filter_params=True, **settings)
        return np.asarray(gram.toarray() if hasattr(gram, "toarray") else gram)
