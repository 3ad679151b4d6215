"""A race's arguments, checked."""

from typing import Any

from urace._validation import check_choice, check_count, check_delta, check_number
from urace.metrics import Measure
from urace.results._base import plain
from urace.results._race import Settings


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
    **stated: Any,
) -> Settings:
    """The settings, or an error that names the argument. The rule is checked when it is made.

    ``stated`` holds further fields, which are checked already.
    """
    if late_entrants is not None:
        late_entrants = check_count("late_entrants", late_entrants, least=0)
    return Settings(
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
        **stated,
    )
