"""The inequalities of Peel, Anthoine and Ralaivola (2013). All of them are one-sided."""

import numpy as np
from numpy.typing import ArrayLike

from urace._validation import check_choice
from urace.bounds._domain import Floats, count, level, positive, within
from urace.bounds._reversal import reversal

# What multiplies β·ln(2/δ) under the root.
_FORMS = {"printed": 1.0, "corrected": 2.0}


def azuma_hoeffding(squared_limits: ArrayLike, *, delta: ArrayLike = 0.05) -> Floats:
    """The Azuma-Hoeffding inequality: Theorem 1 and (5) of 2013, solved for ε.

    For a martingale whose i-th step is at most c_i in size, with probability at least 1 − δ,

        M_n − M_0 ≤ sqrt(2·Σc_i²·ln(1/δ)).

    Parameters
    ----------
    squared_limits : array_like
        Σc_i², fixed beforehand.
    delta : array_like
        δ, the chance that the bound fails.

    Examples
    --------
    >>> print(f"{azuma_hoeffding(100):.2f}")
    24.48
    """
    return reversal(1, 1, 2 * within("squared_limits", squared_limits), 0, delta=delta)


def azuma_mean(n: ArrayLike, *, limit: ArrayLike = 1.0, delta: ArrayLike = 0.05) -> Floats:
    """Hoeffding's inequality for dependent variables: Corollary 1 and (6) of 2013, for a mean.

    If each X_i is within c of its mean given the past, then with probability at least 1 − δ

        mean of E[X_i | past] − mean of X_i ≤ c·sqrt(2·ln(1/δ)/n).

    For limits that differ, divide `azuma_hoeffding` by n.

    Parameters
    ----------
    n : array_like
        The number of variables, fixed beforehand.
    limit : array_like
        c.
    delta : array_like
        δ, the chance that the bound fails.

    Examples
    --------
    >>> print(f"{azuma_mean(100):.4f}")
    0.2448
    """
    steps = count("n", n)
    return azuma_hoeffding(steps * positive("limit", limit) ** 2, delta=delta) / steps


def freedman(variance_sum: ArrayLike, *, delta: ArrayLike = 0.05) -> Floats:
    """Freedman's inequality: Lemma 1 and (8) of 2013, solved for ε by `reversal`.

    For X_i in [0, 1], the chance is at most δ that their conditional variances sum to at most k and

        Σ E[X_i | past] − Σ X_i ≥ sqrt(2k·ln(1/δ)) + (2/3)·ln(1/δ).

    Parameters
    ----------
    variance_sum : array_like
        k: a constant, which must not depend on the data.
    delta : array_like
        δ, the chance that the bound fails.

    Examples
    --------
    >>> print(f"{freedman(25):.2f}")
    14.24
    """
    return reversal(1, 1, 2 * within("variance_sum", variance_sum), 2 / 3, delta=delta)


def instantaneous_variance(first: ArrayLike, second: ArrayLike) -> Floats:
    """V̂, the variance estimate (13) and (22) of 2013: half the mean of (first − second)².

    For independent rows of one distribution, each term has the mean of one hypothesis's variance.

    Parameters
    ----------
    first, second : array_like
        Along the last axis, each hypothesis's loss in [0, 1] on the next row and on the one after.

    Examples
    --------
    >>> print(instantaneous_variance([0, 1, 1, 0], [1, 1, 0, 0]))
    0.25
    """
    early, late = np.atleast_1d(within("first", first, 1), within("second", second, 1))
    if early.shape[-1] != late.shape[-1]:
        raise ValueError(
            f"first and second must be of one length; got {early.shape[-1]} and {late.shape[-1]}."
        )
    count("The number of losses", early.shape[-1])
    return np.mean((early - late) ** 2, axis=-1) / 2


def variance_sum_bound(variance: ArrayLike, n: ArrayLike, *, delta: ArrayLike = 0.05) -> Floats:
    """An upper bound on the sum V of n conditional variances: Lemma 3 and (15) of 2013.

    For losses in [0, 1] on independent rows of one distribution, with probability at least 1 − δ,

        V ≤ n·V̂ + sqrt((n/2)·ln(1/δ)).

    The paper's proof takes overlapping terms for a martingale. The statement holds all the same,
    because the odd terms form one and so do the even terms. At δ/2 this is β of (12).

    Parameters
    ----------
    variance : array_like
        V̂, from `instantaneous_variance`.
    n : array_like
        The number of its terms, fixed beforehand.
    delta : array_like
        δ, the chance that the bound fails.

    Examples
    --------
    >>> print(f"{variance_sum_bound(0.25, 100):.2f}")
    37.24
    """
    return _beta(variance, count("n", n), level(delta))


