"""The inequalities of Peel, Anthoine and Ralaivola (2010), as radii.

Û is the U-statistic of a symmetric kernel q of order m, with values in [0, 1], on n independent
rows of one distribution. k = ⌊n/m⌋ is the effective number of rows.
"""

import numpy as np
from numpy.typing import ArrayLike

from urace.bounds._domain import Floats, count, require, within
from urace.bounds._reversal import reversal


def _effective_rows(n: ArrayLike, order: Floats, needed: Floats, why: str) -> Floats:
    rows = count("n", n)
    require(rows >= needed, rows, "n", f"at least {why}: these are too few rows for the order")
    return np.floor(rows / order)


def _arcones_constant(order: Floats) -> Floats:
    """b_m of Theorem 2. It stops growing at 10²²⁹, far beyond any k, so as not to overflow."""
    m = np.minimum(order, 100.0)
    return 2 ** (m + 3) * m ** (m - 1) + (2 / 3) / m**2


def hoeffding(n: ArrayLike, *, order: ArrayLike = 2, delta: ArrayLike = 0.05) -> Floats:
    """Hoeffding's bound: Theorem 1 and (5) of 2010.

    For a symmetric kernel in [0, 1] and independent rows, with probability at least 1 − δ,

        |Û − E q| ≤ sqrt(ln(2/δ)/k),   k = ⌊n/m⌋.

    This is the printed form. It holds, and is √2 times as wide as Hoeffding's own.

    Parameters
    ----------
    n : array_like
        Rows, at least m.
    order : array_like
        m, the kernel's order.
    delta : array_like
        δ, the chance that the bound fails.

    Examples
    --------
    >>> print(hoeffding([100, 10_000]).round(4))
    [0.2716 0.0272]
    """
    m = count("order", order)
    return reversal(2, _effective_rows(n, m, m, "order"), 1, 0, delta=delta)


def bernstein(
    variance: ArrayLike, n: ArrayLike, *, order: ArrayLike = 2, delta: ArrayLike = 0.05
) -> Floats:
    """Hoeffding's Bernstein-type bound: Theorem 2 and (6) of 2010.

    For a symmetric kernel in [0, 1] and independent rows, with probability at least 1 − δ,

        |Û − E q| ≤ sqrt(2·Σ²·L/k) + 2·L/(3k),   L = ln(2/δ),   k = ⌊n/m⌋.

    Parameters
    ----------
    variance : array_like
        Σ², the true variance of q(Z₁, …, Z_m). With an estimate, use `empirical_bernstein`.
    n, order, delta : array_like
        As in `hoeffding`.

    Examples
    --------
    >>> print(f"{bernstein(0.05, 10_000):.4f}")
    0.0091
    """
    m = count("order", order)
    k = _effective_rows(n, m, m, "order")
    return reversal(2, k, 2 * within("variance", variance, 0.25), 2 / 3, delta=delta)


def arcones(
    variance: ArrayLike, n: ArrayLike, *, order: ArrayLike = 2, delta: ArrayLike = 0.05
) -> Floats:
    """Arcones's Bernstein-type bound: Theorem 2 and (7) of 2010.

    For a symmetric kernel in [0, 1] and independent rows, with probability at least 1 − δ,

        |Û − E q| ≤ sqrt(2m·σ²·L/k) + b_m·L/k,   L = ln(4/δ),   k = ⌊n/m⌋,

    where b_m = 2^(m+3)·m^(m−1) + 2/(3m²).

    Parameters
    ----------
    variance : array_like
        σ², the true variance of E[q(Z₁, …, Z_m) | Z₁]. With an estimate, use `empirical_arcones`.
    n, order, delta : array_like
        As in `hoeffding`.

    Examples
    --------
    >>> print(f"{arcones(0.02, 10_000):.4f}")
    0.0646
    """
    m = count("order", order)
    k = _effective_rows(n, m, m, "order")
    spread = 2 * m * within("variance", variance, 0.25)
    return reversal(4, k, spread, _arcones_constant(m), delta=delta)


