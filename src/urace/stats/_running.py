"""The AUC and its variances, kept current as rows come and go."""

from collections import Counter, deque
from collections.abc import Iterable
from threading import Lock
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from urace._validation import (
    Classes,
    as_labels,
    as_scores,
    check_aligned,
    check_choice,
    check_count,
)
from urace._validation.comparables import as_comparables
from urace.bounds import TIE_COSTS
from urace.stats._sorted import SortedScores

if TYPE_CHECKING:
    from urace.stats._tree import ScoreTree

_FORMAT = 1
_FLOATS = frozenset({float, np.float64, np.float32, np.float16})
_INTEGERS = frozenset({bool, int, np.bool_, np.int8, np.uint8, np.int16, np.int32, np.int64})


class RunningAUC:
    """The exact AUC of a stream, with its variances, in amortised O(log n) a row.

    A row is a label and a score, and a higher score means "positive". Scores are compared exactly
    and all sums are integers, so nothing drifts however long the stream runs. A figure that needs
    more rows, or both classes, is NaN. A refused call changes nothing.

    Parameters
    ----------
    window : int, optional
        Keep only the newest ``window`` rows. Memory is then bounded by the window.
    backend : {"tree", "sorted"}
        "tree" is compiled, takes numbers, and uses at most 64 bytes a distinct score. "sorted" is
        plain Python, takes any comparable scores (grades, tuples, Decimals), and needs O(n) to
        report a variance.
    pos_label : optional
        The positive label. Booleans, 0/1 and -1/1 need none.
    ties : {"half", "strict"}
        A tied pair counts as half misranked. "strict" is the 2010 paper's loss (1), which charges
        nothing for a tie, so that a constant scorer has AUC 1 and no risk.

    Examples
    --------
    >>> running = RunningAUC(window=4)
    >>> running.update([0, 0, 1, 1], [0.1, 0.5, 0.5, 0.9]).auc
    0.875
    >>> running.update(0, 0.95).auc  # the first row has left the window
    0.375
    >>> running.remove(0, 0.95).auc
    0.75
    >>> RunningAUC(backend="sorted").update([0, 1, 1], [(1, "b"), (1, "a"), (2, "a")]).auc
    0.5
    """

    def __init__(
        self,
        window: int | None = None,
        *,
        backend: str = "tree",
        pos_label: Any = None,
        ties: str = "half",
    ) -> None:
        self._window = None if window is None else check_count("window", window)
        self._backend = check_choice("backend", backend, ("tree", "sorted"))
        self._ties = check_choice("ties", ties, TIE_COSTS)
        self._classes = Classes(pos_label)
        self._checked_labels: dict[Any, bool] = {}
        self._arrivals = Arrivals()
        self._lock = Lock()  # the kernels run without the GIL
        self._store: ScoreTree | SortedScores
        if backend == "tree":
            from urace.stats import _tree

            self._store = _tree.ScoreTree(TIE_COSTS[ties])
        else:
            self._store = SortedScores(TIE_COSTS[ties])

    @property
    def auc(self) -> float:
        """The share of positive-negative pairs in the right order."""
        return self._store.figures[0]

    @property
    def risk(self) -> float:
        """The mean misranking loss over all pairs of rows, same-class ones too: (3) of 2010."""
        return self._store.figures[1]

    @property
    def kernel_variance(self) -> float:
        """Σ̂² of (14): the mean squared difference between the losses of two disjoint pairs."""
        return self._store.figures[2]

    @property
    def conditional_variance(self) -> float:
        """σ̂² of (11): the mean product of the losses of two pairs that share one row."""
        return self._store.figures[3]

    @property
    def variance(self) -> float:
        """DeLong's variance of the AUC. It needs two rows of each class."""
        return self._store.figures[4]

    @property
    def positives(self) -> int:
        """The positive rows held."""
        return self._store.counts[0]

    @property
    def negatives(self) -> int:
        """The negative rows held."""
        return self._store.counts[1]

    def __len__(self) -> int:
        return sum(self._store.counts)

    def update(self, y: Any, s: Any) -> Self:
        """Add one row, or a batch of labels and scores. Returns this object."""
        row = self._plain_row(y, s)
        with self._lock:
            if row is None:
                self._add_batch(y, s)
                return self
            positive, score = row
            self._store.change_one(positive, score, 1)
            if self._window and (oldest := self._arrivals.push(positive, score, self._window)):
                self._store.change_one(oldest[0], oldest[1], -1)
        return self

    def remove(self, y: Any, s: Any) -> Self:
        """Take back one row or a batch, which must be held. Returns this object.

        In a window the oldest copy of a row goes, and leaves room for another row.
        """
        row = self._plain_row(y, s)
        with self._lock:
            if row and not self._window and self._store.change_one(*row, -1):
                return self
            labels, scores, _ = self._checked(y, s)
            rows = Counter(
                zip(labels.tolist(), scores.tolist(), strict=True) if self._window else ()
            )
            absent = self._store.change_many(labels, scores, -1)
            if absent is not None:
                raise ValueError(
                    f"Cannot remove row {absent}, a {'positive' if labels[absent] else 'negative'} "
                    f"with score {_shown(scores, absent)}: it was never added, or has already "
                    f"{'left the window' if self._window else 'been removed'}."
                )
            self._arrivals.withdraw(rows)
        return self

    def _plain_row(self, y: Any, s: Any) -> tuple[bool, float] | None:
        """The fast path's row, or None: a label met before, and a score that a float holds."""
        kind = type(s)
        if (kind in _FLOATS and s == s) or (kind in _INTEGERS and -(2**53) < s < 2**53):
            try:
                return self._checked_labels[y], float(s)
            except (KeyError, TypeError):
                pass
        return None

    def _checked(self, y: Any, s: Any) -> tuple[np.ndarray, np.ndarray, Classes]:
        labels, classes = as_labels(y, self._classes)
        if self._backend == "tree":
            scores = as_scores(s)
        elif np.isscalar(y) or not hasattr(y, "__iter__"):  # one label: a tuple is one score
            return labels, as_comparables([s]), classes
        else:
            scores = as_comparables(s)
        check_aligned({"labels": labels, "scores": scores})
        if hasattr(y, "shape") and hasattr(s, "shape"):
            check_aligned({"labels": y, "scores": s})
        return labels, scores, classes

    def _add_batch(self, y: Any, s: Any) -> None:
        labels, scores, classes = self._checked(y, s)
        if self._window:
            labels, scores = labels[-self._window :], scores[-self._window :]
        self._store.change_many(labels, scores, 1)
        self._classes = classes
        if np.isscalar(y):
            self._checked_labels[y] = bool(labels[0])
        if self._window:
            old_y, old_s = self._arrivals.push_many(labels.tolist(), scores.tolist(), self._window)
            leaving = np.array(old_s) if self._backend == "tree" else np.fromiter(old_s, object)
            self._store.change_many(np.array(old_y, bool), leaving, -1)

    def __getstate__(self) -> dict[str, Any]:
        with self._lock:
            labels, scores = self._arrivals.rows()
            return {
                "format": _FORMAT,
                "settings": {"window": self._window, "backend": self._backend, "ties": self._ties},
                "classes": self._classes[:2],
                "store": self._store.state(),
                "arrivals": (list(labels), list(scores)),
            }

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["format"] > _FORMAT:
            raise ValueError("This RunningAUC was saved by a later release: upgrade urace.")
        RunningAUC.__init__(self, **state["settings"])
        self._classes = Classes(*state["classes"])
        self._store.restore(state["store"])
        labels, scores = state["arrivals"]
        self._arrivals.push_many(labels, scores, len(labels))

    def __repr__(self) -> str:
        window = f", window {self._window:,}" if self._window else ""
        return f"<RunningAUC of {len(self):,} rows{window}: AUC {self.auc:.4f}>"


def _shown(scores: np.ndarray, row: int) -> str:
    """A score as near as can be to how it was typed."""
    score = scores[row : row + 1].tolist()[0]
    return f"about {score.real!r}" if scores.dtype.kind == "c" else repr(score)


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
