"""A search's settings: their names, which of them one fit can serve, and their distances."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from functools import cached_property
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from urace.search._ladder import expand, reach, rounds_parameter
from urace.search._values import identity, is_number, parameter_names, value_text

SPREAD = 100  # settings that `spread` orders one by one; the rest follow at random


class Member(NamedTuple):
    """A setting as a worker gets it. ``SettingTable`` says what each part is."""

    params: dict[str, Any]
    codes: dict[str, int]
    rounds: int
    counter: str
    stops_early: bool  # whether its rounds come from ``Rounds``


class SettingTable:
    """The settings, each a dict of parameters, numbered in the order of ``cv_results_``.

    A *draw* is a setting as the grid or the sampler gave it. One with ``Rounds`` becomes a ladder.

    Attributes
    ----------
    drawn, draws : each draw, and the numbers of the settings that it became
    draw_of : each setting's draw
    codes : for each setting, a number for each of its values, the same for equal values
    ladders : for each setting, those that differ from it in their rounds alone, fewest first
    rounds, counters : each setting's number of rounds, and the parameter that sets it; 1 and ""
        where it has no ladder
    """

    def __init__(self, drawn: Iterable[dict[str, Any]] = ()) -> None:
        self.drawn: list[dict[str, Any]] = []
        self.draws: list[list[int]] = []
        self.draw_of: list[int] = []
        self.params: list[dict[str, Any]] = []
        self.codes: list[dict[str, int]] = []
        self.ladders: list[list[int]] = []
        self.rounds: list[int] = []
        self.counters: list[str] = []
        self._numbers: dict[Hashable, int] = {}
        for setting in drawn:
            self.add(setting)

    def __len__(self) -> int:
        return len(self.params)

    def add(self, drawn: dict[str, Any]) -> None:
        """Add a draw."""
        counter, first, numbers = rounds_parameter(drawn), len(self), self._numbers
        for params in expand(drawn):
            self.ladders.append([len(self)])
            self.params.append(params)
            self.codes.append(
                {name: numbers.setdefault(identity(v), len(numbers)) for name, v in params.items()}
            )
            self.draw_of.append(len(self.draws))
            self.rounds.append(1)
            self.counters.append("")
        self.drawn.append(drawn)
        self.draws.append(list(range(first, len(self))))
        if counter:
            self.add_ladder(self.draws[-1], counter)

    def add_ladder(self, settings: list[int], counter: str) -> None:
        """Note that these settings differ only in ``counter``, which counts rounds."""
        ladder = sorted(settings, key=lambda index: self.params[index][counter])
        for index in ladder:
            self.ladders[index], self.counters[index] = ladder, counter
            self.rounds[index] = int(self.params[index][counter])

    def member(self, index: int) -> Member:
        parts = self.params[index], self.codes[index], self.rounds[index], self.counters[index]
        return Member(*parts, len(self.draws[self.draw_of[index]]) > 1)

    def by_ladder(self, tasks: Iterable[tuple[int, int]]) -> list[tuple[list[int], int]]:
        """Pairs of a setting and a fold, joined where one fit can serve them, most rounds first.

        The groups keep the order of their first pairs.
        """
        groups = defaultdict(list)
        for setting, fold in tasks:
            groups[self.ladders[setting][0], fold].append(setting)
        return [
            (sorted(members, key=lambda each: -self.rounds[each]), fold)
            for (_, fold), members in groups.items()
        ]

    def untried_above(self, leader: int, folds: np.ndarray) -> list[int]:
        """The values of ``Rounds`` to try next, if the leader has the largest that was tried."""
        ladder = self.draws[self.draw_of[leader]]
        above = ladder.index(leader) + 1
        if above == len(ladder) or folds[ladder[above]]:
            return []
        return ladder[above : reach([self.rounds[index] for index in ladder], above - 1)]

    def best_of_draws(self, scores: np.ndarray, folds: np.ndarray) -> np.ndarray:
        """Each draw's best setting, among those with finite scores on the most folds."""
        is_sound = np.isfinite(scores)
        keys = np.where(is_sound, -scores, 0), -folds * is_sound, np.array(self.draw_of, np.intp)
        order = np.lexsort(keys)
        return order[[draw[0] for draw in self.draws]]

    def listed(self, folds: np.ndarray) -> np.ndarray:
        """The settings that a result lists: all but the larger ``Rounds`` that were never tried."""
        return np.union1d(np.flatnonzero(folds), [draw[0] for draw in self.draws]).astype(np.intp)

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

    def edges(self, index: int, family: dict[str, Any] | None = None) -> list[str]:
        """A phrase for each number of this setting that is the least or greatest of three or more.

        Left out are 0, the whole number 1 or the start of ``Rounds`` as the least, and whatever has
        None beside it. Given its ``family``, the values are those that that lists, tried or not.
        """
        phrases = []
        for name, value in self.params[index].items():
            values, draw = [each[name] for each in self.params if name in each], self.draw_of[index]
            if name == rounds_parameter(self.drawn[draw]):
                values = [0, *self.drawn[draw][name].values]
            elif family is not None:
                values = family[name] if isinstance(family.get(name), list) else []
            numbers = {each for each in values if is_number(each)}
            if len(numbers) < 3 or not is_number(value) or value == 0:
                continue
            if value == min(numbers) and not (is_count(value) and value == 1):
                phrases.append(f"{name}={value_text(value)} is the smallest")
            elif value == max(numbers) and not any(each is None for each in values):
                phrases.append(f"{name}={value_text(value)} is the largest")
        return phrases


def is_count(value: Any) -> bool:
    """Whether a value is a whole number above 0."""
    return isinstance(value, Integral) and is_number(value) and int(value) > 0
