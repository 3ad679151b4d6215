"""An algorithm to tune: stochastic gradient descent on noisy least squares, for 4,000 rows."""

# Compiled code is seeded through NumPy's global generator.
# ruff: noqa: NPY002

import numpy as np
from numba import njit

SPACE = {
    "step": ("log", 1e-4, 3),
    "decay": ("real", 0, 1),
    "momentum": ("real", 0, 0.99),
    "batch": ("logint", 1, 200),
    "clip": ("log", 0.01, 100),
    "averaged": ("real", 0, 1),
    "scaling": ("choice", "abc"),  # none, by the sum of squares, or by their moving mean
}


@njit
def _descend(instance, seed, step, decay, momentum, batch, clip, averaged, scaling):
    np.random.seed(instance)
    size = 5 + instance % 16
    truth, scales = np.random.randn(size), 10 ** np.random.uniform(-1, 0.5, size)
    outliers = 0.1 * np.random.random() * (instance % 2)
    np.random.seed(seed)
    weights, velocity, squares = np.zeros(size), np.zeros(size), np.zeros(size)
    mean, counted, steps = np.zeros(size), 0, 4000 // batch
    for at in range(steps):
        gradient = np.zeros(size)
        for _ in range(batch):
            row = scales * np.random.randn(size)
            noise = np.random.randn() * (10 if np.random.random() < outliers else 0.5)
            gradient += row * min(max(np.sum(row * (weights - truth)) - noise, -clip), clip) / batch
        squares = squares + gradient**2 if scaling == 1 else 0.99 * squares + 0.01 * gradient**2
        if scaling:
            gradient /= np.sqrt(squares) + 1e-8
        velocity = momentum * velocity + gradient
        weights -= step / (1 + at) ** decay * velocity
        if at >= (1 - averaged) * (steps - 1):
            counted += 1
            mean += (weights - mean) / counted
    return np.log10(np.sum((scales * (mean - truth)) ** 2))


def cost(params, instance, seed):
    """The logarithm of the excess squared error."""
    step, decay, momentum, batch, clip, averaged, scaling = (params[name] for name in SPACE)
    settings = float(step), float(decay), float(momentum), int(batch), float(clip), float(averaged)
    return _descend(instance, seed, *settings, "abc".index(scaling))
