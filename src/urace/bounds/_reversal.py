"""From a tail inequality to a radius, and from a radius to an interval."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from urace._validation import check_bounds
from urace.bounds._domain import Floats, floats, level, positive, require, within


class Interval(NamedTuple):
    """A confidence interval. It is ``vacuous`` if it rules out no value of the range."""

    low: Any
    high: Any
    vacuous: Any


def reversal(
    a: ArrayLike, b: ArrayLike, c: ArrayLike, d: ArrayLike, *, delta: ArrayLike = 0.05
) -> Floats:
    """The inequality reversal lemma: Lemma 1 and (9) of 2010, Lemma 2 and (10) of 2013.

    If P(|X| ≥ ε) ≤ a·exp(−b·ε²/(c + d·ε)) for every ε > 0, then with probability at least 1 − δ

        |X| ≤ sqrt((c/b)·ln(a/δ)) + (d/b)·ln(a/δ).

    Parameters
    ----------
    a, b : array_like
        Above 0, with a ≥ δ.
    c, d : array_like
        At least 0.
    delta : array_like
        δ, the chance that the bound fails.

    Examples
    --------
    >>> print(f"{reversal(2, 100, 1, 0, delta=0.05):.4f}")
    0.1921
    """
    a, b, delta = positive("a", a), positive("b", b), level(delta)
    require(a >= delta, a, "a", "at least delta")
    rate = (np.log(a) - np.log(delta)) / b
    return np.sqrt(within("c", c) * rate) + within("d", d) * rate


def interval(
    estimate: ArrayLike, radius: ArrayLike, *, bounds: tuple[float, float] = (0, 1)
) -> Interval:
    """The interval that a radius gives, cut to the kernel's range, and whether it says anything.

    Parameters
    ----------
    estimate : array_like
        The U-statistic, within ``bounds``.
    radius : array_like
        What an inequality of this module returns, for the kernel rescaled to [0, 1].
    bounds : (float, float)
        The kernel's range. The radius is multiplied by its length.

    Examples
    --------
    >>> from urace import bounds
    >>> print(bounds.interval(0.4, bounds.hoeffding([10, 1000])).vacuous)
    [ True False]
    """
    least, most = check_bounds(bounds)
    centre = floats("estimate", estimate)
    require((centre >= least) & (centre <= most), centre, "estimate", f"within {bounds}")
    half = floats("radius", radius)
    require(half >= 0, half, "radius", "at least 0")
    low = np.maximum(centre - half * (most - least), least)
    high = np.minimum(centre + half * (most - least), most)
    return Interval(low, high, (low == least) & (high == most))
