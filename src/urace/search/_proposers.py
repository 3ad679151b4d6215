"""Where a search that proposes its settings as it goes gets them."""

from collections.abc import Iterator
from importlib import import_module
from typing import Any

import numpy as np
from sklearn.model_selection import ParameterGrid, ParameterSampler

from urace._validation import require
from urace.search._proposal_run import Proposer
from urace.search._space import Setting, Space, key_of

DRAWS_A_SETTING = 20  # where so few draws are new, the distributions count as used up


def sampler_proposer(space: Space, sampler: Any, random: np.random.RandomState) -> Proposer:
    """An Optuna sampler's proposals."""
    require("optuna", "optuna")
    proposer = import_module("urace.search._sampler").SamplerProposer
    return proposer(space, sampler, int(random.randint(2**31)))


class RandomProposer:
    """Every setting of a space of lists, in a random order; or else random draws."""

    def __init__(self, space: Space, random: np.random.RandomState) -> None:
        space.refuse_optuna()
        self.name = None if space.holds_only_lists else "random search"
        self._seen: set[frozenset[Any]] = set()
        self._settings = (_shuffled if space.holds_only_lists else self._drawn)(space, random)

    def given(self, setting: Setting) -> None:
        self._seen.add(key_of(setting))

    recall = given

    def propose(self, estimates: np.ndarray) -> Setting | None:
        setting = next((each for each in self._settings if key_of(each) not in self._seen), None)
        if setting is not None:
            self.given(setting)
        return setting

    def _drawn(self, space: Space, random: np.random.RandomState) -> Iterator[Setting]:
        count = 0
        while (count := count + 1) < DRAWS_A_SETTING * (len(self._seen) + 5):
            yield from ParameterSampler(space.families, 1, random_state=random)


def _shuffled(space: Space, random: np.random.RandomState) -> Iterator[Setting]:
    """The grid in a random order. It may be far too large to list."""
    grid, met = ParameterGrid(space.families), set[int]()
    while len(met) < len(grid):
        if (number := int(random.randint(len(grid)))) not in met:
            met.add(number)
            yield grid[number]
