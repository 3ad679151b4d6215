"""A search's journal: JSON Lines, with each fit's outcome on disk as soon as it is known."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import filelock
import numpy as np

from urace.search._digest import digest
from urace.search._fitting import Job, Outcome
from urace.search._rows import Split
from urace.search._sketch import decode, encode
from urace.search._state import Task
from urace.storage._lock import lock_beside

FORMAT = 1
_MARK = "urace_search_journal"
_ADVICE = {
    "data": "other data, or other arguments of fit",
    "folds": "other folds",
    "scoring": "another scoring, or another metric to refit by",
    "estimator": "another base estimator",
}


@contextmanager
def open_journal(path: Any) -> Iterator["Journal | None"]:
    """The journal at ``path``, for this process alone; None where ``path`` is None."""
    if path is None:
        yield None
        return
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"journal must be a file's path, or None; got {path!r}.")
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        lock = lock_beside(path, wait=False).acquire()
    except filelock.Timeout:
        raise RuntimeError(
            f"Another search is using the journal {path}. Wait for it to end, or give this search "
            "a journal of its own."
        ) from None
    with lock, path.open("a+b") as file:
        yield Journal(path, file)


class Journal:
    """A header that says which search this is, and then a line for each fit that succeeded.

    A file that it refuses is left untouched. ``seed`` stands in for a ``random_state`` of None, so
    that the same script draws the same settings and folds again.
    """

    def __init__(self, path: Path, file: BinaryIO) -> None:
        self._path, self._file = path, file
        file.seek(0)
        content = file.read()
        # What follows the last end of a line was cut short by a kill.
        self._whole = max(content.rfind(b"\n"), content.rfind(b"\r")) + 1
        self._lines = content[: self._whole].splitlines()
        self._header = self._read_header(content)
        self._keys: list[str] = []
        self.seed = self._header.get("seed", np.random.randint(2**31))  # noqa: NPY002

    def _read_header(self, content: bytes) -> dict[str, Any]:
        opening = f'{{"{_MARK}"'.encode()
        if not self._lines and opening.startswith(content.rstrip(b"\0")[: len(opening)]):
            return {}
        try:
            header = json.loads(self._lines[0])
            is_newer = header[_MARK] > FORMAT
            if not (is_newer or isinstance(header["seed"], int)):
                raise TypeError
        except (ValueError, LookupError, TypeError):
            raise ValueError(
                f"{self._path} is not the journal of a urace search. Give journal= a new file."
            ) from None
        if is_newer:
            raise ValueError(
                f"The journal {self._path} has format {header[_MARK]}, from a newer urace. "
                f"This one reads up to format {FORMAT}: upgrade it."
            )
        return dict(header)

    def begin(
        self, job: Job, scoring: Any, splits: list[Split], settings: list[dict[str, Any]]
    ) -> dict[Task, Outcome]:
        """Check that the journal is of this search, and return what it has of these settings."""
        digests = {
            "data": digest([job.X, job.y, job.fit_params, job.score_params]),
            "folds": digest([[np.asarray(rows) for rows in split] for split in splits]),
            "scoring": digest([scoring, job.scoring.metric]),
            "estimator": digest(job.estimator),
        }
        for part, difference in _ADVICE.items():
            if self._header and self._header.get(part) != digests[part]:
                raise ValueError(
                    f"The journal {self._path} was kept for {difference}, so its scores do not "
                    "hold for this search. Give journal= a new file."
                )
        self._keys = [digest(setting) for setting in settings]
        past: dict[str, dict[int, Outcome]] = {}
        for number, line in enumerate(self._lines[1:], 2):
            try:
                if line.strip():
                    entry = json.loads(line)
                    past.setdefault(entry["setting"], {})[int(entry["fold"])] = _outcome(entry)
            except (ValueError, LookupError, TypeError):
                raise ValueError(
                    f"Line {number} of the journal {self._path} is damaged. Remove that line, and "
                    "only its fit will be run again."
                ) from None
        self._file.truncate(self._whole)
        if not self._header:
            self._append([{_MARK: FORMAT, "seed": self.seed, **digests}])
        return {
            Task(setting, fold): outcome
            for setting, key in enumerate(self._keys)
            for fold, outcome in past.get(key, {}).items()
            if outcome.train is not None or not job.wants_train_score
        }

    def record(self, outcomes: dict[Task, Outcome]) -> None:
        """Keep these outcomes. A failure is not kept, since its cause may pass."""
        self._append(
            [
                {"setting": self._keys[setting], "fold": fold, **_entry(outcome)}
                for (setting, fold), outcome in outcomes.items()
                if outcome.fit_error is None and not outcome.score_errors
            ]
        )

    def _append(self, entries: list[dict[str, Any]]) -> None:
        self._file.write("".join(json.dumps(entry) + "\n" for entry in entries).encode())
        self._file.flush()
        os.fsync(self._file.fileno())


# The keys of these two functions are the saved format.
def _entry(outcome: Outcome) -> dict[str, Any]:
    return {
        "test": _as_json(outcome.test),
        "train": _as_json(outcome.train),
        "seconds": [outcome.fit_time, outcome.score_time, outcome.seconds],
        "shared": outcome.shared,
        "sketch": encode(outcome.sketch),
    }


def _outcome(entry: dict[str, Any]) -> Outcome:
    fit_time, score_time, seconds = map(float, entry["seconds"])
    train = None if entry["train"] is None else _from_json(entry["train"])
    scores = _from_json(entry["test"]), train, decode(entry["sketch"])
    return Outcome(*scores, fit_time, score_time, seconds=seconds, shared=bool(entry["shared"]))


def _as_json(scores: Any) -> Any:
    """JSON has no NaN and no infinities, so those are written as text."""
    if isinstance(scores, dict):
        return {name: _as_json(score) for name, score in scores.items()}
    return scores if scores is None or np.isfinite(scores) else str(scores)


def _from_json(scores: Any) -> Any:
    if isinstance(scores, dict):
        return {name: float(score) for name, score in scores.items()}
    return float(scores)
