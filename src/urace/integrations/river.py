"""An exact AUC for river. Its selector, ``urace.online.RaceRanker``, needs no adapter."""

from typing import TYPE_CHECKING, Any

from urace._validation import require
from urace.stats import RunningAUC

if not TYPE_CHECKING:
    require("river.metrics", "river")

from river import metrics

__all__ = ["ExactROCAUC"]


class _NoAUC(float):
    """NaN, for an AUC that is not defined yet, which river's bandits can use as they use 0.

    They add a bonus to each reading and take the greatest, which a plain NaN defeats.
    """

    def __add__(self, bonus: float) -> float:
        return bonus

    def __lt__(self, other: float) -> bool:
        return other == other


class ExactROCAUC(metrics.ROCAUC):
    """The exact AUC, in the place of river's ``ROCAUC`` or, with a window, ``RollingROCAUC``.

    Scores are not binned and need not lie in [0, 1], and a tie counts one half. An update costs
    O(log n) and a reading O(1). Until both classes have come the AUC is NaN, where river says 0.
    river's bandits count it as 0 all the same.

    Parameters
    ----------
    window_size : int, optional
        Judge only the last so many rows. Without it, memory grows with the distinct scores.
    pos_val : optional
        The positive label; any other is negative.

    Examples
    --------
    >>> metric = ExactROCAUC()
    >>> for label, score in zip([0, 0, 1, 1], [0.1, 0.5, 0.5, 0.9]):
    ...     metric.update(label, score)
    >>> metric
    ExactROCAUC: 87.50%
    """

    def __init__(self, window_size: int | None = None, pos_val: Any = True) -> None:
        self.window_size = window_size
        self.pos_val = pos_val
        self._running = RunningAUC(window_size)

    @property
    def works_with_weights(self) -> bool:
        return False

    @property
    def variance(self) -> float:
        """DeLong's variance of the AUC, which takes the rows as independent."""
        return self._running.variance

    def update(self, y_true: Any, y_pred: Any, w: float = 1.0) -> None:
        """Add a row. ``y_pred`` is a score, or a dict from each class to its chance."""
        self._running.update(*self._row(y_true, y_pred, w))

    def revert(self, y_true: Any, y_pred: Any, w: float = 1.0) -> None:
        """Take back a row that was added."""
        self._running.remove(*self._row(y_true, y_pred, w))

    def get(self) -> float:
        """The AUC now."""
        auc = self._running.auc
        return auc if auc == auc else _NoAUC(auc)

    def is_better_than(self, other: Any) -> bool:
        """As in river, except that any AUC is better than none."""
        return bool(other.get() < self.get())

    def _row(self, y_true: Any, y_pred: Any, w: float) -> tuple[bool, Any]:
        if w != 1:
            raise ValueError(f"ExactROCAUC takes no weights; got w={w!r}.")
        if y_true is None or y_true != y_true:
            raise ValueError(f"The label is missing: got {y_true!r}.")
        if isinstance(y_true, str) and self.pos_val is True:
            raise ValueError(f"The label is {y_true!r}: name the positive one with pos_val=.")
        if isinstance(y_pred, dict):
            # A binary classifier of river's answers with True and False, whatever the labels.
            y_pred = y_pred.get(self.pos_val, y_pred.get(True, 0.0) if False in y_pred else 0.0)
        return bool(y_true == self.pos_val), y_pred
