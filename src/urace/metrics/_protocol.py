"""``Measure``: what the library asks of a metric."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from urace._validation import Classes, as_labels
from urace._validation.arrays import as_array, refuse_missing
from urace.metrics._batch import Batch
from urace.metrics._blocks import Block


class Measure(ABC):
    """A metric as the library uses it.

    ``targets``, ``values`` and ``batch`` turn what a user gave into a ``Batch``. ``value``,
    ``influence`` and ``block`` then judge it.

    Attributes
    ----------
    name, bounds, greater_is_better : as results state them
    response : what to ask of a model: "prediction", "probability" or "score"
    binary : whether there are two classes, so that ``targets`` gives booleans
    needs_labels : False where candidates give their values already computed
    keeps_labels : False where the values say all, so that a batch holds no labels
    needs_both_classes : whether the metric is undefined on rows of one class
    block_kind : the class that ``block`` returns, or None where no bet is proved
    notes : what the reader of a result should know of the metric
    """

    name: str
    bounds: tuple[float, float] = (0.0, 1.0)
    greater_is_better = True
    response = "prediction"
    binary = False
    needs_labels = keeps_labels = True
    needs_both_classes = False
    block_kind: type[Block] | None = None
    notes: tuple[str, ...] = ()

    def targets(self, y: Any, classes: Classes) -> tuple[Any, Classes]:
        """The checked labels (None if none are needed), and the classes known after them."""
        if y is None:
            if self.needs_labels:
                raise ValueError(f"The metric {self.name!r} needs labels, but y is None.")
            return None, classes
        if self.binary:
            return as_labels(y, classes)
        array = as_array(y, "labels")
        refuse_missing(array, "labels")
        return array, classes

    @abstractmethod
    def values(
        self, targets: Any, prediction: Any, classes: Classes, name: str, rows: Any = None
    ) -> np.ndarray:
        """The candidate ``name``'s part of a batch. Errors cite the user's numbers of ``rows``."""

    def batch(
        self, ids: np.ndarray, targets: Any, values: Any, weights: Any = None, groups: Any = None
    ) -> Batch:
        """The batch of these checked parts, with only what the metric goes on to need."""
        return Batch(ids, targets if self.keeps_labels else None, values, weights, groups)

    @abstractmethod
    def value(self, batch: Batch) -> np.ndarray:
        """Each candidate's metric over all the rows; NaN where it is undefined."""

    @abstractmethod
    def influence(self, batch: Batch) -> np.ndarray:
        """``w·∂value/∂w`` for each candidate and row, where w is the row's weight.

        A candidate's influences sum to 0. The variance of the gap between two candidates is the
        sum of the squared differences of their influences.
        """

    def block(self, batch: Batch) -> Block | None:
        """The rows as something to bet on; None where the metric or these rows allow no bet."""
        return None

    def by_group(self, batch: Batch) -> np.ndarray:
        """``value`` within each of the batch's groups: shape (candidates, groups)."""
        parts = np.split(np.arange(batch.rows), group_starts(batch)[1:])
        return np.column_stack([self.value(batch.take(rows)) for rows in parts])

    def to_unit(self, values: np.ndarray) -> np.ndarray:
        """Values of the metric on the scale from 0 to 1, on which higher is better."""
        low, high = self.bounds
        return (values - low if self.greater_is_better else high - values) / (high - low)

    def from_unit(self, unit: np.ndarray) -> np.ndarray:
        """The inverse of ``to_unit``. For a loss it swaps the ends of an interval."""
        low, high = self.bounds
        return low + unit * (high - low) if self.greater_is_better else high - unit * (high - low)


def group_starts(batch: Batch) -> np.ndarray:
    """The first row of each of the batch's groups."""
    assert batch.groups is not None
    return np.flatnonzero(np.diff(batch.groups, prepend=batch.groups[0] - 1))
