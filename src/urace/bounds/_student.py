"""Student's mixture: a t-test that may be read at any time."""

import numpy as np
from numpy.typing import ArrayLike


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
