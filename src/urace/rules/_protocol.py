"""What the race asks of a rule.

A rule knows candidates by number, in order of entry from 0. It sees values on one scale, on which
higher is better: scores for the AUC, and otherwise each item's value mapped to [0, 1].
"""

from typing import NamedTuple, Protocol

import numpy as np


class Terms(NamedTuple):
    """What a rule is made from. ``tolerance`` is on the rule's own scale."""

    delta: float
    tolerance: float
    starters: int
    late_entrants: int | None
    horizon: int | None = None
    budget: int | None = None


class OpenBlock(NamedTuple):
    """The rows that the race holds and has not yet shown to the rule."""

    rows: int
    positives: int


class Verdict(NamedTuple):
    """What a rule made of a block.

    ``rows`` is how many it used, at least one; the race offers the rest again, without the
    dropped. ``dropped`` maps each to the rival that beat it, and never holds the last candidate.
    ``checkpoint`` asks for a line of history, and must not depend on how rows were batched.
    """

    rows: int
    dropped: dict[int, int]
    checkpoint: bool = True


class Estimates(NamedTuple):
    """Arrays over all who have entered, frozen for a candidate at its drop.

    ``estimate`` is NaN while undefined. ``low`` and ``high`` lie in [0, 1] and hold for all
    candidates at all times. ``evidence`` is 0 at the start and reaches 1 at a drop.
    """

    estimate: np.ndarray
    low: np.ndarray
    high: np.ndarray
    evidence: np.ndarray


class Rule(Protocol):
    """A schedule of blocks, and the evidence gathered from them."""

    def enter(self, count: int) -> None:
        """Admit the next ``count`` candidates as one group, between blocks. Starters come first."""

    def block_end(self, held: OpenBlock, ahead: np.ndarray) -> int | None:
        """How many of the rows with labels ``ahead`` end the block; None if they do not.

        Pure. The race itself ends the last block at the horizon, whatever its length.
        """

    def observe(self, ids: np.ndarray, y: np.ndarray, values: np.ndarray) -> Verdict:
        """Take a finished block: the live ``ids``, ascending, and a row of ``values`` for each."""

    def certified(self, ids: np.ndarray) -> np.ndarray:
        """Those of the live ``ids`` (two or more) that none beats by more than the tolerance."""

    def estimates(self) -> Estimates:
        """New arrays, which the caller may keep."""

    def state(self) -> dict[str, np.ndarray]:
        """All that ``restore`` needs, as numeric arrays. This is a saved format."""

    def restore(self, state: dict[str, np.ndarray]) -> None:
        """Become the rule that gave ``state``. Called on a new rule that nobody has entered."""
