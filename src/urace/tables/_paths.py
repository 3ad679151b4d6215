"""From the paths that the user gave to files, each with a short name."""

import glob
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from urace.tables._table import FileError, about_file
from urace.tables.logs import is_summary

_SUFFIX = re.compile(
    r"\.(csv|tsv|parquet|xlsx?|ods|jsonl?|ndjson|eval)(\.(gz|bz2|xz|zip))?$", re.IGNORECASE
)
_INDEXES = {"logs.json", "listing.json", "eval-set.json"}  # which Inspect keeps beside its logs


def matching(paths: Iterable[str]) -> list[str]:
    """The paths, with ``*`` and ``?`` expanded, which the shells of Windows leave to a program."""
    found = []
    for path in paths:
        is_pattern = re.search(r"[*?]", path) and not os.path.lexists(path)
        files = sorted(glob.glob(path.replace("[", "[[]"))) if is_pattern else []
        found += files or [path]
    return found


def expand(paths: Sequence[str]) -> list[str]:
    """The paths, with each folder replaced by the tables and logs in it and below it."""
    files: list[str] = []
    for path in paths:
        found = [path]
        if os.path.isdir(path):
            inside = sorted(Path(path).rglob("*"))
            found = [str(file) for file in inside if _is_wanted(file, Path(path))]
        with about_file(path):
            if not found:
                raise FileError("it cannot be read: it is a folder with no table or log in it.")
            if {*map(os.path.realpath, found)} & {*map(os.path.realpath, files)}:
                raise FileError("it is named twice.")
        files += found
    return files


def _is_wanted(file: Path, folder: Path) -> bool:
    is_hidden = any(part.startswith((".", "~$", "__")) for part in file.relative_to(folder).parts)
    is_data = file.is_file() and _SUFFIX.search(file.name) and file.name not in _INDEXES
    return bool(is_data and not is_hidden and not is_summary(file))


def short_names(files: Sequence[str]) -> list[str]:
    """Each file's stem; or if two share one, its folder's name, or as much as tells them apart."""
    paths = [Path(os.path.abspath(file)) for file in files]
    stems = [Path(_SUFFIX.sub(".x", path.name)).stem for path in paths]
    folders = [path.parent.name for path in paths]
    both = [f"{folder}/{stem}" for folder, stem in zip(folders, stems, strict=True)]
    choices = [stems, folders, [path.name for path in paths], both]
    return next((names for names in choices if len(set(names)) == len(files)), list(files))
