"""Fit settings on a fold, and score them as scikit-learn does. This is what workers run."""

import copy
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from numbers import Number
from traceback import format_exc
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from urace.search._callbacks import Listeners
from urace.search._evidence import Scoring
from urace.search._prefixes import PrefixStore, fits_by_steps, is_pipeline, last_step
from urace.search._recorder import Recorder
from urace.search._rounds import adapter_for
from urace.search._rows import Data, Split, count_rows, take_data, take_rows
from urace.search._run import FitOutcome, Scores


class Member(NamedTuple):
    """A setting as a worker gets it. See ``SettingTable`` for ``codes`` and ``rounds``."""

    params: dict[str, Any]
    codes: dict[str, int]
    rounds: int


class _Fitted(NamedTuple):
    """A fitted model, or only a pipeline's last step, and the test rows as it takes them."""

    model: Any
    test: Data
    own_time: float  # of the fit, apart from a shared prefix
    prefix_times: tuple[float, float] = (0.0, 0.0)

    def untouched(self) -> "_Fitted":
        """A copy of what scoring may change: the test rows, and a pipeline's first steps."""
        model = self.model
        if is_pipeline(model):
            model = copy.copy(model)
            model.steps = [*copy.deepcopy(model.steps[:-1]), model.steps[-1]]
        return self._replace(model=model, test=copy.deepcopy(self.test))


@dataclass(frozen=True)
class Job:
    """Everything that the fits of one search have in common.

    ``shares`` says whether they may share work, and ``prefixes`` is where a pipeline's do.
    """

    estimator: Any
    X: Any
    y: Any
    fit_params: dict[str, Any]
    score_params: dict[str, Any]
    scoring: Scoring
    wants_evidence: bool
    wants_train_score: bool
    error_score: Any
    shares: bool
    prefixes: PrefixStore | None

    def model(self, setting: dict[str, Any]) -> Any:
        """A new unfitted estimator; estimators among the setting's values are copied too."""
        return clone(self.estimator).set_params(**clone(setting, safe=False))


