"""Rule ``normal``: a paired t-test that may be read after every block. It is approximate.

It needs only a metric's value and influences, so it serves any metric, with weights and groups.
After each block it measures every gap afresh, on all the rows that the two candidates share.
"""

import math
from collections.abc import Iterator
from typing import ClassVar

import numpy as np

from urace.metrics import Batch, MeanOverGroups, Measure
from urace.race.rules._gaps import FEWEST_GROUPS, FEWEST_ROWS, PairedTests
from urace.race.rules._protocol import Ahead, Claim, Held, Past, Progress, Shown
from urace.race.rules._state import Arrays, nest, part_of

_MANY_ROWS = 8192  # from here on blocks grow faster: a look costs more than some extra rows


class _Figures(Arrays):
    """The row at which each candidate joined, and its latest figures."""

    PER_CANDIDATE: ClassVar = {
        "joined": ("joined", 0),
        "alpha": ("alpha", 0.0),
        "estimate": ("estimate", math.nan),
        "ends": ("ends", np.array([-math.inf, math.inf])),
        "evidence": ("evidence", 0.0),
    }
    SCALARS: ClassVar = {"rows": "rows"}

    joined: np.ndarray
    alpha: np.ndarray  # the chance that its interval ever misses
    estimate: np.ndarray
    ends: np.ndarray
    evidence: np.ndarray
    rows: int


