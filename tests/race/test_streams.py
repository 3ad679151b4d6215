"""A ``Race`` that other threads read, and one whose stream drifts."""

import pickle
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import urace


def test_reading_and_saving_from_other_threads_changes_nothing(tmp_path):
    rng = np.random.default_rng(0)
    y, scores = rng.random(4000) < 0.5, rng.random(4000)[:, None].repeat(2, axis=1)

    def fed(race):
        for start in range(race.rows, len(y), 4):
            race.update(y[start : start + 4], scores[start : start + 4])
        return race.result()

    def watch(read):
        copies = []
        while not feeding.done():
            copies.append(read())
        return copies[len(copies) // 2]

    def saved():
        urace.save(race, tmp_path / "race.state")
        return urace.load(tmp_path / "race.state")

    race, interval = urace.Race(["a", "b"]), sys.getswitchinterval()
    expected = fed(urace.Race(["a", "b"]))
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(5) as pool:
            feeding = pool.submit(fed, race)
            readers = [saved, saved, lambda: pickle.loads(pickle.dumps(race)), race.result]
            *copies, _ = pool.map(watch, readers)
    finally:
        sys.setswitchinterval(interval)
    assert [feeding.result(), *map(fed, copies)] == [expected] * 4


def stream(seed, fall, **options):
    """Two candidates whose skill falls alike, so that their gap gives nothing away."""
    rng = np.random.default_rng(seed)
    y = rng.random(6000) < 0.4
    signal = np.linspace(2.5, 2.5 - fall, 6000) * y + rng.normal(size=6000)
    scores = {name: signal + 0.3 * rng.normal(size=6000) for name in "ab"}
    race = urace.Race(["a", "b"], late_entrants=None, **options)
    race.update(y, scores)
    return race


@pytest.mark.parametrize(("fall", "bounded"), [(0.8, False), (2.4, True)])
def test_a_drifting_stream_voids_the_verdict(fall, bounded):
    with pytest.warns(urace.DependenceWarning, match="drifts"):
        result = stream(0, fall, bounded_memory=bounded).result()
    assert "stream drifts, so the guarantee does not apply" in result.verdict
    assert "95%" not in repr(result)


def test_a_steady_stream_is_not_said_to_drift():
    with warnings.catch_warnings(action="error"):
        assert not any(stream(seed, 0).result().drifts for seed in range(20))


def test_labels_in_order_void_a_race_by_f1_though_few_rows_were_read():
    y = np.arange(1500) < 450
    X = (y ^ (np.random.default_rng(0).random(1500) < 0.15))[:, None] * 1.0
    models = {"good": lambda X: X[:, 0], "always": lambda X: X[:, 0] * 0 + 1}
    with pytest.warns(urace.DependenceWarning, match="drifts"):
        result = urace.run_race(y, models, X=X, metric="f1", shuffle=False)
    assert not result.guaranteed
    assert "the guarantee does not apply" in result.verdict
    assert urace.run_race(y, models, X=X, metric="f1").winner == "good"
    columns = {"good": X[:, 0], "poor": np.random.default_rng(1).random(1500)}
    assert urace.run_race(y, columns, metric="roc_auc", shuffle=False).guaranteed