class FoldFitter:
    """Fits and scores a job's settings on one fold."""

    def __init__(self, job: Job, fold: int, split: Split, listeners: Listeners) -> None:
        self._job, self._fold, self._listeners = job, fold, listeners
        self._train, self._test = map(np.asarray, split)

    def run(self, family: list[Member]) -> list[FitOutcome]:
        """The outcomes of settings that differ in their rounds alone, most first, from one fit."""
        outcomes, start = [], time.perf_counter()
        for outcome in self._outcomes(family):
            now = time.perf_counter()
            outcomes.append(outcome._replace(seconds=now - start))
            start = now
        return outcomes

    def _outcomes(self, family: list[Member]) -> Iterator[FitOutcome]:
        """Shared work serves as many settings as it can. If none, the first is fitted alone."""
        while family:
            left = len(family)
            with suppress(Exception):  # an error that is not the sharing's recurs in the fit alone
                for outcome in self._shared(family):
                    if outcome.score_errors:
                        break
                    family = family[1:]
                    yield outcome
            if len(family) == left:
                fitted = self._fit_whole(family[0])
                yield fitted if isinstance(fitted, FitOutcome) else self._judge(fitted)
                family = family[1:]

    def _shared(self, family: list[Member]) -> Iterator[FitOutcome]:
        """The outcomes of the family's first members, as far as one fit is sure to give them."""
        largest, *smaller = family
        fitted: _Fitted | FitOutcome | None = self._fit_by_steps(largest)
        if fitted is None and smaller:
            fitted = self._fit_whole(largest)
        if not isinstance(fitted, _Fitted):
            yield from [fitted] if fitted else []  # it failed, but fewer rounds may not
            return
        yield self._judge(fitted.untouched())
        ensemble = last_step(fitted.model)[1]
        adapter = adapter_for(ensemble, self._job.fit_params) if smaller else None
        if adapter and adapter.is_plain(ensemble, largest.rounds):
            for member in smaller:
                adapter.cut(ensemble, member.rounds)
                part = fitted._replace(own_time=fitted.own_time * member.rounds / largest.rounds)
                yield self._judge(part.untouched())._replace(shared=True)

    def _fit_whole(self, member: Member) -> _Fitted | FitOutcome:
        """The fitted model, or the outcome of a fit that failed."""
        model, start = self._job.model(member.params), time.perf_counter()
        train, test = self._data(model, self._train), self._data(model, self._test)
        params = self._params(self._job.fit_params, self._train)
        try:
            with self._listeners.told(*train, model=model, weights=params.get("sample_weight")):
                model.fit(*train, **params)
        except Exception:
            if self._job.error_score == "raise":
                raise
            return FitOutcome(None, None, None, time.perf_counter() - start, 0.0, format_exc())
        return _Fitted(model, test, time.perf_counter() - start)

    def _fit_by_steps(self, member: Member) -> _Fitted | None:
        """A pipeline on a shared prefix, or None if it cannot have one."""
        job = self._job
        if job.prefixes is None:
            return None
        model = job.model(member.params)
        if not fits_by_steps(model, bool(job.fit_params or job.score_params)):
            return None
        # Only then does scikit-learn pass rows through the fitted steps exactly once.
        once = job.scoring.only_predicts and not (job.scoring.parts or job.wants_train_score)

        def data() -> tuple[Data, Data | None]:
            return self._data(model, self._train), self._data(model, self._test) if once else None

        params: dict[str, dict[str, Any]] = {name: {} for name, _ in model.steps}
        for key, value in self._params(job.fit_params, self._train).items():
            step, argument = key.split("__", 1)
            params[step][argument] = value
        prefix = job.prefixes.prefix(model, self._fold, member.codes, data, params)
        X, *labels = copy.deepcopy(prefix.train)
        (name, last), start = model.steps[-1], time.perf_counter()
        last.fit(X, labels[0] if labels else None, **params[name])
        times = time.perf_counter() - start, (prefix.fit_time, prefix.test_time)
        if prefix.test:
            return _Fitted(last, prefix.test, *times)
        model.steps = [*prefix.steps, (name, last)]
        return _Fitted(model, self._data(model, self._test), *times)

    def _judge(self, fitted: _Fitted) -> FitOutcome:
        """Score the test rows and then the training rows, as scikit-learn does.

        The evidence comes last: it may predict again, and that may change the model.
        """
        job, (model, test, own_time, prefix_times) = self._job, fitted
        fit_time, errors = own_time + prefix_times[0], list[str]()
        recorder, start = Recorder(model, test[0]), time.perf_counter()
        params = self._params(job.score_params, self._test)
        records = job.wants_evidence and job.scoring.only_predicts
        scores = self._score(recorder if records else model, test, params, errors)
        score_time = time.perf_counter() - start + prefix_times[1]
        train_scores = sketch = None
        if job.wants_train_score:
            train = self._data(model, self._train), self._params(job.score_params, self._train)
            train_scores = self._score(model, *train, errors)
        if job.wants_evidence and scores is not None:
            sketch = job.scoring.evidence(scores, recorder, test, params, fit_time)
        return FitOutcome(scores, train_scores, sketch, fit_time, score_time, None, tuple(errors))

    def _data(self, model: Any, rows: np.ndarray) -> Data:
        return take_data(model, self._job.X, self._job.y, rows, self._train)

    def _params(self, params: dict[str, Any], rows: np.ndarray) -> dict[str, Any]:
        return take_rows(params, count_rows(self._job.X), rows)

    def _score(
        self, model: Any, data: Data, params: dict[str, Any], errors: list[str]
    ) -> Scores | None:
        scorer, parts, _ = self._job.scoring
        try:
            scores = scorer(model, *data, **params)
        except Exception:
            if self._job.error_score == "raise" or parts is not None:
                raise  # the scorer of several metrics has already caught what is each metric's own
            errors.append(format_exc())
            return None
        if not isinstance(scores, dict):
            return _as_number(scores, scorer)
        for name, score in scores.items():
            if parts is not None and isinstance(score, str):  # that metric's traceback
                errors.append(score)
                scores[name] = self._job.error_score
        return {name: _as_number(score, name) for name, score in scores.items()}


def _as_number(score: Any, scorer: Any) -> float:
    if hasattr(score, "item") and np.prod(getattr(score, "shape", ())) == 1:
        score = score.item()
    if not isinstance(score, Number):
        raise ValueError(
            f"scoring must return a number, got {score} ({type(score)}) instead. (scorer={scorer})"
        )
    return float(score)  # type: ignore[arg-type]
