"""The order in which the rows of a window arrived."""

from collections import Counter, deque
from collections.abc import Iterable
from typing import Any


class Arrivals:
    """A queue of (label, score) from which any row can be withdrawn, all in amortised O(1).

    A withdrawn row is only marked. It is skipped when it reaches the front, or swept out once the
    marked outnumber the rest.
    """

    def __init__(self) -> None:
        # Two queues take half the memory of one queue of tuples.
        self._labels: deque[bool] = deque()
        self._scores: deque[Any] = deque()
        self._withdrawn: Counter[tuple[bool, Any]] = Counter()
        self.held = 0

    def push(self, label: bool, score: Any, size: int) -> tuple[bool, Any] | None:
        """Queue one row, and give the oldest if that makes more than ``size``."""
        self._labels.append(label)
        self._scores.append(score)
        if self.held < size:
            self.held += 1
            return None
        return self._oldest()

    def push_many(
        self, labels: list[bool], scores: list[Any], size: int
    ) -> tuple[list[bool], list[Any]]:
        """Queue rows, and give the labels and scores of those beyond the newest ``size``."""
        self._labels.extend(labels)
        self._scores.extend(scores)
        excess = max(self.held + len(labels) - size, 0)
        self.held += len(labels) - excess
        if self._withdrawn:
            rows = [self._oldest() for _ in range(excess)]
            return [label for label, _ in rows], [score for _, score in rows]
        label, score = self._labels.popleft, self._scores.popleft
        return [label() for _ in range(excess)], [score() for _ in range(excess)]

    def withdraw(self, rows: Counter[tuple[bool, Any]]) -> None:
        """Forget the oldest copies of ``rows``, which must be held."""
        self._withdrawn.update(rows)
        self.held -= rows.total()
        if len(self._labels) > 2 * self.held:
            self._sweep()

    def rows(self) -> tuple[Iterable[bool], Iterable[Any]]:
        """The labels and the scores held, oldest first."""
        self._sweep()
        return self._labels, self._scores

    def _oldest(self) -> tuple[bool, Any]:
        row = self._labels.popleft(), self._scores.popleft()
        while self._withdrawn and row in self._withdrawn:
            self._withdrawn[row] -= 1
            if not self._withdrawn[row]:
                del self._withdrawn[row]
            row = self._labels.popleft(), self._scores.popleft()
        return row

    def _sweep(self) -> None:
        if self._withdrawn:
            rows = [self._oldest() for _ in range(self.held)]
            self._labels = deque(label for label, _ in rows)
            self._scores = deque(score for _, score in rows)
            self._withdrawn.clear()
