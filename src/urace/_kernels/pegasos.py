"""Pegasos, at a cost a step in proportion to the row's stored values.

The weights are w = scale·v, so that shrinking them is one multiplication, and the sum of all past
hypotheses is weight·v + rest. ``vectors`` is (v, rest), and ``scalars`` is (scale, weight, ‖v‖²).
"""

import math

import numpy as np

from urace._kernels.jit import kernel

# Below this scale, v is so much larger than w that the sum of hypotheses would lose digits.
_LEAST_SCALE = 1e-4


@kernel
def run(
    values: np.ndarray,
    columns: np.ndarray,
    starts: np.ndarray,
    signs: np.ndarray,
    rows: np.ndarray,
    constant: float,
    alpha: float,
    done: int,
    vectors: np.ndarray,
    scalars: np.ndarray,
    losses: np.ndarray,
    path: np.ndarray,
) -> None:
    """Take a step on each of ``rows``, after ``done`` steps, and write the loss met before it.

    The table is CSR, or dense and flat if ``starts`` is empty. Every row has one more feature,
    ``constant``. Unless ``path`` is empty, the weights before each step are written to it.
    """
    v, rest = vectors[0], vectors[1]
    scale, weight, squared = scalars[0], scalars[1], scalars[2]
    width = len(v) - 1
    dense = len(starts) == 0
    for step in range(len(rows)):
        row, t = rows[step], done + step + 1
        if len(path):
            for j in range(len(v)):
                path[step, j] = scale * v[j]
        first, last = (row * width, (row + 1) * width) if dense else (starts[row], starts[row + 1])
        x, at = values[first:last], columns[first:last]
        product = constant * v[width]
        for k in range(len(x)):
            product += x[k] * v[k if dense else at[k]]
        losses[step] = max(0.0, 1.0 - signs[row] * scale * product)
        weight += scale
        if t > 1:  # at t = 1 the factor is 0, but so is w
            scale *= 1.0 - 1.0 / t
        if losses[step] > 0.0:
            gain = signs[row] / (alpha * t * scale)
            length = constant * constant
            for k in range(len(x)):
                j = k if dense else at[k]
                length += x[k] * x[k]
                v[j] += gain * x[k]
                rest[j] -= weight * gain * x[k]
            v[width] += gain * constant
            rest[width] -= weight * gain * constant
            squared = max(0.0, squared + gain * (2.0 * product + gain * length))
            if alpha * scale * scale * squared > 1.0:
                scale = 1.0 / math.sqrt(alpha * squared)
        if scale < _LEAST_SCALE:
            squared = 0.0
            for j in range(len(v)):
                rest[j] += weight * v[j]
                v[j] *= scale
                squared += v[j] * v[j]
            scale, weight = 1.0, 0.0
    scalars[0], scalars[1], scalars[2] = scale, weight, squared
