"""The rows that a race keeps: those of the open block, and closed ones for exact estimates."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from urace.rules._protocol import OpenBlock

_SMALL_PAGE = 2048


class Page(NamedTuple):
    """Consecutive rows from row ``start``, with a line of ``values`` for each of ``ids``."""

    start: int
    ids: np.ndarray
    y: np.ndarray
    values: np.ndarray


def _join(pages: list[Page]) -> Page:
    if len(pages) == 1:
        return pages[0]
    y = np.concatenate([page.y for page in pages])
    return pages[0]._replace(y=y, values=np.concatenate([page.values for page in pages], axis=1))


def _compact(values: np.ndarray) -> np.ndarray:
    """A copy, in half the memory if that loses nothing."""
    if values.dtype == np.float64:
        with np.errstate(over="ignore", under="ignore"):
            single = values.astype(np.float32)
        if np.array_equal(single, values):
            return single
    return values.copy()


class Ledger:
    """Owns copies of what it is given. With ``keep`` false, a block is forgotten as it closes."""

    def __init__(self, keep: bool) -> None:
        self.keep = keep
        self.closed: list[Page] = []
        self.held = OpenBlock(0, 0)
        self._open: list[Page] = []

    def hold(self, page: Page) -> None:
        """Add rows to the open block."""
        self._open.append(page._replace(y=page.y.copy(), values=page.values.copy()))
        positives = self.held.positives + int(np.count_nonzero(page.y))
        self.held = OpenBlock(self.held.rows + len(page.y), positives)

    def open_pages(self) -> list[Page]:
        """The open block as one page, or none."""
        if len(self._open) > 1:
            self._open = [_join(self._open)]
        return self._open

    def completed_by(self, page: Page) -> Page:
        """The open block followed by ``page``."""
        return _join([*self._open, page])

    def _empty_open_block(self) -> None:
        self._open = []
        self.held = OpenBlock(0, 0)

    def close(self, block: Page) -> None:
        """Put ``block`` in the place of the open one."""
        self._empty_open_block()
        if not self.keep:
            return
        pages = self.closed
        pages.append(block._replace(y=block.y.copy(), values=_compact(block.values)))
        # A rule that judges pair by pair would leave a page for every two rows.
        while (
            len(pages) > 1
            and len(pages[-2].y) <= min(len(pages[-1].y), _SMALL_PAGE)
            and np.array_equal(pages[-2].ids, pages[-1].ids)
        ):
            pages[-2:] = [_join(pages[-2:])]

    def read(self, ids: Iterable[int], start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
        """The labels and values of the kept rows in [start, stop), which all ``ids`` have seen."""
        wanted = np.fromiter(ids, np.int64)
        parts = [Page(start, wanted, np.empty(0, bool), np.empty((len(wanted), 0), np.float32))]
        for page in (*self.closed, *self.open_pages()):
            if page.start < stop and start < page.start + len(page.y):
                rows = slice(max(start - page.start, 0), stop - page.start)
                lines = page.ids.searchsorted(wanted)
                parts.append(Page(start, wanted, page.y[rows], page.values[lines, rows]))
        joined = _join(parts)
        return joined.y, joined.values


class BorrowingLedger(Ledger):
    """Copies no closed row, because ``lookup(ids, rows)`` can give labels and values again."""

    def __init__(
        self, lookup: Callable[[np.ndarray, slice], tuple[np.ndarray, np.ndarray]]
    ) -> None:
        super().__init__(keep=True)
        self._lookup = lookup

    def close(self, block: Page) -> None:
        self._empty_open_block()

    def read(self, ids: Iterable[int], start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
        return self._lookup(np.fromiter(ids, np.int64), slice(start, stop))