def _beta(variance: ArrayLike, terms: Floats, delta: Floats) -> Floats:
    return terms * within("variance", variance, 0.5) + azuma_hoeffding(terms / 4, delta=delta)


def _theorem(variance: ArrayLike, n: Floats, terms: Floats, form: str, delta: Floats) -> Floats:
    factor = _FORMS[check_choice("form", form, _FORMS)]
    return reversal(2, 1, factor * _beta(variance, terms, delta / 2), 2 / 3, delta=delta) / n


def martingale_bernstein(
    variance: ArrayLike, n: ArrayLike, *, form: str, delta: ArrayLike = 0.05
) -> Floats:
    """Theorem 2 and (11) of 2013. **Neither form holds**: to certify, use `anytime_bernstein`.

    For n functions into [0, 1], each chosen before the two independent rows that test it, the
    paper claims that with probability at least 1 − δ

        mean risk − mean loss ≤ sqrt(β·L)/n + 2·L/(3n),   L = ln(2/δ),   β = n·V̂ + sqrt(n·L/2).

    Parameters
    ----------
    variance : array_like
        V̂ of (13), from `instantaneous_variance`.
    n : array_like
        The number of losses, fixed beforehand.
    form : {"printed", "corrected"}
        "printed" is the above, and fails more often than δ. "corrected" has sqrt(2·β·L), which
        mends the algebra but still puts a random β where `freedman` needs a constant: on a long
        stream, a learner can make it fail more often than δ too.
    delta : array_like
        δ.

    Examples
    --------
    >>> print(f"{martingale_bernstein(0.25, 10_000, form='corrected'):.4f}")
    0.0142
    """
    steps = count("n", n)
    return _theorem(variance, steps, steps, form, level(delta))


def online_bernstein(
    variance: ArrayLike, n: ArrayLike, *, form: str, delta: ArrayLike = 0.05
) -> Floats:
    """Theorem 3 and (24) of 2013. **Neither form holds**: to certify, use `anytime_bernstein`.

    It is `martingale_bernstein` for the n hypotheses of an online learner on n independent rows,
    where V̂ has n − 1 terms:

        mean risk − mean loss ≤ sqrt(β·L)/n + 2·L/(3n),   β = (n − 1)·V̂ + sqrt((n − 1)·L/2).

    Corollary 2, (28), is the same radius for the mean hypothesis under a convex loss. Corollary 3,
    (30), is C times the radius at V̂/C², for a loss in [0, C].

    Parameters
    ----------
    variance : array_like
        V̂ of (22), from `instantaneous_variance`.
    n, form, delta
        As in `martingale_bernstein`.

    Examples
    --------
    >>> print(f"{online_bernstein(0.25, 10_000, form='printed'):.4f}")
    0.0101
    """
    steps = count("n", n)
    return _theorem(variance, steps, steps - 1, form, level(delta))


def cesa_bianchi_gentile(mean_loss: ArrayLike, n: ArrayLike, *, delta: ArrayLike = 0.05) -> Floats:
    """The bound of Cesa-Bianchi and Gentile (2008): Proposition 1 and (21) of 2013.

    For an online learner, a loss in [0, 1] and independent rows, with probability at least 1 − δ,

        mean risk − R̂ ≤ 2·sqrt(R̂·L/n) + 36·L/n,   L = ln((n·R̂ + 3)/δ).

    Parameters
    ----------
    mean_loss : array_like
        R̂ of (20): the mean of each hypothesis's loss on the next row.
    n : array_like
        The number of losses, fixed beforehand.
    delta : array_like
        δ, the chance that the bound fails.

    Examples
    --------
    >>> print(f"{cesa_bianchi_gentile(0.1, 10_000):.4f}")
    0.0556
    """
    mean, steps = within("mean_loss", mean_loss, 1), count("n", n)
    return reversal(steps * mean + 3, steps, 4 * mean, 36, delta=delta)
