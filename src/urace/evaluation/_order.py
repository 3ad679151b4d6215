"""The order in which rows are read, and how they make up the items of a race."""

from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from urace._validation import as_targets
from urace.results._race import RaceResult
from urace.stats._groups import grouped_auc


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
    """

    def __init__(self, rows: int, seed: int | None, most_rows: int | None = None) -> None:
        self.available = rows
        order = np.arange(rows) if seed is None else np.random.default_rng(seed).permutation(rows)
        self.rows = order[:most_rows]

    def __len__(self) -> int:
        return len(self.rows)

    def rows_before(self, item: int) -> int:
        """How many rows the first ``item`` items hold."""
        return item

    def items_within(self, rows: int) -> int:
        """How many items the first ``rows`` rows complete."""
        return min(rows, len(self))

    def rows_of(self, start: int, stop: int) -> np.ndarray:
        """The rows of the items in [start, stop)."""
        return self.rows[self.rows_before(start) : self.rows_before(stop)]

    def item_values(self, start: int, stop: int, values: np.ndarray) -> np.ndarray:
        """The values of those items, from the values of their rows."""
        return values

    def in_rows(self, result: RaceResult) -> RaceResult:
        """``result``, which counts items, counting rows."""
        return replace(result, rows_available=self.available)


class GroupOrder(Order):
    """Each group is one item: its mean, or given the labels ``y`` its own AUC."""

    def __init__(
        self, groups: Any, seed: int | None, most_rows: int | None = None, y: Any = None
    ) -> None:
        codes = _codes(as_targets(groups, "groups"))
        sizes = np.bincount(codes)
        self.available = len(codes)
        self._y = y
        usable = np.arange(len(sizes))
        if y is not None:
            positives = np.bincount(codes, y)
            usable = usable[(positives > 0) & (positives < sizes)]
        self._skipped = len(sizes) - len(usable)
        if self._skipped > len(usable):
            raise ValueError(
                f"{self._skipped:,} of the {len(sizes):,} groups hold one class only, and so have "
                "no AUC. Race by a mean metric, such as 'brier' or 'log_loss'."
            )
        chosen = usable[Order(len(usable), seed).rows]
        self._ends = np.concatenate([[0], np.cumsum(sizes[chosen])])
        if most_rows is not None:
            self._ends = self._ends[self._ends <= most_rows]
            if len(self._ends) == 1:
                raise ValueError(f"max_rows={most_rows} is too few for even the first group.")
        place = np.full(len(sizes), len(sizes))
        place[chosen] = np.arange(len(chosen))
        self.rows = np.argsort(place[codes], kind="stable")[: self._ends[-1]]

    def __len__(self) -> int:
        return len(self._ends) - 1

    def rows_before(self, item: int) -> int:
        return int(self._ends[item])

    def items_within(self, rows: int) -> int:
        return int(self._ends.searchsorted(rows, "right")) - 1

    def item_values(self, start: int, stop: int, values: np.ndarray) -> np.ndarray:
        ends = self._ends[start : stop + 1] - self._ends[start]
        if self._y is not None:
            y = self._y[self.rows_of(start, stop)]
            return np.stack([grouped_auc(y, line, np.diff(ends)) for line in values])
        means = np.add.reduceat(values, ends[:-1], axis=1) / np.diff(ends)
        return np.clip(means, values.min(), values.max())  # rounding must not leave the bounds

    def in_rows(self, result: RaceResult) -> RaceResult:
        notes = result.notes
        if self._skipped:
            notes += (f"{self._skipped:,} groups with one class have no AUC, and were skipped.",)
        return replace(
            super().in_rows(result),
            standings=tuple(replace(s, rows=self.rows_before(s.rows)) for s in result.standings),
            rows=self.rows_before(result.rows),
            groups=result.rows,
            history=result.history._recounted(self.rows_before),
            notes=notes,
        )


def _codes(keys: np.ndarray) -> np.ndarray:
    """Groups numbered by first appearance, so that how they are named changes nothing."""
    if keys.dtype.kind == "O":
        numbers: dict[Any, int] = {}
        return np.array([numbers.setdefault(key, len(numbers)) for key in keys.tolist()])
    _, first, codes = np.unique(keys, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[codes]
