"""``Batch``: the form in which rows travel from a source to a metric."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class Batch(NamedTuple):
    """Some candidates' values on the same rows, already checked.

    Attributes
    ----------
    ids : the candidates' numbers, ascending
    y : the labels; None where the values say all, as a loss for each row does
    values : shape (candidates, rows), or (candidates, rows, classes) for class probabilities
    weights : each row's weight, or None
    groups : each row's group, or None. A group's rows are consecutive, and the numbers rise by one.
    """

    ids: np.ndarray
    y: np.ndarray | None
    values: np.ndarray
    weights: np.ndarray | None = None
    groups: np.ndarray | None = None

    @property
    def rows(self) -> int:
        return int(self.values.shape[1])

    def take(self, rows: slice | np.ndarray) -> "Batch":
        """The same candidates on some of the rows."""
        ids, y, values, *others = self
        y, weights, groups = (None if part is None else part[rows] for part in (y, *others))
        return Batch(ids, y, values[:, rows], weights, groups)

    def of(self, ids: np.ndarray) -> "Batch":
        """Some of the candidates, in the order given, on the same rows."""
        return self._replace(ids=ids, values=self.values[self.ids.searchsorted(ids)])

    @staticmethod
    def join(batches: Sequence["Batch"]) -> "Batch":
        """Batches of the same candidates, end to end, in new arrays."""
        ids, y, values, *others = zip(*batches, strict=True)
        labels, weights, groups = (
            None if parts[0] is None else np.concatenate(parts) for parts in (y, *others)
        )
        return Batch(ids[0], labels, np.concatenate(values, axis=1), weights, groups)
