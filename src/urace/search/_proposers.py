"""Where a search that proposes its settings as it goes gets them."""

from importlib import import_module
from typing import Any

import numpy as np
from sklearn.model_selection import ParameterGrid, ParameterSampler

from urace._validation import require
from urace.search._proposal_run import Point, Proposer
from urace.search._space import Setting, Space, key_of

REPEATS = 1000  # draws in a row that were all tried before, after which a space counts as spent


def sampler_proposer(space: Space, sampler: Any, random: np.random.RandomState) -> Proposer:
    """An Optuna sampler's proposals."""
    require("optuna", "optuna")
    proposer = import_module("urace.search._sampler").SamplerProposer
    return proposer(space, sampler, int(random.randint(2**31)))


class RandomProposer:
    """Every setting of a space of lists, in a random order; or else random draws. See ``Proposer``.

    A point is a number: a setting's place in the grid, or the seed of its draw.
    """

    def __init__(self, space: Space, random: np.random.RandomState) -> None:
        space.refuse_optuna()
        self._families, self._random = space.families, random
        self._is_grid = space.holds_only_lists
        self.name = None if self._is_grid else "random search"
        self._size = len(ParameterGrid(space.families)) if self._is_grid else 2**31
        self._numbers: set[int] = set()
        self._seen: set[frozenset[Any]] = set()

    def given(self, setting: Setting) -> None:
        self._seen.add(key_of(setting))

    def propose(self, estimates: np.ndarray) -> tuple[Point, Setting] | None:
        repeats = 0
        while len(self._numbers) < self._size and (self._is_grid or repeats < REPEATS):
            if (number := int(self._random.randint(self._size))) not in self._numbers:
                self._numbers.add(number)
                if key_of(setting := self._setting(number)) not in self._seen:
                    self.given(setting)
                    return {"number": number}, setting
                repeats += 1
        return None

    def setting_at(self, point: Point) -> Setting | None:
        number = point.get("number")
        return self._setting(number) if type(number) is int and 0 <= number < self._size else None

    def recall(self, point: Point) -> None:
        self.given(self._setting(point["number"]))

    def _setting(self, number: int) -> Setting:
        if self._is_grid:
            return dict(ParameterGrid(self._families)[number])
        return dict(next(iter(ParameterSampler(self._families, 1, random_state=number))))
