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
from urace.search._prefixes import Data, PrefixStore, fits_by_steps, last_step
from urace.search._rounds import adapter_for
from urace.search._rows import Split, count_rows, take_data, take_rows

Scores = float | dict[str, float]


class Outcome(NamedTuple):
    """What one setting gave on one fold. The scores are None where it failed as a whole.

    ``fit_time`` and ``score_time`` are what it would have taken alone, and ``seconds`` what it did
    take. It is ``shared`` if it was read from the fit of a setting with more rounds.
    """

    test: Scores | None
    train: Scores | None
    sketch: np.ndarray | None
    fit_time: float
    score_time: float
    fit_error: str | None = None
    score_errors: tuple[str, ...] = ()
    seconds: float = 0.0
    shared: bool = False


class Member(NamedTuple):
    """A setting as a worker gets it: see ``Settings`` for ``codes`` and ``rounds``."""

    params: dict[str, Any]
    codes: dict[str, int]
    rounds: int


class _Fitted(NamedTuple):
    """A fitted model, and the estimator and data by which its test score is quickest to find."""

    model: Any
    predictor: Any
    test: Data
    own_time: float  # of the fit, apart from a shared prefix
    prefix_times: tuple[float, float] = (0.0, 0.0)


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

    def run(self, family: list[Member], fold: int, split: Split, heard: Listeners) -> list[Outcome]:
        """The outcomes of settings that differ in their rounds alone, most first, from one fit."""
        outcomes, start = [], time.perf_counter()
        train, test = map(np.asarray, split)
        for outcome in self._outcomes(family, fold, train, test, heard):
            now = time.perf_counter()
            outcomes.append(outcome._replace(seconds=now - start))
            start = now
        return outcomes

    def _outcomes(
        self, family: list[Member], fold: int, train: np.ndarray, test: np.ndarray, heard: Listeners
    ) -> Iterator[Outcome]:
        largest, *smaller = family
        by_steps = self._fit_by_steps(largest, fold, train, test)
        fitted = by_steps or self._fit_whole(largest, train, test, heard)
        if isinstance(fitted, Outcome):  # it failed, but fewer rounds may not
            yield fitted
            yield from self._outcomes(smaller, fold, train, test, heard) if smaller else ()
            return
        ensemble = last_step(fitted.model)[1]
        # A pipeline's first steps may overwrite the rows, and a family is scored on them again.
        copies = bool(smaller) and fitted.predictor is not ensemble
        yield self._judge(fitted, train, test, copies)
        adapter = adapter_for(ensemble, self.fit_params) if smaller else None
        for member in smaller:
            assert adapter is not None
            adapter.cut(ensemble, member.rounds)
            part = fitted._replace(own_time=fitted.own_time * member.rounds / largest.rounds)
            yield self._judge(part, train, test, copies)._replace(shared=True)

    def _fit_whole(
        self, member: Member, train: np.ndarray, test: np.ndarray, heard: Listeners
    ) -> _Fitted | Outcome:
        model, start = self.model(member.params), time.perf_counter()
        seen, unseen = (take_data(model, self.X, self.y, rows, train) for rows in (train, test))
        params = take_rows(self.fit_params, count_rows(self.X), train)
        try:
            with heard.told(*seen, model=model, weights=params.get("sample_weight")):
                model.fit(*seen, **params)
        except Exception:
            if self.error_score == "raise":
                raise
            return Outcome(None, None, None, time.perf_counter() - start, 0.0, format_exc())
        return _Fitted(model, model, unseen, time.perf_counter() - start)

    def _fit_by_steps(
        self, member: Member, fold: int, train: np.ndarray, test: np.ndarray
    ) -> _Fitted | None:
        """A pipeline on a shared prefix. None on any error, which a whole fit then meets."""
        if self.prefixes is None:
            return None
        model = self.model(member.params)
        if not fits_by_steps(model, bool(self.fit_params or self.score_params)):
            return None

        def data() -> Any:
            return [take_data(model, self.X, self.y, rows, train) for rows in (train, test)]

        with suppress(Exception):
            params: dict[str, dict[str, Any]] = {name: {} for name, _ in model.steps}
            for key, value in take_rows(self.fit_params, count_rows(self.X), train).items():
                step, argument = key.split("__", 1)
                params[step][argument] = value
            prefix = self.prefixes.prefix(model, fold, member.codes, data, params)
            (X, *labels), unseen = copy.deepcopy((prefix.train, prefix.test))
            (name, last), start = model.steps[-1], time.perf_counter()
            last.fit(X, labels[0] if labels else None, **params[name])
            seconds = time.perf_counter() - start
            if self.scoring.only_predicts:
                model.steps = [*prefix.steps, (name, last)]
                return _Fitted(model, last, unseen, seconds, (prefix.fit_time, prefix.test_time))
            model.steps = [*copy.deepcopy(prefix.steps), (name, last)]  # the scorer may change them
            unseen = take_data(model, self.X, self.y, test, train)
            return _Fitted(model, model, unseen, seconds, (prefix.fit_time, 0.0))
        return None

    def _judge(self, fitted: _Fitted, train: np.ndarray, test: np.ndarray, copies: bool) -> Outcome:
        fit_time = fitted.own_time + fitted.prefix_times[0]
        errors: list[str] = []
        unseen = copy.deepcopy(fitted.test) if copies else fitted.test
        watched = fit_time if self.wants_evidence else None
        scores, sketch, score_time = self._score(fitted.predictor, unseen, test, errors, watched)
        train_scores = None
        if self.wants_train_score:
            seen = take_data(fitted.model, self.X, self.y, train, train)
            train_scores = self._score(fitted.model, seen, train, errors, None)[0]
        score_time += fitted.prefix_times[1]
        return Outcome(scores, train_scores, sketch, fit_time, score_time, None, tuple(errors))

    def _score(
        self, model: Any, data: Data, rows: np.ndarray, errors: list[str], fit_time: float | None
    ) -> tuple[Scores | None, np.ndarray | None, float]:
        """The scores, their sketch (which needs ``fit_time``), and the seconds of the scorer."""
        scorer, parts, _ = self.scoring
        params, start = take_rows(self.score_params, count_rows(self.X), rows), time.perf_counter()
        try:
            if fit_time is None:
                scores, sketch = scorer(model, *data, **params), None
                seconds = time.perf_counter() - start
            else:
                scores, sketch, seconds = self.scoring.with_evidence(model, data, params, fit_time)
        except Exception:
            if self.error_score == "raise" or parts is not None:
                raise  # the scorer of several metrics has already caught what is each metric's own
            errors.append(format_exc())
            return None, None, time.perf_counter() - start
        if not isinstance(scores, dict):
            return _as_number(scores, scorer), sketch, seconds
        for name, score in scores.items():
            if parts is not None and isinstance(score, str):  # that metric's traceback
                errors.append(score)
                scores[name] = self.error_score
        return {name: _as_number(score, name) for name, score in scores.items()}, sketch, seconds


def _as_number(score: Any, scorer: Any) -> float:
    if hasattr(score, "item") and np.prod(getattr(score, "shape", ())) == 1:
        score = score.item()
    if not isinstance(score, Number):
        raise ValueError(
            f"scoring must return a number, got {score} ({type(score)}) instead. (scorer={scorer})"
        )
    return float(score)  # type: ignore[arg-type]
