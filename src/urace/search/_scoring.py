"""Score a fitted model on a fold as scikit-learn does, and gather the evidence for the race."""

import copy
import time
from contextlib import suppress
from numbers import Number
from traceback import format_exc
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from urace.search._prefixes import is_pipeline
from urace.search._recorder import Recorder
from urace.search._rows import Data, Split, count_rows, take_data, take_rows
from urace.search._run import FitOutcome, Scores, score_in

if TYPE_CHECKING:
    from urace.search._fitting import Job


class Fitted(NamedTuple):
    """A fitted model, or only a pipeline's last step, and the test rows as it takes them."""

    model: Any
    test: Data
    own_time: float  # of the fit, apart from a shared prefix
    prefix_times: tuple[float, float] = (0.0, 0.0)

    def untouched(self) -> "Fitted":
        """A copy of what scoring may change: the test rows, and a pipeline's first steps."""
        model = self.model
        if is_pipeline(model):
            model = copy.copy(model)
            model.steps = [*copy.deepcopy(model.steps[:-1]), model.steps[-1]]
        return self._replace(model=model, test=copy.deepcopy(self.test))


class FoldScorer:
    """The part of fitting a fold that comes after the fit."""

    def __init__(self, job: "Job", split: Split) -> None:
        self._job = job
        self._train, self._test = map(np.asarray, split)

    def _judge_stage(self, fitted: Fitted, stand_in: Recorder) -> FitOutcome:
        outcome = self._judge(fitted, stand_in)
        if outcome.score_errors:
            raise ValueError("The scorer needs more of the model than its predictions.")
        return outcome

    def _raced(self, outcome: FitOutcome) -> float:
        with suppress(KeyError):  # the search refuses a `refit` that names none of the scores
            return score_in(outcome.test, self._job.scoring.metric, self._job.error_score)
        return np.nan

    def _judge(self, fitted: Fitted, stand_in: Recorder | None = None) -> FitOutcome:
        """Score the test rows and then the training rows, as scikit-learn does.

        The evidence comes last: it may predict again, and that may change the model.
        ``stand_in`` has the predictions of a model that is still being fitted.
        """
        job, (model, test, own_time, prefix_times) = self._job, fitted
        fit_time, errors = own_time + prefix_times[0], list[str]()
        recorder = Recorder(model, test[0]) if stand_in is None else stand_in
        spare = fitted.untouched() if job.kept_method and stand_in is None else fitted
        start = time.perf_counter()
        params = self._params(job.score_params, self._test)
        scores = self._score(recorder if job.scoring.only_predicts else model, test, params, errors)
        score_time = time.perf_counter() - start + prefix_times[1]
        train_scores = sketch = None
        if job.wants_train_score:
            train = self._data(model, self._train), self._params(job.score_params, self._train)
            train_scores = self._score(model, *train, errors)
        prediction = self._prediction(recorder, spare) if job.kept_method else None
        if scores is not None:
            seconds = fit_time if job.may_jackknife else None
            sketch = job.scoring.evidence(scores, recorder, test, params, seconds)
        times = fit_time, score_time
        return FitOutcome(
            scores, train_scores, sketch, *times, None, tuple(errors), prediction=prediction
        )

    def _prediction(self, recorder: Recorder, spare: Fitted) -> tuple[Any, Any] | None:
        """What the scorer was given, if it asked for the kept method; else the spare's output."""
        method, classes = self._job.kept_method or "", getattr(recorder, "classes_", None)
        if method in recorder.responses:
            return recorder.responses[method], classes
        with suppress(Exception):  # the search warns of a finalist that lacks its predictions
            return getattr(spare.model, method)(spare.test[0]), classes
        return None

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
