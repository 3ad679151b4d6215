"""The goal ``Cheapest``: the cheapest candidate that is nearly as good as the best."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from urace._validation import check_number
from urace.display import words as say
from urace.race.goals._protocol import Decision, Goal, Lineup, Phrases, Prefer, Verdict, check_gap
from urace.race.rules._protocol import Claim, Shown


@dataclass(frozen=True)
class Cheapest(Goal):
    """Find the cheapest candidate whose metric is ``within`` so much of the best one's.

    With probability at least 1 - δ, the winner is within ``within`` plus the tolerance of the
    best, and every cheaper candidate is more than ``within`` behind the best.

    Parameters
    ----------
    prices : mapping
        Each candidate's price, by name, in any unit, fixed beforehand. Of equal prices, the
        candidate that was given to the race first counts as the cheaper.
    within : float
        How far behind the best is good enough, in the metric's units.

    Examples
    --------
    >>> import urace
    >>> skill = {"big": 90, "medium": 88, "small": 50}
    >>> rules = {name: (lambda n, s=s: n % 100 < s) for name, s in skill.items()}
    >>> goal = urace.Cheapest({"big": 10, "medium": 2, "small": 1}, within=0.05)
    >>> urace.race_items(range(2000), rules, goal=goal).winner
    'medium'
    """

    prices: Mapping[str, float]
    within: float
    name: str = field(default="cheapest", init=False, repr=False)

    def __post_init__(self) -> None:
        if not hasattr(self.prices, "items"):
            raise TypeError(f"prices must map each name to a price; got {self.prices!r}.")
        prices = {
            str(name): check_number(f"The price of {name!r}", price)
            for name, price in self.prices.items()
        }
        object.__setattr__(self, "prices", prices)
        object.__setattr__(self, "within", check_number("within", self.within))

    def check(self, names: list[str], width: float) -> None:
        check_gap("within", self.within, width)
        if missing := [name for name in names if name not in self.prices]:
            raise ValueError(f"Cheapest needs every candidate's price; {missing[0]!r} has none.")

    def claims(self, lineup: Lineup) -> dict[str, Claim]:
        alive, third = lineup.alive, lineup.delta / 3
        everyone = np.arange(len(lineup.names))
        to_certify = third / max(len(everyone) - 1, 1)
        return {
            "beaten": Claim(None, everyone, 0.0, third),
            # Only one wrong "behind" matters, that of the true answer: so no union bound.
            "behind": Claim(None, everyone, -self.within, third),
            "within": Claim(alive, alive, self.within + lineup.tolerance, to_certify, strict=False),
        }

    def decide(self, lineup: Lineup, shown: Shown, prefer: Prefer) -> Decision:
        alive = lineup.alive.tolist()
        # A candidate that is "behind" cannot win, but may be the best until it is "beaten".
        may_be_best = set(alive).difference(shown["beaten"][:, 1].tolist())
        ruled_out = {g: f for f, g in shown["behind"].tolist()}
        eligible = [index for index in alive if index not in ruled_out] or prefer(lineup.alive)[:1]
        leaving = {g: ruled_out[g] for g in alive if g not in may_be_best and g not in eligible}
        cheapest = min(eligible, key=lambda index: self.prices[lineup.names[index]])
        within = shown["within"]
        is_settled = may_be_best <= {cheapest, *within[within[:, 0] == cheapest, 1].tolist()}
        return Decision(leaving, (cheapest,) if is_settled else None)

    def best_guess(self, lineup: Lineup, strength: dict[int, float]) -> int | None:
        enough = max(strength.values(), default=0.0) - self.within
        eligible = [index for index, value in strength.items() if value >= enough]
        return min(eligible, key=lambda index: self.prices[lineup.names[index]], default=None)

    def awaited(self, lineup: Lineup, rows: dict[str, np.ndarray]) -> tuple[list[str], np.ndarray]:
        """The cheapest that is not ruled out is to be certified, or else ruled out."""
        prices = np.array([self.prices[lineup.names[index]] for index in lineup.alive])
        behind, to_certify = rows["behind"], np.minimum(rows["within"], rows["beaten"])
        cheapest = np.where(behind.min(axis=0) > 0, prices, np.inf).argmin()
        is_awaited = np.zeros(behind.shape, bool)
        if behind[:, cheapest].min() < np.delete(to_certify[cheapest], cheapest).max():
            is_awaited[behind[:, cheapest].argmin(), cheapest] = True
            return ["behind"], is_awaited
        is_awaited[cheapest] = True
        return ["within", "beaten"], is_awaited

    def verdict(self, result: Any, words: Phrases) -> Verdict:
        name = f"{say.quoted(result.leader)}, at a price of {self.prices[result.leader]:g},"
        if result.winner is None:
            return Verdict(
                "The cheapest that is good enough is not settled",
                f"No winner yet{words.so_far}: {name} looks the cheapest within {self.within:g} of "
                f"the best {words.measure}, but that is not shown{words.assumed}.",
            )
        return Verdict(
            f"The cheapest within {self.within:g} of the best is settled",
            f"{name} wins: {words.level}, its {words.measure} is within "
            f"{self.within + result.settings.tolerance:g} of the best, and any cheaper "
            f"candidate's is more than {self.within:g} behind{words.assumed}.",
        )
