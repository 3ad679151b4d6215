"""Facts for a result that the source of the rows knows and the controller does not."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from urace.metrics import MOST_ROWS, error_terms
from urace.race._controller import Controller


def kept_terms(race: Controller, pair: list[int]) -> np.ndarray | None:
    """Two candidates' error terms on the last rows that both saw, in the order fed."""
    batch = race.shared_rows(pair, MOST_ROWS)
    return batch and error_terms(race.measure, batch)


class Account(NamedTuple):
    """The defaults describe a race that its user feeds row by row.

    Attributes
    ----------
    advice : what to do about rows that look dependent; None to make no such check
    terms : gives two candidates' error terms in the user's order, for that check
    as_given : whether the rows were read in the user's order, and so can be checked for drift
    ends : where each group was one row of the race, how many of the user's rows came before each
    the others : as in the result, where they are known
    """

    advice: str | None = None
    terms: Callable[[Controller, list[int]], np.ndarray | None] = kept_terms
    as_given: bool = True
    ends: Sequence[int] | np.ndarray | None = None
    groups: int | None = None
    unit: str = "row"
    available: int | None = None
    calls: int | None = None
    stopped: str | None = None
    failed_calls: int = 0
    notes: tuple[str, ...] = ()
    cost: float | None = None
    costs: dict[str, float] | None = None
    full_cost: float | None = None
    calls_replayed: int = 0
    assumed_max_weight: float | None = None

    def rows(self, count: int) -> int:
        """How many of the user's rows the race's first ``count`` hold."""
        return count if self.ends is None else int(self.ends[count])
