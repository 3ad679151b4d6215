import math
import pickle
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st
from invariants import check_running
from pair_counts import by_definition

from urace import RunningAUC
from urace.bounds._variances import summarise

BACKENDS = pytest.mark.parametrize("backend", ["tree", "sorted"])
SCORES = st.sampled_from([-math.inf, -0.0, 0, 0.5, 1, 2**60, 2**60 + 1, 2.0**60, math.inf])
ROW = st.tuples(st.booleans(), SCORES)
STEP = st.one_of(ROW, st.lists(ROW, max_size=5), st.integers(0, 9), st.none())


def figures(running):
    names = "auc", "risk", "kernel_variance", "conditional_variance", "variance"
    return tuple(getattr(running, name) for name in names)


def columns(rows):
    return [row[0] for row in rows], [row[1] for row in rows]


@BACKENDS
@pytest.mark.parametrize("window", [None, 1, 6])
@given(steps=st.lists(STEP, max_size=14), ties=st.sampled_from([("half", 0.5), ("strict", 0)]))
def test_any_use_matches_the_definitions(backend, window, steps, ties):
    running, held = RunningAUC(window, backend=backend, ties=ties[0]), []
    for step in steps:
        if step is None:
            running = pickle.loads(pickle.dumps(running))
        elif isinstance(step, tuple | list):
            running.update(*(step if isinstance(step, tuple) else columns(step)))
            held = (held + ([step] if isinstance(step, tuple) else step))[-(window or 99) :]
        elif step < len(held):
            running.remove(*held[step])
            held.remove(held[step])
    if len(held) > 10:
        running.remove(*columns(held[10:]))
    check_running(running)
    expected = by_definition(*columns(held[:10]), ties[1])
    assert figures(running) == pytest.approx(expected, nan_ok=True, abs=1e-14)
    assert running.positives + running.negatives == len(running) == len(held[:10])


@BACKENDS
@pytest.mark.parametrize(
    ("scores", "auc"),
    [
        ([0.1, 0.5, 0.5, 0.9], 0.875),
        ([0.8, 0.35, 0.4, 0.1], 0.25),
        ([98, 99, 98.5, 100], 0.75),
        ([-math.inf, 0.4, 0.35, math.inf], 0.75),
        ([1, 2, 3, 4], 1.0),
        ([7, 7, 7, 7], 0.5),
        (np.array([0, 2, 1, 3]) + (2**63 - 4), 0.75),
        (np.array([0, 2, 1, 3], np.uint64) + np.uint64(2**64 - 4), 0.75),
        (np.array([0, 2, 1, 3], np.float16), 0.75),
        (np.array([0, 2, 1, 3], np.int8), 0.75),
        (np.array([0, 1, 1, 1], bool), 0.75),
        (1 + np.array([0, 2, 1, 3], np.longdouble) * np.finfo(np.longdouble).eps, 0.75),
        ([1 + Decimal(digit) / 10**25 for digit in (0, 2, 1, 3)], 0.75),
    ],
)
def test_scores_are_taken_as_they_are(backend, scores, auc):
    y = [0, 0, 1, 1]
    one_by_one = RunningAUC(backend=backend)
    for row in (3, 0, 2, 1):
        one_by_one.update(y[row], scores[row])
    assert one_by_one.auc == auc
    assert figures(one_by_one) == figures(RunningAUC(backend=backend).update(y, scores))


@BACKENDS
def test_a_stream_waits_for_both_classes(backend):
    running = RunningAUC(backend=backend)
    assert math.isnan(running.auc)
    assert math.isnan(running.update([0, 0, 0], [1, 2, 3]).auc)
    assert running.update(1, 2.5).auc == pytest.approx(2 / 3)
    assert math.isnan(running.variance)


