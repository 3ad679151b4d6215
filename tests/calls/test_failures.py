"""Retries, timeouts, outages, and calls that hang."""

import asyncio
import itertools
import pickle
import signal
import sqlite3
import subprocess
import sys
import threading
from email.utils import formatdate
from types import SimpleNamespace

import numpy as np
import pytest
from samples import Paid

import urace
from urace import race_items
from urace.calls import _caller, _dispatch


def scripted(*answers):
    """A scorer that gives or raises these in turn, and then gives 1."""
    script = iter(answers)

    def score(item):
        answer = next(script, 1)
        if isinstance(answer, Exception):
            raise answer
        return answer

    return score


def refusal(**headers):
    error = ConnectionError("429")
    error.response = SimpleNamespace(headers={k.replace("_", "-"): v for k, v in headers.items()})
    return error


def test_waits_double_up_to_a_minute_with_jitter(clock):
    for _ in range(2):
        race_items([1], {"a": scripted(*[OSError()] * 10), "b": abs}, retries=10)
    first, second = np.reshape(clock.sleeps, (2, 10))
    least = np.minimum(0.25 * 2.0 ** np.arange(10), 30)
    assert (least <= first).all()
    assert (first <= 2 * least).all()
    assert (first != second).all()


@pytest.mark.parametrize(
    "headers",
    [
        {"Retry_After": "90"},
        {"retry_after_ms": "90000"},
        {"retry_after": formatdate(90, usegmt=True)},
    ],
)
def test_retry_after_is_honoured_also_behind_another_error(clock, headers):
    wrapped = RuntimeError("the judge failed")
    wrapped.__cause__ = refusal(**headers)
    race_items([1], {"a": scripted(wrapped), "b": abs}, retries=1)
    assert 90 <= clock.now() < 91


def test_retry_after_holds_back_the_scorers_other_items(clock):
    with pytest.warns(UserWarning, match="1 calls? failed"):
        race_items([1, 1], {"a": scripted(refusal(retry_after="7")), "b": abs}, on_error="worst")
    assert clock.now() == 7


def test_a_wait_of_hours_is_an_outage_and_nonsense_is_ignored(clock):
    with pytest.raises(urace.ScorerError, match="wait of 86,400 seconds"):
        race_items([1], {"a": scripted(refusal(retry_after="86400")), "b": abs}, retries=5)
    race_items([1], {"a": scripted(refusal(retry_after="soon")), "b": abs}, retries=5)
    assert clock.now() <= 0.5


@pytest.mark.parametrize("nothing", [None, float("nan"), np.float32("nan"), urace.Scored(None, 1)])
def test_no_answer_is_tried_again_at_once(clock, nothing):
    result = race_items([1], {"a": scripted(nothing), "b": lambda item: 0}, retries=3)
    assert (result.calls, result.standings[0].estimate, clock.now()) == (3, 1, 0)
    with pytest.raises(ValueError, match="more retries"):
        race_items([1], {"a": scripted(*[nothing] * 4), "b": abs}, retries=3)


def test_a_value_out_of_bounds_is_not_tried_again():
    with pytest.raises(ValueError, match=r"returned 7\.0"):
        race_items([1], {"a": scripted(7), "b": abs}, retries=3)


@pytest.mark.usefixtures("clock")
@pytest.mark.parametrize("options", [{}, {"n_jobs": 5}, {"n_jobs": 5, "run_ahead": True}])
@pytest.mark.parametrize("on_error", ["raise", "stop"])
def test_after_an_outage_there_is_the_result_so_far_and_a_rerun_goes_on(
    tmp_path, on_error, options
):
    paid, healthy = Paid(), race_items(None, Paid().table)
    options = {"journal": tmp_path / "calls", "retries": 2, "on_error": on_error, **options}

    def goes_down(item):
        if len(paid.calls) > 100:
            raise ConnectionError("down")
        return paid.scorers["d"](item)

    try:
        result = race_items(paid.items, {**paid.scorers, "d": goes_down}, **options)
        assert on_error == "stop"
    except urace.ScorerError as error:
        result = pickle.loads(pickle.dumps(error)).result
        assert on_error == "raise"
    assert (result.stopped, result.winner, result.failed_calls) == ("outage", None, 0)
    assert result.rows > 0
    assert "ConnectionError: down" in result.notes[-1]
    assert race_items(paid.items, paid.scorers, **options).standings == healthy.standings
    assert len(set(paid.calls)) == len(paid.calls)


