"""Predictions of LightGBM and XGBoost, read while they are being fitted.

A reader calls ``visit`` with the predictions at each number of rounds, by the name of the model's
method, and ends the fit when that returns False. No tree predicts a row twice. At the end it checks
the last predictions against the library's own. On any doubt it raises, and the rounds are then read
from ordinary fits.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from scipy.special import expit, softmax

CHECKED_ROWS = 32

Responses = dict[str, np.ndarray]
Visit = Callable[[Responses], bool]
# From the unfitted model, its `fit` on the training rows, the test rows, the classes (None for a
# regressor), and the numbers of rounds, of which the last is the model's.
Reader = Callable[[Any, Callable[..., Any], Any, np.ndarray | None, list[int], Visit], None]

# What LightGBM does to the sum of its trees, by the name of the objective.
_LINKS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "binary": expit,
    "multiclass": lambda raw: softmax(raw, axis=1),
    "poisson": np.exp,
    "gamma": np.exp,
    "tweedie": np.exp,
}


class _Enough(Exception):
    """Ends a fit of LightGBM, without the copy of the model that it makes when it stops itself."""


def read_lightgbm(
    model: Any,
    fit: Callable[..., Any],
    X: Any,
    classes: np.ndarray | None,
    rounds: list[int],
    visit: Visit,
) -> None:
    if callable(model.objective) or any("pred" in name for name in model.get_params()):
        raise NotImplementedError
    raw: Any = 0.0
    trees = 0

    def after_round(fitting: Any) -> None:
        nonlocal raw, trees
        if fitting.iteration + 1 not in rounds:
            return
        booster, threads = fitting.model, {"num_threads": fitting.params["num_threads"]}
        if (now := booster.current_iteration()) > trees:  # a round with no split keeps no tree
            raw = raw + booster.predict(X, trees, now - trees, raw_score=True, **threads)
            trees = now
        output = _LINKS.get(fitting.params["objective"], np.asarray)(raw)
        if not visit(_responses(output, classes) | {"decision_function": raw}):
            _check(output, booster.predict(_head(X), **threads))
            raise _Enough

    with suppress(_Enough):
        fit(callbacks=[after_round])
        raise NotImplementedError  # it ended by some rule of its own


def read_xgboost(
    model: Any,
    fit: Callable[..., Any],
    X: Any,
    classes: np.ndarray | None,
    rounds: list[int],
    visit: Visit,
) -> None:
    import xgboost

    options = ("missing", "enable_categorical", "feature_types")
    # XGBoost keeps its sums for a DMatrix, and adds only the new trees to them.
    test = xgboost.DMatrix(X, nthread=model.n_jobs, **{o: getattr(model, o) for o in options})
    last: Responses = {}

    class Watcher(xgboost.callback.TrainingCallback):
        def after_iteration(self, booster: Any, epoch: int, evals_log: Any) -> bool:
            if epoch + 1 not in rounds:
                return False
            last.update(_responses(booster.predict(test), classes))
            return not visit(dict(last))

    model.set_params(callbacks=[Watcher()])
    fit()
    for method, response in last.items():
        _check(response, getattr(model, method)(_head(X)))


def _responses(output: np.ndarray, classes: np.ndarray | None) -> Responses:
    """What a model predicts, given its booster's output: for a classifier, the probabilities."""
    if classes is None:
        return {"predict": output}
    chances = np.column_stack([1 - output, output]) if output.ndim == 1 else output
    return {"predict_proba": chances, "predict": classes[chances.argmax(axis=1)]}


def _head(X: Any) -> Any:
    return X.head(CHECKED_ROWS) if hasattr(X, "head") else X[:CHECKED_ROWS]


def _check(found: np.ndarray, expected: np.ndarray) -> None:
    np.testing.assert_allclose(found[:CHECKED_ROWS], expected, rtol=1e-11, strict=True)
