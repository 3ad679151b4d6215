"""Progress shows on long work that someone watches, and nowhere else."""

import io
import sys
import threading
from types import SimpleNamespace

import numpy as np
import pytest

import urace
from urace.display import _progress
from urace.display._progress import progress_bar, stopwatch


class Terminal(io.StringIO):
    def isatty(self):
        return True


class Notebook(io.StringIO):
    __module__ = "ipykernel.iostream"


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    monkeypatch.setattr(_progress, "time", clock)
    monkeypatch.setenv("TERM", "xterm")
    return clock


def shown(stream, progress, seconds, clock, monkeypatch):
    monkeypatch.setattr(sys, "stderr", stream)
    with progress_bar(progress, 1000, "rows") as bar:
        clock.now += seconds
        bar.update(250, 7)
        bar.update(251, 7)
    return stream.getvalue()


@pytest.mark.parametrize("stream", [Terminal, Notebook])
def test_long_work_shows_rows_survivors_and_time_left_then_clears(stream, clock, monkeypatch):
    line = "[#####---------------] 250/1,000 rows, 7 in the race, up to 30 s left"
    assert shown(stream(), "auto", 10, clock, monkeypatch) == f"\r{line}\r{' ' * len(line)}\r"


@pytest.mark.parametrize(
    ("stream", "progress", "seconds"),
    [(io.StringIO, "auto", 10), (Terminal, "auto", 0.5), (Terminal, False, 10)],
    ids=["piped", "quick", "refused"],
)
def test_silence(stream, progress, seconds, clock, monkeypatch):
    assert shown(stream(), progress, seconds, clock, monkeypatch) == ""


def test_a_log_that_asks_for_it_gets_whole_lines(clock, monkeypatch):
    assert shown(io.StringIO(), True, 100, clock, monkeypatch).endswith("up to 5 min left\n")


def test_a_race_reports_and_outlives_its_terminal(clock, monkeypatch):
    y, stream = np.arange(100) % 2, Terminal()
    scores = {"a": y, "b": -y}
    monkeypatch.setattr(sys, "stderr", stream)
    expected = urace.run_race(y, scores, progress=True)
    assert "/100 rows, 2 in the race" in stream.getvalue()
    monkeypatch.setattr(stream, "write", lambda text: Terminal().fileno())  # raises an OSError
    assert urace.run_race(y, scores, progress=True).rows == expected.rows


def test_the_stopwatch_counts_while_the_work_goes_on(monkeypatch):
    written, stream = threading.Event(), Terminal()
    monkeypatch.setattr(stream, "flush", written.set)
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(_progress, "QUIET_SECONDS", 0)
    with stopwatch("ranking"):
        written.wait(60)
    assert "s spent ranking" in stream.getvalue()
    assert stream.getvalue().endswith(" \r")


def test_an_unknown_setting():
    with pytest.raises(ValueError, match="progress must be"):
        urace.run_race([0, 1], {"a": [0, 1], "b": [1, 0]}, progress="yes")
