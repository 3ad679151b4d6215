"""A search's settings: their names, which of them one fit can serve, and how they lie."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from functools import cached_property
from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from urace.search._prefixes import is_pipeline, last_step, prefix_key
from urace.search._result import is_number, value_text
from urace.search._rounds import ROUNDS_NAMES, adapter_for

SPREAD = 100  # settings that are placed with care; after so many, chance spreads them as well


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

    def find_families(self, build: Callable[..., Any], fit_params: dict[str, Any]) -> None:
        """Group the settings that one fit can serve. ``build`` makes a setting's model."""
        groups = defaultdict(list)
        for index, codes in enumerate(self.codes):
            for name in codes:
                value = self.params[index][name]
                if name.rpartition("__")[2] in ROUNDS_NAMES and _is_count(value):
                    others = frozenset(item for item in codes.items() if item[0] != name)
                    groups[name, others].append((int(value), index))
        for (name, _), members in groups.items():
            if len(members) < 2:
                continue
            start, model = last_step(build(self.params[members[0][1]]))
            adapter = adapter_for(model, fit_params)
            if adapter and name in [start + each for each in adapter.names]:
                regimes: dict[int, list[int]] = defaultdict(list)
                for rounds, index in sorted(members):
                    self.families[index] = regimes[adapter.regime(rounds)]
                    self.families[index].append(index)
                    self.rounds[index] = rounds

    def by_prefix(self, estimator: Any) -> list[int]:
        """An order in which settings that share a pipeline's first steps are neighbours."""
        steps = [name for name, _ in estimator.steps] if is_pipeline(estimator) else []
        ends = range(1, len(steps))
        return sorted(
            range(len(self)), key=lambda at: [prefix_key(self.codes[at], steps[e:]) for e in ends]
        )

    @cached_property
    def places(self) -> np.ndarray:
        """A point in the unit cube for each setting.

        A parameter's numbers lie evenly along one axis, by rank. Each of its other values has an
        axis of its own. None, which as a rule means no limit, lies past the largest number too.
        """
        axes = [np.zeros(len(self))]  # so that there is one, whatever the settings
        for name in dict.fromkeys(name for each in self.params for name in each):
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
        """An order whose every beginning covers the settings evenly, from the middle outward.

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
            if value == min(numbers) and not (_is_count(value) and value == 1):
                phrases.append(f"{name}={value_text(value)} is the smallest")
            elif value == max(numbers) and not any(each is None for each in values):
                phrases.append(f"{name}={value_text(value)} is the largest")
        return phrases


def _identity(value: Any) -> Any:
    """Equal for values that no estimator can tell apart: 1 and 1.0 differ, as for max_features."""
    if type(value) is tuple:
        return tuple(map(_identity, value))
    return (type(value), value) if isinstance(value, Real | str) else id(value)


def _is_count(value: Any) -> bool:
    return isinstance(value, Integral) and is_number(value) and int(value) > 0
