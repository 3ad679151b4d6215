"""``fit``, for both searches. Everything else that they do is inherited from scikit-learn's."""

import copy
import math
import time
from collections.abc import Iterable
from contextlib import nullcontext
from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import is_classifier
from sklearn.metrics import check_scoring
from sklearn.model_selection import KFold, StratifiedKFold, check_cv
from sklearn.model_selection._search import BaseSearchCV
from sklearn.utils import indexable

from urace._validation import check_number
from urace.display import StatusLine
from urace.search._callbacks import Listeners, with_callbacks
from urace.search._cv_results import cv_results, note_on_ranks, warn_of_losses
from urace.search._evidence import Scoring
from urace.search._fitting import Job
from urace.search._gaps import TRUSTED_ROWS, check_caution
from urace.search._journal import SearchJournal
from urace.search._prefixes import PrefixStore, is_pipeline, order_by_prefix
from urace.search._record import race_record
from urace.search._rounds import find_families
from urace.search._rows import Split
from urace.search._run import SearchRun
from urace.search._screen import Screen
from urace.search._settings import SettingTable
from urace.search._state import SearchState
from urace.search._watch import Watch
from urace.search._workers import start_workers

# What a search learns only under some arguments, and so must not keep from an earlier fit.
_OPTIONAL = ("best_", "refit_time_", "feature_names_in_")


