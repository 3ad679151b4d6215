"""The mean over groups of another metric, in which each group counts as one item."""

from typing import Any

import numpy as np

from urace.metrics._batch import Batch
from urace.metrics._means import Mean
from urace.metrics._metric import Metric
from urace.metrics._protocol import Measure


class MeanOverGroups(Mean):
    """Its batch has one value for each group: that of ``inner`` on the group's rows."""

    def __init__(self, inner: Measure) -> None:
        greater = inner.greater_is_better
        super().__init__(Metric(None, inner.bounds, greater_is_better=greater, name=inner.name))
        self.inner, self.notes = inner, inner.notes

    def batch(
        self, ids: np.ndarray, targets: Any, values: Any, weights: Any = None, groups: Any = None
    ) -> Batch:
        rows = self.inner.batch(ids, targets, values, weights, groups)
        by_group = self.inner.by_group(rows)
        if np.isnan(by_group).any():
            raise ValueError(
                f"The metric {self.name!r} is undefined on a group for some candidate. "
                "Give it a value there, leave such groups out, or pass pooled=True."
            )
        return Batch(ids, None, np.clip(by_group, *self.bounds))  # only rounding can pass them


def rows_by_group(codes: np.ndarray, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows of the ``chosen`` groups, group by group; and each one's place among ``chosen``.

    ``codes`` numbers each row's group from 0.
    """
    place = np.full(codes.max(initial=-1) + 1, len(chosen))
    place[chosen] = np.arange(len(chosen))
    places = place[codes]
    rows = places.argsort(kind="stable")[: np.count_nonzero(places < len(chosen))]
    return rows, places[rows]
