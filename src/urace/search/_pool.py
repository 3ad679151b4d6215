"""Workers that each take a new fit as soon as they are free, and a search that outlives one.

``joblib.Parallel`` reads its tasks ahead, before the results that they depend on are known. So this
hands single calls to joblib's back end, or to the client of a Dask cluster.
"""

import queue
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any

from joblib.parallel import BatchedCalls, Parallel, delayed, effective_n_jobs, get_active_backend
from sklearn import config_context, get_config

from urace.search._run import FitOutcome, Outcomes
from urace.search._scores import Fit, FoldTask

Call = tuple[Any, ...]  # a function, and its arguments
# Starts a call. When that has ended, the second argument gets a function that returns its result.
Submit = Callable[[Call, Callable[[Callable[[], Any]], None]], None]

DIED = (
    "The worker died each time that it ran this setting. It may have run out of memory, or "
    "compiled code may have crashed."
)


def run_eagerly(
    fits: Iterable[Fit | None],
    call_of: Callable[[Fit], Call],
    n_jobs: int | None,
    client: Any,
    raises: bool,
) -> Generator[Outcomes, None, None]:
    """Each fit's outcomes as it ends. ``fits`` gives None while it has no fit to give.

    When a worker dies, each fit that was in flight runs again, alone. One whose worker dies again
    has failed, and ``raises`` says whether that ends the search.
    """
    count, fits = effective_n_jobs(n_jobs), iter(fits)
    if count == 1:
        for fit in iter(partial(next, fits, None), None):
            function, *arguments = call_of(fit)
            yield function(*arguments)
        return
    deaths = (BrokenExecutor,) if client is None else _dask_deaths()
    settings = get_config(), list(warnings.filters)
    suspects: list[Fit] = []
    while True:
        running: list[Fit] = []
        ended: queue.SimpleQueue[tuple[Fit, Callable[[], Any]]] = queue.SimpleQueue()
        has_died = is_alone = False
        with _joblib(n_jobs) if client is None else _dask(client) as submit:
            while not has_died or running:
                while not has_died and len(running) < (1 if suspects or is_alone else count):
                    is_alone = bool(suspects)
                    if (fit := suspects.pop() if suspects else next(fits, None)) is None:
                        break
                    running.append(fit)
                    call = (_as_here, *settings, *call_of(fit))
                    submit(call, partial(_put, ended, fit))
                if not running:
                    return
                fit, result = ended.get()
                running.remove(fit)
                try:
                    outcomes = result()
                except deaths:
                    has_died = True
                    if not is_alone:
                        suspects.append(fit)
                        continue
                    if raises:
                        raise
                    failure = FitOutcome(None, None, None, 0.0, 0.0, DIED)
                    lost = fit.settings[-1:] if fit.watched else fit.settings
                    outcomes = {FoldTask(setting, fit.fold): failure for setting in lost}
                yield outcomes


def _put(ended: queue.SimpleQueue[Any], *item: Any) -> None:
    ended.put(item)


def _as_here(config: dict[str, Any], filters: list[Any], function: Any, *arguments: Any) -> Any:
    """Call the function under the caller's settings of scikit-learn and of warnings."""
    with config_context(**config), warnings.catch_warnings():
        warnings.filters[:] = filters  # type: ignore[index]
        return function(*arguments)


@contextmanager
def _joblib(n_jobs: int | None) -> Iterator[Submit]:
    backend, _ = get_active_backend()

    def submit(call: Call, on_end: Any) -> None:
        batch = BatchedCalls([(call[0], call[1:], {})], backend.get_nested_backend())
        try:
            backend.submit(
                batch, lambda out: on_end(lambda: backend.retrieve_result_callback(out)[0])
            )
        except BrokenExecutor as error:  # a worker has died, and the news is on its way
            on_end(partial(_raise, error))

    with Parallel(n_jobs, backend=backend) as parallel:
        parallel([delayed(int)()])  # large arrays now go to this search's folder, which it removes
        try:
            yield submit
        except BaseException:
            backend.abort_everything(ensure_ready=False)
            raise


def _raise(error: Exception) -> None:
    raise error


@contextmanager
def _dask(client: Any) -> Iterator[Submit]:
    from distributed import Future

    futures: set[Any] = set()

    def submit(call: Call, on_end: Any) -> None:
        def result() -> Any:
            futures.discard(future)
            return future.result().contents

        # Dask looks into containers, and turns named tuples into plain ones. So it gets boxes.
        parts = (part if isinstance(part, Future) else _Box(part) for part in call)
        futures.add(future := client.submit(_call_boxed, *parts, pure=False))
        future.add_done_callback(lambda _: on_end(result))

    try:
        yield submit
    finally:
        client.cancel(list(futures))


class _Box:
    def __init__(self, contents: Any) -> None:
        self.contents = contents


def _call_boxed(*parts: Any) -> _Box:
    function, *arguments = (part.contents if isinstance(part, _Box) else part for part in parts)
    return _Box(function(*arguments))


def _dask_deaths() -> tuple[type[Exception]]:
    from distributed import KilledWorker

    return (KilledWorker,)
