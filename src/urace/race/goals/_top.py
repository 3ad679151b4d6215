"""The default goal, which is the single best; and ``Top``, the best few."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from urace._validation import check_count
from urace.display import words as say
from urace.race.goals._protocol import (
    Decision,
    Goal,
    Lineup,
    Phrases,
    Prefer,
    Verdict,
    ahead_of_all,
)
from urace.race.rules._protocol import Claim, Shown

_SPARE_LEADERS = 16  # how many candidates are bet on, beyond those in the open places


class Best(Goal):
    """Drop each candidate that some rival is shown to beat, until one is left, or is shown to be
    within the tolerance of all the rest.

    A wrong winner needs the best to be dropped, or else one of the K - 1 claims against the best
    to be shown falsely. With a tolerance, each of these two has half of δ.
    """

    def claims(self, lineup: Lineup) -> dict[str, Claim]:
        _, alive, delta, entered, tolerance, *_ = lineup
        to_certify = delta / (2 * np.maximum(entered - 1, 1)) if tolerance else 0 * delta
        return {
            "beaten": Claim(None, alive, 0.0, delta / 2 if tolerance else delta),
            "within": Claim(alive, alive, tolerance, to_certify, strict=False, leaders=2),
        }

    def decide(self, lineup: Lineup, shown: Shown, prefer: Prefer) -> Decision:
        leaving = {g: f for f, g in shown["beaten"].tolist()}
        if len(leaving) == len(lineup.alive):
            del leaving[prefer(lineup.alive)[0]]
        staying = np.setdiff1d(lineup.alive, list(leaving)) if leaving else lineup.alive
        certified = ahead_of_all(shown["within"], staying)
        return Decision(leaving, (prefer(certified)[0],) if len(certified) else None)


@dataclass(frozen=True)
class Top(Goal):
    """Find the best ``k`` candidates, in no certified order.

    With probability at least 1 - δ, each one selected is within the tolerance of the true k-th
    best. A candidate is dropped once as many rivals are shown to be better as there are places
    left. It is selected, and called no more, once fewer rivals than that could still be better.

    Parameters
    ----------
    k : int
        How many to select: fewer than there are candidates.

    Examples
    --------
    >>> import urace
    >>> rules = {f"under {k}": (lambda n, k=k: n % 10 < k) for k in (2, 4, 7, 9)}
    >>> sorted(urace.race_items(range(1000), rules, goal=urace.Top(2)).selected)
    ['under 7', 'under 9']
    """

    k: int
    name: str = field(default="top", init=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "k", check_count("k", self.k))

    def check(self, names: list[str], width: float) -> None:
        if self.k >= len(names):
            raise ValueError(
                f"Top({self.k}) needs more than {self.k} candidates, but there are {len(names)}."
            )

    def claims(self, lineup: Lineup) -> dict[str, Claim]:
        # Any error needs a false claim between one of the true k and one of the others.
        alive, tolerance = lineup.alive, lineup.tolerance
        alpha = lineup.delta / (self.k * (len(lineup.names) - self.k) * (2 if tolerance else 1))
        leaders = self.places(lineup) + _SPARE_LEADERS
        return {
            "better": Claim(alive, alive, 0.0, alpha, leaders=leaders),
            "within": Claim(alive, alive, tolerance, alpha * (tolerance > 0), False, leaders),
        }

    def decide(self, lineup: Lineup, shown: Shown, prefer: Prefer) -> Decision:
        # One leaves at a time. Then at least as many of the true k are left as there are places.
        alive, places, entered = lineup.alive, self.places(lineup), len(lineup.names)
        if not places:
            return Decision({}, lineup.accepted)
        better = shown["better"]
        beaten = alive[np.bincount(better[:, 1], minlength=entered)[alive] >= places]
        if len(beaten):
            worst = prefer(beaten)[-1]
            return Decision({worst: prefer(better[better[:, 1] == worst, 0])[0]})
        passed = np.zeros((entered, entered), bool)
        passed[tuple(better.T)] = passed[tuple(shown["within"].T)] = True
        safe = alive[len(alive) - 1 - passed[alive].sum(axis=1) < places]
        return Decision({}, accepted=tuple(prefer(safe)[:1]) if len(safe) else ())

    def places(self, lineup: Lineup) -> int:
        return self.k - len(lineup.accepted)

    def verdict(self, result: Any, words: Phrases) -> Verdict:
        tolerance = result.settings.tolerance
        if result.selected is None:
            safe = [entry.name for entry in result.standings if entry.status == "selected"]
            left = f"{len(result.survivors) - len(safe):,} compete for "
            left += say.counted(self.k - len(safe), "place")
            sure = (
                f"{say.listed(safe)} {'is' if len(safe) == 1 else 'are'} in, and " if safe else ""
            )
            return Verdict(
                f"The top {self.k} is not settled",
                f"The top {self.k} is not settled yet{words.so_far}: {sure}{left}{words.assumed}.",
            )
        near = f"within {tolerance:g} of being " if tolerance else ""
        return Verdict(
            f"The top {self.k} is settled",
            f"The top {self.k} by {words.measure}: {say.listed(result.selected, 10)}; "
            f"{words.level}, each is {near}among the best {self.k}{words.assumed}.",
        )
