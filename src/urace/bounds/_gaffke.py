"""Gaffke's p-value: the chance that a weighted sum of independent exponentials is at most 0."""

import math

import numpy as np

_PRECISION = 1e-8  # of the p-value, as a share of it
_FIRST_STEP, _LEAST_STEP = 0.075, 1e-5
_NORMAL_REACH = 36  # first steps, after which a normal integrand is negligible
_SMALL = 0.2  # below this, ln(1 + i·x) is summed by its series
_ORDERS = np.arange(1, 11)  # the rest changes the integrand by under 10⁻⁷ of its peak, far out
_SERIES = -((-1j) ** _ORDERS) / _ORDERS
_FEW = 16  # terms, for which the series saves nothing


def log_gaffke(a: np.ndarray, counts: np.ndarray) -> float:
    """ln P(Σ a·E ≤ 0), where each ``a`` has ``counts`` independent standard exponentials E.

    With M(s) = Π(1 + s·a)⁻¹, that chance is the integral of M(s)/(2πi·s) along any vertical line
    between 0 and M's first pole. The integral's estimated error is added to it.
    """
    least, most = a.min(), a.max()
    if not least < 0 < most:
        return -math.inf if most > 0 else 0.0
    if counts @ a < 0:  # the smaller tail is the easier integral
        return math.log1p(-math.exp(_log_lower_tail(a / -most, counts)))
    return _log_lower_tail(a / -least, counts)


def _log_lower_tail(a: np.ndarray, counts: np.ndarray) -> float:
    """The same, for a least ``a`` of -1. The line passes near the saddle point c."""
    total, squares, low, high = counts @ a, counts @ (a * a), 0.0, 1.0
    c = min((total + math.sqrt(total**2 + 4 * squares)) / (2 * squares), 0.5)  # if it were normal
    while True:  # Newton's method, within a bracket
        b = a / (1 + c * a)
        slope, curvature = counts @ b + 1 / c, counts @ (b * b) + 1 / c**2
        if slope**2 < 0.01 * curvature or high - low < 1e-13:
            break
        low, high = (c, high) if slope > 0 else (low, c)
        c = c + slope / curvature if low < c + slope / curvature < high else (low + high) / 2
    width = curvature**-0.5
    integral = _integral(np.append(b, 1 / c) * width, np.append(counts, 1.0))
    return min(math.log(integral * width / (math.pi * c)) - counts @ np.log1p(c * a), 0.0)


def _integral(b: np.ndarray, counts: np.ndarray) -> float:
    """The real part of ∫ Π(1 + i·t·b)⁻¹ dt over t > 0, by trapezoids in u, where t = sinh u."""

    def integrand(u: np.ndarray) -> np.ndarray:
        return np.asarray(np.exp(-_log_product(np.sinh(u), b, counts)) * np.cosh(u))

    step = _FIRST_STEP
    heights = integrand(step * np.arange(_NORMAL_REACH + 1))
    while abs(heights[-1]) > _PRECISION / 10:
        heights = np.append(heights, integrand(step * (len(heights) + np.arange(8))))
    steps = len(heights) - 1
    coarse, fine = 2 * step * (heights[::2].real.sum() - 0.5), step * (heights.real.sum() - 0.5)
    while abs(fine - coarse) > _PRECISION * fine and step > _LEAST_STEP:
        between = integrand(step * (np.arange(steps) + 0.5)).real.sum()
        coarse, fine, step, steps = fine, (fine + step * between) / 2, step / 2, 2 * steps
    return float(fine + abs(fine - coarse) + abs(heights[-1]))


def _log_product(t: np.ndarray, b: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Σ counts·ln(1 + i·t·b), for each of the ascending ``t``."""
    total = np.zeros(len(t), complex)
    if len(b) > _FEW:
        is_large = np.abs(b) * t[-1] > _SMALL
        small, terms, sums = np.where(is_large, 0.0, b), counts.copy(), []
        for _ in _ORDERS:
            sums.append(terms @ small)
            terms *= small
        total += t[:, None] ** _ORDERS @ (_SERIES * sums)
        b, counts = b[is_large], counts[is_large]
    x = t[:, None] * b
    return np.asarray(total + np.log1p(x * x) @ counts / 2 + 1j * (np.arctan(x) @ counts))
