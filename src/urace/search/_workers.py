"""A search's workers: they stay up between rounds, and its data is shipped to them once."""

import io
import pickle
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from functools import cached_property
from itertools import chain, islice
from typing import Any

import cloudpickle
import numpy as np
from joblib.parallel import effective_n_jobs, get_active_backend
from sklearn.utils.parallel import Parallel, delayed

from urace.search._callbacks import Listeners
from urace.search._fitting import FoldFitter, Job, Member
from urace.search._rows import Split
from urace.search._run import Fit, Outcomes, Workers
from urace.search._settings import SettingTable
from urace.search._state import FoldTask

MAPPED_BYTES = 2**20  # joblib's default: it shares a larger array through one file, written once


@contextmanager
def start_workers(
    job: Job,
    settings: SettingTable,
    splits: list[Split],
    n_jobs: int | None,
    pre_dispatch: int | str,
    listeners: Listeners,
) -> Iterator[Workers]:
    """A function from fits, which it reads lazily, to each one's outcomes as soon as it ends."""
    # Each fit's callbacks are made first: to add one while another is pickled breaks that pickle.
    tasks = np.ndindex(len(settings), len(splits)) if listeners.context else ()
    by_task = {
        task: listeners.below("candidate-split-evaluation", task_id=number)
        for number, task in enumerate(tasks)
    }
    backend, _ = get_active_backend()
    streams = getattr(backend, "supports_return_generator", False)
    count = effective_n_jobs(n_jobs)
    on_dask = type(backend).__name__ == "DaskDistributedBackend" and count > 1

    def call(sent: Any, fit: Fit) -> Any:
        family = [
            Member(settings.params[each], settings.codes[each], int(settings.rounds[each]))
            for each in fit.settings
        ]
        own = by_task.get((fit.settings[0], fit.fold), listeners)
        return delayed(_run)(sent, fit, family, splits[fit.fold], own)

    def run(fits: Iterable[Fit]) -> Iterable[Outcomes]:
        calls = (call(sent, fit) for fit in fits)
        if streams:
            return parallel(calls)
        # This back end returns nothing until all is done, so it gets a few fits at a time.
        return chain.from_iterable(map(parallel, iter(lambda: list(islice(calls, 4 * count)), [])))

    return_as = "generator_unordered" if streams else "list"
    with (
        Parallel(n_jobs, pre_dispatch=pre_dispatch, return_as=return_as) as parallel,
        _on_cluster(backend.client, job) if on_dask else nullcontext(_Parcel(job)) as sent,
    ):
        yield run


def _run(sent: Any, fit: Fit, family: list[Member], split: Split, listeners: Listeners) -> Outcomes:
    # Dask resolves the future, unless the cluster is down to one core: joblib then runs fits here.
    job = sent if isinstance(sent, Job) else sent.result()
    tasks = (FoldTask(setting, fit.fold) for setting in fit.settings)
    fitter = FoldFitter(job, fit.fold, split, listeners)
    return dict(zip(tasks, fitter.run(family), strict=True))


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

    def __init__(self, job: Job) -> None:
        self.job = job

    def result(self) -> Job:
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
