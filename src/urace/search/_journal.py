"""A search's journal: JSON Lines, with each fit's outcome on disk as soon as it is known."""

import json
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import filelock
import numpy as np

from urace._files import lock_beside
from urace.search import _digest_1
from urace.search._cv_results import CALLER
from urace.search._digest import Digest, by_name
from urace.search._fitting import FitOutcome, Job
from urace.search._rows import Split
from urace.search._state import FoldTask
from urace.search.sketch import decode, encode

FORMAT = 2
_MARK = "urace_search_journal"
_ADVICE = {
    "data": "other data, or other arguments of fit",
    "folds": "other folds",
    "scoring": "another scoring, or another metric to refit by",
    "estimator": "another base estimator",
}


@contextmanager
def open_journal(path: Any) -> Iterator["SearchJournal | None"]:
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
        yield SearchJournal(path, file)


class SearchJournal:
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
        self._news: list[dict[str, Any]] = []  # to be written before the next fit
        self.seed = self._header.get("seed", np.random.randint(2**31))  # noqa: NPY002

    def _read_header(self, content: bytes) -> dict[str, Any]:
        opening = f'{{"{_MARK}"'.encode()
        if not self._lines and opening.startswith(content.rstrip(b"\0")[: len(opening)]):
            return {}
        try:
            header = json.loads(self._lines[0])
            is_newer = header[_MARK] > FORMAT
            kinds = type(header.get("seed")), type(header.get("versions", {}))
            if not (is_newer or kinds == (int, dict)):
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
    ) -> dict[FoldTask, FitOutcome]:
        """Check that the journal is of this search, and return what it has of these settings."""
        noted = Digest()
        digest = _digest_1.digest if self._header.get(_MARK) == 1 else noted
        scoring = by_name(scoring) if isinstance(scoring, dict) else scoring
        try:
            digests = {
                "data": digest([job.X, job.y, by_name(job.fit_params), by_name(job.score_params)]),
                "folds": digest([[np.asarray(rows) for rows in split] for split in splits]),
                "scoring": digest([scoring, job.scoring.metric]),
                "estimator": digest(job.estimator),
            }
            self._keys = [digest(by_name(setting)) for setting in settings]
        except Exception as error:
            raise TypeError(
                "A journal must recognise the data, the estimator, the scorer and the settings in "
                f"a later run, but one of them holds something that cannot be saved: {error}"
            ) from error
        for part, difference in _ADVICE.items():
            if self._header and self._header.get(part) != digests[part]:
                raise ValueError(
                    f"The journal {self._path} was kept for {difference}, so its scores do not "
                    "hold for this search. Give journal= a new file."
                )
        past, versions = self._read_fits()
        if past:
            self._warn(noted, versions)
        self._file.truncate(self._whole)
        if not self._header:
            self._append(
                [{_MARK: FORMAT, "seed": self.seed, **digests, "versions": noted.versions}]
            )
        elif digest is noted and not noted.versions.items() <= versions:
            self._news = [{"versions": noted.versions}]
        return {
            FoldTask(setting, fold): outcome
            for setting, key in enumerate(self._keys)
            for fold, outcome in past.get(key, {}).items()
            if outcome.train is not None or not job.wants_train_score
        }

    def _read_fits(self) -> tuple[dict[str, dict[int, FitOutcome]], set[tuple[str, str]]]:
        """The outcomes by setting and fold, and each (library, version) that found some of them."""
        past: dict[str, dict[int, FitOutcome]] = {}
        versions = {*self._header.get("versions", {}).items()}
        for number, line in enumerate(self._lines[1:], 2):
            try:
                if not line.strip():
                    continue
                if "versions" in (entry := json.loads(line)):
                    versions |= {*dict(entry["versions"]).items()}
                else:
                    past.setdefault(entry["setting"], {})[int(entry["fold"])] = _outcome(entry)
            except (ValueError, LookupError, TypeError):
                raise ValueError(
                    f"Line {number} of the journal {self._path} is damaged. Remove that line, and "
                    "only its fit will be run again."
                ) from None
        return past, versions

    def _warn(self, noted: Digest, versions: set[tuple[str, str]]) -> None:
        """Of what may have changed the scores, though the digests agree."""
        doubts = [
            f"it was kept under {name} {version}, and this is {noted.versions[name]}"
            for name, version in sorted(versions)
            if noted.versions.get(name, version) != version
        ]
        doubts += [
            f"the source of the function {name} was not found, so a change in it may go unseen"
            for name in sorted(noted.unread)
        ]
        if doubts:
            warnings.warn(
                f"The search goes on from the journal {self._path}, but {'; '.join(doubts)}. If "
                "that changes the scores, give journal= a new file.",
                stacklevel=CALLER + 1,
            )

    def record(self, outcomes: dict[FoldTask, FitOutcome]) -> None:
        """Keep these outcomes. A failure is not kept, since its cause may pass."""
        fits = [
            {"setting": self._keys[setting], "fold": fold, **_entry(outcome)}
            for (setting, fold), outcome in outcomes.items()
            if outcome.fit_error is None and not outcome.score_errors
        ]
        self._append([*self._news, *fits])
        self._news = []

    def _append(self, entries: list[dict[str, Any]]) -> None:
        self._file.write("".join(json.dumps(entry) + "\n" for entry in entries).encode())
        self._file.flush()
        os.fsync(self._file.fileno())


# The keys of these two functions are the saved format.
def _entry(outcome: FitOutcome) -> dict[str, Any]:
    return {
        "test": _as_json(outcome.test),
        "train": _as_json(outcome.train),
        "seconds": [outcome.fit_time, outcome.score_time, outcome.seconds],
        "shared": outcome.shared,
        "sketch": encode(outcome.sketch),
    }


def _outcome(entry: dict[str, Any]) -> FitOutcome:
    fit_time, score_time, seconds = map(float, entry["seconds"])
    train = None if entry["train"] is None else _from_json(entry["train"])
    scores = _from_json(entry["test"]), train, decode(entry["sketch"])
    return FitOutcome(*scores, fit_time, score_time, seconds=seconds, shared=bool(entry["shared"]))


def _as_json(scores: Any) -> Any:
    """JSON has no NaN and no infinities, so those are written as text."""
    if isinstance(scores, dict):
        return {name: _as_json(score) for name, score in scores.items()}
    return scores if scores is None or np.isfinite(scores) else str(scores)


def _from_json(scores: Any) -> Any:
    if isinstance(scores, dict):
        return {name: float(score) for name, score in scores.items()}
    return float(scores)
