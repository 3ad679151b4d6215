"""What every function of `urace.bounds` shares: it broadcasts, and refuses what it cannot bound."""

import math

import numpy as np
import pytest

from urace import bounds

# For each numeric argument, a good value and then values outside its domain.
DELTA = {"delta": (0.1, 0, 1, -0.05, 95)}
ORDER = {"order": (3, 0, 1.5)}
STEPS = {"n": (1000, 0, 10.5)}
ARGUMENTS = {
    "reversal": {"a": (2, 0, 0.01), "b": (9, 0), "c": (1, -1), "d": (1, -1)},
    "hoeffding": {"n": (1000, 2, 10.5), **ORDER},
    "bernstein": {"variance": (0.1, -0.1, 0.3), "n": (1000, 2), **ORDER},
    "arcones": {"variance": (0.1, -0.1, 0.3), "n": (1000, 2), **ORDER},
    "empirical_bernstein": {"kernel_variance": (0.1, -0.1, 1.1), "n": (1000, 5), **ORDER},
    "empirical_arcones": {"conditional_variance": (0.1, -0.1, 1.1), "n": (1000, 4), **ORDER},
    "ranking_test_set": {"kernel_variance": (0.1, -0.1, 1.1), "n": (1000, 3)},
    "ranking_online": {"kernel_variance": (0.1, 1.1), "pairs": (50, 1, 501), "n": (1000, 3)},
    "azuma_hoeffding": {"squared_limits": (10, -1)},
    "azuma_mean": {"limit": (0.5, 0), **STEPS},
    "freedman": {"variance_sum": (10, -1)},
    "variance_sum_bound": {"variance": (0.1, -0.1, 0.6), **STEPS},
    "martingale_bernstein": {"variance": (0.1, -0.1, 0.6), **STEPS},
    "online_bernstein": {"variance": (0.1, -0.1, 0.6), **STEPS},
    "cesa_bianchi_gentile": {"mean_loss": (0.1, -0.1, 1.1), **STEPS},
    "anytime_bernstein": {"squared_errors": (10, -1, 1001), **STEPS},
}
EACH_ARGUMENT = pytest.mark.parametrize(
    ("name", "argument"), [(name, a) for name, own in ARGUMENTS.items() for a in own | DELTA]
)


def call(name, **changes):
    options = {argument: good for argument, (good, *_) in (ARGUMENTS[name] | DELTA).items()}
    if name in ("martingale_bernstein", "online_bernstein"):
        options["form"] = "printed"
    return getattr(bounds, name)(**options | changes)


def test_every_inequality_is_checked_here():
    estimates = {name for name in bounds.__all__ if name.endswith("_variance")}
    assert set(bounds.__all__) == {*ARGUMENTS, *estimates, "interval"}


@EACH_ARGUMENT
def test_each_argument_broadcasts(name, argument):
    good = (ARGUMENTS[name] | DELTA)[argument][0]
    values, deltas = [good, 2 * good], [[0.01], [0.1], [0.2]]
    expected = [[call(name, **{"delta": d, argument: v}) for v in values] for (d,) in deltas]
    assert isinstance(expected[0][0], float)
    assert expected[0][0] != expected[0][1]
    together = call(name, **{"delta": deltas, argument: values})
    assert np.broadcast_to(together, (3, 2)) == pytest.approx(np.array(expected))


@EACH_ARGUMENT
def test_a_value_outside_the_domain_is_refused_by_name(name, argument):
    good, *bad = (ARGUMENTS[name] | DELTA)[argument]
    for value in (*bad, math.nan, math.inf, None, str(good), 1j):
        for given in (value, [good, value], np.array([good, value], object)):
            with pytest.raises(ValueError, match=f"^{argument} must"):
                call(name, **{argument: given})


def test_too_few_rows_are_explained():
    with pytest.raises(ValueError, match=r"2·order: these are too few rows for the order; got 19"):
        bounds.empirical_bernstein(0.1, [20, 19], order=10)


def test_the_unproved_forms_must_be_named():
    with pytest.raises(TypeError, match="form"):
        bounds.online_bernstein(0.1, 100)
    with pytest.raises(ValueError, match="'printed', 'corrected'"):
        call("martingale_bernstein", form="proved")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", [name for name in ARGUMENTS if "n" in ARGUMENTS[name]])
def test_extreme_settings_neither_overflow_nor_wrap(name):
    assert call(name, n=np.int32(2**31 - 1)) == call(name, n=2.0**31 - 1)
    assert call(name, n=10**30) > 0
    assert call(name) < call(name, delta=1e-300) < math.inf
    if "order" in ARGUMENTS[name]:
        assert 1 < call(name, order=500) < math.inf


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((1.5, 0.1), "estimate"),
        ((math.nan, 0.1), "estimate"),
        (("0.5", 0.1), "estimate"),
        ((0.5, -0.1), "radius"),
        ((0.5, math.nan), "radius"),
    ],
)
def test_interval_refuses_bad_input(arguments, message):
    with pytest.raises(ValueError, match=message):
        bounds.interval(*arguments)


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        ([0, 2], [0, 1], "first must be between 0 and 1"),
        ([0, 1], [0, math.nan], "second"),
        ([], [], "number of losses"),
        ([0, 1, 0], [0, 1], "one length"),
        ([0, 1, 0], [0], "one length"),
    ],
)
def test_instantaneous_variance_refuses_bad_input(first, second, message):
    with pytest.raises(ValueError, match=message):
        bounds.instantaneous_variance(first, second)
