"""``Rounds``, and when to stop trying more of them.

A *ladder* is a run of settings that differ only in their number of rounds, fewest first.
"""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from urace._validation import check_count

FEWEST, GROWTH = 8, 1.3
PATIENCE_FACTOR, PATIENCE_ROUNDS = 1.6, 30


@dataclass(frozen=True)
class Rounds:
    """Early stopping with no ``eval_set``: give it as a booster's number of rounds in a search.

    It stands for the values 8, 10, 13, 17 …, each about 1.3 times the last, and ``most``. They race
    like any other settings, so each score is one that ``GridSearchCV`` would give, and the refit is
    an ordinary one. On a setting's first fold the search scores them in turn, by its own scorer. It
    tries no more once 1.6 times the best number so far, and 30 more, has gained nothing. That is a
    heuristic: a score that stalls for longer and then climbs again is missed.

    Parameters
    ----------
    most : int
        The largest number of rounds.

    Examples
    --------
    >>> from urace import Rounds
    >>> space = {"n_estimators": Rounds(40), "learning_rate": [0.03, 0.1, 0.3]}
    >>> space["n_estimators"].values
    [8, 10, 13, 17, 22, 29, 38, 40]
    """

    most: int

    def __post_init__(self) -> None:
        object.__setattr__(self, "most", check_count("most", self.most))

    @property
    def values(self) -> list[int]:
        """The numbers of rounds that it stands for."""
        values, rounds = [], FEWEST
        while rounds < self.most:
            values.append(rounds)
            rounds = round(rounds * GROWTH)
        return [*values, self.most]


def rounds_parameter(setting: dict[str, Any]) -> str | None:
    """The parameter whose value is ``Rounds``, if there is one."""
    return next((name for name, value in setting.items() if isinstance(value, Rounds)), None)


def expand(setting: dict[str, Any]) -> list[dict[str, Any]]:
    """The ladder that a setting with ``Rounds`` stands for; or else the setting alone."""
    name = rounds_parameter(setting)
    return [setting | {name: rounds} for rounds in setting[name].values] if name else [setting]


def reach(rounds: Sequence[int], best: int) -> int:
    """How many of a ladder's ``rounds`` are worth trying, if the one at index ``best`` leads."""
    enough = PATIENCE_FACTOR * rounds[best] + PATIENCE_ROUNDS
    return min(bisect_left(rounds, enough) + 1, len(rounds))


def worth_trying(rounds: Sequence[int], scores: Sequence[float] | np.ndarray) -> int:
    """``reach``, given the scores of the first ``rounds`` on one fold. A NaN ends the ladder."""
    failed = np.flatnonzero(np.isnan(scores))
    if len(failed):
        return int(failed[0]) + 1
    # Where nothing has changed yet, as when a slow learner still predicts one class, go on.
    has_moved = len(set(scores)) > 1
    return reach(rounds, int(np.argmax(scores)) if has_moved else max(len(scores) - 1, 0))
