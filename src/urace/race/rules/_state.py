"""The parts of a rule's state, the keys under which they are saved, and those of urace 0.1."""

from typing import Any, ClassVar, Protocol

import numpy as np


class Saved(Protocol):
    """Anything that can be written as named arrays, and read back."""

    def state(self) -> dict[str, np.ndarray]: ...

    def restore(self, state: dict[str, np.ndarray]) -> None: ...


class Arrays:
    """Base of a part that is arrays with one entry a candidate, and a few numbers.

    ``PER_CANDIDATE`` and ``SCALARS`` map each saved key, which must never change, to the attribute
    that holds it; for an array, with the value that an entrant starts from.
    """

    PER_CANDIDATE: ClassVar[dict[str, tuple[str, Any]]] = {}
    SCALARS: ClassVar[dict[str, str]] = {}

    def __init__(self) -> None:
        for name, start in self.PER_CANDIDATE.values():
            setattr(self, name, np.full((0, *np.shape(start)), start))
        for name in self.SCALARS.values():
            setattr(self, name, 0)

    def grow(self, count: int) -> None:
        """Make room for ``count`` entrants."""
        for name, start in self.PER_CANDIDATE.values():
            new = np.full((count, *np.shape(start)), start)
            setattr(self, name, np.concatenate([getattr(self, name), new]))

    def state(self) -> dict[str, np.ndarray]:
        """A copy of every array and number."""
        names = {key: name for key, (name, _) in self.PER_CANDIDATE.items()} | self.SCALARS
        return {key: np.array(getattr(self, name)) for key, name in names.items()}

    def restore(self, state: dict[str, np.ndarray]) -> None:
        """The inverse of ``state``."""
        for key, (name, _) in self.PER_CANDIDATE.items():
            setattr(self, name, np.array(state[key]))
        for key, name in self.SCALARS.items():
            setattr(self, name, state[key].item())


def nest(**parts: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Several states as one."""
    return {f"{part}/{key}": array for part, state in parts.items() for key, array in state.items()}


def part_of(state: dict[str, np.ndarray], part: str) -> dict[str, np.ndarray]:
    """One of the states that ``nest`` joined."""
    prefix = f"{part}/"
    return {key[len(prefix) :]: array for key, array in state.items() if key.startswith(prefix)}


def from_format_1(state: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """What urace 0.1 saved of rule ``betting``, under today's keys."""
    wealth = state["book/wealth"]
    beaten = {"wealth": wealth, "rival": np.full(len(wealth), -1)}
    within = part_of(state, "certificates")
    return {**state, "units": state["book/units"], **nest(beaten=beaten, within=within)}


class Certificates:
    """Stands in for any class of the old rule while it is unpickled, and takes its attributes.

    A pickled ``RaceRanker`` of urace 0.1 that was dropping learners holds those objects themselves.
    """

    def __new__(cls, *fields: Any) -> "Certificates":
        return super().__new__(cls)

    def count_and_state(self) -> tuple[int, dict[str, np.ndarray]]:
        """For the old rule itself: how many candidates it had, and its state."""
        old = vars(self)
        parts = {name: old[f"_{name}"].state() for name in ("bettor", "intervals")}
        return len(old["_book"].wealth), from_format_1(nest(book=vars(old["_book"]), **parts))
