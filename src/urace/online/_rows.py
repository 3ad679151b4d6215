"""Rows in the form that each learner takes: dicts for river's, a table for scikit-learn's."""

import math
import warnings
from collections.abc import Hashable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from urace.race import indexable, take_rows

Columns = tuple[Hashable, ...] | range


def check_row(x: Any) -> None:
    """Refuse a row with a NaN or an infinity, which would spoil a learner for good."""
    try:
        if math.isfinite(sum(x.values())):
            return
    except (TypeError, ValueError, AttributeError, OverflowError):
        pass  # text, None for a missing value, or a row that is no dict: left to the learners
    for name, value in x.items() if isinstance(x, Mapping) else ():
        if isinstance(value, float | np.floating) and not math.isfinite(value):
            raise ValueError(
                f"The feature {name!r} is {'NaN' if value != value else value}. Fill it in, or "
                "leave it out of the row."
            )


class Rows:
    """An array, a sparse matrix, a DataFrame or a list of dicts.

    ``columns`` are the features of the stream's first rows, which fix the layout of a table and
    give an array's columns their names; None if these are the first. ``own`` are this batch's.
    """

    def __init__(self, X: Any, columns: Columns | None) -> None:
        self.is_table = not (isinstance(X, list | tuple) and X and isinstance(X[0], Mapping))
        if self.is_table and isinstance(X, list | tuple):
            X = np.array(X) if len(X) else np.empty((0, len(columns or ())))
        if self.is_table and len(getattr(X, "shape", ())) != 2:
            raise ValueError(
                "X must be a 2-D array, a sparse matrix, a DataFrame or a list of dicts; got "
                f"{type(X).__name__} of shape {getattr(X, 'shape', ())}. One row goes to "
                "learn_one or predict_proba_one."
            )
        self.X = indexable(X)
        self._frame = self.is_table and hasattr(X, "columns")
        self.columns: Columns
        if not self.is_table:
            own: Any = tuple(dict.fromkeys(name for row in X for name in row))
        else:
            own = tuple(getattr(X, "column_names", X.columns)) if self._frame else range(X.shape[1])
        self.own, self.columns = own, own if columns is None else columns
        if isinstance(own, range) and len(own) != len(self.columns):
            raise ValueError(
                f"X has {len(own)} columns, but the stream began with {len(self.columns)} "
                "features. Features that come and go need names: use dicts or a DataFrame."
            )
        if isinstance(self.columns, range) and all(isinstance(name, str) for name in own or [0]):
            raise ValueError(
                f"The stream began with an array, but these rows name their features: {own[:3]}. "
                "Give names from the start, or key each row by column number."
            )

    def __len__(self) -> int:
        return int(self.X.shape[0]) if self.is_table else len(self.X)

    def part(self, start: int, stop: int) -> "Rows":
        """The rows from ``start`` up to ``stop``."""
        if start == 0 and stop >= len(self):
            return self
        return Rows(take_rows(self.X, np.arange(start, min(stop, len(self)))), self.columns)

    @cached_property
    def numbers(self) -> np.ndarray | None:
        """The rows as an array, if they are a dense table of numbers."""
        if not self.is_table or hasattr(self.X, "tocsr"):
            return None
        array = np.asarray(self.X)
        return array if array.dtype.kind in "biuf" else None

    def check(self) -> None:
        """Refuse the first row with a NaN or an infinity."""
        values = self.X.data if hasattr(self.X, "tocsr") else self.numbers
        if values is not None and np.isfinite(values).all():
            return
        for index, row in enumerate(self.dicts):
            try:
                check_row(row)
            except ValueError as error:
                raise ValueError(f"Row {index} of X, counting from 0: {error}") from None

    @cached_property
    def dicts(self) -> list[Any]:
        """A dict for each row."""
        X = self.X
        if not self.is_table:
            return list(X)
        if hasattr(X, "tocsr"):
            X = X.copy()
            X.sum_duplicates()
            names, values = [self.columns[j] for j in X.indices.tolist()], X.data.tolist()
            spans = map(slice, X.indptr[:-1].tolist(), X.indptr[1:].tolist())
            return [dict(zip(names[span], values[span], strict=True)) for span in spans]
        if self._frame:
            import narwhals

            return list(narwhals.from_native(X, eager_only=True).iter_rows(named=True))
        return [dict(zip(self.columns, row, strict=True)) for row in X.tolist()]

    def table_for(self, model: Any) -> Any:
        """The rows as a table with the columns that ``model`` was first given."""
        names = getattr(model, "feature_names_in_", None)
        began_unnamed = names is None and hasattr(model, "n_features_in_")
        if self.is_table and not self._frame:
            return self.X
        columns = self.columns if names is None else tuple(names)
        if self._frame and self.own == tuple(columns):
            return self.numbers if began_unnamed and self.numbers is not None else self.X
        if late := set(self.own).difference(columns):
            warnings.warn(
                f"A {type(model).__name__} keeps the features that it began with, and ignores "
                f"{min(late, key=str)!r}. Put every feature in the first row, as 0 if need be.",
                stacklevel=2,
            )
        table = np.array([[row.get(name, 0.0) for name in columns] for row in self.dicts], float)
        if names is None:
            return table
        import polars

        return polars.DataFrame(table, list(names), orient="row")