@BACKENDS
@pytest.mark.parametrize("window", [None, 5])
@pytest.mark.parametrize(
    ("method", "y", "s", "message"),
    [
        ("update", 1, math.nan, "missing"),
        ("update", [0, 1], [0.3, None], "row 1"),
        ("update", [0, math.nan], [0.3, 0.4], "row 1"),
        ("update", 2, 0.5, "classes"),
        ("update", -1, 0.5, "classes"),
        ("update", [0, 1], [0.3], "lengths differ"),
        ("update", [0, 1], 0.3, "lengths differ"),
        ("update", [0, 1], [0.3, "high"], "high"),
        ("update", pd.Series([0, 1]), pd.Series([0.1, 0.2], [1, 0]), "indexes"),
        ("remove", 1, 0.1, "a positive with score 0.1: it was never added"),
        ("remove", 1, 2**60 + 1, "never added"),
        ("remove", [0, 1, 0], [0.1, 0.9, 0.1], "row 2, a negative"),
    ],
)
def test_a_refused_call_changes_nothing(backend, window, method, y, s, message):
    running = RunningAUC(window, backend=backend)
    for row in zip([0, 0, 1, 1], [0.1, 0.5, 0.5, 0.9], strict=True):
        running.update(*row)
    before = figures(running)
    with pytest.raises((ValueError, TypeError), match=message):
        getattr(running, method)(y, s)
    check_running(running)
    assert figures(running) == before


@BACKENDS
def test_words_need_a_positive_label(backend):
    with pytest.raises(ValueError, match="pos_label"):
        RunningAUC(backend=backend).update("healthy", 0.1)
    running = RunningAUC(backend=backend, pos_label="cancer")
    for row in [("healthy", 0.1), ("cancer", 0.4), ("healthy", 0.5), ("cancer", 0.9)]:
        running.update(*row)
    running = pickle.loads(pickle.dumps(running))
    assert running.auc == 0.75
    with pytest.raises(ValueError, match="classes"):
        running.update("unknown", 0.2)


@pytest.mark.parametrize("settings", [{"window": 0}, {"backend": "avl"}, {"ties": "none"}])
def test_bad_settings_are_named(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        RunningAUC(**settings)


def test_the_twin_takes_anything_with_an_order():
    assert RunningAUC(backend="sorted").update([0, 0, 1, 1], list("ACBD")).auc == 0.75
    running = RunningAUC(2, backend="sorted").update(0, (9, "z")).update(0, (1, "a"))
    assert running.update([1], [(1, "b")]).auc == 1
    with pytest.raises(ValueError, match="missing"):
        running.update(1, (math.nan, "b"))
    with pytest.raises(TypeError, match="codes"):
        running.update([0, 1], pd.Categorical(["low", "high"], ["low", "high"], ordered=True))


def test_the_twin_loads_no_compiler():
    code = (
        "import sys, urace; urace.RunningAUC(backend='sorted').update([0, 1], [1, 2]).variance;"
        "assert 'numba' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_sums_are_right_at_ten_million_rows():
    y, s = np.arange(10**7) % 2 == 1, np.arange(10**7) / 2
    running = RunningAUC().update(y[: 10**5], s[: 10**5])
    assert running.auc == 0.50001
    assert figures(running.update(y[10**5 :], s[10**5 :])) == summarise(y, s)[:5]


def test_a_window_neither_drifts_nor_grows():
    rng = np.random.default_rng(0)
    y = rng.random(300_000) < 0.4
    s = np.arange(len(y)) / 50 + rng.normal(size=len(y)) + y
    running = RunningAUC(500).update(y[:1000], s[:1000]).update(y[1000], s[1000])
    tracemalloc.start()
    for start in range(1001, len(y), 307):
        running.update(y[start : start + 307], s[start : start + 307])
    for _ in range(3000):
        running.remove(y[-1], s[-1]).update(y[-1], s[-1])
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 150_000
    assert figures(running) == summarise(y[-500:], s[-500:])[:5]


def test_threads_may_share_one():
    rng = np.random.default_rng(0)
    y, s = rng.random((40, 2000)) < 0.5, rng.random((40, 2000))
    running = RunningAUC()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(running.update, y, s))
    assert figures(running) == summarise(y.ravel(), s.ravel())[:5]


def test_the_first_saved_format_still_opens():
    running = RunningAUC.__new__(RunningAUC)
    store = {"sums": [1, 1, 2, 0, 0, 4, 0, 4], "scores": [0.2, 0.7], "remainders": []}
    store |= {"positives": [1, 0], "negatives": [0, 1]}
    running.__setstate__(
        {
            "format": 1,
            "settings": {"window": 2, "backend": "tree", "ties": "half"},
            "classes": (None, 0),
            "store": {name: np.array(part) for name, part in store.items()},
            "arrivals": ([True, False], [0.2, 0.7]),
        }
    )
    check_running(running)
    assert (running.auc, running.update(1, 0.9).auc) == (0, 1)
