"""When a scorer may be called next: after a failure, and under its limit on the rate."""

import math
import threading
import time
from datetime import UTC
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any

import tenacity

from urace.calls._scorer import Scorer
from urace.calls._workers import wait_in_slices

LONGEST_WAIT = 600.0  # a service that asks for more than this is out, not busy

# Between a quarter and half a second at first, then twice as long each time, up to a minute.
BACKOFF = tenacity.wait_exponential(0.25, max=30) + tenacity.wait_random_exponential(0.25, max=30)


class Clock:
    """The time by which calls are paced."""

    def now(self) -> float:
        return time.monotonic()

    def sleep(self, seconds: float, unless: threading.Event) -> None:
        wait_in_slices(unless.wait, seconds)


CLOCK = Clock()


def seconds_asked(headers: dict[str, Any]) -> float:
    """The wait that HTTP headers ask for, or 0. Their names are in lower case."""
    for read in (
        lambda: float(headers["retry-after-ms"]) / 1000,
        lambda: float(headers["retry-after"]),
        lambda: _seconds_until(headers["retry-after"]),
    ):
        try:
            seconds = read()
        except (KeyError, TypeError, ValueError, AttributeError, OverflowError):
            continue
        if math.isfinite(seconds):
            return max(seconds, 0.0)
    return 0.0


def _seconds_until(date: str) -> float:
    """An HTTP date is in UTC, also in the form that names no zone."""
    moment = parsedate_to_datetime(date)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() - time.time()


_WINDOWS_LOCK = threading.Lock()  # their storage starts a timer in a way that threads can race on


@cache
def _windows() -> Any:
    """The starts of the last minute, for every scorer in this process that has a rate."""
    from limits import storage, strategies

    return strategies.MovingWindowRateLimiter(storage.MemoryStorage())


class Pace:
    """One scorer's rate, and the pause that its service has asked for."""

    def __init__(self, scorer: Scorer) -> None:
        self._scorer = scorer
        self._paused_until = -math.inf
        self._lock = threading.Lock()

    def pause(self, seconds: float) -> None:
        """Start no call for this long."""
        with self._lock:
            self._paused_until = max(self._paused_until, CLOCK.now() + seconds)

    def claim_start(self) -> float:
        """Count a call as started and return 0, or else return the seconds to wait."""
        if (paused := self._paused_until - CLOCK.now()) > 0:
            return paused
        if self._scorer.per_minute is None:
            return 0.0
        from limits import RateLimitItemPerMinute

        rate, key = RateLimitItemPerMinute(self._scorer.per_minute), self._scorer._rate_key
        with _WINDOWS_LOCK:
            if _windows().hit(rate, key):
                return 0.0
            free_at = float(_windows().get_window_stats(rate, key).reset_time)
        return max(free_at - time.time(), 0.01)
