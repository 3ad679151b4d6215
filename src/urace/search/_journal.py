"""A search's journal: JSON Lines, with each fit's outcome on disk as soon as it is known."""

import os
from collections import defaultdict
from typing import Any

import cloudpickle
import numpy as np

from urace._files import Entry, JournalFile
from urace._validation import warn
from urace.search import _digest_1
from urace.search._digest import Digest, by_name
from urace.search._fitting import Job
from urace.search._prefixes import last_step
from urace.search._rows import Split
from urace.search._run import FitOutcome, Outcomes
from urace.search._state import FoldTask
from urace.search.sketch import decode, encode

_DIFFERENCES = {
    "data": "other data, or other arguments of fit",
    "folds": "other folds",
    "scoring": "another scoring, or another metric to refit by",
    "estimator": "another base estimator",
}


class SearchJournal(JournalFile):
    """A header that says which search this is, and then a line for each fit that succeeded.

    A file that it refuses is left untouched. ``seed`` stands in for a ``random_state`` of None, so
    that the same script draws the same settings and folds again.
    """

    MARK, FORMAT = "urace_search_journal", 2
    WORK = "fit will be run"
    IN_USE = (
        "Another search is using the journal {}. Wait for it to end, or give this search a journal "
        "of its own."
    )
    FOREIGN = "{} is not the journal of a urace search. Give journal= a new file."

    def __init__(self, path: Any) -> None:
        if not isinstance(path, str | os.PathLike):
            raise TypeError(f"journal must be a file's path, or None; got {path!r}.")
        super().__init__(path)
        self._keys: dict[int, str] = {}  # the digest of each setting that has one of its own
        self._pending: list[Entry] = []  # to be written before the next fit

    def _load(self) -> None:
        kinds = type(self._header.get("seed")), type(self._header.get("versions", {}))
        if self._header and kinds != (int, dict):
            raise ValueError(self.FOREIGN.format(self._path))
        self.seed = self._header.get("seed", np.random.randint(2**31))  # noqa: NPY002

    def begin(
        self, job: Job, scoring: Any, splits: list[Split], settings: list[dict[str, Any]]
    ) -> Outcomes:
        """Check that the journal is of this search, and return what it has of these settings."""
        noted = Digest()
        digest = _digest_1.digest if self._header.get(self.MARK) == 1 else noted
        scoring = by_name(scoring) if isinstance(scoring, dict) else scoring
        try:
            digests = {
                "data": digest([job.X, job.y, by_name(job.fit_params), by_name(job.score_params)]),
                "folds": digest([[np.asarray(rows) for rows in split] for split in splits]),
                "scoring": digest([scoring, job.scoring.metric]),
                "estimator": digest(job.estimator),
            }
            keys = [digest(by_name(setting)) for setting in settings]
        except Exception as error:
            raise TypeError(
                "A journal must recognise the data, the estimator, the scorer and the settings in "
                f"a later run, but one of them holds something that cannot be saved: {error}"
            ) from error
        for part, difference in _DIFFERENCES.items():
            if self._header and self._header.get(part) != digests[part]:
                raise ValueError(
                    f"The journal {self._path} was kept for {difference}, so its scores do not "
                    "hold for this search. Give journal= a new file."
                )
        self._keys = _unambiguous(keys, settings)
        past, versions = self._read_fits(self._boosted_in_format_1(job, settings))
        if past:
            self._warn(noted, versions)
        self._open(seed=self.seed, **digests, versions=noted.versions)
        if self._header and digest is noted and not noted.versions.items() <= versions:
            self._pending = [{"versions": noted.versions}]
        return {
            FoldTask(setting, fold): outcome
            for setting, key in self._keys.items()
            for fold, outcome in past.get(key, {}).items()
            if outcome.train is not None or not job.wants_train_score
        }

    def _boosted_in_format_1(self, job: Job, settings: list[dict[str, Any]]) -> set[str]:
        """The keys of settings that 0.2 may have read wrongly from a fit with more rounds.

        It did not check the fitted model, which only scikit-learn's own ensembles can do without.
        """
        if self._header.get(self.MARK) != 1:
            return set()
        models = {key: last_step(job.model(settings[at]))[1] for at, key in self._keys.items()}
        return {key for key in models if not type(models[key]).__module__.startswith("sklearn.")}

    def _read_fits(
        self, doubted: set[str]
    ) -> tuple[dict[str, dict[int, FitOutcome]], set[tuple[str, str]]]:
        """The outcomes by setting and fold, and each (library, version) that found some of them.

        Of a ``doubted`` setting, a shared outcome counts only if it is marked as checked.
        """
        past: dict[str, dict[int, FitOutcome]] = defaultdict(dict)
        versions = {*self._header.get("versions", {}).items()}

        def take(entry: Any) -> bool:
            try:
                if "versions" in entry:
                    versions.update(dict(entry["versions"]).items())
                elif not (entry["shared"] and entry["setting"] in doubted) or "checked" in entry:
                    past[entry["setting"]][int(entry["fold"])] = _outcome(entry)
            except (ValueError, LookupError, TypeError):
                return False
            return True

        self._read(take)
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
            warn(
                f"The search goes on from the journal {self._path}, but {'; '.join(doubts)}. If "
                "that changes the scores, give journal= a new file."
            )

    def record(self, outcomes: Outcomes) -> None:
        """Keep these outcomes. A failure is not kept, since its cause may pass."""
        checked = {"checked": True} if self._header.get(self.MARK) == 1 else {}
        fits = [
            {"setting": self._keys[setting], "fold": fold, **_entry(outcome), **checked}
            for (setting, fold), outcome in outcomes.items()
            if setting in self._keys and outcome.fit_error is None and not outcome.score_errors
        ]
        self._append([*self._pending, *fits])
        self._pending = []


def _unambiguous(keys: list[str], settings: list[dict[str, Any]]) -> dict[int, str]:
    """The keys by setting, without any that settings which differ have in common."""
    alike = defaultdict(list)
    for key, setting in zip(keys, settings, strict=True):
        alike[key].append(setting)
    ambiguous = {key for key, group in alike.items() if len(group) > 1 and _may_differ(group)}
    if indices := [index for index, key in enumerate(keys) if key in ambiguous]:
        warn(
            f"The journal cannot tell some settings apart (indices {indices} of cv_results_), so "
            "their fits are not kept, and will be run again by a later search."
        )
    return {index: key for index, key in enumerate(keys) if key not in ambiguous}


def _may_differ(settings: list[dict[str, Any]]) -> bool:
    try:
        return len({tuple(map(cloudpickle.dumps, by_name(each).values())) for each in settings}) > 1
    except Exception:  # to pickle a user's object may raise anything
        return True


# The keys of these two functions are the saved format.
def _entry(outcome: FitOutcome) -> Entry:
    return {
        "test": _as_json(outcome.test),
        "train": _as_json(outcome.train),
        "seconds": [outcome.fit_time, outcome.score_time, outcome.seconds],
        "shared": outcome.shared,
        "sketch": encode(outcome.sketch),
    }


def _outcome(entry: Entry) -> FitOutcome:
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
