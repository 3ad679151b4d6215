"""The result of a race that chooses which rows to label."""

from dataclasses import dataclass

from urace.display import Result
from urace.race import Settings


@dataclass(frozen=True)
class GapStanding:
    """One candidate of a ``LabelResult``.

    Attributes
    ----------
    name, status : as in a race's standings
    gap : its metric on the pool less that of the result's ``reference``; NaN before any label
    gap_low, gap_high : the gap's interval. All hold at once and at all times, with probability
        1 - δ. That δ is apart from the verdict's.
    rows : the labels that had been counted when it left, or have been by now
    """

    name: str
    status: str
    gap: float
    gap_low: float
    gap_high: float
    rows: int


@dataclass(frozen=True, repr=False)
class LabelResult(Result):
    """What the labels so far say of the candidates, on this pool.

    It gives gaps and no candidate's own metric, since rows on which all agree are never labelled.

    Attributes
    ----------
    winner : the certified winner, or None
    leader : the winner, or else the one who looks best
    selected, decisions : the answers of the goals ``Top`` and ``Gate``, as in a race's result
    survivors : those who have not been dropped, the leader first
    standings : a ``GapStanding`` for each candidate
    reference : the one that gaps are to: the leader, or a gate's baseline
    rows : the labels spent: those told, without any that were known from the start
    rows_available : the rows of the pool
    rows_known, rows_unlabellable, rows_open : how many labels were known from the start, how many
        rows were told to have none, and how many have been asked for and not yet told
    rows_needed : a rough guess at how many more labels will end the race, the open rows included;
        None before the first labels have been counted
    stopped : "running", "winner" (the goal is settled), or "rows" (no row is left that could help)
    guaranteed : True, since the rule is proved
    """

    winner: str | None
    leader: str
    selected: tuple[str, ...] | None
    decisions: dict[str, str] | None
    survivors: tuple[str, ...]
    standings: tuple[GapStanding, ...]
    reference: str
    rows: int
    rows_available: int
    rows_known: int
    rows_unlabellable: int
    rows_open: int
    rows_needed: int | None
    stopped: str
    notes: tuple[str, ...]
    settings: Settings
    guaranteed: bool = True
