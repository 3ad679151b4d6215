"""A race's arguments, checked."""

from typing import Any

from urace._validation import check_choice, check_count, check_delta, check_number
from urace.display import plain
from urace.metrics import Measure
from urace.race._result import Settings
from urace.race.goals._cheapest import Cheapest
from urace.race.goals._gate import Gate
from urace.race.goals._protocol import Goal
from urace.race.goals._top import Top
from urace.race.rules._choice import LAST_ROW, with_rule

_SAVED: dict[str, type[Goal]] = {"top": Top, "gate": Gate, "cheapest": Cheapest}


def make_settings(
    measure: Measure,
    *,
    rule: str,
    delta: Any,
    tolerance: Any,
    scope: str = "population",
    n: Any = None,
    late_entrants: Any = 0,
    bounded_memory: bool = False,
    pos_label: Any = None,
    goal: Any = None,
    stakes: str = LAST_ROW,
    classes: int | None = None,
    **stated: Any,
) -> Settings:
    """The settings, or an error that names the argument.

    ``stakes`` are used only where the race suits them. ``classes`` is how many the labels can have,
    if that is known. ``stated`` holds further fields, which are checked already.
    """
    if late_entrants is not None:
        late_entrants = check_count("late_entrants", late_entrants, least=0)
    settings = Settings(
        rule=rule,
        metric=measure.name,
        greater_is_better=measure.greater_is_better,
        bounds=measure.bounds,
        delta=check_delta(delta),
        tolerance=check_number("tolerance", tolerance),
        scope=check_choice("scope", scope, ("population", "this_set")),
        n=None if n is None else check_count("n", n),
        late_entrants=late_entrants,
        bounded_memory=bool(bounded_memory),
        pos_label=plain(pos_label),
        goal=check_goal(goal, late_entrants),
        stakes=stakes,
        **stated,
    )
    return with_rule(settings, measure, classes)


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
