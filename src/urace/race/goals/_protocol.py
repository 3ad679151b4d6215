"""What the race asks of a goal. A goal holds no state: it reads what has been shown so far."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from urace.display import words as say
from urace.race.rules._protocol import Claim, Shown

_STARTERS_SHARE = 0.9


class Lineup(NamedTuple):
    """The candidates of a race. A candidate's id is its place in ``names``.

    Attributes
    ----------
    names : all who have entered
    alive : the ids of those still in the race, ascending
    delta : for each entrant, the part of δ that belongs to its cohort: those who entered with it
    entered : for each entrant, how many had entered once its cohort was in
    tolerance : a gap that does not matter, in the metric's units
    is_set : whether the question is about the very items given, and not a population
    accepted : the ids of those who left with the answer in their favour
    """

    names: list[str]
    alive: np.ndarray
    delta: np.ndarray
    entered: np.ndarray
    tolerance: float
    is_set: bool = False
    accepted: tuple[int, ...] = ()


class Decision(NamedTuple):
    """What happens now. After anyone leaves, the goal is asked again.

    Attributes
    ----------
    leaving : those who are out, each with the rival that beat it, or None
    chosen : the answer, once it is settled
    accepted : those who need run no further, because the answer is in their favour
    """

    leaving: Mapping[int, int | None]
    chosen: tuple[int, ...] | None = None
    accepted: tuple[int, ...] = ()


class Phrases(NamedTuple):
    """The parts that all verdicts share.

    ``level`` is as in "with 95% confidence", ``measure`` as in "mean AUC", and ``assumed`` as in
    ", assuming independent rows". ``so_far`` is "" for a proved rule, and else flags it.
    """

    level: str
    measure: str
    assumed: str
    so_far: str


class Verdict(NamedTuple):
    """A few words for a picture, and the sentence without its advice."""

    headline: str
    sentence: str


# Puts ids in order of preference: those chosen before, then the best so far.
Prefer = Callable[[np.ndarray], list[int]]


class Goal(ABC):
    """A question that a race answers, wrongly with probability at most δ."""

    ACCEPTED, OUT = "selected", "dropped"  # the statuses of those who have left
    NAMES_A_WINNER = True  # where it chooses one candidate

    def check(self, names: list[str], width: float) -> None:  # noqa: B027 (most goals suit any candidates)
        """Refuse a question that suits neither these starters nor a metric of this range."""

    @abstractmethod
    def claims(self, lineup: Lineup) -> dict[str, Claim]:
        """The claims that matter, by names that stay the same throughout the race."""

    @abstractmethod
    def decide(self, lineup: Lineup, shown: Shown, prefer: Prefer) -> Decision:
        """What follows from the claims that have been shown."""

    def best_guess(self, lineup: Lineup, strength: dict[int, float]) -> int | None:
        """What to pick before the answer is settled, if not the survivor of most ``strength``."""
        return None

    def decisions(self, lineup: Lineup) -> dict[str, str] | None:
        """The decision about each candidate, for a goal that makes one."""
        return None

    def reference(self, lineup: Lineup) -> int | None:
        """The candidate that gaps are reported from, if not the leader."""
        return None

    def places(self, lineup: Lineup) -> int:
        """How many candidates are yet to be chosen."""
        return 1 - len(lineup.accepted)

    def awaited(self, lineup: Lineup, rows: dict[str, np.ndarray]) -> tuple[list[str], np.ndarray]:
        """The claims that the answer most likely waits for, and a mask of their pairs [f, g].

        ``rows`` holds, by claim and pair of live candidates, about how many more rows would show
        it. ``LabelRace`` asks for the rows that bear on these, so a wrong guess only costs labels.
        Here they are the claims of those who are nearest to being chosen, against the rest.
        """
        fewest = np.minimum.reduce(list(rows.values()))
        totals = np.where(np.isfinite(fewest), fewest, 0).sum(axis=1)
        is_ahead = totals.argsort(kind="stable").argsort() < self.places(lineup)
        return list(rows), np.outer(is_ahead, ~is_ahead)

    def verdict(self, result: Any, words: Phrases) -> Verdict:
        """What a race's ``result`` says to this question."""
        if result.selected is None:
            return Verdict("Not settled", f"Not settled yet{words.so_far}{words.assumed}.")
        chosen = say.listed(result.selected) or "nobody"
        return Verdict("Settled", f"The goal is met by {chosen}, {words.level}{words.assumed}.")


def check_gap(name: str, gap: float, width: float) -> None:
    """Refuse a gap that no two candidates could have, as when it was given in points."""
    if abs(gap) >= width:
        raise ValueError(
            f"{name}={gap:g} is as large as the metric's whole range, {width:g}. Give it in the "
            "metric's own units: two points of accuracy are 0.02."
        )


def cohort_delta(delta: float, late_entrants: int | None, cohort: int) -> float:
    """The part of δ for the starters (cohort 0), or for a later cohort. The parts sum to δ."""
    if late_entrants == 0:
        return delta
    return ((1 - _STARTERS_SHARE) / (cohort * (cohort + 1)) if cohort else _STARTERS_SHARE) * delta


def ahead_of_all(shown: np.ndarray, ids: np.ndarray) -> np.ndarray:
    """Those of ``ids`` for whom a claim is shown against every other one of ``ids``."""
    if len(shown) < len(ids) - 1:
        return ids[:0]
    counts = np.bincount(shown[np.isin(shown[:, 1], ids), 0], minlength=ids[-1] + 1)
    return np.asarray(ids[counts[ids] == len(ids) - 1])
