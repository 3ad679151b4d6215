"""The sums over pairs that the linear ranker needs, kept as triangular factors.

A sum of outer products AᵀA is held as the R of A's QR decomposition. Its condition number is the
root of the sum's, which is what keeps unscaled and collinear features accurate. A class's
*scatter* is that sum for its centred rows. With pairs="arriving", the *system* is the factor of the
least-squares problem, and a row is *waiting* until the next completes its pair. The state is a
plain dict, and each function returns a new one.
"""

import math
from typing import Any

import numpy as np
from scipy.linalg import lapack

from urace._kernels import pair_sums as compiled
from urace.online._binary import calibration

Sums = dict[str, Any]

_FEW_FEATURES = 64  # with more, LAPACK solves faster than the compiled loops
_TOO_LARGE = "The features are too large to square in 64-bit floats: rescale them."


def _with_rows(factor: np.ndarray, rows: np.ndarray, *, triangular: bool = False) -> np.ndarray:
    """The factor of RᵀR + rowsᵀrows: O(d²) a row."""
    size = len(factor)
    if not size:  # a stream may begin with empty rows, which LAPACK refuses
        return factor
    return np.asarray(lapack.dtpqrt(size if triangular else 0, min(size, 8), factor, rows)[0])


def _finite(array: np.ndarray) -> np.ndarray:
    if not math.isfinite(np.square(array).sum()):
        raise ValueError(_TOO_LARGE)
    return array


def start(first_row: np.ndarray, alpha: float, pairs: str) -> Sums:
    """No rows yet. Means are kept relative to the first row, so that an offset costs no digits."""
    size = len(first_row)
    sums = {
        "alpha": alpha,
        "pairs": pairs,
        "origin": first_row.copy(),
        "counts": [0, 0],
        "means": [np.zeros(size)] * 2,
        "scatters": [np.zeros((size, size), order="F")] * 2,
    }
    if pairs == "arriving":  # the last column is the target's
        system = np.diag(np.append(np.full(size, math.sqrt(alpha)), 0.0))
        sums |= {"system": system, "waiting": np.zeros((0, size)), "waiting_y": np.zeros(0, bool)}
    return sums


def widen(sums: Sums, more: int) -> Sums:
    """The sums as they would be had ``more`` further features been 0 on every row."""
    wider: Sums = sums | {
        "origin": np.pad(sums["origin"], (0, more)),
        "means": [np.pad(mean, (0, more)) for mean in sums["means"]],
        "scatters": [np.pad(scatter, (0, more)) for scatter in sums["scatters"]],
    }
    if sums["pairs"] == "arriving":
        size = len(sums["origin"])
        kept = np.append(np.arange(size), size + more)
        wider["system"] = math.sqrt(sums["alpha"]) * np.eye(size + more + 1)
        wider["system"][np.ix_(kept, kept)] = sums["system"]
        wider["waiting"] = np.pad(sums["waiting"], ((0, 0), (0, more)))
    return wider


@np.errstate(over="ignore", invalid="ignore")
def add(sums: Sums, X: np.ndarray, y: np.ndarray) -> Sums:
    """The sums with these rows too. ``y`` is boolean."""
    counts, means, scatters = [*sums["counts"]], [*sums["means"]], [*sums["scatters"]]
    X = X - sums["origin"]
    for label, rows in enumerate([X[~y], X[y]]):
        if not len(rows):
            continue
        total = counts[label] + len(rows)
        centre = rows.mean(axis=0)
        step = _finite(centre - means[label])
        spread = math.sqrt(counts[label] * len(rows) / total) * step[None]
        spread = _finite(np.vstack([spread, rows - centre]))
        scatters[label] = _with_rows(scatters[label], spread)
        means[label] = means[label] + step * (len(rows) / total)
        counts[label] = total
    sums = sums | {"counts": counts, "means": means, "scatters": scatters}
    return _add_pairs(sums, X, y) if sums["pairs"] == "arriving" else sums


