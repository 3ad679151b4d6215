"""Bounds that may be read at any time, and are not in the papers.

One is on an online learner's mean risk, in place of Theorem 3 of 2013. The other is a t-test.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from urace.bounds._domain import Floats, count, level, require, within

# The best bet is near sqrt(2·ln(1/δ)/V). Odds that halve from 8 come within 7% of its radius for
# every V from 1 to 10⁸.
_ODDS = 8.0 * 0.5 ** np.arange(16)
_BETS = _ODDS / (1 + _ODDS)
_PENALTIES = -np.log1p(-_BETS) - _BETS


def anytime_bernstein(
    squared_errors: ArrayLike, n: ArrayLike, *, delta: ArrayLike = 0.05
) -> Floats:
    """The proved bound on a mean risk, which holds at every n at once. It is not in the papers.

    Let X_t in [0, 1] be losses, G_t in [0, 1] any guesses of them made beforehand, and call
    E[X_t | past] the risk at t. With probability at least 1 − δ, for all n,

        mean risk − mean loss ≤ min over j of (ψ(λ_j)·V + ln(16/δ)) / (λ_j·n),

    where V = Σ (X_t − G_t)², ψ(λ) = −ln(1 − λ) − λ, and the 16 bets λ_j have odds 8, 4, 2, ….

    Parameters
    ----------
    squared_errors : array_like
        V, from 0 to n.
    n : array_like
        The number of losses. It may depend on them.
    delta : array_like
        δ, the chance that the bound ever fails.

    Notes
    -----
    exp(λξ − ψ(λ)ξ²) ≤ 1 + λξ for ξ = G_t − X_t ≥ −1. So exp(λ·Σ(risk − X_t) − ψ(λ)·V) is a
    supermartingale, and by Ville's inequality it ever reaches 16/δ with probability at most δ/16.

    Examples
    --------
    >>> print(f"{anytime_bernstein(2500, 10_000):.4f}")
    0.0175
    """
    errors, steps = within("squared_errors", squared_errors), count("n", n)
    require(errors <= steps * (1 + 1e-9), errors, "squared_errors", "at most n")
    return anytime_radius(errors, steps, level(delta))


def anytime_radius(squared_errors: Any, n: Any, delta: Any) -> Floats:
    """`anytime_bernstein` on input already checked, for a caller that needs it after every loss."""
    log_threshold = np.log(len(_BETS)) - np.log(delta)
    totals = np.multiply.outer(squared_errors, _PENALTIES) + log_threshold[..., None]
    return (totals / _BETS).min(axis=-1) / n


def log_student_mixture(t_squared: ArrayLike, dof: ArrayLike, c: ArrayLike) -> np.ndarray:
    """ln E for a squared t statistic with ``dof`` degrees of freedom, where ``c = 1 + n/n₀``.

    For n normal draws of mean 0 and any variance, E is a martingale of mean 1 (Lai, 1976), so it
    ever reaches 1/α with probability at most α. n₀ sets where the test is sharpest: at some tens
    of times n₀ draws. For anything but normal draws this is an approximation.
    """
    ratio = np.divide(t_squared, dof)
    growth = np.log1p(ratio) - np.log1p(ratio / c)
    return np.asarray((np.add(dof, 1) * growth - np.log(c)) / 2)


def student_mixture_radius(dof: ArrayLike, c: ArrayLike, alpha: ArrayLike) -> np.ndarray:
    """The |t| at which E reaches 1/``alpha``; infinite where the draws are too few for any."""
    needed = np.exp((np.log(c) - 2 * np.log(alpha)) / np.add(dof, 1))
    with np.errstate(divide="ignore"):
        return np.asarray(np.sqrt(np.multiply(dof, needed - 1) / np.maximum(1 - needed / c, 0.0)))
