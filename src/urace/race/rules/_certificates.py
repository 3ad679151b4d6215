"""What urace 0.1 saved of rule ``betting``.

A pickled ``RaceRanker`` that was dropping learners holds the rule's objects themselves.
"""

from typing import Any

import numpy as np

from urace.race.rules._state import nest, part_of


def from_format_1(state: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The rule's state under today's keys."""
    wealth = state["book/wealth"]
    beaten = {"wealth": wealth, "rival": np.full(len(wealth), -1)}
    within = part_of(state, "certificates")
    return {**state, "units": state["book/units"], **nest(beaten=beaten, within=within)}


class Certificates:
    """Stands in for any class of the old rule while it is unpickled, and takes its attributes."""

    def __new__(cls, *fields: Any) -> "Certificates":
        return super().__new__(cls)

    def count_and_state(self) -> tuple[int, dict[str, np.ndarray]]:
        """For the old rule itself: how many candidates it had, and its state."""
        old = vars(self)
        parts = {name: old[f"_{name}"].state() for name in ("bettor", "intervals")}
        return len(old["_book"].wealth), from_format_1(nest(book=vars(old["_book"]), **parts))
