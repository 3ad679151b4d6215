"""The order and the status of a race's entrants, which every kind of result shows."""

from collections.abc import Callable
from typing import Any, NamedTuple

from urace.race._controller import Controller


class Places(NamedTuple):
    """The ids of the ``survivors``, best first, and of the ``dropped``, last to leave first."""

    race: Controller
    survivors: list[int]
    dropped: list[int]

    @classmethod
    def of(
        cls, race: Controller, strength: dict[int, float], rank: Callable[[int], float]
    ) -> "Places":
        """Put the goal's answer first, or else its best guess by the live candidates' ``strength``.

        ``rank`` is a sort key that puts the better of two entrants first.
        """
        lineup = race.lineup
        guessed = (*lineup.accepted, race.goal.best_guess(lineup, strength))
        first = race.chosen or guessed
        still_in = sorted([*lineup.accepted, *race.live.tolist()])
        dropped = sorted(set(range(len(lineup.names))).difference(still_in))
        return cls(
            race,
            sorted(still_in, key=lambda index: (index not in first, rank(index))),
            sorted(dropped, key=lambda index: (-race.span([index])[1], rank(index))),
        )

    def status(self, index: int) -> str:
        """An entrant's status, in the goal's words."""
        entrant, goal = self.race.entrants[index], self.race.goal
        if goal.NAMES_A_WINNER and self.race.chosen == (index,):
            return "winner"
        return goal.ACCEPTED if entrant.accepted else "alive" if entrant.left is None else goal.OUT

    def answer(self) -> dict[str, Any]:
        """A result's fields ``winner``, ``selected`` and ``decisions``."""
        race, names = self.race, self.race.lineup.names
        chosen = [index for index in self.survivors if index in (race.chosen or ())]
        return {
            "winner": next((names[i] for i in chosen if self.status(i) == "winner"), None),
            "selected": None if race.chosen is None else tuple(names[index] for index in chosen),
            "decisions": race.goal.decisions(race.lineup),
        }
