"""The candidates of ``run_race``: columns of scores, and models that are scored on demand."""

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from urace._validation import Classes, ScorerError, as_numbers, check_aligned
from urace._validation.arrays import as_array
from urace.evaluation._models import indexable, is_model, predictor, take_rows
from urace.stats._metrics import Measure, built_in_name


class Field:
    """Gives the values of any candidates on any rows. Columns are checked whole, at the start.

    Attributes
    ----------
    targets, classes : the checked labels
    columns : the values of the candidates that are not models, by id
    is_sorted : whether the rows come in the order of some column
    """

    def __init__(
        self, y: Any, candidates: dict[str, Any], features: Any, measure: Measure, pos_label: Any
    ) -> None:
        self.names = list(candidates)
        self._measure = measure
        models = {name: model for name, model in candidates.items() if is_model(model)}
        if models and features is None:
            raise ValueError(f"{next(iter(models))!r} is a model, so run_race needs its input: X=.")
        self._features = indexable(features) if models else None
        parts = {f"scores of {n!r}": c for n, c in candidates.items() if n not in models}
        inputs = features if isinstance(features, Mapping) else {"": features}
        parts |= {f"X{key and f'[{key!r}]'}": part for key, part in inputs.items()}
        self.parts = {"labels": y, **parts}
        check_aligned(self.parts)
        if y is None and measure.ready_made:
            y = np.zeros(np.shape(next(p for p in parts.values() if p is not None))[0])
        self.targets, self.classes = measure.targets(y, Classes(pos_label))
        if not len(self.targets):
            raise ValueError("There are no rows.")
        classes = self.classes
        is_accuracy = built_in_name(measure) == "accuracy"
        if is_accuracy and pos_label is not None and len(others := self._others(pos_label)) == 1:
            classes = Classes(pos_label, others.pop())
        self.is_sorted = False
        self.columns: dict[int, np.ndarray] = {}
        self._predictors: dict[int, Callable[[Any], Any]] = {}
        for index, (name, candidate) in enumerate(candidates.items()):
            if name in models:
                self._predictors[index] = predictor(name, candidate, measure.response, classes)
            else:
                self.columns[index] = self._whole_column(name, candidate)
        self._map: Callable[[list[Callable[[], np.ndarray]]], list[np.ndarray]] = _in_turn

    def _others(self, label: Any) -> set[Any]:
        return set(self.targets.tolist()) - {label}

    def _whole_column(self, name: str, column: Any) -> np.ndarray:
        array = as_array(column, f"scores of {name!r}")
        if self._measure.pairwise and array.dtype == np.float32:  # exact as it is: spare a copy
            values = as_numbers(array, f"scores of {name!r}")
        else:
            values = self._measure.values(self.targets, array, self.classes, name)
        self.is_sorted = self.is_sorted or is_sorted(array)
        return values

    @contextmanager
    def workers(self, n_jobs: int | None) -> Iterator[None]:
        """Score models through one joblib pool: threads, unless ``parallel_config`` says else."""
        if len(self._predictors) < 2 or n_jobs == 1:
            yield
            return
        import joblib

        Parallel, delayed = joblib.Parallel, joblib.delayed
        if "sklearn" in sys.modules:  # these two carry its set_config to the workers
            from sklearn.utils.parallel import Parallel, delayed  # type: ignore[no-redef]

        # The multiprocessing back end cannot send a lambda unless it is wrapped.
        self._predictors = {
            index: joblib.wrap_non_picklable_objects(predict)
            for index, predict in self._predictors.items()
        }
        with Parallel(n_jobs=n_jobs, prefer="threads") as pool:
            self._map = lambda tasks: pool(delayed(task)() for task in tasks)
            yield

    def values(self, ids: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """A line for each of ``ids``. Only these models are called, and only on these rows."""
        lines = {
            index: self.columns[index][rows] for index in ids.tolist() if index in self.columns
        }
        if models := [index for index in ids.tolist() if index not in lines]:
            tasks = [self._task(index, rows) for index in models]
            for index, prediction in zip(models, self._map(tasks), strict=True):
                lines[index] = self._checked(self.names[index], prediction, rows)
        block = np.stack([lines[index] for index in ids.tolist()])
        return block.astype(np.float64) if block.dtype == np.float32 else block

    def _task(self, index: int, rows: np.ndarray) -> Callable[[], np.ndarray]:
        # Each model gets rows of its own, in case it changes them in place.
        features = take_rows(self._features, rows)
        return partial(_predict, self.names[index], self._predictors[index], features)

    def _checked(self, name: str, prediction: Any, rows: np.ndarray) -> np.ndarray:
        prediction = as_array(prediction, f"predictions of {name!r}")
        if len(prediction) != len(rows):
            raise ValueError(
                f"{name!r} was given {len(rows)} rows but returned shape {prediction.shape}. "
                "A candidate must return one value for each row that it is given."
            )
        return self._measure.values(self.targets[rows], prediction, self.classes, name, rows)


def _predict(name: str, predict: Callable[[Any], Any], features: Any) -> Any:
    try:
        return predict(features)
    except Exception as error:
        raise ScorerError(f"{name!r} raised {type(error).__name__}: {error}") from error


def _in_turn(tasks: list[Callable[[], np.ndarray]]) -> list[np.ndarray]:
    return [task() for task in tasks]


def is_sorted(column: np.ndarray) -> bool:
    """Whether a column of many distinct numbers only rises, or only falls."""
    if column.ndim != 1 or column.dtype.kind not in "iuf":
        return False
    for part in (column[:256], column):  # most columns show at once that they are not
        rises, falls = (part[1:] > part[:-1]).sum(), (part[1:] < part[:-1]).sum()
        if rises and falls:
            return False
    return bool(rises + falls > 1)
