"""One writer at a time for a saved file, among threads and processes."""

import hashlib
import os
from pathlib import Path

from filelock import BaseFileLock, FileLock


def hidden_beside(path: Path, ending: str) -> Path:
    """A hidden name that belongs to ``path``. It is short, however long that file's name is."""
    target = Path(os.path.realpath(path))
    digest = hashlib.sha256(os.fsencode(target.name)).hexdigest()[:16]
    return target.with_name(f".urace-{digest}.{ending}")


def lock_beside(path: Path, wait: bool) -> BaseFileLock:
    """A lock that ends with its process. Unless it may ``wait``, it raises ``filelock.Timeout``."""
    return FileLock(hidden_beside(path, "lock"), timeout=-1 if wait else 0)
