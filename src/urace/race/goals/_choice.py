"""From what a user passes as ``goal`` to the goal, and from a saved goal back to it."""

from typing import Any

from urace.race.goals._cheapest import Cheapest
from urace.race.goals._gate import Gate
from urace.race.goals._protocol import Goal
from urace.race.goals._top import Top

_SAVED: dict[str, type[Goal]] = {"top": Top, "gate": Gate, "cheapest": Cheapest}


def check_goal(goal: Any, late_entrants: int | None = 0) -> Goal | None:
    """``goal``, if it is one and suits the race. None stands for the single best."""
    if goal is None:
        return None
    if not isinstance(goal, Goal):
        raise TypeError(
            "goal must be urace.Top(k), urace.Gate(baseline, margin) or "
            f"urace.Cheapest(prices, within), or None for the single best; got {goal!r}."
        )
    if late_entrants != 0:
        raise ValueError(
            f"The goal {type(goal).__name__} does not support late_entrants: it shares δ among "
            "the candidates that start."
        )
    return goal


def goal_from_facts(facts: dict[str, Any] | None) -> Goal | None:
    """The goal whose fields, its ``name`` among them, were saved."""
    if facts is None:
        return None
    return _SAVED[facts["name"]](**{key: value for key, value in facts.items() if key != "name"})
