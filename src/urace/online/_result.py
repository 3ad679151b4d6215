"""The standings among learners that keep learning."""

from dataclasses import dataclass

from urace.display import Result


@dataclass(frozen=True)
class LearnerStanding:
    """One learner's place. Its scores are those that it gave before learning each row.

    Attributes
    ----------
    name : str
    status : str
        "leader", "alive" or "dropped". A dropped learner's figures are those of when it left.
    estimate, recent : float
        Its AUC on the selection's ``window`` and ``recent_window``; NaN while they hold one class.
    rows : int
        Rows that it was given.
    served : int
        Rows on which it was the leader.
    """

    name: str
    status: str
    estimate: float
    recent: float
    rows: int
    served: int


@dataclass(frozen=True, repr=False)
class Selection(Result):
    """Who leads a `RaceRanker`, and how each learner has done. Print it. It certifies nothing.

    Attributes
    ----------
    leader : str
        The learner that is served now. It need not top either AUC: a small lead is often not
        worth a change.
    standings : tuple of LearnerStanding
        The leader, the other live learners by recent AUC, then the dropped, last to leave first.
    served_auc : float
        The AUC, on the ``window``, of the scores of whoever led at each row.
    rows : int
        Rows learned.
    window, recent_window : int
        How many of the last rows the AUCs are about: at most 65,536 and 2,048.
    work : float
        Rows predicted and rows learned, over all learners, as a share of those with no dropping.
    changes : tuple of (int, str)
        The row at which each of the last 2,048 leaders took over, and its name.
    certified : bool
        Always False.
    """

    leader: str
    standings: tuple[LearnerStanding, ...]
    served_auc: float
    rows: int
    window: int
    recent_window: int
    work: float
    changes: tuple[tuple[int, str], ...]
    certified: bool = False
