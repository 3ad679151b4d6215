"""A search's settings: their names, which of them one fit can serve, and their distances."""

from collections.abc import Hashable
from functools import cached_property
from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from urace.search._values import is_number, parameter_names, value_text

SPREAD = 100  # settings that `spread` orders one by one; the rest follow at random


class SettingTable:
    """The settings, each a dict of parameters, numbered in the order of ``cv_results_``.

    Attributes
    ----------
    codes : for each setting, a number for each of its values, the same for equal values
    families : for each setting, those that differ from it in their rounds alone, fewest first
    rounds : each setting's number of rounds, or 1 where it has no such relatives
    """

    def __init__(self, params: list[dict[str, Any]]) -> None:
        self.params = params
        numbers: dict[Hashable, int] = {}
        self.codes = [
            {
                name: numbers.setdefault(_identity(value), len(numbers))
                for name, value in each.items()
            }
            for each in params
        ]
        self.families = [[index] for index in range(len(params))]
        self.rounds = np.ones(len(params), np.intp)

    def __len__(self) -> int:
        return len(self.params)

    def add_family(self, rounds: dict[int, int]) -> None:
        """Note that one fit can serve these settings, given each one's number of rounds."""
        family = sorted(rounds, key=rounds.__getitem__)
        for index in family:
            self.families[index], self.rounds[index] = family, rounds[index]

    @cached_property
    def places(self) -> np.ndarray:
        """Each setting's coordinates in the unit cube.

        A parameter's numbers lie evenly along one axis, by rank. Each of its other values has an
        axis of its own. None, which as a rule means no limit, lies past the largest number too.
        """
        axes = [np.zeros(len(self))]  # so that there is one, whatever the settings
        for name in parameter_names(self.params):
            values: list[Any] = [each.get(name) for each in self.params]
            numbers = np.array([float(v) if is_number(v) else np.nan for v in values])
            numeric = ~np.isnan(numbers)
            if numeric.any():
                is_none = np.array([each.get(name, 0) is None for each in self.params])
                numbers[is_none] = np.inf
                ranked = np.unique(numbers[numeric | is_none])
                ranks = ranked.searchsorted(numbers) / max(len(ranked) - 1, 1)
                axes.append(np.where(numeric | is_none, ranks, 0.5))
            codes = np.array([each.get(name, -1) for each in self.codes])
            axes += [(codes == code) / np.sqrt(2) for code in np.unique(codes[~numeric])[:SPREAD]]
        return np.column_stack(axes)

    @cached_property
    def varying(self) -> int:
        """How many parameters have more than one value; at least 1."""
        names = {name for each in self.codes for name in each}
        return max(sum(len({each.get(name) for each in self.codes}) > 1 for name in names), 1)

    @cached_property
    def spread(self) -> list[int]:
        """An order in which the first n settings cover the grid evenly, from the middle outward.

        Each next setting is like many settings, and unlike those before it (kernel herding: Chen,
        Welling and Smola, 2010).
        """
        shuffled = np.random.default_rng(0).permutation(len(self))
        places = self.places[shuffled[: 10 * SPREAD]]
        distances = cdist(places, places, "sqeuclidean")
        likeness = np.exp(-2 * distances / (distances.mean() or 1))
        typical, covered = likeness.mean(axis=1), np.zeros(len(places))
        first = []
        for count in range(1, min(len(places), SPREAD) + 1):
            first.append(np.argmax(typical - covered / count))
            covered += likeness[first[-1]]
            covered[first[-1]] = np.inf
        return [*shuffled[first].tolist(), *np.delete(shuffled, first).tolist()]

    def name(self, index: int) -> str:
        """A setting as text, such as "C=1, gamma=0.1"."""
        parts = (f"{name}={value_text(value)}" for name, value in self.params[index].items())
        return ", ".join(parts) or "defaults"

    def edges(self, index: int) -> list[str]:
        """A phrase for each number of this setting that is the least or greatest of three or more.

        Left out are 0, the whole number 1 as the least, and whatever has None beside it.
        """
        phrases = []
        for name, value in self.params[index].items():
            values = [each[name] for each in self.params if name in each]
            numbers = {each for each in values if is_number(each)}
            if len(numbers) < 3 or not is_number(value) or value == 0:
                continue
            if value == min(numbers) and not (is_count(value) and value == 1):
                phrases.append(f"{name}={value_text(value)} is the smallest")
            elif value == max(numbers) and not any(each is None for each in values):
                phrases.append(f"{name}={value_text(value)} is the largest")
        return phrases


def _identity(value: Any) -> Any:
    """Equal for values that no estimator can tell apart: 1 and 1.0 differ, as for max_features."""
    if type(value) is tuple:
        return tuple(map(_identity, value))
    return (type(value), value) if isinstance(value, Real | str) else id(value)


def is_count(value: Any) -> bool:
    """Whether a value is a whole number above 0."""
    return isinstance(value, Integral) and is_number(value) and int(value) > 0
