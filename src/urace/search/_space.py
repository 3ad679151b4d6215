"""A space: a dict from parameters to lists, distributions or ``Rounds``; or a list of such dicts.

Each dict of a list is a *family*, such as one kind of model.
"""

import math
import re
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from itertools import islice, product
from typing import Any, NamedTuple

import numpy as np

from urace.search._ladder import Rounds
from urace.search._values import from_numpy, identity, is_number, value_text

Setting = dict[str, Any]
Point = dict[str, Any]  # a setting in the types of JSON

LONGEST_LIST = 10**5  # a longer range or array is drawn from, as a distribution is
EXAMPLES = 100  # the most settings of one family on which a check before the search is made


def with_rounds_listed(space: Any) -> Any:
    """The space with each ``Rounds`` in a list of its own, where scikit-learn takes any value."""
    if isinstance(space, Mapping):
        return {name: [each] if isinstance(each, Rounds) else each for name, each in space.items()}
    return list(map(with_rounds_listed, space)) if isinstance(space, list | tuple) else space


class Space:
    """In ``families``, each value is a list, or a distribution of SciPy or Optuna."""

    def __init__(self, space: Any) -> None:
        given = with_rounds_listed([space] if isinstance(space, Mapping) else space)
        if not (isinstance(given, list) and given and all(type(each) is dict for each in given)):
            raise TypeError(f"The space must be a dict, or a list of dicts; got {space!r}.")
        self.families = [{name: _checked(name, each[name]) for name in each} for each in given]

    @property
    def holds_only_lists(self) -> bool:
        return all(isinstance(each, list) for family in self.families for each in family.values())

    @property
    def listed_values(self) -> list[Any]:
        lists = (each for family in self.families for each in family.values())
        return [value for each in lists if isinstance(each, list) for value in each]

    def examples(self) -> list[Setting]:
        """Some settings, among which is each family and each value of a list that is not long."""
        random, settings = np.random.RandomState(0), []
        for family in self.families:
            longest = max((len(each) for each in family.values() if type(each) is list), default=1)
            for at in range(min(max(longest, 2), EXAMPLES)):
                settings.append({name: _example(name, family[name], at, random) for name in family})
        return settings

    def refuse_optuna(self) -> None:
        """Raise if the space has a distribution that only a sampler can draw from."""
        for name, values in (item for family in self.families for item in family.items()):
            if _is_of_optuna(values):
                raise TypeError(f"{name!r} has one of Optuna's distributions: give sampler='tpe'.")

    def family_of(self, setting: Setting) -> int | None:
        """The first family that has the setting's parameters, and lists its listed values."""
        for index, (family, lists) in enumerate(zip(self.families, self._lists, strict=True)):
            if family.keys() == setting.keys() and all(
                identity(setting[name]) in known for name, known in lists.items()
            ):
                return index
        return None

    def point_of(self, setting: Setting) -> Point:
        """A setting as a journal keeps it. A value that JSON lacks goes by its text and place."""
        at = self.family_of(setting)
        family = {} if at is None else self.families[at]
        point = {name: _token(value) for name, value in setting.items()}
        for name, token in point.items():
            if isinstance(token, dict) and isinstance(values := family.get(name), list):
                token["at"] = [*map(identity, values)].index(identity(setting[name]))
        return point

    def settings_at(self, point: Point) -> Iterator[Setting]:
        """The settings that a point may stand for, though the space has changed since."""
        for family in self.families:
            if family.keys() == point.keys():
                choices = (_values_of(point[name], values) for name, values in family.items())
                for chosen in islice(product(*choices), EXAMPLES):
                    yield dict(zip(family, chosen, strict=True))

    @cached_property
    def _lists(self) -> list[dict[str, set[Any]]]:
        return [
            {name: {*map(identity, each)} for name, each in family.items() if type(each) is list}
            for family in self.families
        ]

    @property
    def names(self) -> list[str]:
        """Each family by the fixed values that set it apart, such as "SVC", or by its place."""
        texts = [list(_fixed_values(family)) for family in self.families]
        names = [" ".join(t for t in own if not all(t in each for each in texts)) for own in texts]
        return [
            name if name and names.count(name) == 1 else f"dict {place}"
            for place, name in enumerate(names, 1)
        ]


