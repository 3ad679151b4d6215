"""A saved race: one ZIP file of JSON and numeric arrays."""

import json
import os
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from urace._files._lock import lock_beside, replacing
from urace._version import __version__

FORMAT = 3
_FACTS = "urace.json"


def write_state(path: str | os.PathLike[str], snapshot: Callable[[], tuple[Any, Any]]) -> None:
    """Replace the file in one step, with a snapshot taken once no other writer is at work."""
    target = Path(os.path.realpath(path))
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot save {path}: there is no folder {target.parent}.")
    with lock_beside(target, wait=True):
        _write(target, *snapshot())


def _write(target: Path, facts: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
    with replacing(target) as file, zipfile.ZipFile(file, "w") as archive:
        header = {"format": FORMAT, "written_by": __version__}
        archive.writestr(_FACTS, json.dumps({**header, **facts}, indent=1))
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.asarray(array), allow_pickle=False)


def read_state(path: str | os.PathLike[str], revive: Callable[..., Any]) -> Any:
    """What ``revive`` makes of a file's facts and arrays."""
    damaged = f"{path} is a saved race, but is cut short or damaged. Use an earlier copy."
    foreign = f"{path} is not a race saved by urace.save."
    with open(path, "rb") as file:
        is_ours = _FACTS.encode() in file.read(64)
        try:
            with zipfile.ZipFile(file) as archive:
                is_ours = is_ours or _FACTS in archive.namelist()
                facts = json.loads(archive.read(_FACTS))
                version = int(facts["format"])
                arrays = _arrays(archive) if version <= FORMAT else {}
        except _DAMAGE as error:
            raise ValueError(damaged if is_ours else foreign) from error
    if version > FORMAT:
        raise ValueError(
            f"{path} has format {version}, from a newer urace ({facts.get('written_by')}). "
            f"This one ({__version__}) reads up to format {FORMAT}: upgrade it."
        )
    try:
        return revive(facts, arrays)
    except (LookupError, TypeError) as error:
        raise ValueError(damaged) from error


# What zipfile and numpy raise on bytes that are not what they should be.
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    OSError,
    EOFError,
    LookupError,
    TypeError,
    ValueError,
    RuntimeError,
)


def _arrays(archive: zipfile.ZipFile) -> dict[str, Any]:
    if (name := archive.testzip()) is not None:
        raise zipfile.BadZipFile(f"{name} fails its checksum")
    arrays = {}
    for name in archive.namelist():
        if name.endswith(".npy"):
            with archive.open(name) as member:
                arrays[name[:-4]] = np.lib.format.read_array(member, allow_pickle=False)
    return arrays
