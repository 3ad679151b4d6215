"""A search's journal: JSON Lines, with each fit's outcome on disk as soon as it is known."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from typing import Any

import cloudpickle
import numpy as np

from urace._files import Entry, JournalFile
from urace._validation import warn
from urace.search import _digest_1
from urace.search._digest import Digest, by_name
from urace.search._run import FitOutcome, Keeper, Outcomes
from urace.search._scores import FoldTask
from urace.search._space import Point, Setting
from urace.search._values import identity
from urace.search.sketch import decode, encode

NEVER_ENDED = (
    "Two earlier runs were killed while this was running, so it was not run again. To retry it, "
    'remove the lines of the journal that begin {"started".'
)


class SearchJournal(JournalFile, Keeper):
    """A header that says which search this is, then a line for each proposal and each sound fit.

    A file that it refuses is left untouched. ``seed`` stands in for a ``random_state`` of None, so
    that the same script draws the same settings and folds again.

    Attributes
    ----------
    needs_train : whether an outcome is of use only with its train scores
    is_doubted : whether urace 0.2 may have read a setting wrongly from a fit with more rounds
    """

    needs_train = False
    is_doubted: Callable[[Setting], bool] = staticmethod(lambda setting: False)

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
        self._alike: dict[str, list[Setting]] = defaultdict(list)  # the settings by their digest
        self._fits: dict[str, list[tuple[int, FitOutcome, bool]]] = defaultdict(list)
        self._points: dict[str, Point] = {}  # by the digest of each one's first setting
        self._starts: dict[str, Counter[int]] = defaultdict(Counter)  # by fold, with no end
        self._started: set[FoldTask] = set()  # in this run, and still in flight
        self._pending: list[Entry] = []  # to be written before the next fit

    def _load(self) -> None:
        kinds = type(self._header.get("seed")), type(self._header.get("versions", {}))
        if self._header and kinds != (int, dict):
            raise ValueError(self.FOREIGN.format(self._path))
        self.seed = self._header.get("seed", np.random.randint(2**31))  # noqa: NPY002

    def begin(self, parts: dict[str, tuple[Any, str]], values: Iterable[Any]) -> None:
        """Check that the journal is of this search, and read it.

        ``parts`` has, by the header's key, what the scores depend on, and what to call a change in
        it. ``values`` are those that the settings may hold, as far as they are known.
        """
        noted = Digest()
        self._digest = _digest_1.digest if self._header.get(self.MARK) == 1 else noted
        try:
            digests = {name: self._digest(part) for name, (part, _) in parts.items()}
            self._digest(list({identity(value): value for value in values}.values()))
        except Exception as error:
            raise TypeError(
                "A journal must recognise the data, the estimator, the scorer and the settings in "
                f"a later run, but one of them holds something that cannot be saved: {error}"
            ) from error
        for name, (_, difference) in parts.items():
            if self._header and self._header.get(name) != digests[name]:
                raise ValueError(
                    f"The journal {self._path} was kept for {difference}, so its scores do not "
                    "hold for this search. Give journal= a new file."
                )
        versions = self._read_lines()
        if self._fits:
            self._warn(noted, versions)
        self._open(seed=self.seed, **digests, versions=noted.versions)
        if self._header and self._digest is noted and not noted.versions.items() <= versions:
            self._pending = [{"versions": noted.versions}]

    def _read_lines(self) -> set[tuple[str, str]]:
        """Take in the fits and the proposals. Return each (library, version) that found some."""
        versions = {*self._header.get("versions", {}).items()}
        is_old = self._header.get(self.MARK) == 1

        def take(entry: Any) -> bool:
            try:
                if "versions" in entry:
                    versions.update(dict(entry["versions"]).items())
                elif "point" in entry:
                    self._points[entry["setting"]] = dict(entry["point"])
                elif "started" in entry:
                    self._starts[entry["started"]][int(entry["fold"])] += 1
                elif "ended" in entry:
                    del self._starts[entry["ended"]][int(entry["fold"])]
                else:
                    unchecked = is_old and entry["shared"] and "checked" not in entry
                    fit = int(entry["fold"]), _outcome(entry), unchecked
                    self._fits[entry["setting"]].append(fit)
                    del self._starts[entry["setting"]][fit[0]]
            except (ValueError, LookupError, TypeError):
                return False
            return True

        self._read(take)
        return versions

    def past(self, settings: dict[int, Setting]) -> Outcomes:
        keys = {index: self._key_of(setting) for index, setting in settings.items()}
        for index, key in keys.items():
            self._alike[key].append(settings[index])
        ambiguous = {key for key in {*keys.values()} if _may_differ(self._alike[key])}
        if indices := [index for index, key in keys.items() if key in ambiguous]:
            warn(
                f"The journal cannot tell some settings apart (indices {indices} of cv_results_), "
                "so their fits are not kept, and will be run again by a later search."
            )
        keys = {index: key for index, key in keys.items() if key not in ambiguous}
        self._keys |= keys
        never_ended = {
            FoldTask(index, fold): FitOutcome(None, None, None, 0.0, 0.0, NEVER_ENDED)
            for index, key in keys.items()
            for fold, starts in self._starts[key].items()
            if starts > 1
        }
        return never_ended | {
            FoldTask(index, fold): outcome
            for index, key in keys.items()
            for fold, outcome, unchecked in self._fits.get(key, ())
            if not (unchecked and self.is_doubted(settings[index]))
            and (outcome.train is not None or not self.needs_train)
        }

    def points(self) -> list[tuple[Point, Callable[[Setting], bool]]]:
        def test_for(key: str) -> Callable[[Setting], bool]:
            return lambda setting: self._key_of(setting) == key

        return [(point, test_for(key)) for key, point in self._points.items()]

    def record_point(self, point: Point, setting: int) -> None:
        if setting in self._keys:
            self._append([{"point": point, "setting": self._keys[setting]}])

    def record_start(self, task: FoldTask) -> None:
        if task.setting in self._keys:
            self._started.add(task)
            self._append([{"started": self._keys[task.setting], "fold": task.fold}])

    def __exit__(self, *error: object) -> None:
        """An end that gets here, as Ctrl-C does, is not the fault of the fits in flight."""
        try:
            if self._started:
                self._append(self._ends_of([*self._started]))
        finally:
            super().__exit__(*error)

    def _ends_of(self, tasks: list[FoldTask]) -> list[Entry]:
        return [{"ended": self._keys[task.setting], "fold": task.fold} for task in tasks]

    def _key_of(self, setting: Setting) -> str:
        return self._digest(by_name(setting))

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
        """Keep these outcomes. A failure is run again, since its cause may pass."""
        checked = {"checked": True} if self._header.get(self.MARK) == 1 else {}
        fits = [
            {"setting": self._keys[setting], "fold": fold, **_entry(outcome), **checked}
            for (setting, fold), outcome in outcomes.items()
            if setting in self._keys and _is_sound(outcome)
        ]
        failed = [task for task in self._started & outcomes.keys() if not _is_sound(outcomes[task])]
        self._started -= outcomes.keys()
        self._append([*self._pending, *fits, *self._ends_of(failed)])
        self._pending = []


def _is_sound(outcome: FitOutcome) -> bool:
    return outcome.fit_error is None and not outcome.score_errors


def _may_differ(settings: list[Setting]) -> bool:
    if len(settings) == 1:
        return False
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
