"""Pegasos, with a certified risk."""

import copy
import math
import warnings
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.extmath import row_norms
from sklearn.utils.validation import check_is_fitted

from urace._kernels import pegasos
from urace._validation import check_count, check_delta, check_number
from urace.online._binary import BinaryEstimator
from urace.online._monitor import RiskMonitor

# Rows scaled to a norm of M come out this much above it, in 32-bit floats.
_NORM_SLACK = 1 + 1e-6
_HISTORY = np.dtype([("steps", np.int64), ("mean_loss", float), ("risk_bound", float)])


class Pegasos(BinaryEstimator):
    """A linear SVM by stochastic subgradient steps, which bounds its own risk as it trains.

    This is Algorithm 1 of the 2013 paper, with t counted from 1. The projection keeps
    ‖w‖ ≤ 1/√λ, so for rows with ‖x‖ ≤ M the hinge loss is at most C = 1 + M/√λ, and a
    `RiskMonitor` bounds the mean hinge risk of the hypotheses so far. With probability at least
    1 − δ, at every step at once, ``risk_bound_`` is at least the hinge risk, and so the error
    rate, of their average (Corollary 2), which `predict` uses, and of one drawn at random
    (Corollary 3), which `predict_gibbs` uses. The bound is the proved one, never the paper's (24).

    `fit` draws rows from the table with replacement, so its risk is **the table's**, and says
    nothing of new rows. `partial_fit` takes each row once, so its risk is **the population's**, if
    the rows are independent and none is given twice.

    Parameters
    ----------
    alpha : float
        λ of (29), above 0.
    max_norm : float, optional
        M, fixed beforehand. A longer row is refused. Without it, `fit` takes the table's longest
        row, and `partial_fit` learns but certifies nothing.
    delta : float
        δ, the chance that the bound ever fails.
    target : float, optional
        Stop at the first check at which ``risk_bound_`` is at most this. Later rows are ignored.
    max_steps : int, optional
        The steps of `fit`: by default 10 a row, and at least 100,000.
    fit_intercept : bool
        Add a feature that is always 1, penalised like the others. M² grows by 1.
    gibbs_draws : int
        How many hypotheses to keep, each drawn uniformly from all so far. The bound is on their
        risk averaged over that draw.
    keep_path : bool
        Keep every hypothesis in ``coef_path_``: steps × features floats.
    verbose : bool
        Print the bound at each check.
    random_state : int, RandomState or None
        The seed of the rows and hypotheses drawn.

    Attributes
    ----------
    coef_, intercept_ : ndarray of shape (1, d) and (1,)
        The averaged hypothesis (27).
    last_coef_, last_intercept_ : ndarray of shape (1, d) and (1,)
        The weights after the last step, which Algorithm 1 returns. ``risk_bound_`` does not
        cover them.
    risk_bound_ : float
        The certified risk: infinite without a norm. From 1 up it says nothing of the error rate.
    mean_loss_ : float
        R̂ of (20).
    reached_target_ : bool
    n_steps_ : int
    history_ : structured ndarray
        ``steps``, ``mean_loss`` and ``risk_bound`` at each check. Checks are 5% of the steps apart.
    classes_ : ndarray of shape (2,)

    Examples
    --------
    >>> X = np.random.default_rng(0).uniform(-1, 1, (50_000, 2))
    >>> svm = Pegasos(alpha=0.001, max_norm=2**0.5, target=0.15).partial_fit(X, X[:, 0] > 0)
    >>> svm.reached_target_, svm.n_steps_ < len(X)
    (True, True)
    """

    def __init__(
        self,
        *,
        alpha: float = 0.01,
        max_norm: float | None = None,
        delta: float = 0.05,
        target: float | None = None,
        max_steps: int | None = None,
        fit_intercept: bool = False,
        gibbs_draws: int = 16,
        keep_path: bool = False,
        verbose: bool = False,
        random_state: Any = 0,
    ) -> None:
        self.alpha = alpha
        self.max_norm = max_norm
        self.delta = delta
        self.target = target
        self.max_steps = max_steps
        self.fit_intercept = fit_intercept
        self.gibbs_draws = gibbs_draws
        self.keep_path = keep_path
        self.verbose = verbose
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Start afresh, and step on rows drawn with replacement. The risk is the table's."""
        with self._all_or_nothing():
            rows, positive = self._fit_input(X, y)
            n = len(positive)
            steps = max(10 * n, 100_000) if self.max_steps is None else self.max_steps
            rows, longest = self._check_norms(rows)
            self._start()
            self._begin_certificate(longest if self.max_norm is None else self.max_norm, "table")
            draw = np.random.default_rng(self._rng.integers(2**63)).integers
            steps = check_count("max_steps", steps)
            self._train(rows, positive, steps, lambda first, last: draw(n, size=last - first))
        if self.target is not None and not self.reached_target_:
            warnings.warn(
                f"The certified risk is {self.risk_bound_:.4g} after {steps:,} steps, above the "
                f"target {self.target}. Raise max_steps, or change alpha.",
                ConvergenceWarning,
                stacklevel=2,
            )
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Step once on each row, in order. The risk is that of the population behind them.

        After `fit`, the weights go on, and the average and its certificate begin again.
        ``classes`` is needed only if the first batch is of one class, other than 0, 1 or -1.
        """
        with self._all_or_nothing():
            rows, positive = self._partial_fit_input(X, y, classes)
            rows, _ = self._check_norms(rows)
            if self.target is not None and self.max_norm is None:
                raise ValueError("A target on a stream needs max_norm, fixed before its rows.")
            if not hasattr(self, "_source"):
                self._start()
            if self._settings != self._checked_settings():
                raise ValueError(
                    f"{', '.join(self._settings)} cannot change in a stream: use a clone."
                )
            for name in ("_vectors", "_scalars", "_monitor", "_draws", "_redraws", "_path"):
                setattr(self, name, copy.copy(getattr(self, name)))  # so that Ctrl-C can be undone
            self._rng: np.random.Generator = copy.deepcopy(self._rng)
            if self._source != "stream":
                self._begin_certificate(self.max_norm, "stream")
            self._train(rows, positive, len(positive), np.arange)
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """Each row's score under the averaged hypothesis."""
        return np.asarray(self._predict_input(X) @ self.coef_[0] + self.intercept_[0])

    def predict_gibbs(self, X: Any, *, random_state: Any = None) -> np.ndarray:
        """Each row's label under a hypothesis drawn at random for it: the Gibbs predictor."""
        rows = self._predict_input(X)
        if not self._draws:
            raise ValueError("No hypotheses were kept: train with gibbs_draws of at least 1.")
        chosen = check_random_state(random_state).randint(len(self._draws), size=rows.shape[0])
        positive = np.empty(len(chosen), int)
        for index, weights in enumerate(self._draws):
            positive[chosen == index] = rows[chosen == index] @ weights[:-1] + weights[-1] > 0
        return self.classes_[positive]

    @property
    def last_coef_(self) -> np.ndarray:
        check_is_fitted(self)
        return np.asarray(self._scalars[0] * self._vectors[:1, :-1])

    @property
    def last_intercept_(self) -> np.ndarray:
        check_is_fitted(self)
        return np.asarray(self._scalars[0] * self._vectors[0, -1:])

    @property
    def coef_path_(self) -> np.ndarray:
        """With ``keep_path``, the weights before each step, and then any intercept, a row each."""
        check_is_fitted(self)
        if not self._path:
            raise AttributeError("coef_path_ needs keep_path=True.")
        return np.concatenate(self._path)[:, : None if self.fit_intercept else -1]

    def _checked_settings(self) -> dict[str, Any]:
        norm = self.max_norm
        return {
            "alpha": check_number("alpha", self.alpha, positive=True),
            "max_norm": None if norm is None else check_number("max_norm", norm, positive=True),
            "delta": check_delta(self.delta),
            "fit_intercept": float(bool(self.fit_intercept)),
            "gibbs_draws": check_count("gibbs_draws", self.gibbs_draws, least=0),
            "keep_path": bool(self.keep_path),
        }

    def _check_norms(self, X: Any) -> tuple[Any, float]:
        """Refuse a row longer than M. Return X with no entry stored twice, and its largest norm."""
        if sparse.issparse(X) and not X.has_canonical_format:
            X = X.copy()
            X.sum_duplicates()
        norms = row_norms(X)
        settings = self._checked_settings()
        row, limit = int(np.argmax(norms)), settings["max_norm"]
        if not norms[row] + settings["fit_intercept"] < 1e100 * min(settings["alpha"], 1.0):
            raise ValueError(
                f"A step on row {row} would overflow 64-bit floats: rescale it, or raise alpha."
            )
        if limit is not None and norms[row] > limit * _NORM_SLACK:
            raise ValueError(
                f"Row {row} has norm {norms[row]:.7g}, beyond max_norm={limit:.7g}, which would "
                "void the bound. Scale the rows, or begin again with a larger max_norm."
            )
        return X, float(norms[row])

    def _start(self) -> None:
        self._settings = self._checked_settings()
        self._vectors = np.zeros((2, self.n_features_in_ + 1))
        self._scalars = np.array([1.0, 0.0, 0.0])
        self._rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))
        self._path: list[np.ndarray] = []
        self.n_steps_ = 0
        self._begin_certificate(None, "")

    def _begin_certificate(self, norm: float | None, source: str) -> None:
        """Restart the average and its bound from the present weights."""
        settings = self._settings
        self._source, self._monitor = source, None
        if norm is not None:
            largest_norm = math.hypot(norm * _NORM_SLACK, settings["fit_intercept"])
            largest_loss = 1 + largest_norm / math.sqrt(settings["alpha"])
            self._monitor = RiskMonitor(delta=settings["delta"], bounds=(0, largest_loss))
        self._vectors[1], self._scalars[1] = 0.0, 0.0
        self._averaged, self._loss_total, self._next_check = 0, 0.0, 64
        self._draws = [np.zeros(0)] * settings["gibbs_draws"]
        self._redraws = np.zeros(settings["gibbs_draws"])
        self.history_ = np.zeros(0, _HISTORY)

    def _train(self, X: Any, positive: np.ndarray, steps: int, pick: Callable[..., Any]) -> None:
        """Take ``steps``, pausing at each check and Gibbs draw. ``pick(i, j)`` gives their rows."""
        target = -math.inf if self.target is None else check_number("target", self.target)
        none = np.zeros(0, np.int32)
        parts = (X.data, X.indices, X.indptr) if sparse.issparse(X) else (X.ravel(), none, none)
        values, columns, starts = (np.require(part, None, ["C", "W"]) for part in parts)
        signs, settings = 2.0 * positive - 1.0, self._settings
        taken = 0
        while taken < steps and not self._stopped(target):
            self._redraw()
            stop = min(self._next_check, self._redraws.min(initial=math.inf))
            count = int(min(stop - self._averaged, steps - taken))
            losses = np.empty(count)
            path = np.empty((count * settings["keep_path"], self.n_features_in_ + 1))
            table = (values, columns, starts, signs, pick(taken, taken + count))
            step_settings = (settings["fit_intercept"], settings["alpha"], self.n_steps_)
            pegasos.run(*table, *step_settings, self._vectors, self._scalars, losses, path)
            taken += count
            self._record(losses, path)
        average = (self._scalars[1] * self._vectors[0] + self._vectors[1]) / self._averaged
        self.coef_, self.intercept_ = average[None, :-1], average[-1:]
        _, self.mean_loss_, self.risk_bound_ = self._history_entry()
        self.reached_target_ = self.risk_bound_ <= target

    def _stopped(self, target: float) -> bool:
        """Whether the last step ended at a check, and the bound there met the target."""
        checks = self.history_[-1:].tolist()
        return any(steps == self.n_steps_ and bound <= target for steps, _, bound in checks)

    def _redraw(self) -> None:
        """Reservoir sampling: a draw of the k-th hypothesis survives the j-th with chance k/j."""
        for index in np.flatnonzero(self._redraws == self._averaged):
            self._draws[index] = self._scalars[0] * self._vectors[0]
            self._redraws[index] = math.floor((self._averaged + 1) / (1 - self._rng.random()))

    def _record(self, losses: np.ndarray, path: np.ndarray) -> None:
        self.n_steps_ += len(losses)
        self._averaged += len(losses)
        self._loss_total += float(losses.sum())
        if len(path):
            self._path.append(path)
        if self._monitor is not None:
            self._monitor.update(np.minimum(losses, self._monitor.bounds[1]))
        if self._averaged == self._next_check:
            self._next_check += max(64, self._averaged // 20)
            entry = self._history_entry()
            self.history_ = np.append(self.history_, np.array(entry, _HISTORY))
            if self.verbose:
                print("Pegasos: {:,} steps, mean loss {:.4g}, risk ≤ {:.4g}".format(*entry))

    def _history_entry(self) -> tuple[int, float, float]:
        bound = math.inf if self._monitor is None else self._monitor.upper
        return self.n_steps_, self._loss_total / self._averaged, bound
