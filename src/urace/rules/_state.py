"""Arrays with one entry a candidate, which grow as candidates enter and are saved by name."""

from typing import ClassVar

import numpy as np


class Arrays:
    """Base of the parts of a rule. ``PER_CANDIDATE`` maps each array to an entrant's value."""

    PER_CANDIDATE: ClassVar[dict[str, float | int | np.ndarray]] = {}
    SCALARS: ClassVar[tuple[str, ...]] = ()

    def __init__(self) -> None:
        for name, start in self.PER_CANDIDATE.items():
            setattr(self, name, np.full((0, *np.shape(start)), start))
        for name in self.SCALARS:
            setattr(self, name, 0)

    def grow(self, count: int) -> None:
        """Make room for ``count`` entrants."""
        for name, start in self.PER_CANDIDATE.items():
            new = np.full((count, *np.shape(start)), start)
            setattr(self, name, np.concatenate([getattr(self, name), new]))

    def state(self) -> dict[str, np.ndarray]:
        """A copy of every array and scalar."""
        names = (*self.PER_CANDIDATE, *self.SCALARS)
        return {name: np.array(getattr(self, name)) for name in names}

    def restore(self, state: dict[str, np.ndarray]) -> None:
        """The inverse of ``state``."""
        for name in self.PER_CANDIDATE:
            setattr(self, name, np.array(state[name]))
        for name in self.SCALARS:
            setattr(self, name, state[name].item())


def nest(**parts: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Several states as one."""
    return {f"{part}/{key}": array for part, state in parts.items() for key, array in state.items()}


def part_of(state: dict[str, np.ndarray], part: str) -> dict[str, np.ndarray]:
    """One of the states that ``nest`` joined."""
    prefix = f"{part}/"
    return {key[len(prefix) :]: array for key, array in state.items() if key.startswith(prefix)}
