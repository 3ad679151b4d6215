"""``save`` and ``load``, for both kinds of race that their users feed."""

import os
from typing import Any

import numpy as np

from urace import labelling
from urace._files import read_state, write_state
from urace.metrics import Metric
from urace.race import Race, restore


def save(race: Race | labelling.LabelRace, path: str | os.PathLike[str]) -> None:
    """Write a ``Race`` or a ``LabelRace`` to one file, at any moment. It holds no code.

    The file is replaced in one step, so a crash leaves the old one or the new one, whole. If it
    holds labels that ``race`` lacks, it is first copied aside, with a warning.

    Examples
    --------
    >>> import pathlib, tempfile, urace
    >>> race = urace.Race(["a", "b"])
    >>> race.update([1, 0], {"a": [0.9, 0.2], "b": [0.4, 0.6]})
    2
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     urace.save(race, pathlib.Path(folder, "race.state"))
    ...     urace.load(pathlib.Path(folder, "race.state")).rows
    2
    """
    if not hasattr(race, "_snapshot"):
        raise TypeError(
            f"save takes a Race or a LabelRace, then a path; got a {type(race).__name__}. To keep "
            "a result, write its to_dict() as JSON."
        )

    def snapshot() -> Any:
        facts, arrays = race._snapshot()
        labelling.keep_if_lost(path, arrays)
        return facts, arrays

    write_state(path, snapshot)


def load(path: str | os.PathLike[str], *, metric: Metric | None = None) -> Any:
    """Read a saved race, which goes on exactly as the unsaved one would. No code is run.

    Parameters
    ----------
    path : path
    metric : Metric, optional
        Needed only where the race used a function of your own.

    Returns
    -------
    Race or LabelRace, whichever was saved
    """

    def revive(facts: dict[str, Any], arrays: dict[str, np.ndarray]) -> Any:
        if facts.get("kind") != "labels":
            return restore(facts, arrays, metric)
        return labelling.restore(facts, arrays)

    return read_state(path, revive)