def add_one(sums: Sums, row: np.ndarray, positive: bool) -> Sums:
    """``add`` for a single row, several times as fast."""
    counts, means, scatters = [*sums["counts"]], [*sums["means"]], [*sums["scatters"]]
    row, means[positive] = row - sums["origin"], means[positive].copy()
    scatters[positive] = scatters[positive].copy()
    if not compiled.add_row(scatters[positive], means[positive], counts[positive], row):
        raise ValueError(_TOO_LARGE)
    counts[positive] += 1
    sums = sums | {"counts": counts, "means": means, "scatters": scatters}
    if sums["pairs"] != "arriving":
        return sums
    waiting, waiting_y = sums["waiting"], sums["waiting_y"]
    if not len(waiting):
        return sums | {"waiting": row[None], "waiting_y": np.array([positive])}
    if bool(waiting_y[0]) != positive:
        pair = np.empty(len(row) + 1)
        pair[:-1], pair[-1] = math.sqrt(8) * (2 * positive - 1) * (row - waiting[0]), math.sqrt(2)
        sums["system"] = sums["system"].copy()
        compiled.rotate_in(sums["system"], pair)
    return sums | {"waiting": waiting[:0], "waiting_y": waiting_y[:0]}


def _add_pairs(sums: Sums, X: np.ndarray, y: np.ndarray) -> Sums:
    """A rank-1 update for each consecutive pair of two classes. Its loss is (√2 - √8·w·d)²."""
    X, y = np.concatenate([sums["waiting"], X]), np.concatenate([sums["waiting_y"], y])
    paired = len(y) - len(y) % 2
    sums = sums | {"waiting": X[paired:].copy(), "waiting_y": y[paired:].copy()}
    first = 2 * np.flatnonzero(y[0:paired:2] != y[1:paired:2])
    if len(first):
        rows = np.full((len(first), X.shape[1] + 1), math.sqrt(2), order="F")
        rows[:, :-1] = math.sqrt(8) * (X[first + y[first + 1]] - X[first + y[first]])
        sums["system"] = _with_rows(sums["system"], rows)
    return sums


def solve(sums: Sums) -> tuple[np.ndarray, float, float]:
    """The weights, the intercept that puts even odds at 0, and the slope of the log-odds."""
    negatives, positives = sums["counts"]
    low, high = sums["means"]
    gap = high - low
    if not (negatives and positives and len(gap)):
        weights = np.zeros(len(gap))
    elif sums["pairs"] == "arriving":
        weights = lapack.dtrtrs(sums["system"][:-1, :-1], sums["system"][:-1, -1])[0]
    else:
        # Σ ddᵀ = q·S₊ + p·S₋ + pq·gap·gapᵀ, and the last term only rescales the solution.
        factor = math.sqrt(sums["alpha"]) * np.eye(len(gap))
        for others, scatter in zip((positives, negatives), sums["scatters"], strict=True):
            factor = _with_rows(factor, math.sqrt(8 * others) * scatter, triangular=True)
        half = lapack.dtrtrs(factor, gap, trans=1)[0]
        scale = 1 / (0.25 / (positives * negatives) + 2 * (half @ half))
        weights = lapack.dtrtrs(factor, scale * half)[0]
    spreads = [scatter @ weights for scatter in sums["scatters"]]
    slope, even = calibration(sums["counts"], float(weights @ gap), [s @ s for s in spreads])
    return weights, -float(weights @ (sums["origin"] + (low + high) / 2)) - even, slope


def solve_quickly(sums: Sums) -> tuple[np.ndarray, float, float]:
    """``solve``, several times as fast with few features, for a prediction after every row."""
    (negatives, positives), (low, high) = sums["counts"], sums["means"]
    if not (negatives and positives and len(low) <= _FEW_FEATURES):
        return solve(sums)
    of_low, of_high = map(np.ascontiguousarray, sums["scatters"])
    if sums["pairs"] == "arriving":
        weights = sums["system"][:-1, -1].copy()
        compiled.back_substitute(np.ascontiguousarray(sums["system"]), weights)
    else:
        weights = high - low
        compiled.solve_all_pairs(of_low, of_high, negatives, positives, sums["alpha"], weights)
    low_score, low_squares = compiled.moments(of_low, low, weights)
    high_score, high_squares = compiled.moments(of_high, high, weights)
    slope, even = calibration(sums["counts"], high_score - low_score, (low_squares, high_squares))
    return weights, -float(weights.dot(sums["origin"])) - (low_score + high_score) / 2 - even, slope