class _Long(NamedTuple):
    """Too many values to list, such as ``range(2**31)``."""

    values: Any

    def rvs(self, random_state: np.random.RandomState) -> Any:
        return self.values[random_state.randint(len(self.values))]


def _token(value: Any) -> Any:
    value = from_numpy(value)
    is_plain = value is None or type(value) in (bool, int, str)
    is_plain = is_plain or (type(value) is float and math.isfinite(value))
    # An address differs from run to run.
    return value if is_plain else {"text": re.sub(r" at 0x\w+", "", value_text(value))}


def _values_of(token: Any, values: Any) -> list[Any]:
    """Those of a parameter's values that a token may stand for, the likeliest first."""
    if not isinstance(values, list):
        low, high = values.support() if hasattr(values, "support") else (-math.inf, math.inf)
        low, high = getattr(values, "low", low), getattr(values, "high", high)
        return [token] if is_number(token) and low <= token <= high else []
    place, wanted = (
        (token.get("at"), {"text": token.get("text")}) if type(token) is dict else (0, token)
    )
    alike = [at for at, value in enumerate(values) if repr(_token(value)) == repr(wanted)]
    return [values[at] for at in sorted(alike, key=lambda at: at != place)]


def _is_of_optuna(values: Any) -> bool:
    return any(kind.__module__ == "optuna.distributions" for kind in type(values).__mro__)


def _checked(name: str, values: Any) -> Any:
    if _is_of_optuna(values) and hasattr(values, "choices"):
        return list(values.choices)
    if hasattr(values, "rvs") or _is_of_optuna(values):
        return values
    if isinstance(values, str) or not isinstance(values, Collection):
        raise TypeError(
            f"{name!r} needs a list of values, or a distribution such as SciPy's uniform(0, 1); "
            f"got {values!r}. To fix a parameter, put its value in a list."
        )
    if not len(values):
        raise ValueError(f"The list of values for {name!r} is empty.")
    return list(values) if len(values) <= LONGEST_LIST else _Long(values)


def _example(name: str, values: Any, at: int, random: np.random.RandomState) -> Any:
    if _is_of_optuna(values):
        values = [values.low, values.high]
    if not hasattr(values, "rvs"):
        return values[at % len(values)]
    try:
        drawn = values.rvs(random_state=random)
        if isinstance(drawn, float) and not math.isfinite(drawn):
            raise ValueError(f"it gave {drawn}")
    except Exception as error:
        raise ValueError(f"The distribution for {name!r} cannot be drawn from: {error}") from error
    return drawn


def _fixed_values(family: dict[str, Any]) -> Iterator[str]:
    for each in family.values():
        if isinstance(each, list) and len(each) == 1 and not isinstance(each[0], Rounds):
            value = each[0].steps[-1][1] if hasattr(each[0], "steps") else each[0]
            if not is_number(value):
                yield type(value).__name__ if hasattr(value, "fit") else value_text(value)


def check_start(start: Any) -> list[Setting]:
    """The settings to try first, each once."""
    settings = [] if start is None else [start] if isinstance(start, Mapping) else start
    if not (isinstance(settings, list | tuple) and all(isinstance(s, Mapping) for s in settings)):
        raise TypeError(f"start must be a list of settings, each a dict; got {start!r}.")
    return list({key_of(setting): dict(setting) for setting in settings}.values())


def key_of(setting: Mapping[str, Any]) -> frozenset[Any]:
    """Equal for settings that no estimator can tell apart."""
    return frozenset((name, identity(from_numpy(value))) for name, value in setting.items())
