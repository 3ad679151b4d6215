"""Compiled order-statistic trees, for one scorer or for several. Nothing is validated here."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from urace._kernels import tree as kernels
from urace.bounds import as_floats, sorted_classes

_NOTHING = np.empty(0)
_WORDS_A_SCORE = kernels.MOST_WORDS_A_SCORE - 1
_SUMS = slice(kernels.STATISTICS)


class ScoreTree:
    """Labelled scores, with the sums that give their AUC and its variances.

    Scores are float64, or *wide*: complex, with what a float cannot hold as the imaginary part.

    A row is added or removed in amortised O(log n). The tree takes at most 64 bytes a distinct
    score, and 16 KiB at least. A tie costs ``tie`` halves of a misranked pair.

    Attributes
    ----------
    figures : the first five fields of ``Summary``, always current
    """

    figures: memoryview
    _words: np.ndarray

    def __init__(self, tie: int = 1) -> None:
        self._tie = tie
        self._build(np.zeros(kernels.STATISTICS, np.int64), np.empty((0, 2), np.int64))

    @property
    def counts(self) -> tuple[int, int]:
        """The positives and the negatives."""
        return int(self._words[kernels.POSITIVES]), int(self._words[kernels.NEGATIVES])

    def change_one(self, positive: bool, score: float | complex, sign: int) -> bool:
        """Add a row (``sign`` 1) or remove it (−1); False if it is not there to remove."""
        if not isinstance(score, float):
            return self.change_many(np.array([positive]), np.array([score]), sign) is None
        while status := kernels.change_one(self._words, positive, score, 0.0, sign):
            if not self._recover(status):
                return False
        return True

    def change_many(self, y: np.ndarray, scores: np.ndarray, sign: int) -> int | None:
        """Add or remove rows; or, changing nothing, give the first that is not there to remove."""
        if sign > 0 and len(y) > 256 and scores.dtype == np.float64:
            # The sums do not depend on the order, and neighbours share a path through the cache.
            scores, positives = sorted_classes(y, as_floats(scores))
            y = np.arange(len(y)) < positives
        reached = self._run(y, scores, sign, _NOTHING)
        if reached == len(y):
            return None
        self._run(y[:reached], scores[:reached], -sign, _NOTHING)
        return reached

    def add_pairs(self, y: np.ndarray, scores: np.ndarray, trace: np.ndarray) -> None:
        """Add rows in order. ``trace``, of their length, gets the risk and Σ̂² after each pair."""
        self._run(y, scores, 1, trace)

    def state(self) -> dict[str, np.ndarray]:
        """The sums, and the distinct scores in order with their counts. This is a saved format.

        ``remainders`` is empty unless the scores are wide.
        """
        entries = self._entries()
        return {
            "sums": self._words[_SUMS].copy(),
            "scores": _flip(entries[:, kernels.KEY]).view(np.float64),
            "remainders": _flip(entries[:, kernels.REMAINDER :].ravel()).view(np.float64),
            "positives": entries[:, kernels.COUNTS] >> 32,
            "negatives": entries[:, kernels.COUNTS] & 2**32 - 1,
        }

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        """Hold what the tree that gave ``state`` held."""
        counts = state["positives"].astype(np.int64) << 32 | state["negatives"]
        columns = [_flip(state["scores"].astype(np.float64).view(np.int64)), counts]
        if len(state["remainders"]):
            columns.append(_flip(state["remainders"].astype(np.float64).view(np.int64)))
        self._build(state["sums"], np.column_stack(columns))

    def _run(self, y: np.ndarray, scores: np.ndarray, sign: int, trace: np.ndarray) -> int:
        if sign > 0 and self._words[0] + self._words[1] + len(y) > kernels.MOST_ROWS:
            self._recover(kernels.TOO_MANY)
        remainders = _NOTHING
        if scores.dtype.kind == "c":
            scores, remainders = scores.real, scores.imag.copy()
            if not self._words[kernels.WIDE] and remainders.any():
                self._build(self._words[_SUMS], np.pad(self._entries(), [(0, 0), (0, 1)]))
        y = y if y.flags.carray else y.copy()
        scores = scores if scores.flags.carray else scores.copy()
        row = 0
        while True:
            row = kernels.change_many(self._words, y, scores, remainders, sign, row, trace)
            if row == len(y) or not self._recover(self._words[kernels.STATUS]):
                return row

    def _recover(self, status: int) -> bool:
        """Whether the row that met ``status`` may be tried again."""
        if status == kernels.TOO_MANY:
            raise OverflowError(
                f"The running sums are exact up to {kernels.MOST_ROWS:,} rows only."
            )
        if status == kernels.REBUILD:
            self._build(self._words[_SUMS], self._entries())
        return status == kernels.REBUILD

    def _entries(self) -> np.ndarray:
        shape = self._words[kernels.DISTINCT], 2 + self._words[kernels.WIDE]
        entries = np.empty(shape, np.int64)
        kernels.export(self._words, entries.reshape(-1))
        return entries

    def _build(self, sums: np.ndarray, entries: np.ndarray) -> None:
        words = np.zeros(max(kernels.LEAST_WORDS, _WORDS_A_SCORE * len(entries)), np.int64)
        words[_SUMS] = sums
        words[kernels.TIE], words[kernels.WIDE] = self._tie, entries.shape[1] - 2
        kernels.build(words, entries.reshape(-1))
        kernels.write_statistics(words)
        # A memoryview reads a float several times as fast as an array does.
        figures = words[kernels.STATISTICS : kernels.TIE].view(np.float64).data
        self._words, self.figures = words, figures


def _flip(bits: np.ndarray) -> np.ndarray:
    """A float's bits as an integer in the floats' order, and back again."""
    return bits ^ (bits >> 63 & 2**63 - 1)


class _Preview(NamedTuple):
    ids: np.ndarray
    y: np.ndarray
    scores: np.ndarray
    trace: np.ndarray


class Forest:
    """Gives each scorer's risk and Σ̂² after every pair, of which the caller may accept a part.

    Each tree takes a whole block in turn, which keeps it in the processor's cache. Rows that were
    not accepted stay in the trees with their figures, since the next block nearly always starts
    with them: so a race that stops at each of K drops still inserts every score once.
    """

    def __init__(self) -> None:
        self._trees: dict[int, ScoreTree] = {}
        self._ahead: _Preview | None = None

    def __len__(self) -> int:
        return len(self._trees)

    def plant(self, index: int, state: dict[str, np.ndarray] | None = None) -> None:
        """Add a scorer, with no rows or with those of a saved tree."""
        self._rewind()
        self._trees[index] = ScoreTree()
        if state is not None:
            self._trees[index].restore(state)

    def preview(
        self, ids: np.ndarray, y: np.ndarray, scores: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The risks and the Σ̂², by scorer and pair, for these pairs or the first of them.

        ``ids`` are all the scorers, with a row of ``scores`` each. ``accept`` must follow.
        """
        ahead = self._ahead
        if ahead is None or not (
            np.array_equal(ahead.y, y[: len(ahead.y)])
            and np.array_equal(ahead.scores, scores[:, : len(ahead.y)])
        ):
            self._rewind()
            ahead = self._ahead = _Preview(ids, y, scores, np.empty(scores.shape))
            for index, own_scores, trace in zip(ids.tolist(), scores, ahead.trace, strict=True):
                self._trees[index].add_pairs(y, own_scores, trace)
        return ahead.trace[:, 0::2], ahead.trace[:, 1::2]

    def accept(self, pairs: int, staying: np.ndarray) -> None:
        """Keep the first ``pairs`` of the preview, and only the scorers marked ``staying``."""
        assert self._ahead is not None
        ids, y, scores, trace = self._ahead
        for index in ids[~staying].tolist():
            del self._trees[index]
        rest = slice(2 * pairs, None)
        self._ahead = None
        if len(y[rest]):
            self._ahead = _Preview(
                ids[staying], y[rest].copy(), scores[staying, rest], trace[staying, rest]
            )

    def states(self) -> dict[int, dict[str, np.ndarray]]:
        """Each tree's state, as of the rows accepted."""
        self._rewind()
        return {index: tree.state() for index, tree in self._trees.items()}

    def _rewind(self) -> None:
        if self._ahead is not None:
            for index, own_scores in zip(self._ahead.ids.tolist(), self._ahead.scores, strict=True):
                self._trees[index].change_many(self._ahead.y, own_scores, -1)
            self._ahead = None
