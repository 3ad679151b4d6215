"""``Session``: what the calls of one race share."""

import math
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

from urace.calls._journal import Journal
from urace.calls._spending import Spending
from urace.calls._workers import Loop, Threads

GRACE = 1.0  # seconds that calls in flight get to finish, once the time is up or the user stops


@dataclass
class Session:
    """The user's arguments, and the means of making calls and of stopping them.

    Attributes
    ----------
    attempts : how many an item gets
    worst : the value of an item whose attempts all raise, if that is not to stop the race
    is_inline : whether calls are made one at a time, on the thread of the race itself
    slowest : the most seconds that a call has taken to answer
    halted : set once no more calls may start
    cancelled : set it, from any thread, to stop the race as Ctrl-C would
    abandoned : done once nobody waits for the calls in flight
    """

    items: Sequence[Any]
    bounds: tuple[float, float]
    spending: Spending
    attempts: int
    worst: float | None
    timeout: float | None
    loop: Loop
    cancelled: threading.Event
    journal: Journal | None = None
    deadline: float = math.inf
    is_inline: bool = False
    slowest: float = 0.0
    threads: Threads = field(default_factory=Threads)
    halted: threading.Event = field(default_factory=threading.Event)
    abandoned: Future[None] = field(default_factory=Future)

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()