def empirical_bernstein(
    kernel_variance: ArrayLike, n: ArrayLike, *, order: ArrayLike = 2, delta: ArrayLike = 0.05
) -> Floats:
    """The empirical Bernstein bound: Theorem 3 and (12) of 2010.

    For a symmetric kernel in [0, 1] and independent rows, with probability at least 1 − δ,

        |Û − E q| ≤ sqrt(2·Σ̂²·L/k) + 5·L/k,   L = ln(4/δ),   k = ⌊n/m⌋.

    Parameters
    ----------
    kernel_variance : array_like
        Σ̂² of (10), on the same rows. Its mean is twice the kernel's variance, which only widens
        the bound.
    n : array_like
        Rows, at least 2m.
    order, delta : array_like
        As in `hoeffding`.

    Examples
    --------
    >>> print(f"{empirical_bernstein(0.1, 10_000):.4f}")
    0.0176
    """
    m = count("order", order)
    k = _effective_rows(n, m, 2 * m, "2·order")
    return reversal(4, k, 2 * within("kernel_variance", kernel_variance, 1), 5, delta=delta)


def empirical_arcones(
    conditional_variance: ArrayLike, n: ArrayLike, *, order: ArrayLike = 2, delta: ArrayLike = 0.05
) -> Floats:
    """The empirical form of Arcones's bound: Theorem 3 and (13) of 2010.

    For a symmetric kernel in [0, 1] and independent rows, with probability at least 1 − δ,

        |Û − E q| ≤ sqrt(2m·σ̂²·L/k) + (5√m + b_m)·L/k,   L = ln(8/δ),   k = ⌊n/m⌋,

    with b_m as in `arcones`.

    Parameters
    ----------
    conditional_variance : array_like
        σ̂² of (11), on the same rows. Its mean is σ² + (E q)², not the variance σ² alone.
    n : array_like
        Rows, at least 2m − 1.
    order, delta : array_like
        As in `hoeffding`.

    Examples
    --------
    >>> print(f"{empirical_arcones(0.02, 10_000):.4f}")
    0.0813
    """
    m = count("order", order)
    k = _effective_rows(n, m, 2 * m - 1, "2·order − 1")
    spread = 2 * m * within("conditional_variance", conditional_variance, 1)
    return reversal(8, k, spread, 5 * np.sqrt(m) + _arcones_constant(m), delta=delta)


def ranking_test_set(
    kernel_variance: ArrayLike, n: ArrayLike, *, delta: ArrayLike = 0.05
) -> Floats:
    """The test set bound on a scorer's misranking risk: (16) of 2010, which is (12) at m = 2.

    For a scorer fixed before its n independent test rows, with probability at least 1 − δ,

        |R̂ − R| ≤ sqrt(4·Σ̂²·L/n) + 10·L/n,   L = ln(4/δ),

    with an odd n rounded down. R is the risk (3) over all pairs: 2π(1 − π)(1 − AUC) at positive
    rate π.

    Parameters
    ----------
    kernel_variance : array_like
        Σ̂² of (14), on the test rows.
    n : array_like
        Test rows, at least 4.
    delta : array_like
        δ, the chance that the bound fails.

    Examples
    --------
    >>> print(f"{ranking_test_set(0.03, 10_000):.4f}")
    0.0116
    """
    return empirical_bernstein(kernel_variance, n, order=2, delta=delta)


def ranking_online(
    kernel_variance: ArrayLike, pairs: ArrayLike, n: ArrayLike, *, delta: ArrayLike = 0.05
) -> Floats:
    """The bound of the online race: (17) of 2010.

    On a stream of at most n independent rows, with probability at least 1 − δ, for every
    hypothesis and after every pair of rows that it was not trained on,

        |R̂ − R| ≤ sqrt(4·Σ̂²·L/k) + 10·L/k,   L = ln((n + 1)/δ).

    It pays for (n + 1)²/4 such intervals in all.

    Parameters
    ----------
    kernel_variance : array_like
        Σ̂² of (14), on the rows that tested the hypothesis.
    pairs : array_like
        k = τ − t, the pairs of rows that tested it: from 2 to n/2.
    n : array_like
        The stream's length in rows, fixed beforehand.
    delta : array_like
        δ, the chance that any of the intervals fails.

    Examples
    --------
    >>> print(f"{ranking_online(0.03, 5000, 10_000):.4f}")
    0.0415
    """
    k, rows = count("pairs", pairs, 2), count("n", n, 4)
    require(2 * k <= rows, k, "pairs", "at most n/2")
    spread = 4 * within("kernel_variance", kernel_variance, 1)
    return reversal(rows + 1, k, spread, 10, delta=delta)
