"""When a scorer may be called next: after a failure, and under its limit on the rate."""

import math
import random
import threading
import time
from collections import defaultdict, deque
from collections.abc import Iterator

from urace.calls._scorer import Scorer
from urace.calls._workers import wait_in_slices

# When each rate-limited scorer's latest calls started. The count outlives a race.
_STARTS: dict[str, deque[float]] = defaultdict(deque)
_LOCK = threading.Lock()


def backoff() -> Iterator[float]:
    """Random waits: a quarter to half a second, then twice as long each time, up to a minute."""
    least = 0.25
    while True:
        yield random.uniform(least, 2 * least)
        least = min(2 * least, 30)


def sleep(seconds: float, unless: threading.Event) -> None:
    """Wait this long, or until the event is set."""
    wait_in_slices(unless.wait, seconds)


class Pace:
    """One scorer's rate, and the pause that its service has asked for."""

    def __init__(self, scorer: Scorer) -> None:
        self._scorer = scorer
        self._paused_until = -math.inf

    def pause(self, seconds: float) -> None:
        """Start no call for this long."""
        with _LOCK:
            self._paused_until = max(self._paused_until, time.monotonic() + seconds)

    def claim_start(self) -> float:
        """Count a call as started and return 0, or else return the seconds to wait."""
        if (paused := self._paused_until - time.monotonic()) > 0:
            return paused
        if self._scorer.per_minute is None:
            return 0.0
        with _LOCK:
            now, starts = time.monotonic(), _STARTS[self._scorer._rate_key]
            while starts and starts[0] + 60 <= now:
                starts.popleft()
            if len(starts) >= self._scorer.per_minute:
                return starts[0] + 60 - now
            starts.append(now)
        return 0.0
