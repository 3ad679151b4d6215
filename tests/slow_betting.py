"""Rule ``betting`` as docs/guarantees.md states it, one row and one pair at a time.

The twin is told the stakes, since any that are chosen from earlier blocks are valid. It works out
everything else: the factors, the wealths, δ's shares, the thresholds and what follows from them.
"""

import math
from dataclasses import dataclass, field

import numpy as np
from pair_counts import ordered_right


@dataclass
class Stakes:
    """The bets on one block. Candidates are known by their place among those still in the race.

    against : for each g, the stake on each rival
    within : for each pair (f, g) that is played, the stake that f exceeds g less the tolerance
    intervals : for each candidate and side (1 from below, -1 from above), a stake and a centre
    most_lost : on a finite set, a bet is scaled down until no item could lose more than this
    """

    against: dict = field(default_factory=dict)
    within: dict = field(default_factory=dict)
    intervals: dict = field(default_factory=dict)
    most_lost: float = 1.0


def log_capacity(kernel):
    """The minimum in the definition, found by scaling rows and columns until nothing moves."""
    kernel = kernel if kernel.shape[0] <= kernel.shape[1] else kernel.T
    n, m = kernel.shape
    x, before = np.ones(m), np.zeros(m)
    while not np.allclose(x, before, rtol=1e-9, atol=0):
        x, before = 1 / (kernel.T @ (1 / (kernel @ x)) + (m - n) / x.sum()), x
    return np.log((kernel * x).mean(1)).sum() + (m - n) * np.log(x.mean()) - np.log(x).sum()


class SlowRace:
    """A race on values in [0, 1] of which higher is better, or with ``auc`` on scores.

    ``size`` is the number of items, where the question is about those very items.
    """

    def __init__(self, delta, tolerance, *, auc=False, size=None, may_enter_late=False):
        self.delta, self.tolerance, self.auc, self.size = delta, tolerance, auc, size
        self.may_enter_late = may_enter_late
        self.cohorts = 0
        self.alive = []
        self.seen = []  # each one's values
        self.wealth, self.to_drop, self.to_certify, self.to_miss = [], [], [], []  # logarithms
        self.pair_wealth, self.shown = {}, set()
        self.gains, self.exposure = {}, {}

    def enter(self, count):
        c = self.cohorts
        share = 1 if not self.may_enter_late else 0.9 if c == 0 else 0.1 / (c * (c + 1))
        delta, entered = share * self.delta, len(self.wealth) + count
        self.cohorts += 1
        for new in range(len(self.wealth), entered):
            self.alive.append(new)
            self.seen.append([])
            self.wealth.append(0.0)
            self.to_drop.append(-math.log(delta / 2 if self.tolerance else delta))
            self.to_certify.append(-math.log(delta / 2 / max(entered - 1, 1)))
            self.to_miss.append(-math.log(delta / 2 / count))
            for side in (1, -1):
                self.gains[new, side] = self.exposure[new, side] = 0.0

    def play(self, y, values, stakes):
        """Settle a block, given every entrant's values. Return those who are beaten."""
        ids = self.alive
        block = {k: ordered_right(y, values[k]) if self.auc else values[k] for k in ids}
        beaten = set()
        for place, g in enumerate(ids):
            rivals = {ids[f]: stake for f, stake in stakes.against[place].items()}
            path = self.wealth[g] + self._log_path(block, rivals, g, 0.0, stakes.most_lost)
            self.wealth[g] = path[-1]
            if path.max() >= self.to_drop[g]:
                self.wealth[g] = path.max()
                beaten.add(g)
        assert self.tolerance or not stakes.within
        played = {(ids[f], ids[g]): stake for (f, g), stake in stakes.within.items()}
        leaders = {f for f, _ in played}
        assert set(played) == {(f, g) for f in leaders for g in ids if f != g} - self.shown
        for (f, g), stake in played.items():
            path = self._log_path(block, {f: stake}, g, self.tolerance, stakes.most_lost)
            path += self.pair_wealth.get((f, g), 0.0)
            self.pair_wealth[f, g] = path[-1]
            if path.max() >= self.to_certify[max(f, g)]:
                self.shown.add((f, g))
        for (place, side), (stake, centre) in stakes.intervals.items():
            self._narrow(ids[place], block[ids[place]], side, stake, centre)
        for k in ids:
            self.seen[k].extend(values[k])
        for g in ids:
            if self.size and any(self._least(f) > self._most(g) + 1e-10 for f in ids):
                self.wealth[g] = self.to_drop[g]
                beaten.add(g)
        return beaten

    def _log_path(self, block, rivals, g, slack, most_lost):
        """ln of the wealth's growth at each moment at which it may be read."""
        total = sum(rivals.values())
        assert min(rivals.values(), default=0) >= 0
        assert total < 1

        def gain(values):
            return sum(stake * (values[f] - values[g] + slack) for f, stake in rivals.items())

        gains = gain(block) + np.zeros(block[g].shape)
        if self.auc:
            return np.array([log_capacity(1 + gains)])
        if self.size is None:
            return np.cumsum(np.log(1 + gains))
        assert most_lost < 1
        so_far = list(gain({k: np.array(self.seen[k]) for k in block}) + np.zeros(self._read(g)))
        factors = []
        for this in gains:
            to_draw_level = -sum(so_far) / (self.size - len(so_far))
            worst = total * (slack - 1) - to_draw_level
            scale = most_lost / -worst if worst < -most_lost else 1.0
            factors.append(1 + scale * (this - to_draw_level))
            so_far.append(this)
        return np.cumsum(np.log(factors))

    def _narrow(self, k, block, side, stake, centre):
        """Add to ``Σ ln factor - Σ E[factor - 1]``, which is ``gains - side·exposure·metric``."""
        assert stake >= 0
        factors = 1 + side * stake * (block - centre)
        assert min(1 + side * stake * (end - centre) for end in (0, 1)) > 0
        self.gains[k, side] += log_capacity(factors) if self.auc else np.log(factors).sum()
        read = list(self.seen[k])
        for item in range(min(block.shape)):
            # The unit's expectation is slope·metric - shift.
            slope, shift = 1.0, 0.0
            if self.size:
                slope, shift = np.array([self.size, sum(read)]) / (self.size - len(read))
                read.append(block[item])
            self.gains[k, side] += side * stake * (centre + shift)
            self.exposure[k, side] += stake * slope

    def interval(self, k):
        least, most = (self._least(k), self._most(k)) if self.size else (0.0, 1.0)
        if not self.exposure[k, 1]:
            return least, most
        ends = [s * (self.gains[k, s] - self.to_miss[k]) / self.exposure[k, s] for s in (1, -1)]
        return tuple(sorted(np.clip(ends, least, most)))

    def _read(self, k):
        return len(self.seen[k])

    def _least(self, k):
        return sum(self.seen[k]) / self.size

    def _most(self, k):
        return self._least(k) + 1 - self._read(k) / self.size

    def certified(self):
        """Those who may be named the winner."""

        def is_certain(f, g):
            return self.size and self._least(f) + self.tolerance >= self._most(g) - 1e-10

        return {
            f
            for f in self.alive
            if all((f, g) in self.shown for g in self.alive if g != f)
            or all(is_certain(f, g) for g in self.alive if g != f)
        }
