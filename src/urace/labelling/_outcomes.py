"""Each candidate's score on each row of a pool, for every label that the row might have."""

from typing import NamedTuple

import numpy as np

from urace._kernels import labels as kernels

NO_LABEL = -1  # in the place of an outcome, for a row that cannot be labelled
UNTOLD = -2  # likewise, for a row whose label is not known yet


class Outcomes(NamedTuple):
    """A row's *outcomes* are its possible labels. For accuracy, all unpredicted ones count as one.

    The gap between two candidates is the difference of their total values, over a divisor.

    Attributes
    ----------
    values : shape (outcomes, columns): each candidate's value, higher being better
    starts : row i's outcomes run from ``starts[i]`` up to ``starts[i + 1]``
    counts_positives : whether the divisor depends on the number of positives, as the AUC's does.
        The last two columns are then the label (1 or 0) and the constant 0, so that this number
        is estimated like any other gap.
    """

    values: np.ndarray
    starts: np.ndarray
    counts_positives: bool = False

    @property
    def rows(self) -> int:
        return len(self.starts) - 1

    def columns(self, ids: np.ndarray) -> np.ndarray:
        """The candidates ``ids``, and the two columns that count positives if there are such."""
        width = self.values.shape[1]
        return np.append(ids, [width - 2, width - 1]) if self.counts_positives else ids

    def of_rows(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The outcomes of ``rows``, concatenated, and the offset at which each row's begin."""
        sizes = self.starts[rows + 1] - self.starts[rows]
        starts = np.concatenate([[0], np.cumsum(sizes)])
        return np.arange(starts[-1]) + np.repeat(self.starts[rows] - starts[:-1], sizes), starts

    def least_gaps(self, rows: np.ndarray) -> np.ndarray:
        """f's total less g's over ``rows``, if every one has the worst label for that pair."""
        outcomes, starts = self.of_rows(rows)
        total = np.zeros((self.values.shape[1],) * 2)
        kernels.add_least_gaps(self.values[outcomes], starts, total)
        return total

    def table(self, outcomes: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """``values[np.ix_(outcomes, columns)]``, but faster."""
        if len(columns) == (width := self.values.shape[1]):
            return self.values.take(outcomes, axis=0)
        return self.values.take(outcomes[:, None] * width + columns)


def differences(values: np.ndarray) -> np.ndarray:
    """``values[..., f] - values[..., g]`` at ``[..., f, g]``."""
    return np.asarray(values[..., :, None] - values[..., None, :])


def least_differences(values: np.ndarray) -> np.ndarray:
    """The least of ``differences`` over the first axis, and at most 0."""
    least = np.zeros((values.shape[1], values.shape[1]))
    kernels.lower_to_least_gap(np.ascontiguousarray(values), least)
    return least
