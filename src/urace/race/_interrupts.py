"""Ctrl-C must not land in the middle of a change of state."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold back Ctrl-C until the body has finished."""
    on_main_thread = threading.current_thread() is threading.main_thread()
    if not (on_main_thread and callable(signal.getsignal(signal.SIGINT))):
        yield
        return
    received: list[int] = []
    previous = signal.signal(signal.SIGINT, lambda number, frame: received.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
        if received:
            signal.raise_signal(signal.SIGINT)
