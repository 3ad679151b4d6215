"""When a scorer may be called next: after a failure, under its rate, and as its service asks.

What a service asks is read from the error that its client raised. No client is imported. Their
errors are known by their attributes: ``response`` in openai, httpx and requests, a dict of that
name in botocore, ``details`` in google-genai, and ``headers`` in urllib and aiohttp.
"""

import math
import random
import re
import threading
import time
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple

from urace.calls._scorer import Scorer
from urace.calls._workers import wait_in_slices

# When each rate-limited scorer's latest calls started. The count outlives a race.
_STARTS: dict[str, deque[float]] = defaultdict(deque)
_LOCK = threading.Lock()

LONGEST_WAIT = 600.0  # a service that asks for more seconds than this is down, not busy

# The statuses that blame the key or the request, which would be the same next time. Not 403, by
# which Google and GitHub also report a rate limit, often in a body that the error does not hold.
_REFUSALS = {400, 401, 402, 404, 405, 406, 410, 411, 413, 414, 415, 422, 431, 451}
# AWS says that it is busy by these codes, often under status 400.
_AWS_IS_BUSY = re.compile(
    "Throttl|LimitExceeded|ThroughputExceeded|TooManyRequests|SlowDown|Timeout|InProgress|NotComplete"
)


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


class Reply(NamedTuple):
    """The seconds that a service asks its client to ``wait``, and whether a retry is futile."""

    wait: float = 0.0
    is_final: bool = False


def reply_behind(error: BaseException | None, older: BaseException | None) -> Reply:
    """The reply in ``error``, or in its chain of causes and contexts.

    ``older`` was already being handled when the call began, so the chain is cut there. A scorer
    may have handled one refusal and then failed for another reason. So a retry is ruled out only
    by the first reply, and only if it is in the error itself or was named by ``raise ... from``.
    """
    wait, is_final, is_direct, seen = 0.0, False, True, set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        if reply := _reply(error):
            is_final = reply.is_final if is_direct else is_final
            wait = wait or (reply.wait if is_direct or reply.wait <= LONGEST_WAIT else 0.0)
        is_direct = is_direct and reply is None and error.__cause__ is not None
        context = None if error.__context__ is older else error.__context__
        error = context if error.__cause__ is None else error.__cause__
    return Reply(wait, is_final)


def _reply(error: BaseException) -> Reply | None:
    """The reply that this very error carries, if any."""
    response, is_busy = _attribute(error, "response"), False
    if isinstance(response, Mapping) and isinstance(aws := response.get("ResponseMetadata"), dict):
        status, given = aws.get("HTTPStatusCode"), aws.get("HTTPHeaders")
        is_busy = bool(_AWS_IS_BUSY.search(str(_find("Code", response.get("Error")))))
    else:
        holders, names = (response, error), ("status_code", "status", "code")
        statuses = (_attribute(holder, name) for name in names for holder in holders)
        status = next((each for each in statuses if isinstance(each, int)), None)
        found = (_attribute(holder, "headers") for holder in holders)
        given = next((each for each in found if hasattr(each, "items")), None)
    headers = {str(name).lower(): text for name, text in (given or {}).items()}
    body = [_attribute(error, name) for name in ("details", "body")]
    if delay := _find("retryDelay", body):  # Google's, such as "17s"
        headers.setdefault("retry-after", str(delay).removesuffix("s"))
    if status is None and not headers:
        return None
    wait = _seconds_asked(headers)
    if (should_retry := str(headers.get("x-should-retry")).lower()) in ("true", "false"):
        return Reply(wait, should_retry == "false")
    is_busy = is_busy or "retry-after" in headers or "retry-after-ms" in headers
    is_unpaid = status == 429 and _find("code", body) == "insufficient_quota"  # OpenAI's
    return Reply(wait, (status in _REFUSALS or is_unpaid) and not is_busy)


def _attribute(holder: object, name: str) -> Any:
    """None if it is missing, or is a property that raises."""
    with suppress(Exception):
        return getattr(holder, name)
    return None


def _seconds_asked(headers: dict[str, Any]) -> float:
    """The wait that HTTP headers ask for, or 0. Their names are in lower case."""
    for read in (
        lambda: float(headers["retry-after-ms"]) / 1000,
        lambda: float(headers["retry-after"]),
        lambda: _seconds_until(headers["retry-after"]),
    ):
        with suppress(KeyError, TypeError, ValueError, AttributeError, OverflowError):
            if math.isfinite(seconds := read()):
                return max(seconds, 0.0)
    return 0.0


def _seconds_until(date: str) -> float:
    """An HTTP date is in UTC, also in the form that names no zone."""
    moment = parsedate_to_datetime(date)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() - time.time()


def _find(key: str, document: Any, depth: int = 6) -> Any:
    """The first value of ``key`` in nested dicts and lists, or None."""
    if isinstance(document, dict) and key in document:
        return document[key]
    parts = list(document.values()) if isinstance(document, dict) else document
    if not (depth and isinstance(parts, list)):
        return None
    return next(filter(None, (_find(key, part, depth - 1) for part in parts)), None)
