"""The paired race's bookkeeping: running moments, the choice of bets, and products over items."""

import math

import numpy as np

from urace._kernels.jit import kernel

_PORTFOLIO_STEPS = 12
_CONVINCING = 10.0  # the squared z-score at which a gap is half trusted, however early


@kernel
def absorb(
    values: np.ndarray,
    units: int,
    counter: int,
    ids: np.ndarray,
    sketch: np.ndarray,
    squares: np.ndarray,
    means: np.ndarray,
) -> None:
    """Add a block to each candidate's count sketch and sum of squares, and write its mean.

    The first ``units`` columns count in full. The rest (placements of the commoner class) are
    centred and scaled, so that the sum of squares is ``units`` × (mean² + variance of a unit).
    Inner products of the sketches estimate those of the full rows, in constant memory.
    """
    rows = values.shape[1]
    width = sketch.shape[1]
    signs = np.empty(rows)
    for r in range(rows):  # a fixed hash: the race must not depend on a generator's state
        mixed = ((counter + r) & 0x7FFFFFFF) * 0x45D9F3B & 0xFFFFFFFF
        mixed = (mixed ^ (mixed >> 16)) * 0x45D9F3B & 0xFFFFFFFF
        mixed = (mixed ^ (mixed >> 16)) * 0x45D9F3B & 0xFFFFFFFF
        signs[r] = 1.0 - 2.0 * (mixed >> 31)
    scale = units / max(rows - units, 1)
    for k in range(len(ids)):
        total = 0.0
        for r in range(units):
            total += values[k, r]
        mean = total / units
        own = sketch[ids[k]]
        bucket = counter % width
        square = 0.0
        for r in range(rows):
            value = values[k, r] if r < units else (values[k, r] - mean) * scale
            square += value * value
            own[bucket] += signs[r] * value
            bucket = bucket + 1 if bucket + 1 < width else 0
        squares[ids[k]] += square
        means[k] = mean


@kernel
def choose_portfolios(
    products: np.ndarray,
    squares: np.ndarray,
    pool: np.ndarray,
    strength: np.ndarray,
    slack: float,
    leverage: float,
    added: float,
    shrinkage: float,
    units: int,
    limit: float,
    rivals: np.ndarray,
    stakes: np.ndarray,
) -> None:
    """For each candidate g, write a few rivals and the stakes λ on them that grow wealth fastest.

    That maximises ``λ·d − λ·Qλ/2`` over λ ≥ 0 with Σλ ≤ ``limit``, where d holds the rivals'
    gaps over g plus ``slack``, and Q their second moments, with a variance ``added``.
    ``products[k, p]`` is the mean product of candidates k and ``pool[p]``. Each step moves stake
    from the worst *holding* (a rival with a stake), or from *cash* (what is unstaked), to the best.
    A gap is first shrunk by up to ``shrinkage``: less, the clearer it is on the ``units`` seen.
    """
    size = len(pool)
    most = rivals.shape[1]
    gap = np.empty(size + 1)  # the last entry is cash
    slope = np.empty(size + 1)
    stake = np.empty(size + 1)
    bend = np.empty(size + 1)
    for g in range(len(strength)):
        for p in range(size):
            gap[p] = strength[pool[p]] - strength[g] + slack
            noise = _CONVINCING * (added + _moment(products, squares, pool, gap, 1.0, g, p, size))
            doubt = noise / (noise + units * gap[p] * gap[p])
            slope[p] = leverage * gap[p] * (1.0 - shrinkage * doubt)
            stake[p] = 0.0
        slope[size] = 0.0
        stake[size] = limit
        held = 0
        for _ in range(_PORTFOLIO_STEPS):
            up = down = size
            for p in range(size):
                if stake[p] > 0.0 and (stake[down] == 0.0 or slope[p] < slope[down]):
                    down = p
            # The best move pays most for its variance, which is not always the steepest.
            gain = 1e-12
            amount = 0.0
            for p in range(size + 1):
                rise = slope[p] - slope[down]
                if rise > 0.0 and (p == size or (gap[p] > 0.0 and (stake[p] > 0.0 or held < most))):
                    curve = added + _moment(products, squares, pool, gap, leverage, g, p, down)
                    step = min(rise / curve, stake[down])
                    if step * (rise - 0.5 * step * curve) > gain:
                        gain = step * (rise - 0.5 * step * curve)
                        amount = step
                        up = p
            if amount == 0.0:
                break
            for p in range(size + 1):  # Q(e_up − e_down), from squared distances
                bend[p] = _moment(products, squares, pool, gap, leverage, g, p, down)
                bend[p] -= _moment(products, squares, pool, gap, leverage, g, p, up)
                bend[p] += added * ((p == up) - 1.0 * (p == down))
            for p in range(size + 1):
                slope[p] -= 0.5 * amount * (bend[p] - bend[size])
            stake[up] += amount
            stake[down] -= amount
            held = 0
            for p in range(size):
                held += stake[p] > 0.0
        held = 0
        for p in range(size):
            if stake[p] > 0.0:
                rivals[g, held] = pool[p]
                stakes[g, held] = stake[p]
                held += 1


@kernel
def _moment(
    products: np.ndarray,
    squares: np.ndarray,
    pool: np.ndarray,
    gap: np.ndarray,
    leverage: float,
    g: int,
    first: int,
    second: int,
) -> float:
    """The second moment of the difference of two holdings. To hold cash is to hold g itself."""
    if first == second:
        return 0.0
    first, second = min(first, second), max(first, second)
    other = g if second == len(pool) else pool[second]
    apart = gap[first] - (0.0 if second == len(pool) else gap[second])
    moment = squares[pool[first]] + squares[other] - 2.0 * products[other, first]
    return max(moment, 0.0) + (leverage * leverage - 1.0) * apart * apart


@kernel
def log_products(
    values: np.ndarray,
    row_weights: np.ndarray,
    offset: np.ndarray,
    scorers: np.ndarray,
    weights: np.ndarray,
    owed: np.ndarray,
    remaining: float,
    limit: float,
    final: np.ndarray,
    peak: np.ndarray,
) -> None:
    """Write ln Π (1 + D - m) over a block's items, and its highest partial product, for each q.

    ``D = offset[q] + Σ_t weights[q, t]·values[scorers[q, t]]``, with values in [0, 1]. On a finite
    set, ``m`` is the mean that D must have on the ``remaining`` items to make up what it has
    ``owed`` so far; with ``remaining`` infinite it is 0. A bet that could lose more than ``limit``
    of the wealth on an item is scaled down, before the item is read. Unless ``row_weights`` is
    empty, an item's gain is multiplied by its weight, from 0 to 1; that is for an infinite set.
    """
    for q in range(len(offset)):
        least = offset[q]
        for t in range(weights.shape[1]):
            least += min(weights[q, t], 0.0)
        debt = owed[q]
        total = highest = 0.0
        for i in range(values.shape[1]):
            mean = debt / (remaining - i)
            scale = limit / (mean - least) if mean - least > limit else 1.0
            gain = offset[q]
            for t in range(weights.shape[1]):
                gain += weights[q, t] * values[scorers[q, t], i]
            if len(row_weights):
                scale *= row_weights[i]
            total += math.log1p(scale * (gain - mean))
            highest = max(highest, total)
            debt -= gain
        final[q] = total
        peak[q] = highest
