"""Several scorers' scores on one block of rows, sorted once for every comparison among them."""

import numpy as np
from numpy.typing import ArrayLike

from urace._kernels import capacity, levels

_LONG = 2048  # with fewer rows, one sort of all the scorers together is faster


class RankedBlock:
    """The order that each scorer gives to the same rows, of which both classes must be present.

    ``h_k`` is 1 where scorer k puts a positive above a negative, 1/2 on a tie and 0 otherwise.
    ``_kernels.capacity`` defines a *slot* and the *capacity*.

    Parameters
    ----------
    y : booleans, one a row
    scores : array of shape (scorers, rows), of any dtype that numpy sorts

    Attributes
    ----------
    rare, common : the sizes n ≤ m of the two classes
    position : each row's column in ``placements``
    """

    def __init__(self, y: np.ndarray, scores: np.ndarray) -> None:
        positives = int(np.count_nonzero(y))
        positives_are_rare = 2 * positives <= len(y)
        self.rare = positives if positives_are_rare else len(y) - positives
        self.common = len(y) - self.rare
        is_rare = y if positives_are_rare else ~y
        self.position = position = np.empty(len(y), np.uint32)
        position[is_rare] = np.arange(self.rare)
        position[~is_rare] = np.arange(self.rare, len(y))

        self._slots = np.empty(scores.shape, np.uint32)
        if len(y) >= _LONG and scores.dtype == np.float64:  # sort the rarer class only
            by_class = np.concatenate([is_rare.nonzero()[0], (~is_rare).nonzero()[0]])
            level = np.empty(len(y), np.int64)
            for own, slots in zip(scores, self._slots, strict=True):
                parted = own.take(by_class)
                levels.fill_levels(np.sort(parted[: self.rare]), parted, level)
                np.subtract(2 * self.rare, level, out=slots, casting="unsafe")
        else:
            order = np.argsort(scores, axis=1)
            ordered = np.take_along_axis(scores, order, axis=1)
            steps = np.ascontiguousarray(ordered[:, 1:] != ordered[:, :-1])
            order = np.ascontiguousarray(order)
            capacity.fill_slots(order, steps, position, self.rare, self._slots)
        self._space = np.empty(2 * len(y) + self.rare + 1)
        self._is_reversed = not positives_are_rare
        if self._is_reversed:  # a rare row is then ranked well when it is below
            np.subtract(np.uint32(2 * self.rare), self._slots, out=self._slots)

    def ranks(self) -> np.ndarray:
        """Small unsigned integers that order positives against negatives as the scores do."""
        slots = self._slots.take(self.position, axis=1)
        return np.uint32(2 * self.rare) - slots if self._is_reversed else slots

    def placements(self) -> np.ndarray:
        """Each row's mean h against the other class, by scorer; the ``rare`` rows come first.

        Their mean over either class is the AUC, and DeLong's covariance is made of theirs.
        """
        placements = np.empty(self._slots.shape)
        capacity.fill_placements(self._slots, self.rare, placements)
        return placements

    def log_capacity(
        self, base: ArrayLike, scorers: ArrayLike, weights: ArrayLike, precision: float = 1e-3
    ) -> np.ndarray:
        """Certified lower bounds on ``ln cap(base[q] + Σ_t weights[q, t]·h_{scorers[q, t]})``.

        Each kernel must be positive whatever the h are. On independent rows the capacity of a
        kernel with mean μ has expectation at most ``μ ** rare``. O(rows) for each term.
        """
        base = np.array(base, np.float64)
        result = np.empty(len(base))
        scorers = np.array(scorers, np.int64, order="C")
        weights = np.array(weights, np.float64, order="C")
        capacity.log_capacities(
            self._slots, self.rare, base, scorers, weights, precision, self._space, result
        )
        return result
