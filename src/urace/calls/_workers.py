"""Where calls run: threads and an event loop that a call which hangs cannot hold up."""

import asyncio
import contextvars
import os
import signal
import threading
import time
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from functools import cache, partial
from queue import SimpleQueue
from typing import Any

from urace.race import Stop

POLL_SECONDS = 0.05


def wait_in_slices(wait: Callable[[float], Any], seconds: float) -> None:
    """Call ``wait`` with short timeouts, until it returns something true or the time is up.

    On Windows, Ctrl-C does not end a wait on a lock or an event: it is noticed only afterwards.
    """
    end = time.monotonic() + seconds
    while (left := end - time.monotonic()) > 0:
        if wait(min(left, POLL_SECONDS)):
            return


class Threads:
    """A pool that grows as needed. Unlike ``ThreadPoolExecutor``'s, its threads let Python exit."""

    def __init__(self) -> None:
        self._jobs: SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None] = SimpleQueue()
        self._idle = threading.Semaphore(0)

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        """Start ``function`` at once, with the caller's context variables."""
        future: Future[Any] = Future()
        future.set_running_or_notify_cancel()
        self._jobs.put((future, partial(contextvars.copy_context().run, function, *arguments)))
        if not self._idle.acquire(blocking=False):
            threading.Thread(target=self._serve, name="urace call", daemon=True).start()
        return future

    def _serve(self) -> None:
        while job := self._jobs.get():
            future, function = job
            try:
                finish = partial(future.set_result, function())
            except BaseException as error:
                finish = partial(future.set_exception, error)
            self._idle.release()
            finish()
        self._jobs.put(None)

    def close(self) -> None:
        """Let each thread end once it is idle."""
        self._jobs.put(None)


_LOOP_THREAD = "urace loop"
_LOOP_LOCK = threading.Lock()


@cache
def _shared_loop(process: int, parent: threading.Thread | None) -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name=_LOOP_THREAD, daemon=True).start()
    return loop


class Loop:
    """Where a race's awaitables run: on the loop ``given``, or on one that all races share.

    That one is never closed, since semaphores and clients stay bound to the first loop they meet.
    """

    def __init__(self, given: asyncio.AbstractEventLoop | None) -> None:
        self.given = given
        thread = threading.current_thread()
        # A race started by an async scorer holds up that scorer's loop, and so needs another.
        self._parent = thread if thread.name == _LOOP_THREAD else None

    def start(self, answer: Awaitable[Any]) -> Future[Any]:
        """Await ``answer``. ``KeyboardInterrupt`` and ``SystemExit`` come back as its result."""

        async def resolve() -> Any:
            try:
                return await answer
            except (KeyboardInterrupt, SystemExit) as error:  # raised, they would end the loop
                return error

        with _LOOP_LOCK:
            loop = self.given or _shared_loop(os.getpid(), self._parent)
        return asyncio.run_coroutine_threadsafe(resolve(), loop)


class _Alarm(BaseException):
    """Not an ``Exception``, so that a scorer's own handlers let it through."""


def can_set_alarm() -> bool:
    """Whether ``alarm`` works on this thread, and would take the signal from nobody."""
    return (
        hasattr(signal, "setitimer")
        and threading.current_thread() is threading.main_thread()
        and signal.getsignal(signal.SIGALRM) is signal.SIG_DFL
        and not signal.getitimer(signal.ITIMER_REAL)[0]
    )


@contextmanager
def alarm(seconds: float) -> Iterator[None]:
    """Break into the body after this long, with ``Stop("time")``."""
    if not can_set_alarm():  # a scorer has taken the signal since the race began
        yield
        return

    def ring(number: int, frame: Any) -> None:
        raise _Alarm

    signal.signal(signal.SIGALRM, ring)
    try:
        try:
            signal.setitimer(signal.ITIMER_REAL, min(max(seconds, 1e-3), 1e8))
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
    except _Alarm:
        raise Stop("time") from None
    finally:
        if signal.getsignal(signal.SIGALRM) is ring:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
