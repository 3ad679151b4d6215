"""One writer at a time for a saved file, and a way to replace it whole."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from filelock import BaseFileLock, FileLock


def hidden_beside(path: Path, ending: str) -> Path:
    """A hidden name that belongs to ``path``. It is short, however long that file's name is."""
    target = Path(os.path.realpath(path))
    digest = hashlib.sha256(os.fsencode(target.name)).hexdigest()[:16]
    return target.with_name(f".urace-{digest}.{ending}")


def lock_beside(path: Path, wait: bool) -> BaseFileLock:
    """A lock that ends with its process. Unless it may ``wait``, it raises ``filelock.Timeout``."""
    return FileLock(hidden_beside(path, "lock"), timeout=-1 if wait else 0)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of ``path`` in one step, if the body ends well. Hold the lock."""
    target, draft = Path(os.path.realpath(path)), hidden_beside(path, "draft")
    draft.unlink(missing_ok=True)  # left by a writer that was killed
    try:
        with draft.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            draft.chmod(target.stat().st_mode)
        os.replace(draft, target)
    finally:
        draft.unlink(missing_ok=True)
