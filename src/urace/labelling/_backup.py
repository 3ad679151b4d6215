"""Labels cost people's time, so no save destroys any that it does not hold itself."""

import os
import shutil
import zipfile
from collections.abc import Mapping
from itertools import count
from pathlib import Path

import numpy as np
from numpy.lib.npyio import NpzFile

from urace._validation.warn import warn
from urace.labelling._outcomes import UNTOLD

Arrays = Mapping[str, np.ndarray]


def keep_if_lost(path: str | os.PathLike[str], new: Arrays) -> None:
    """Copy the file aside, if it is a label race with work in it that the race ``new`` lacks."""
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