@pytest.fixture
def released(monkeypatch):
    """An event for scorers to hang on, which is set when the test is over."""
    for module in (_caller, _dispatch):
        monkeypatch.setattr(module, "GRACE", 0.05)
    yield (event := threading.Event())
    event.set()


def hanging(released, is_async, hangs):
    count = itertools.count(1)

    def score(item):
        if hangs(next(count)):
            assert not released.wait(30)
        return 1

    async def score_async(item):
        if hangs(next(count)):
            await asyncio.sleep(30)
        return 1

    return score_async if is_async else score


@pytest.mark.parametrize("n_jobs", [1, 4])
@pytest.mark.parametrize("is_async", [False, True])
def test_a_call_that_hangs_does_not_hold_up_max_seconds(released, is_async, n_jobs):
    race_items(range(99), {"a": bool, "b": bool})  # compile the kernels first
    scorers = {"a": hanging(released, is_async, lambda call: call == 20), "b": lambda item: 1}
    result = race_items(range(99), scorers, max_seconds=0.6, n_jobs=n_jobs)
    assert result.stopped == "time"
    assert 0 < result.rows < 20


def test_one_job_stays_on_the_users_thread_under_max_seconds():
    handler, database = signal.getsignal(signal.SIGALRM), sqlite3.connect(":memory:")
    scorers = {"a": lambda item: database.execute("select 1").fetchone()[0], "b": lambda item: 0}
    assert race_items(range(99), scorers, max_seconds=60).winner == "a"
    assert (signal.getsignal(signal.SIGALRM), signal.alarm(0)) == (handler, 0)
    database.close()


def test_a_scorer_may_take_the_alarm_signal_for_itself():
    def own(item):
        if not handlers:
            signal.signal(signal.SIGALRM, signal.SIG_IGN)
        handlers.append(signal.getsignal(signal.SIGALRM))
        return 1

    handlers, before = [], signal.getsignal(signal.SIGALRM)
    try:
        race_items(range(9), {"a": own, "b": own}, max_seconds=60)
    finally:
        signal.signal(signal.SIGALRM, before)
    assert handlers == [signal.SIG_IGN] * 18


