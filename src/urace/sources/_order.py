"""The order in which rows are read, and how they make up the items of a race."""

from numbers import Integral
from typing import Any

import numpy as np

from urace._validation import as_targets


def make_seed(random_state: Any) -> int:
    """A seed that the result can state, also where a generator or None was given."""
    if isinstance(random_state, Integral) and not isinstance(random_state, bool):
        if int(random_state) >= 0:
            return int(random_state)
    elif isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31))
    elif random_state is None or isinstance(random_state, np.random.Generator):
        return int(np.random.default_rng(random_state).integers(2**31))
    raise ValueError(
        f"random_state must be a whole number from 0, a generator or None; got {random_state!r}."
    )


class Order:
    """Items in reading order. Here each is one row.

    Attributes
    ----------
    rows : the user's row numbers, in reading order
    available : how many rows the user gave
    ends : where an item is a group, how many rows come before each, and in all
    """

    ends: np.ndarray | None = None
    notes: tuple[str, ...] = ()

    def __init__(self, rows: int, seed: int | None, most_rows: int | None = None) -> None:
        self.available = rows
        order = np.arange(rows) if seed is None else np.random.default_rng(seed).permutation(rows)
        self.rows = order[:most_rows]

    def __len__(self) -> int:
        return len(self.rows) if self.ends is None else len(self.ends) - 1

    def rows_before(self, item: int) -> int:
        """How many rows the first ``item`` items hold."""
        return item if self.ends is None else int(self.ends[item])

    def items_within(self, rows: int) -> int:
        """How many items the first ``rows`` rows complete."""
        if self.ends is None:
            return min(rows, len(self))
        return int(self.ends.searchsorted(rows, "right")) - 1

    def rows_of(self, items: slice) -> tuple[np.ndarray, np.ndarray | None]:
        """The rows of these items, and each one's group."""
        rows = self.rows[self.rows_before(items.start) : self.rows_before(items.stop)]
        if self.ends is None:
            return rows, None
        sizes = np.diff(self.ends[items.start : items.stop + 1])
        return rows, np.arange(items.start, items.stop).repeat(sizes)


class GroupOrder(Order):
    """Each group is one item. Given two-class labels ``y``, groups of one class are skipped."""

    def __init__(
        self, groups: Any, seed: int | None, most_rows: int | None = None, y: Any = None
    ) -> None:
        codes = _codes(as_targets(groups, "groups"))
        sizes = np.bincount(codes)
        self.available = len(codes)
        usable = np.arange(len(sizes))
        if y is not None:
            positives = np.bincount(codes, y)
            usable = usable[(positives > 0) & (positives < sizes)]
        if (skipped := len(sizes) - len(usable)) > len(usable):
            raise ValueError(
                f"{skipped:,} of the {len(sizes):,} groups hold one class only, and so have "
                "no AUC. Race by a mean metric, such as 'brier' or 'log_loss'."
            )
        if skipped:
            self.notes = (f"{skipped:,} groups with one class have no AUC, and were skipped.",)
        chosen = usable[Order(len(usable), seed).rows]
        ends = np.concatenate([[0], np.cumsum(sizes[chosen])])
        self.ends = ends = ends if most_rows is None else ends[ends <= most_rows]
        if len(ends) == 1:
            raise ValueError(f"max_rows={most_rows} is too few for even the first group.")
        place = np.full(len(sizes), len(sizes))
        place[chosen] = np.arange(len(chosen))
        self.rows = np.argsort(place[codes], kind="stable")[: ends[-1]]


def _codes(keys: np.ndarray) -> np.ndarray:
    """Groups numbered by first appearance, so that how they are named changes nothing."""
    if keys.dtype.kind == "O":
        numbers: dict[Any, int] = {}
        return np.array([numbers.setdefault(key, len(numbers)) for key in keys.tolist()])
    _, first, codes = np.unique(keys, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[codes]
