"""A fold's part of the data and of the arguments of ``fit``, cut as scikit-learn cuts them."""

from typing import Any

import numpy as np
from sklearn.utils import _safe_indexing, get_tags, indexable

Split = tuple[Any, Any]


def take_data(model: Any, X: Any, y: Any, rows: np.ndarray, train: np.ndarray) -> tuple[Any, ...]:
    """(X, y) for these rows, or (X,) where there is no y. A kernel keeps the ``train`` columns."""
    if not get_tags(model).input_tags.pairwise:
        part = _safe_indexing(X, rows)
    elif not hasattr(X, "shape"):
        raise ValueError("Precomputed kernels have to be arrays or sparse matrices.")
    elif X.shape[0] != X.shape[1]:
        raise ValueError(f"X should be a square kernel matrix, but has shape {X.shape}.")
    else:
        part = X[np.ix_(rows, train)]
    return (part,) if y is None else (part, _safe_indexing(y, rows))


def take_rows(params: dict[str, Any], count: int | None, rows: np.ndarray) -> dict[str, Any]:
    """The keywords, with those that have a value for each of ``count`` rows cut to ``rows``."""
    by_row = (name for name, value in params.items() if count and count_rows(value) == count)
    return params | {name: _safe_indexing(*indexable(params[name]), rows) for name in by_row}


def count_rows(value: Any) -> int | None:
    """The length of anything that holds rows; None for anything else."""
    if (shape := getattr(value, "shape", None)) is not None:
        return shape[0] if len(shape) else None
    if hasattr(value, "__len__"):
        return len(value)
    return count_rows(np.asarray(value)) if hasattr(value, "__array__") else None
