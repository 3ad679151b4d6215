"""A clock on which waits for retries and rates take no time."""

import threading
import time
from types import SimpleNamespace

import pytest

from urace.calls import _pacing


class FakeClock:
    """It stands still until someone sleeps, and then jumps to the end of that sleep."""

    def __init__(self):
        self.seconds = 0.0
        self.sleeps = []
        self._lock = threading.Lock()

    def now(self):
        return self.seconds

    def sleep(self, seconds, unless):
        end = self.seconds + seconds
        time.sleep(0)  # so that sleeps which begin together overlap, as real ones do
        with self._lock:
            self.sleeps.append(seconds)
            self.seconds = max(self.seconds, end)


@pytest.fixture
def clock(monkeypatch):
    fake = FakeClock()
    monkeypatch.setattr(_pacing, "sleep", lambda *given: fake.sleep(*given))  # tests patch it
    monkeypatch.setattr(_pacing, "time", SimpleNamespace(time=fake.now, monotonic=fake.now))
    return fake