def test_python_exits_after_a_settled_race_although_calls_made_ahead_hang():
    script = """
import asyncio, time, urace
needed = set()
urace.race_items(range(999), {"a": lambda item: needed.add(item) or 1, "b": lambda item: 0})
def hangs(item):
    time.sleep(0 if item in needed else 600)
    return 1
async def hangs_async(item):
    await asyncio.sleep(0 if item in needed else 600)
    return 0
result = urace.race_items(range(999), {"a": hangs, "b": hangs_async}, n_jobs=64, run_ahead=True)
print(result.winner, result.stopped, result.notes[-1])
"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True, timeout=60)
    assert printed.startswith("a winner The race left")


def test_an_outage_waits_for_the_calls_of_its_block_but_not_for_those_ahead(released):
    first, second = np.random.default_rng(0).permutation(99)[:2]

    def slow(item):
        started.release()
        if item not in (first, second):
            assert not released.wait(30)
        released.wait(0.3)
        answered.append(item)
        return 1

    def down(item):
        if item == first:
            assert all(started.acquire(timeout=30) for _ in range(8))
            raise ConnectionError
        return 0

    started = threading.Semaphore(0)
    answered, options = [], {"n_jobs": 16, "run_ahead": True, "on_error": "stop"}
    result = race_items(range(99), {"a": slow, "b": down}, **options)
    assert (result.stopped, sorted(answered)) == ("outage", sorted([first, second]))
    assert "unanswered" in result.notes[-1]


def test_calls_made_ahead_that_are_about_as_slow_as_the_rest_reach_the_journal(released, tmp_path):
    def slow(item):
        released.wait(0.8 if item == first else 1.2 * (item not in needed))
        return 1

    first = np.random.default_rng(0).permutation(99)[0]
    needed, journal = set(), tmp_path / "calls"
    race_items(range(99), {"a": lambda item: needed.add(item) or 1, "b": lambda item: 0})
    scorers = {"a": slow, "b": lambda item: 0}
    result = race_items(range(99), scorers, n_jobs=64, run_ahead=True, journal=journal)
    assert journal.read_text().count('"value"') == result.calls > 2 * len(needed)


@pytest.mark.parametrize("awaited", ["a retry", "the rate", "an async call"])
def test_ctrl_c_is_noticed_where_it_cannot_end_a_wait_on_a_lock(monkeypatch, awaited):
    """As on Windows, where the interrupt is raised only when the wait has run its course."""
    wait, timeouts = threading.Condition.wait, []

    def deaf(self, timeout=None):
        is_the_race = threading.current_thread() is threading.main_thread()
        if is_the_race and called and not timeouts:
            timeouts.append(timeout)
            raise KeyboardInterrupt
        return wait(self, timeout)

    def score(item):
        called.append(item)
        if awaited == "a retry":
            raise refusal(retry_after="500")
        return asyncio.sleep(30) if awaited == "an async call" else 1

    called = []
    race_items([0], {"a": lambda item: asyncio.sleep(0, 1), "b": abs})  # start the loop's thread
    monkeypatch.setattr(threading.Condition, "wait", deaf)
    scorers = {"a": urace.Scorer(score, per_minute=1), "b": bool}
    assert race_items(range(9), scorers, retries=3).stopped == "interrupted"
    assert timeouts[0] <= 0.1


def test_ctrl_c_returns_the_result_and_python_exits_although_a_call_hangs():
    script = """
import itertools, signal, threading, time, urace
signal.signal(signal.SIGINT, signal.default_int_handler)
count = itertools.count()
def hangs(item):
    if next(count) == 20:
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        time.sleep(600)
    return 1
result = urace.race_items(range(99), {"a": hangs, "b": lambda item: 1}, n_jobs=4)
print(result.stopped, result.rows > 0, result.notes[-1])
"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True, timeout=120)
    assert printed.startswith("interrupted True The race left 1 call unanswered")


@pytest.mark.usefixtures("clock")
@pytest.mark.parametrize("is_async", [False, True])
def test_a_call_that_times_out_is_tried_again(released, is_async):
    def scorers():
        return {"a": hanging(released, is_async, lambda call: call == 1), "b": lambda item: 0}

    assert race_items(range(99), scorers(), timeout=0.2, retries=3).winner == "a"
    with pytest.raises(urace.ScorerError, match=r"no answer within timeout=0\.2"):
        race_items(range(99), scorers(), timeout=0.2)


def test_an_answer_that_comes_after_its_timeout_is_not_paid_for_again(tmp_path, clock, monkeypatch):
    may_answer, calls, journal = threading.Event(), [], tmp_path / "calls"

    def slow(item):
        calls.append(item)
        return may_answer.wait(30)

    def back_off(seconds, unless):
        may_answer.set()
        while b"late" not in journal.read_bytes():
            unless.wait(0.01)
        unless.wait(0.1)

    monkeypatch.setattr(clock, "sleep", back_off)
    options = {"timeout": 0.2, "retries": 1, "journal": journal}
    first, again = (race_items([0], {"a": slow, "b": abs}, **options) for _ in range(2))
    assert (calls, first.calls, again) == ([0], 2, first)
