"""A label race's saved file: its draws as arrays, and a backup of labels that a save would lose."""

import os
import shutil
import zipfile
from collections.abc import Mapping
from itertools import count
from pathlib import Path

import numpy as np
from numpy.lib.npyio import NpzFile

from urace._validation import warn
from urace.labelling._outcomes import UNTOLD
from urace.labelling._pool_gaps import Draws

Arrays = Mapping[str, np.ndarray]

_NOBODY = -1  # the only entry in ``Draws.columns``, where the draws' probabilities were not saved


def pack(drawn: list[Draws]) -> dict[str, np.ndarray]:
    """Each field concatenated over the batches, and their ``sizes``. These keys are a format."""
    fields = zip(Draws._fields, zip(*drawn, strict=True), strict=False)
    packed = {name: np.concatenate([part.ravel() for part in parts]) for name, parts in fields}
    return packed | {"sizes": np.array([draws.guess.shape for draws in drawn], np.int64)}


def unpack(packed: dict[str, np.ndarray]) -> list[Draws]:
    """The inverse of ``pack``."""
    drawn, rest = [], dict(packed)
    for n, k in packed["sizes"].tolist():
        shapes, parts = [(k,), (n,), (n,), (n,), (n, k), (n, k), (k, k), (k, k)], []
        for name, shape in zip(Draws._fields, shapes, strict=True):
            part, rest[name] = np.split(rest[name], [np.prod(shape)])
            parts.append(part.reshape(shape))
        drawn.append(Draws(*parts))
    return drawn


def without_chances(rows: np.ndarray) -> list[Draws]:
    """Draws of ``rows`` that no pair can bet on: version 0.2 did not save their probabilities."""
    ones, guess, pairs = np.ones(len(rows)), np.zeros((len(rows), 1)), np.zeros((1, 1))
    draws = Draws(np.array([_NOBODY]), rows, ones, ones, guess, guess, pairs, pairs)
    return [draws] if len(rows) else []


def lacks_chances(drawn: list[Draws]) -> bool:
    """Whether some of the draws were made by ``without_chances``."""
    return any(draws.columns[0] == _NOBODY for draws in drawn)


def keep_if_lost(path: str | os.PathLike[str], new: Arrays) -> None:
    """Copy the file aside, if it is a label race with labels or draws that ``new`` lacks."""
    path = Path(path)
    try:
        with path.open("rb") as file, NpzFile(file) as old:
            if "asked" not in old.files or _goes_on_from(old, new):
                return
    except (OSError, ValueError, EOFError, zipfile.BadZipFile):  # no race is there
        return
    names = (path.with_name(f"{path.name}.{number}.bak") for number in count(1))
    copy = shutil.copy2(path, next(name for name in names if not name.exists()))
    warn(
        f"{path} held labels, or rows asked for, that this race lacks: it is another race, or "
        f"another job has added to it. That file is kept as {copy}, which urace.load reads."
    )


def _goes_on_from(old: Arrays, new: Arrays) -> bool:
    """Whether ``new`` has every draw and correction of ``old``, and has or corrected each label."""
    labels, asked, replaced = old["labels"], old["asked"], old.get("replaced", np.empty((0, 2)))
    rows = np.flatnonzero(labels != UNTOLD)
    if "asked" not in new or len(new["labels"]) != len(labels):
        return not (len(rows) or len(asked))
    changed = rows[labels[rows] != new["labels"][rows]]
    since = set(map(tuple, new["replaced"][len(replaced) :].tolist()))
    return (
        np.array_equal(asked, new["asked"][: len(asked)])
        and np.array_equal(replaced, new["replaced"][: len(replaced)])
        and since.issuperset(zip(changed.tolist(), labels[changed].tolist(), strict=True))
    )
