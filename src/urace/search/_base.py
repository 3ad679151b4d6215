"""``fit``, for both searches. Everything else that they do is inherited from scikit-learn's."""

import math
import time
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from sklearn.base import is_classifier
from sklearn.metrics import check_scoring
from sklearn.model_selection import check_cv
from sklearn.model_selection._search import BaseSearchCV
from sklearn.utils import indexable

from urace._validation import check_number
from urace.report._progress import progress_bar
from urace.search._callbacks import Listeners, with_callbacks
from urace.search._fitting import Job, Split
from urace.search._gaps import TRUSTED_ROWS, check_caution
from urace.search._results import cv_results, race_record, report_failures
from urace.search._run import SearchRun
from urace.search._state import SearchState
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

    def _settings(self) -> Iterable[dict[str, Any]]:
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
        """
        self._validate_params()
        for hook in ("_run_search", "_format_results"):
            if self._overrides(hook):
                raise TypeError(
                    f"{type(self).__name__} overrides {hook}, which a race cannot call: it orders "
                    "and records the fits itself. Subclass scikit-learn's search instead."
                )
        listeners = Listeners.of(self)
        with listeners.told(X, y, weights=params.get("sample_weight")):
            return self._race(X, y, params, listeners)

    def _overrides(self, hook: str) -> bool:
        return not getattr(self, hook).__module__.startswith("sklearn.")

    def _race(self, X: Any, y: Any, params: dict[str, Any], listeners: Listeners) -> Self:
        deadline = math.inf
        if self.max_seconds is not None:
            limit = check_number("max_seconds", self.max_seconds, positive=True)
            deadline = time.monotonic() + limit
        caution = check_caution(self.caution)
        X, y = indexable(X, y)
        scorer, parts = self._scorers()
        routed = self._get_routed_params_for_fit(params)
        splits = self._splits(X, y, routed.splitter.split)
        settings = list(self._settings())
        if not (splits and settings):
            raise ValueError("No fits were performed: there are no folds, or no candidates.")

        sizes = [int(np.sum(t)) if np.asarray(t).dtype == bool else len(t) for _, t in splits]
        least_folds = 1 + int(np.cumsum(sizes).searchsorted(TRUSTED_ROWS))
        races = self._why_exhaustive(parts is not None, len(splits), least_folds) is None
        state = SearchState(len(settings), len(splits), caution if races else math.inf, least_folds)
        names = list(map(_describe, settings))
        run = SearchRun(state, names, self._raced_among, self.error_score, deadline, self.verbose)
        if parts is not None:
            run.name_metrics(list(parts))
        job = Job(
            estimator=self.estimator,
            X=X,
            y=y,
            fit_params=dict(routed.estimator.fit),
            score_params=dict(routed.scorer.score),
            scorer=scorer,
            parts=parts,
            metric=run.metric,
            wants_evidence=races,
            wants_train_score=self.return_train_score,
            error_score=self.error_score,
        )
        if self.verbose > 0:
            print(
                f"Racing {len(settings)} candidates over {len(splits)} folds, "
                f"in at most {state.scores.size} fits"
            )
        fits = listeners.below("search", max_subtasks=state.scores.size, sequential_subtasks=False)
        with (
            fits.told(),
            progress_bar(self.progress, state.scores.size, "fits") as bar,
            start_workers(job, settings, splits, self.n_jobs, self.pre_dispatch, fits) as workers,
        ):
            run.race(workers, bar)
        report_failures(run)

        several = run.metrics is not None
        results = cv_results(run, settings, self.return_train_score)
        best = self._pick(results, run.metric or "score") if self.refit or not several else {}
        if self.refit:
            best |= _refit(job, best["best_params_"], listeners.below("refit-with-best-params"))
        named = self.scoring if isinstance(self.scoring, str) else "score"
        race = race_record(
            run,
            best.get("best_index_"),
            run.metric or (run.metrics or [named])[0],
            self._why_exhaustive(several, len(splits), least_folds),
            results,
        )
        if self.verbose > 0:
            print(race.verdict, *race.notes, sep="\n")

        # Only now, so that a search that raises is left as it was.
        for name in [name for name in vars(self) if name.startswith(_OPTIONAL)]:
            delattr(self, name)
        self.__dict__.update(best)
        self.multimetric_ = several
        self.scorer_ = scorer if parts is None else parts
        self.n_splits_ = len(splits)
        self.cv_results_ = results
        self.race_ = race
        return self

    def _scorers(self) -> tuple[Any, dict[str, Any] | None]:
        """The scorer and, where ``scoring`` lists several metrics, each one's by name."""
        scoring = self.scoring
        scorer, _ = self._get_scorers()
        if not isinstance(scoring, list | tuple | dict):
            return scorer, None
        named = scoring if isinstance(scoring, dict) else {name: name for name in scoring}
        return scorer, {name: check_scoring(self.estimator, each) for name, each in named.items()}

    def _raced_among(self, metrics: list[str]) -> str | None:
        """Which of several metrics picks the best setting, if one does."""
        self._check_refit_for_multimetric(metrics)
        return self.refit if isinstance(self.refit, str) else None

    def _splits(self, X: Any, y: Any, params: dict[str, Any]) -> list[Split]:
        """Drawn once: a splitter that shuffles without a seed gives other folds each time."""
        splitter = check_cv(self.cv, y, classifier=is_classifier(self.estimator))
        expected = splitter.get_n_splits(X, y, **params)
        splits = list(splitter.split(X, y, **params))
        if len(splits) != expected:
            raise ValueError(
                "cv.split and cv.get_n_splits return inconsistent results. "
                f"Expected {expected} splits, got {len(splits)}."
            )
        return splits

    def _why_exhaustive(self, several_metrics: bool, n_splits: int, least_folds: int) -> str | None:
        if math.isinf(self.caution):
            return "caution is infinite"
        if callable(self.refit):
            return "refit is a callable, which may read any score"
        if self._overrides("_select_best_index"):
            return "_select_best_index is overridden, and may read any score"
        if several_metrics and not self.refit:
            return "refit names none of the metrics to race on"
        if n_splits == 1:
            return "there is only one split"
        if least_folds >= n_splits:
            return f"no setting may rest on fewer than {TRUSTED_ROWS} test rows"
        return None

    def _pick(self, results: dict[str, Any], metric: str) -> dict[str, Any]:
        index = self._select_best_index(self.refit, metric, results)
        best = (
            {} if callable(self.refit) else {"best_score_": results[f"mean_test_{metric}"][index]}
        )
        return best | {"best_index_": index, "best_params_": results["params"][index]}


def _refit(job: Job, setting: dict[str, Any], listeners: Listeners) -> dict[str, Any]:
    model = job.model(setting)
    start = time.perf_counter()
    with listeners.told(job.X, job.y, model=model, weights=job.fit_params.get("sample_weight")):
        model.fit(*((job.X,) if job.y is None else (job.X, job.y)), **job.fit_params)
    learned = {"best_estimator_": model, "refit_time_": time.perf_counter() - start}
    if hasattr(model, "feature_names_in_"):
        learned["feature_names_in_"] = model.feature_names_in_
    return learned


def _describe(setting: dict[str, Any]) -> str:
    def text(value: Any) -> str:
        return f"{value:.6g}" if isinstance(value, float) else " ".join(str(value).split())

    return ", ".join(f"{name}={text(value)}" for name, value in setting.items()) or "defaults"