class RacingMixin(BaseSearchCV):
    """Put before one of scikit-learn's searches, it runs that search's settings as a race.

    The checks of arguments, the scorers, the routing of metadata and the pick are those of the
    installed scikit-learn, through the protected methods that its own ``fit`` calls.
    """

    caution: float
    max_seconds: float | None
    progress: bool | str
    # A search that was pickled before these arguments existed finds them here.
    tolerance: float = 0.0
    share: bool = True
    screen: bool = False
    journal: Any = None

    def _settings(self, seed: int | None) -> Iterable[dict[str, Any]]:
        """The settings. ``seed`` stands in for a ``random_state`` of None."""
        raise NotImplementedError

    @with_callbacks
    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Race the settings over the folds, and refit the best.

        Parameters
        ----------
        X : array-like, sparse matrix or DataFrame of shape (n_samples, ...)
        y : array-like of shape (n_samples, ...), optional
        **params
            Passed to the estimator's ``fit``, the scorer and the splitter as ``GridSearchCV``
            passes them: ``groups`` and ``sample_weight``, for instance.

        Returns
        -------
        self
            After Ctrl-C it raises instead, but ``cv_results_`` and ``race_`` hold the work done.
        """
        started = time.monotonic()
        self._check_arguments()
        listeners = Listeners.of(self)
        with listeners.told(X, y, weights=params.get("sample_weight")):
            routed = self._get_routed_params_for_fit(params)
            X, y = indexable(X, y)
            job = self._job(X, y, routed, shares=self.share and not listeners.context)
            with nullcontext() if self.journal is None else SearchJournal(self.journal) as journal:
                seed = journal.seed if journal else None
                splits = self._splits(job, routed.splitter.split, seed)
                run = self._plan(job, splits, seed, started)
                run.may_shuffle = _are_plain_folds(self.cv) and params.get("groups") is None
                if journal:
                    run.waiting = journal.begin(job, self.scoring, splits, run.settings.params)
                    run.replayed = frozenset(run.waiting)
                try:
                    self._race(run, job, splits, journal, listeners)
                except KeyboardInterrupt:
                    run.stopped = "interrupted"
                    if run.state.folds.any():
                        self._learn(run, job, cv_results(run, self.return_train_score), {})
                    raise
            results = cv_results(run, self.return_train_score)
            warn_of_losses(run, results)
            best = self._pick(results, run.metric) if self.refit or not run.metrics else {}
            try:
                if self.refit:
                    refitting = listeners.below("refit-with-best-params")
                    best |= _refit(job, best["best_params_"], refitting)
            except KeyboardInterrupt:
                self._learn(run, job, results, best)
                raise
            self._learn(run, job, results, best)
        if self.verbose > 0:
            print(self.race_.verdict, *self.race_.notes, sep="\n")
        return self

    def _check_arguments(self) -> None:
        self._validate_params()
        check_caution(self.caution)
        check_number("tolerance", self.tolerance)
        if self.max_seconds is not None:
            check_number("max_seconds", self.max_seconds, positive=True)
        for name in ("share", "screen"):
            if not isinstance(getattr(self, name), bool | np.bool_):
                raise ValueError(f"{name} must be True or False; got {getattr(self, name)!r}.")
        for hook in ("_run_search", "_format_results"):
            if self._overrides(hook):
                raise TypeError(
                    f"{type(self).__name__} overrides {hook}, which a race cannot call: it orders "
                    "and records the fits itself. Subclass scikit-learn's search instead."
                )

    def _overrides(self, hook: str) -> bool:
        return not getattr(self, hook).__module__.startswith("sklearn.")

    def _job(self, X: Any, y: Any, routed: Any, shares: bool) -> Job:
        scoring, parts = self.scoring, None
        scorer, _ = self._get_scorers()
        if isinstance(scoring, list | tuple | dict):
            named = scoring if isinstance(scoring, dict) else {name: name for name in scoring}
            parts = {name: check_scoring(self.estimator, each) for name, each in named.items()}
        races = math.isfinite(self.caution) and not self._why_every_score(parts is not None)
        return Job(
            estimator=self.estimator,
            X=X,
            y=y,
            fit_params=dict(routed.estimator.fit),
            score_params=dict(routed.scorer.score),
            scoring=Scoring(scorer, parts, self.refit if isinstance(self.refit, str) else None),
            wants_evidence=races or self.journal is not None,  # a later search may race on it
            wants_train_score=self.return_train_score,
            error_score=self.error_score,
            shares=shares,
            prefixes=PrefixStore() if shares and is_pipeline(self.estimator) else None,
        )

    def _splits(self, job: Job, params: dict[str, Any], seed: int | None) -> list[Split]:
        """Drawn once: a splitter that shuffles without a seed gives other folds each time."""
        splitter = check_cv(self.cv, job.y, classifier=is_classifier(self.estimator))
        if seed is not None and getattr(splitter, "random_state", 0) is None:
            splitter = copy.copy(splitter)
            splitter.random_state = seed
        expected = splitter.get_n_splits(job.X, job.y, **params)
        splits = list(splitter.split(job.X, job.y, **params))
        if len(splits) != expected:
            raise ValueError(
                "cv.split and cv.get_n_splits return inconsistent results. "
                f"Expected {expected} splits, got {len(splits)}."
            )
        return splits

    def _plan(self, job: Job, splits: list[Split], seed: int | None, started: float) -> SearchRun:
        """The search before its first fit."""
        settings, parts = SettingTable(list(self._settings(seed))), job.scoring.parts
        if not (splits and settings):
            raise ValueError("No fits were performed: there are no folds, or no candidates.")
        if job.shares and job.scoring.only_predicts:
            find_families(settings, job.model, job.fit_params)
        sizes = [int(np.sum(t)) if np.asarray(t).dtype == bool else len(t) for _, t in splits]
        least_folds = min(1 + int(np.cumsum(sizes).searchsorted(TRUSTED_ROWS)), len(splits))
        state = SearchState(len(settings), len(splits), float(self.caution), least_folds)
        state.tolerance = float(self.tolerance)
        if self._why_exhaustive(state, parts is not None):
            state.caution = math.inf
        if self.screen and not self._why_every_score(parts is not None):
            # A random search with a time limit is meant to use that time.
            stops = self.max_seconds is None or not hasattr(self, "n_iter")
            state.screen = Screen(settings, state.tolerance, effective_n_jobs(self.n_jobs), stops)
        deadline = started + (math.inf if self.max_seconds is None else self.max_seconds)
        is_timed = math.isfinite(deadline)
        order = settings.spread if is_timed else order_by_prefix(self.estimator, settings.codes)
        run = SearchRun(state, settings, order, self._raced_among, self.error_score, deadline)
        if parts is not None:
            run.name_metrics(list(parts))
        return run

    def _race(
        self,
        run: SearchRun,
        job: Job,
        splits: list[Split],
        journal: SearchJournal | None,
        listeners: Listeners,
    ) -> None:
        settings, most = run.settings, run.state.scores.size
        if self.verbose > 0:
            print(
                f"Racing {len(settings)} candidates over {len(splits)} folds, "
                f"in at most {most} fits"
            )
        fits = listeners.below("search", max_subtasks=most, sequential_subtasks=False)
        with (
            fits.told(),
            StatusLine(self.progress) as line,
            start_workers(job, settings, splits, self.n_jobs, self.pre_dispatch, fits) as workers,
        ):
            watch = Watch(run, line, self.verbose)
            for tasks in run.rounds():
                watch.round(tasks)
                for task in run.play(tasks, workers, journal.record if journal else lambda _: None):
                    watch.task(task)

    def _raced_among(self, metrics: list[str]) -> str | None:
        """Which of several metrics picks the best setting, if one does."""
        self._check_refit_for_multimetric(metrics)
        return self.refit if isinstance(self.refit, str) else None

    def _why_every_score(self, several_metrics: bool) -> str | None:
        """Why the pick needs every setting's every score, if it does."""
        if callable(self.refit):
            return "refit is a callable, which may read any score"
        if self._overrides("_select_best_index"):
            return "_select_best_index is overridden, and may read any score"
        if several_metrics and not self.refit:
            return "refit names none of the metrics to race on"
        return None

    def _why_exhaustive(self, state: SearchState, several_metrics: bool) -> str | None:
        """Why every setting that is tried runs every fold, if it does."""
        if math.isinf(self.caution):
            return "caution is infinite"
        if why := self._why_every_score(several_metrics):
            return why
        if state.n_folds == 1:
            return "there is only one split"
        if state.least_folds == state.n_folds:
            return f"no setting may rest on fewer than {TRUSTED_ROWS} test rows"
        return None

    def _pick(self, results: dict[str, Any], metric: str | None) -> dict[str, Any]:
        index = self._select_best_index(self.refit, metric or "score", results)
        best = {"best_index_": index, "best_params_": results["params"][index]}
        if not callable(self.refit):
            best["best_score_"] = results[f"mean_test_{metric or 'score'}"][index]
        return best

    def _learn(
        self, run: SearchRun, job: Job, results: dict[str, Any], best: dict[str, Any]
    ) -> None:
        """Set the fitted attributes, all at once: a search that fails stays as it was."""
        several = run.metrics is not None
        named = self.scoring if isinstance(self.scoring, str) else "score"
        race = race_record(
            run,
            picked=best.get("best_index_"),
            metric=run.metric or (run.metrics or [named])[0],
            why_exhaustive=self._why_exhaustive(run.state, several),
            note=note_on_ranks(results),
        )
        for name in [name for name in vars(self) if name.startswith(_OPTIONAL)]:
            delattr(self, name)
        self.__dict__.update(best)
        self.multimetric_ = several
        self.scorer_ = job.scoring.parts or job.scoring.scorer
        self.n_splits_ = run.state.n_folds
        self.cv_results_ = results
        self.race_ = race


def _are_plain_folds(cv: Any) -> bool:
    splitter = check_cv(cv)
    return type(splitter) in (KFold, StratifiedKFold) and not splitter.shuffle


def _refit(job: Job, setting: dict[str, Any], listeners: Listeners) -> dict[str, Any]:
    model = job.model(setting)
    start = time.perf_counter()
    with listeners.told(job.X, job.y, model=model, weights=job.fit_params.get("sample_weight")):
        model.fit(*((job.X,) if job.y is None else (job.X, job.y)), **job.fit_params)
    learned = {"best_estimator_": model, "refit_time_": time.perf_counter() - start}
    if hasattr(model, "feature_names_in_"):
        learned["feature_names_in_"] = model.feature_names_in_
    return learned
