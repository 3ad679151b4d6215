"""What the race asks of a rule: when a block of rows ends, and which claims the blocks have shown.

A rule knows candidates by number, in order of entry from 0.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple, Protocol

import numpy as np

from urace.metrics import Batch

# For each named claim, the pairs (f, g) for which it has been shown: an array of shape (n, 2).
Shown = dict[str, np.ndarray]

# Some candidates' values on the rows from one number up to another, where the race has kept them.
Past = Callable[[Iterable[int], int, int], Batch | None]


class Claim(NamedTuple):
    """That f's metric exceeds g's less ``slack``, for each f of ``better`` and g of ``worse``.

    Attributes
    ----------
    better : ids, or None for one claim about each g: that *some* rival does so. Once that is shown,
        f is the rival that contributed most.
    worse : ids
    slack : in the metric's units. For a loss, "exceeds" means "is below", and "less" means "plus".
    alpha : for each entrant, the chance allowed of showing a claim that is false. A pair has its
        later entrant's. With 0, only a certainty is shown.
    strict : whether an exact tie, known for certain, falls short of the claim
    leaders : if given, only about so many of the strongest f are worth gathering evidence for
    """

    better: np.ndarray | None
    worse: np.ndarray
    slack: float
    alpha: np.ndarray
    strict: bool = True
    leaders: int | None = None


class Held(NamedTuple):
    """The rows that the race holds and has not yet shown to the rule: its open block."""

    rows: int
    positives: int


class Ahead(NamedTuple):
    """The rows to come: how many, and their labels and groups where a batch holds those."""

    rows: int
    y: np.ndarray | None = None
    groups: np.ndarray | None = None

    def part(self, start: int, stop: int) -> "Ahead":
        y, groups = (None if part is None else part[start:stop] for part in self[1:])
        return Ahead(min(stop, self.rows) - start, y, groups)


class Progress(NamedTuple):
    """How many of a block's ``rows`` a rule used, at least one; the rest are offered again.

    ``checkpoint`` asks for an entry in the history, and must not depend on how rows were batched.
    """

    rows: int
    checkpoint: bool = True


class Rule(Protocol):
    """A schedule of blocks, and the evidence gathered from them.

    Arrays cover all who have entered, in the metric's units, and freeze when a candidate leaves.
    """

    def enter(self, count: int, delta: float) -> None:
        """Admit the next ``count`` candidates, between blocks. Their intervals share ``delta``."""

    def watch(self, claims: dict[str, Claim]) -> None:
        """Gather evidence for these claims from now on. A name keeps its evidence so far."""

    def block_end(self, held: Held, ahead: Ahead) -> int | None:
        """How many of the rows ``ahead`` end the block; None if they do not. It changes nothing."""

    def observe(self, block: Batch) -> Progress:
        """Take a finished block of those still in the race."""

    def shown(self) -> Shown:
        """What the blocks so far have shown of the claims being watched."""

    def estimates(self) -> tuple[np.ndarray, np.ndarray]:
        """Each one's metric, NaN while undefined; and the case against it, from 0 to 1 (a drop)."""

    def intervals(self) -> np.ndarray:
        """The two ends of each one's interval, in either order: shape (2, candidates)."""

    def state(self) -> dict[str, np.ndarray]:
        """All that ``restore`` needs, as numeric arrays. This is a saved format."""

    def restore(self, state: dict[str, np.ndarray]) -> None:
        """Become the rule that gave ``state``. Called on a new rule, before ``watch``."""


def pairs(better: np.ndarray | int, worse: np.ndarray) -> np.ndarray:
    """An entry of ``Shown``, from each pair's f (or the one f of all) and its g."""
    shown = np.empty((len(worse), 2), np.int64)
    shown[:, 0], shown[:, 1] = better, worse
    return shown
