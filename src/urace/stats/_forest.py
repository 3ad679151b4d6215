"""One order-statistic tree for each of several scorers, all fed the same pairs of rows."""

from typing import NamedTuple

import numpy as np

from urace.stats._tree import ScoreTree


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
