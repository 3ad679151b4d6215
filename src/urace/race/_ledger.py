"""The rows that a race keeps: those of the open block, and closed ones for exact estimates."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from urace.metrics import Batch
from urace.race.rules._protocol import Held

_SMALL_PAGE = 2048

# Gives some candidates' values again, on rows that the race has had.
Reread = Callable[[np.ndarray, slice], Batch]


class Page(NamedTuple):
    """Consecutive rows, from row ``start``."""

    start: int
    batch: Batch


def _compact(batch: Batch) -> Batch:
    """A copy, in half the memory if that loses nothing."""
    if batch.values.dtype == np.float64:
        with np.errstate(over="ignore", under="ignore"):
            single = batch.values.astype(np.float32)
        if np.array_equal(single, batch.values):
            batch = batch._replace(values=single)
    return Batch.join([batch])


class Ledger:
    """Owns copies of what it is given, unless it can ``reread`` them.

    With ``keep`` false, a block is forgotten as it closes.
    """

    def __init__(self, keep: bool, reread: Reread | None = None) -> None:
        self.keep, self._reread = keep, reread
        self.closed: list[Page] = []
        self.closed_rows = 0
        self._open: list[tuple[Batch, Held]] = []  # each with the counts up to its end

    @property
    def held(self) -> Held:
        """The counts of the open block."""
        return self._open[-1][1] if self._open else Held(0, 0)

    def hold(self, batch: Batch) -> None:
        """Add rows to the open block. That is one step, which Ctrl-C cannot split."""
        rows, positives = self.held
        positives += 0 if batch.y is None else int(np.count_nonzero(batch.y))
        copy = Batch(*[None if part is None else part.copy() for part in batch])  # type: ignore[arg-type]
        self._open.append((copy, Held(rows + batch.rows, positives)))

    def pages(self) -> list[Page]:
        """All that is kept. An open block comes last, as one page."""
        held = [batch for batch, _ in self._open]
        return self.closed + ([Page(self.closed_rows, Batch.join(held))] if held else [])

    def completed_by(self, batch: Batch) -> Batch:
        """The open block followed by ``batch``."""
        return Batch.join([*(held for held, _ in self._open), batch]) if self._open else batch

    def close(self, block: Batch) -> None:
        """Put ``block`` in the place of the open one."""
        start, self._open = self.closed_rows, []
        self.closed_rows += block.rows
        if not self.keep or self._reread:
            return
        pages, block = self.closed, _compact(block)
        # Join small pages: a rule that judges pair by pair would leave one for every two rows.
        while (
            pages
            and pages[-1].batch.rows <= min(block.rows, _SMALL_PAGE)
            and np.array_equal(pages[-1].batch.ids, block.ids)
        ):
            start, earlier = pages.pop()
            block = Batch.join([earlier, block])
        pages.append(Page(start, block))

    def read(self, ids: Iterable[int], start: int, stop: int) -> Batch | None:
        """The kept rows in [start, stop), which all ``ids`` have seen; None if there are none."""
        wanted = np.fromiter(ids, np.int64)
        if self._reread:
            return self._reread(wanted, slice(start, stop)) if start < stop else None
        parts = [
            batch.take(slice(max(start - first, 0), stop - first)).of(wanted)
            for first, batch in self.pages()
            if max(first, start) < min(first + batch.rows, stop)
        ]
        return Batch.join(parts) if parts else None
