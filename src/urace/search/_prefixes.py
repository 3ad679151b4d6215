"""A pipeline's first steps, fitted once a fold for all the settings that agree on them."""

import copy
import threading
import time
import uuid
from collections import OrderedDict
from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import Any, NamedTuple

import cloudpickle
from sklearn import get_config
from sklearn.pipeline import Pipeline

from urace.search._rows import Data


def is_pipeline(model: Any) -> bool:
    """Whether this is scikit-learn's or imbalanced-learn's pipeline. A subclass may do anything."""
    kind = type(model)
    return kind is Pipeline or (kind.__module__, kind.__name__) == ("imblearn.pipeline", "Pipeline")


def last_step(model: Any) -> tuple[str, Any]:
    """The estimator that predicts, after the prefix that its parameters' names have."""
    return (f"{model.steps[-1][0]}__", model[-1]) if is_pipeline(model) else ("", model)


def fits_by_steps(model: Any, has_arguments: bool) -> bool:
    """Whether the model is a pipeline whose ``fit`` only hands data from step to step."""
    return (
        is_pipeline(model)
        and not (model.memory or model.verbose or getattr(model, "transform_input", None))
        and not hasattr(model, "_skl_callbacks")
        and not (has_arguments and get_config()["enable_metadata_routing"])
    )


class Prefix(NamedTuple):
    """Some first steps, fitted; what they made of a fold; and the seconds that each side took.

    To transform may change a step, as when it draws random numbers. So either the test rows pass
    through the steps here, once, and the steps serve nothing else; or ``test`` is None, and the
    steps stay as they were fitted.
    """

    steps: list[tuple[str, Any]]
    train: Data
    test: Data | None
    fit_time: float = 0.0
    test_time: float = 0.0

    def then(self, name: str, step: Any, params: dict[str, Any], resamples: bool) -> "Prefix":
        """This prefix and one more step. The step gets copies, since some overwrite their input."""
        if step is None or step == "passthrough":
            return self._replace(steps=[*self.steps, (name, step)])
        (X, *labels), test = copy.deepcopy((self.train, self.test))
        y, start = labels[0] if labels else None, time.perf_counter()
        if hasattr(step, "fit_transform"):
            X = step.fit_transform(X, y, **params)
        elif hasattr(step, "transform") or not resamples:
            X = step.fit(X, y, **params).transform(X)
        else:
            X, *labels = step.fit_resample(X, y, **params)
        fitted = time.perf_counter()
        if test and not (resamples and hasattr(step, "fit_resample")):
            test = (step.transform(test[0]), *test[1:])
        times = self.fit_time + fitted - start, self.test_time + time.perf_counter() - fitted
        return Prefix([*self.steps, (name, step)], (X, *labels), test, *times)


class PrefixStore:
    """The prefixes that one process used last, up to scikit-learn's ``working_memory``."""

    def __init__(self, search: str | None = None) -> None:
        self._search = search or uuid.uuid4().hex
        self._kept: OrderedDict[Hashable, tuple[Prefix, int]] = OrderedDict()
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return _store_of_this_process, (self._search,)

    def prefix(
        self,
        pipeline: Any,
        fold: int,
        codes: dict[str, int],
        data: Callable[[], tuple[Data, Data | None]],
        params: dict[str, dict[str, Any]],
    ) -> Prefix:
        """All the steps but the last, from the longest prefix that is kept.

        ``codes`` numbers the values of the setting, and ``params`` has each step's fit arguments.
        """
        keys = [(fold, key) for key in _prefix_keys(codes, pipeline.steps)]
        with self._lock:
            found = next((key for key in reversed(keys) if key in self._kept), None)
            if found:
                self._kept.move_to_end(found)
                prefix = self._kept[found][0]
        if not found:
            prefix = Prefix([], *data())
        for key, (name, step) in list(zip(keys, pipeline.steps, strict=False))[len(prefix.steps) :]:
            prefix = prefix.then(name, step, params[name], type(pipeline) is not Pipeline)
            self._keep(key, prefix)
        return prefix

    def _keep(self, key: Hashable, prefix: Prefix) -> None:
        arrays: list[Any] = []  # left out of the pickle, so that measuring copies none of them
        size = len(cloudpickle.dumps(prefix, protocol=5, buffer_callback=arrays.append))
        size += sum(memoryview(array).nbytes for array in arrays)
        room = get_config()["working_memory"] * 2**20
        with self._lock:
            if size <= room:
                self._kept[key] = prefix, size
            while sum(size for _, size in self._kept.values()) > room:
                self._kept.popitem(last=False)


@lru_cache(maxsize=1)  # a worker lets go of one search's prefixes when the next search comes
def _store_of_this_process(search: str) -> PrefixStore:
    return PrefixStore(search)


def order_by_prefix(estimator: Any, codes: list[dict[str, int]]) -> list[int]:
    """An order in which settings that share a pipeline's first steps are neighbours."""
    steps = estimator.steps if is_pipeline(estimator) else []
    return sorted(range(len(codes)), key=lambda index: _prefix_keys(codes[index], steps))


def _prefix_keys(codes: dict[str, int], steps: list[tuple[str, Any]]) -> list[tuple[Any, ...]]:
    """For each prefix, shortest first, a setting's values other than those of the later steps."""
    names, values = [name for name, _ in steps], sorted(codes.items())
    return [
        (end, *(item for item in values if item[0].split("__")[0] not in names[end:]))
        for end in range(1, len(names))
    ]
