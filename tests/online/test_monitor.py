import math
import pickle
import subprocess
import sys

import numpy as np
import pytest

from experiments.benchmarks.learners import RISKS, ever_fails, streams
from urace import bounds
from urace.online import RiskMonitor

METHODS = ["proved", "cesa_bianchi_gentile", "printed", "corrected"]


@pytest.mark.parametrize("method", METHODS)
def test_each_method_is_its_formula(method):
    loss, previous = np.random.default_rng(0).beta(1, 6, (2, 3000))
    guesses = [(0.5 + loss[:t].sum()) / (t + 1) for t in range(3000)]
    variance = bounds.instantaneous_variance(loss[:-1], previous[1:])
    radius = {
        "proved": bounds.anytime_bernstein(((loss - guesses) ** 2).sum(), 3000, delta=0.1),
        "cesa_bianchi_gentile": bounds.cesa_bianchi_gentile(loss.mean(), 3000, delta=0.1),
        "printed": bounds.online_bernstein(variance, 3000, form="printed", delta=0.1),
        "corrected": bounds.online_bernstein(variance, 3000, form="corrected", delta=0.1),
    }[method]
    monitor = RiskMonitor(delta=0.1, method=method, bounds=(-1, 4))
    monitor.update(5 * loss - 1, 5 * previous - 1)
    assert monitor.mean == pytest.approx(5 * loss.mean() - 1)
    assert monitor.upper == pytest.approx(5 * (loss.mean() + radius) - 1)
    assert monitor.guaranteed == (method in METHODS[:2]) == ("not proved" not in repr(monitor))


@pytest.mark.parametrize("method", METHODS)
def test_batching_and_pickling_change_nothing(method):
    loss, previous = np.random.default_rng(0).beta(1, 6, (2, 600))
    whole = RiskMonitor(method=method).update(loss, [None, *previous[1:]])
    parts = RiskMonitor(method=method).update(loss[0]).update([], [])
    for t in range(1, 300):
        parts.update(loss[t], previous[t])
    parts = pickle.loads(pickle.dumps(parts)).update(loss[300:], previous[300:])
    assert (parts.n, parts.upper) == (600, whole.upper)
    assert not whole.vacuous


@pytest.mark.parametrize("risk", RISKS.values(), ids=RISKS)
def test_default_bound_holds_at_all_n_at_once(risk):
    """The same runs show that the check has teeth: half the radius fails more often than δ."""
    runs = list(streams(risk, 600, 3000))
    whole, half = (np.mean([ever_fails(*run, 0.1, share) for run in runs]) for share in (1, 0.5))
    assert whole <= 0.1 < half


def test_a_bound_that_says_nothing_is_shown_as_such():
    monitor = RiskMonitor(bounds=(0, 3))
    assert math.isnan(monitor.mean)
    assert (monitor.upper, monitor.update(1).upper, monitor.vacuous) == (3, 3, True)
    assert "no bound yet" in repr(monitor)


@pytest.mark.parametrize("method", ["proved", "printed"])
@pytest.mark.parametrize("loss", [1.5, -1, math.nan, math.inf, None, "0", [0.5, 2], [0, math.nan]])
def test_a_bad_loss_leaves_the_state_intact(method, loss):
    monitor = RiskMonitor(method=method).update(0.5)
    before = vars(monitor).copy()
    with pytest.raises(ValueError, match="loss"):
        monitor.update(loss, np.zeros(np.size(loss)))
    assert vars(monitor) == before


@pytest.mark.parametrize("previous", [None, 2.0, [0.1, 0.2]])
def test_the_papers_forms_need_the_previous_loss(previous):
    monitor = RiskMonitor(method="corrected").update(0.5)
    with pytest.raises(ValueError, match="previous"):
        monitor.update(0.5, previous)
    assert monitor.n == 1


def test_it_loads_neither_scikit_learn_nor_numba():
    code = "import sys, urace; urace.online.RiskMonitor().update(0).upper; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"sklearn", "numba"} & set(loaded)
