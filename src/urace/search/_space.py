"""A space: a dict from parameters to lists, distributions or ``Rounds``; or a list of such dicts.

Each dict of a list is a *family*, such as one kind of model.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from urace.search._ladder import Rounds
from urace.search._settings import identity
from urace.search._values import is_number, value_text

Family = dict[str, Any]


def with_rounds_listed(space: Any) -> Any:
    """The space with each ``Rounds`` in a list of its own, where scikit-learn takes any value."""
    if isinstance(space, Mapping):
        return {name: [each] if isinstance(each, Rounds) else each for name, each in space.items()}
    return list(map(with_rounds_listed, space)) if isinstance(space, list | tuple) else space


def families_of(space: Any) -> list[Family]:
    """The families, checked. Each value is then a list, or a distribution that can be drawn from."""
    families = with_rounds_listed([space] if isinstance(space, Mapping) else space)
    if not (isinstance(families, list) and families and all(type(f) is dict for f in families)):
        raise TypeError(f"The space must be a dict, or a list of dicts; got {space!r}.")
    return [{name: _checked(name, each) for name, each in family.items()} for family in families]


def _checked(name: str, values: Any) -> Any:
    if type(values).__module__.startswith("optuna."):
        return values
    if hasattr(values, "rvs"):
        try:
            drawn = values.rvs(random_state=np.random.RandomState(0))
            if isinstance(drawn, float) and not math.isfinite(drawn):
                raise ValueError(f"it gave {drawn}")
        except Exception as error:
            raise ValueError(
                f"The distribution for {name!r} cannot be drawn from: {error}"
            ) from error
        return values
    if isinstance(values, str) or not isinstance(values, Sequence | np.ndarray):
        raise TypeError(
            f"{name!r} needs a list of values, or a distribution such as scipy.stats.uniform(0, 1); "
            f"got {values!r}. To fix a parameter, put its value in a list."
        )
    if not len(values):
        raise ValueError(f"The list of values for {name!r} is empty.")
    return list(values)


def holds_only_lists(families: list[Family]) -> bool:
    return all(isinstance(each, list) for family in families for each in family.values())


def listed_values(families: list[Family]) -> list[tuple[str, Any]]:
    """Each value of each list, with its parameter."""
    return [
        (name, value)
        for family in families
        for name, each in family.items()
        if isinstance(each, list)
        for value in each
    ]


def check_start(start: Any) -> list[dict[str, Any]]:
    """The settings to try first."""
    settings = [] if start is None else [start] if isinstance(start, Mapping) else start
    if not (isinstance(settings, list | tuple) and all(isinstance(s, Mapping) for s in settings)):
        raise TypeError(f"start must be a list of settings, each a dict; got {start!r}.")
    return list({key_of(setting): dict(setting) for setting in settings}.values())


def key_of(setting: Mapping[str, Any]) -> frozenset[Any]:
    """Equal for settings that no estimator can tell apart."""
    return frozenset((name, identity(value)) for name, value in setting.items())


def family_finder(families: list[Family]) -> Callable[[dict[str, Any]], int | None]:
    """A function from a setting to the first family with its parameters and its listed values."""
    lists = [
        {name: {*map(identity, each)} for name, each in family.items() if isinstance(each, list)}
        for family in families
    ]

    def find(setting: dict[str, Any]) -> int | None:
        for index, family in enumerate(families):
            if family.keys() == setting.keys() and all(
                identity(setting[name]) in known for name, known in lists[index].items()
            ):
                return index
        return None

    return find


def family_names(families: list[Family]) -> list[str]:
    """Each family by its fixed values that are no numbers, such as "SVC"; or else by its place."""

    def fixed(family: Family) -> Iterable[str]:
        for each in family.values():
            if isinstance(each, list) and len(each) == 1 and not isinstance(each[0], Rounds):
                model = each[0][-1] if hasattr(each[0], "steps") else each[0]
                if not is_number(model):
                    yield type(model).__name__ if hasattr(model, "fit") else value_text(model)

    texts = [list(fixed(family)) for family in families]
    names = [" ".join(t for t in own if not all(t in each for each in texts)) for own in texts]
    return [
        name if name and names.count(name) == 1 else f"dict {place}"
        for place, name in enumerate(names, 1)
    ]
