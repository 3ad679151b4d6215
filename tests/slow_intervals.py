"""The fixed-sample e-values and intervals by their definitions, on whole matrices of pairs."""

import math

import numpy as np
from scipy.optimize import brentq

SINGLE = (0.4, 0.2, 0.1)
GAP = (*SINGLE, 0.05, 0.025, 0.0125)


def growth(kernel):
    """The capacity of a matrix, or the product of a vector."""
    if kernel.ndim == 1:
        return math.exp(min(np.log(kernel).sum(), 700))
    kernel = kernel if len(kernel) <= kernel.shape[1] else kernel.T
    n, m = kernel.shape
    x = np.ones(m)
    for _ in range(40):
        x = 1 / ((1 / (kernel @ x)) @ kernel + (m - n) / x.sum())
    return math.exp(np.log(kernel @ x / m).sum() + (m - n) * np.log(x.mean()) - np.log(x).sum())


def e_value(h, null, least, spreads):
    """The mean of the bets that E h is above ``null``, where h is at least ``least``."""
    cut = 0.95 / (null - least) if null > least else math.inf
    stakes = [min(math.sqrt(2 * math.log(40) / min(h.shape)) / s, cut) for s in spreads]
    return np.mean([growth(1 + stake * (h - null)) for stake in stakes])


def interval(h, least, spreads, delta=0.05):
    """The values in [least, 1] that neither side's bets rule out."""

    def end(h, least):
        def excess(null):
            return math.log(e_value(h, null, least, spreads) * delta / 2)

        return brentq(excess, least, h.mean(), xtol=1e-9) if excess(least) > 0 else least

    return end(h, least), -end(-h, -1)
