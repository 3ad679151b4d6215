"""The capacity of a block of rows: an e-value for the mean of a kernel between two classes.

For a positive kernel A between n rows i of the rarer class and m rows j of the other,

    cap(A) = min over x > 0 of   Π_i mean_j(A[i,j]·x_j) · (mean_j x_j)^(m−n) / Π_j x_j.

Scores enter as *slots*: small integers, one a row, that keep the order between the classes and
nothing else. Rows of the rarer class come first. Scorer k has ``h_k(i, j)`` = 1 where the slot of
rare row i is above that of common row j, 1/2 where they are equal, and 0 otherwise.
"""

import math

import numpy as np

from urace._kernels.jit import kernel

_MOST_ROUNDS = 200
_FINE = 5e-4  # a coarser precision takes so few rounds that the squared slack saves little


@kernel
def fill_slots(
    order: np.ndarray, steps: np.ndarray, position: np.ndarray, rare: int, slots: np.ndarray
) -> None:
    """Write each scorer's slots, given its sort ``order`` and where the sorted score ``steps``.

    Row r is written to column ``position[r]``. Neighbours of one class share a slot, so that
    there are at most ``2 * rare + 1`` of them.
    """
    rows = order.shape[1]
    for k in range(order.shape[0]):
        slot = -1
        previous = 0
        start = 0
        classes = 0  # of the run of tied scores: 1 rare, 2 common, 3 both
        for r in range(rows):
            classes |= 1 if position[order[k, r]] < rare else 2
            if r == rows - 1 or steps[k, r]:
                slot += (classes != previous) | (classes == 3)
                while start <= r:
                    slots[k, position[order[k, start]]] = slot
                    start += 1
                previous = classes
                classes = 0


@kernel
def fill_placements(slots: np.ndarray, rare: int, placements: np.ndarray) -> None:
    """Write, for each scorer and row, the mean of h over the rows of the other class."""
    rows = slots.shape[1]
    ones = np.empty(rows)
    for r in range(rows):
        ones[r] = 1.0
    below = np.empty(2 * rare + 1)
    for k in range(slots.shape[0]):
        _mass_below(slots[k, rare:], ones, below)
        for i in range(rare):
            placements[k, i] = below[slots[k, i]] / (rows - rare)
        _mass_below(slots[k, :rare], ones, below)
        for j in range(rare, rows):
            placements[k, j] = 1.0 - below[slots[k, j]] / rare


@kernel
def _mass_below(slots: np.ndarray, mass: np.ndarray, below: np.ndarray) -> None:
    """Write, for each slot, the mass of the rows below it plus half that of the rows in it."""
    for s in range(len(below)):
        below[s] = 0.0
    for r in range(len(slots)):
        below[slots[r]] += mass[r]
    total = 0.0
    for s in range(len(below)):
        here = below[s]
        below[s] = total + 0.5 * here
        total += here


@kernel
def _sum_of_logs(values: np.ndarray) -> float:
    """Σ ln(values), with one logarithm for many factors."""
    total = 0.0
    product = 1.0
    for r in range(len(values)):
        product *= values[r]
        if not 1e-100 < product < 1e100:
            total += math.log(product)
            product = 1.0
    return total + math.log(product)


@kernel
def _squared_slack(
    row: np.ndarray, column: np.ndarray, x: np.ndarray, total_x: float, least: float
) -> float:
    """How far the objective at x can be above ln cap, to second order in the columns' errors.

    Let P be the kernel, with m − n rows of ones added, scaled by x and then to rows that sum to 1.
    Its column j sums to 1 + e_j. Taking e_j/m from each of that column's entries leaves P', whose
    rows and columns all sum to 1. If P' ≥ 0, duality puts ln cap within KL(P' ‖ P) of the
    objective, and that is at most Σ (P' − P)²/P. Here 1/P_ij ≤ 1/(least·row_i·x_j).
    """
    n, m = len(row), len(x)
    inverses, smallest = (m - n) * total_x, 1.0 / total_x
    for i in range(n):
        inverses += 1.0 / (least * row[i])
        smallest = min(smallest, least * row[i])
    squares = worst = 0.0
    for j in range(m):
        error = x[j] * column[j] - 1.0
        relative = error / x[j]
        squares += error * relative
        worst = relative if relative > worst else worst
    return squares * inverses / (m * m) if worst <= m * smallest else math.inf


@kernel
def log_capacities(
    slots: np.ndarray,
    rare: int,
    base: np.ndarray,
    scorers: np.ndarray,
    weights: np.ndarray,
    precision: float,
    space: np.ndarray,
    result: np.ndarray,
) -> None:
    """Write a certified lower bound on ln cap(A_q) for each q, within ``precision`` of it.

    ``A_q = base[q] + Σ_t weights[q, t] · h_{scorers[q, t]}``, which must be positive for every h.
    ``space`` is scratch, of 2·rows + rare + 1 floats.
    """
    n = rare
    m = slots.shape[1] - rare
    x, column = space[:m], space[m : 2 * m]
    row, below = space[2 * m : 2 * m + n], space[2 * m + n :]
    for q in range(len(base)):
        least = most = base[q]
        for t in range(weights.shape[1]):
            if weights[q, t] < 0.0:
                least += weights[q, t]
            else:
                most += weights[q, t]
        if least == most:
            result[q] = n * math.log(least)
            continue
        log_range = math.log(most / least)
        # The slack is valid only at x = 1 and at x = 1/column: no warm start.
        for j in range(m):
            x[j] = 1.0
        total_x = float(m)
        for round_ in range(_MOST_ROUNDS):
            for i in range(n):
                row[i] = base[q] * total_x
            for t in range(weights.shape[1]):
                weight = weights[q, t]
                if weight != 0.0:
                    own = slots[scorers[q, t]]
                    _mass_below(own[n:], x, below)
                    for i in range(n):
                        row[i] += weight * below[own[i]]
            total_row = 0.0
            for i in range(n):
                row[i] = 1.0 / row[i]
                total_row += row[i]
            # Each h counts the rare rows above: all of them, less those below.
            constant = (least + most - base[q]) * total_row + (m - n) / total_x
            for j in range(m):
                column[j] = constant
            for t in range(weights.shape[1]):
                weight = weights[q, t]
                if weight != 0.0:
                    own = slots[scorers[q, t]]
                    _mass_below(own[:n], row, below)
                    common = own[n:]
                    for j in range(m):
                        column[j] -= weight * below[common[j]]
            slack = math.inf
            if precision < _FINE and round_ > 0:
                slack = _squared_slack(row, column, x, total_x, least)
            if slack == math.inf:
                slack = 0.0
                for j in range(m):
                    slack += abs(x[j] * column[j] - 1.0)
                slack *= log_range
            if slack <= precision or round_ == _MOST_ROUNDS - 1:
                for i in range(n):
                    row[i] *= m
                value = (m - n) * math.log(total_x / m) - _sum_of_logs(row) - _sum_of_logs(x)
                result[q] = value - slack
                break
            total_x = 0.0
            for j in range(m):
                x[j] = 1.0 / column[j]
                total_x += x[j]
