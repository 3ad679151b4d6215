"""A search's workers: they stay up between rounds, and its data is shipped to them once."""

import io
import pickle
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property
from itertools import chain, islice
from typing import Any, Protocol

import cloudpickle
import numpy as np
from joblib.parallel import effective_n_jobs, get_active_backend
from sklearn.utils.parallel import Parallel, delayed

from urace.search._callbacks import Listeners
from urace.search._pool import Call, run_eagerly
from urace.search._run import FitOutcome, Outcomes, Workers
from urace.search._scores import Fit, FoldTask
from urace.search._settings import Member, SettingTable

MAPPED_BYTES = 2**20  # joblib's default: it shares a larger array through one file, written once


class Work(Protocol):
    """What the fits of one search have in common. It is sent to each worker once."""

    @property
    def error_score(self) -> Any: ...

    def run(self, ladder: list[Member], fit: Fit, part: Any, listeners: Any) -> list[FitOutcome]:
        """The outcomes of the fit's settings, most rounds first. ``part`` is its fold's own data.

        A watched fit leaves out those with more rounds than it tried.
        """


@contextmanager
def start_workers(
    job: Work,
    settings: SettingTable,
    part_of: Callable[[int], Any],
    n_jobs: int | None,
    pre_dispatch: int | str | None,
    listeners: Mapping[tuple[int, int], Listeners],
) -> Iterator[Workers]:
    """A function from fits, which it reads lazily, to each one's outcomes as soon as it ends.

    Without ``pre_dispatch`` the workers are eager: a fit is read only when a worker is free.
    ``listeners`` has the callbacks of each setting and fold, where there are any.
    """
    backend, _ = get_active_backend()
    streams = getattr(backend, "supports_return_generator", False)
    count = effective_n_jobs(n_jobs)
    on_dask = type(backend).__name__ == "DaskDistributedBackend" and count > 1

    def call_of(fit: Fit) -> Call:
        own = listeners.get((fit.settings[0], fit.fold), Listeners())
        return _run, sent, list(map(settings.member, fit.settings)), fit, part_of(fit.fold), own

    def run(fits: Iterable[Fit]) -> Iterable[Outcomes]:
        calls = (delayed(function)(*arguments) for function, *arguments in map(call_of, fits))
        if streams:
            return parallel(calls)
        # This back end returns nothing until all is done, so it gets a few fits at a time.
        return chain.from_iterable(map(parallel, iter(lambda: list(islice(calls, 4 * count)), [])))

    def run_as_they_come(fits: Iterable[Fit | None]) -> Iterable[Outcomes]:
        client, raises = backend.client if on_dask else None, job.error_score == "raise"
        return stack.enter_context(closing(run_eagerly(fits, call_of, n_jobs, client, raises)))

    with ExitStack() as stack:
        if pre_dispatch is not None:
            return_as = "generator_unordered" if streams else "list"
            parallel = Parallel(n_jobs, pre_dispatch=pre_dispatch, return_as=return_as)
            stack.enter_context(parallel)
        sent = stack.enter_context(_on_cluster(backend.client, job)) if on_dask else _Parcel(job)
        yield run_as_they_come if pre_dispatch is None else run


def _run(sent: Any, ladder: list[Member], fit: Fit, part: Any, listeners: Listeners) -> Outcomes:
    # Dask resolves the future, unless the cluster is down to one core: joblib then runs fits here.
    job = sent.result() if hasattr(sent, "result") else sent
    outcomes = job.run(ladder, fit, part, listeners)
    tasks = (FoldTask(setting, fit.fold) for setting in fit.settings[-len(outcomes) :])
    return dict(zip(tasks, outcomes, strict=True))


@contextmanager
def _on_cluster(client: Any, contents: Any) -> Iterator[Any]:
    """A Dask future of ``contents``.

    joblib would scatter the data anew each round, and scattered data dies with its worker. The
    result of a task outlives it, because the scheduler can run the task again.
    """
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        future = client.submit(pickle.loads, cloudpickle.dumps(contents), pure=False)
    try:
        yield future
    finally:
        future.release()


class _Parcel:
    """A job that is pickled once at most, however many processes and fits it goes to.

    joblib shares large numeric arrays, but would pickle texts, lists and object columns again for
    every fit. Here their pickle is itself an array, which joblib shares in the same way.
    """

    def __init__(self, job: Work) -> None:
        self.job = job

    def result(self) -> Work:
        """The job, by the name under which a Dask future gives it."""
        return self.job

    @cached_property
    def _packed(self) -> tuple[np.ndarray, list[np.ndarray]]:
        arrays: list[np.ndarray] = []

        class Packer(cloudpickle.Pickler):
            def persistent_id(self, part: Any) -> int | None:
                numeric = isinstance(part, np.ndarray) and not part.dtype.hasobject
                if not (numeric and part.nbytes > MAPPED_BYTES):
                    return None
                arrays.append(part)
                return len(arrays) - 1

        Packer(file := io.BytesIO()).dump(self.job)
        return np.frombuffer(file.getvalue(), np.uint8), arrays

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpack, self._packed


class _Unpacker(pickle.Unpickler):
    # Not a closure: a class is freed late, and joblib waits a second for arrays still held.
    arrays: list[np.ndarray]

    def persistent_load(self, index: int) -> np.ndarray:
        return self.arrays[index]


def _unpack(pickled: np.ndarray, arrays: list[np.ndarray]) -> _Parcel:
    unpacker = _Unpacker(io.BytesIO(pickled.data))
    unpacker.arrays = arrays
    return _Parcel(unpacker.load())