class NormalRule:
    """Shows a claim once Student's mixture is large enough. ``size`` is that of a finite set.

    A block ends at the row ``first_look``, and no claim is judged before it.
    """

    def __init__(
        self, measure: Measure, past: Past, size: int | None = None, first_look: int = 0
    ) -> None:
        self._measure, self._past, self._size = measure, past, size
        self._first_look = first_look
        self._book = _Figures()
        self._claims: dict[str, Claim] = {}
        self._shown: dict[str, np.ndarray] = {}  # True at [f, g]

    def enter(self, count: int, delta: float) -> None:
        self._book.grow(count)
        self._book.joined[-count:] = self._book.rows
        self._book.alpha[-count:] = delta / count

    def watch(self, claims: dict[str, Claim]) -> None:
        self._claims = claims
        for name, claim in claims.items():
            shown = self._shown.get(name, np.zeros((0, 0), bool))
            if len(shown) < len(claim.alpha):
                self._shown[name] = np.pad(shown, (0, len(claim.alpha) - len(shown)))

    def block_end(self, held: Held, ahead: Ahead) -> int | None:
        """Blocks grow with the rows so far, which keeps the cost of all the measuring linear."""
        seen = self._book.rows - int(self._book.joined.max())
        first = FEWEST_GROUPS if isinstance(self._measure, MeanOverGroups) else FEWEST_ROWS
        growth, smallest = (0.15, 1) if ahead.y is None else (0.3, 50)  # a mean is cheap to measure
        growth = growth if seen < _MANY_ROWS else 0.4
        wanted = max(max(math.ceil(growth * seen), smallest, first - seen) - held.rows, 1)
        if (to_first_look := self._first_look - self._book.rows - held.rows) > 0:
            wanted = min(wanted, to_first_look)
        if wanted > ahead.rows:
            return None
        if ahead.groups is None:
            return wanted
        return int(ahead.groups.searchsorted(ahead.groups[wanted - 1], "right"))

    def observe(self, block: Batch) -> Progress:
        book, ids = self._book, block.ids
        first, book.rows = book.rows, book.rows + block.rows
        # A claim with no α needs certainty, which only the last item of a set brings.
        is_last = book.rows == self._size
        claims = {name: c for name, c in self._claims.items() if is_last or c.alpha.any()}
        claims = claims if book.rows >= self._first_look else {}
        logs = {name: np.full((len(ids), len(ids)), -np.inf) for name in claims}
        for start, present, newest in self._cohorts(ids):
            gaps = PairedTests(
                self._measure, self._so_far(block.of(ids[:present]), start, first), self._size
            )
            book.estimate[ids[newest:present]] = gaps.values[newest:]
            book.ends[ids[newest:present]] = gaps.intervals(book.alpha[ids[:present]]).T[newest:]
            is_theirs = np.maximum.outer(*[np.arange(present)] * 2) >= newest
            for name, claim in claims.items():
                found = gaps.log_e_values(claim, self._needed(claim, ids[:present]))
                np.copyto(logs[name][:present, :present], found, where=is_theirs)
        for name, claim in claims.items():
            judge = self._judge_any_rival if claim.better is None else self._judge_pairs
            judge(self._shown[name], claim, ids, logs[name])
        return Progress(block.rows)

    def _so_far(self, block: Batch, start: int, stop: int) -> Batch:
        """The rows from ``start`` up to ``stop``, and then ``block``."""
        earlier = self._past(block.ids, start, stop)
        return Batch.join([earlier, block]) if earlier else block

    def _cohorts(self, ids: np.ndarray) -> Iterator[tuple[int, int, int]]:
        """Each row at which some of ``ids`` joined; how many had by then; and how many before."""
        joined = self._book.joined[ids]
        for start in np.unique(joined).tolist():
            yield start, int(joined.searchsorted(start, "right")), int(joined.searchsorted(start))

    def _needed(self, claim: Claim, ids: np.ndarray) -> np.ndarray:
        """The ln E that each pair needs to show the claim. It is one-sided, hence the 2."""
        alpha = claim.alpha[ids if claim.better is None else np.maximum.outer(ids, ids)]
        if claim.better is not None:
            is_played = np.outer(np.isin(ids, claim.better), np.isin(ids, claim.worse))
            alpha = np.where(is_played, alpha, 0.0)
        with np.errstate(divide="ignore"):
            return np.broadcast_to(-np.log(2 * alpha), (len(ids), len(ids)))

    def _judge_pairs(
        self, shown: np.ndarray, claim: Claim, ids: np.ndarray, logs: np.ndarray
    ) -> None:
        shown[np.ix_(ids, ids)] |= logs >= self._needed(claim, ids)

    def _judge_any_rival(
        self, shown: np.ndarray, claim: Claim, ids: np.ndarray, logs: np.ndarray
    ) -> None:
        """The mean over all rivals of a one-sided e-value is an e-value: so no union bound."""
        one_sided = np.maximum(2 * np.exp(np.minimum(logs, 500.0)) - 1, 0.0)
        mean = one_sided.sum(axis=0) / max(len(shown) - 1, 1)
        evidence = np.minimum(np.log(np.maximum(mean, 1.0)) / -np.log(claim.alpha[ids]), 1.0)
        for g in np.flatnonzero((evidence == 1) & ~shown[:, ids].any(axis=0)):
            shown[ids[logs[:, g].argmax()], ids[g]] = True
        if claim is next(each for each in self._claims.values() if each.better is None):
            self._book.evidence[ids] = evidence

    def shown(self) -> Shown:
        found = {}
        for name, claim in self._claims.items():
            better = np.arange(len(claim.alpha)) if claim.better is None else claim.better
            f, g = self._shown[name][np.ix_(better, claim.worse)].nonzero()
            found[name] = np.column_stack([better[f], claim.worse[g]])
        return found

    def estimates(self) -> tuple[np.ndarray, np.ndarray]:
        return self._book.estimate.copy(), self._book.evidence.copy()

    def intervals(self) -> np.ndarray:
        return np.asarray(self._book.ends.T.clip(*self._measure.bounds))

    def state(self) -> dict[str, np.ndarray]:
        return nest(book=self._book.state(), shown=self._shown)

    def restore(self, state: dict[str, np.ndarray]) -> None:
        self._book.restore(part_of(state, "book"))
        self._shown = {name: array.copy() for name, array in part_of(state, "shown").items()}
