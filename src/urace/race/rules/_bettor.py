"""Choosing rivals and stakes from earlier blocks. Speed depends on this; validity does not."""

import math
from typing import ClassVar

import numpy as np
from scipy import special

from urace._kernels import betting
from urace.metrics import Bets, Block
from urace.race.rules._games import MeanGame
from urace.race.rules._state import Arrays

_SKETCH_WIDTH = 256
_POOL = 32  # rivals come from this many leaders, which keeps a block's cost linear in K
RIVALS = 3
_AIM = 0.85  # the threshold, over the wealth that a bet for the last row aims at


class Bettor(Arrays):
    """Running means and second moments of the candidates, and the bets that follow from them.

    Early gaps are mostly noise, and wealth lost on them is slowest to win back for the closest
    candidates, who cost most. So bets start small. ``added_variance`` is assumed, on one unit, on
    top of what was seen; after ``patience`` rows a doubtful gap counts for half. A *unit* is one
    independent draw of a block, and ``sketch`` a random projection of each candidate's values.
    """

    PER_CANDIDATE: ClassVar = {
        "units": ("units", 0),
        "totals": ("totals", 0.0),
        "squares": ("squares", 0.0),
        "advantage": ("advantage", 0.0),
        "sketch": ("sketch", np.zeros(_SKETCH_WIDTH)),
    }
    SCALARS: ClassVar = {"sketch_units": "sketch_units", "sketch_columns": "sketch_columns"}

    units: np.ndarray
    totals: np.ndarray
    squares: np.ndarray
    advantage: np.ndarray  # total less each block's common level, so that late entrants compare
    sketch: np.ndarray
    sketch_units: int
    sketch_columns: int

    def __init__(self, added_variance: float, patience: float) -> None:
        super().__init__()
        self._added_variance = added_variance
        self._patience = patience

    def learn(self, ids: np.ndarray, block: Block) -> None:
        """Take in a block, once all bets on it are settled."""
        known = self.units[ids] > 0
        if not known.all():  # second moments are paired, so they start again with an entrant
            self.sketch[:] = 0.0
            self.sketch_units = 0
        means = np.empty(len(ids))
        betting.absorb(
            block.columns, block.units, self.sketch_columns, ids, self.sketch, self.squares, means
        )
        surprise = (means - self.strength(ids))[known]
        self.advantage[ids] += block.units * (means - surprise.sum() / max(len(surprise), 1))
        self.totals[ids] += block.units * means
        self.units[ids] += block.units
        self.sketch_units += block.units
        self.sketch_columns += block.columns.shape[1]

    def strength(self, ids: np.ndarray) -> np.ndarray:
        """A figure whose differences are the paired gaps; 0 before a candidate's first block."""
        return self.advantage[ids] / np.maximum(self.units[ids], 1)

    def estimate(self) -> np.ndarray:
        """Every candidate's mean over its blocks; NaN before the first."""
        return self.totals / np.where(self.units > 0, self.units, np.nan)

    def centre_and_variance(self, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each one's mean and the variance of a unit, after one imagined toss of a coin."""
        units = self.units[ids] + 1
        centre = (self.totals[ids] + 0.5) / units
        return centre, np.maximum((self.squares[ids] + 0.5) / units - centre**2, 1e-12)

    def against_each(self, ids: np.ndarray, game: MeanGame, slack: float) -> Bets:
        """For each candidate, the bet that a mix of rivals exceeds it less ``slack``, at most 0.

        A mix has less noise than any one rival, and none of its members beats the best candidate.
        The candidate's own term comes last.
        """
        scorers = np.zeros((len(ids), RIVALS + 1), np.int64)
        weights = np.zeros((len(ids), RIVALS + 1))
        known = int(np.count_nonzero(self.units[ids]))  # entrants, who have none, come last
        if known > 1:
            strength = self.strength(ids[:known])
            pool = np.argsort(-strength, kind="stable")[:_POOL].copy()
            sketch = self.sketch[ids[:known]]
            rivals = np.zeros((known, RIVALS), np.int64)
            stakes = np.zeros((known, RIVALS))
            betting.choose_portfolios(
                sketch @ sketch[pool].T / self.sketch_units,
                np.einsum("ij,ij->i", sketch, sketch) / self.sketch_units,
                pool,
                strength,
                slack * game.mean_weight,
                game.leverage,
                self._added_variance * game.unit_range**2 / self.sketch_units,
                self._patience / (self._patience + self.sketch_columns),
                self.sketch_units,
                game.most_stake(slack),
                rivals,
                stakes,
            )
            scorers[:known, :-1] = rivals
            weights[:known, :-1] = stakes
        scorers[:, -1] = np.arange(len(ids))
        weights[:, -1] = -weights.sum(axis=1)
        return Bets(-slack * weights[:, -1], scorers, weights)

    def on_pairs(self, ids: np.ndarray, pairs: np.ndarray, game: MeanGame, slack: float) -> Bets:
        """For each pair of positions (f, g), the bet that f exceeds g less ``slack``."""
        first, second = ids[pairs[:, 0]], ids[pairs[:, 1]]
        units = max(self.sketch_units, 1)
        gap = self.strength(first) - self.strength(second)
        moment = ((self.sketch[first] - self.sketch[second]) ** 2).sum(axis=1) / units
        variance = (
            np.maximum(moment - gap**2, 0.0) + self._added_variance * game.unit_range**2 / units
        )
        margin = game.leverage * (gap + slack * game.mean_weight)
        stake = np.clip(margin / (variance + margin**2), 0.0, game.most_stake(slack))
        stake[(self.units[first] == 0) | (self.units[second] == 0)] = 0.0
        return Bets(stake * slack, pairs, np.column_stack([stake, -stake]))

    def for_last_row(
        self, ids: np.ndarray, bets: Bets, game: MeanGame, slack: float, missing: np.ndarray
    ) -> Bets:
        """The same bets, resized for a race that ends. ``missing`` is the log wealth each lacks.

        Wealth short of its threshold is wasted at the last row. So the stake is at least that which
        turns the wealth into a z-test read there. It is also at least a share of the usual stake,
        which shows a clear gap soonest: all of it at the first row, and half at the last.
        """
        if game.units_left is None or not self.sketch_units or len(ids) < 2:
            return bets
        scorers, shares = bets.scorers.copy(), bets.weights.copy()
        usual = -bets.weights[:, -1]
        is_idle = usual == 0
        if scorers.shape[1] > 2:  # any rival will do; where none was favoured, take the strongest
            first, second = np.argsort(-self.strength(ids), kind="stable")[:2]
            scorers[is_idle, 0] = np.where(scorers[is_idle, -1] == first, second, first)
        shares[is_idle, 0], shares[is_idle, -1] = 1.0, -1.0
        shares /= -shares[:, -1:]
        squares = (np.einsum("qt,qtw->qw", shares, self.sketch[ids[scorers]]) ** 2).sum(axis=1)
        variance = (squares + self._added_variance * game.unit_range**2) / (self.sketch_units + 2)
        # Were the claim just false, this is the chance that the z-test would still show it.
        chance = np.maximum(_AIM * np.exp(-np.maximum(missing, 0.0)), 1e-12)
        density = np.exp(-(special.ndtri(chance) ** 2) / 2) / math.sqrt(2 * math.pi)
        for_z_test = density / (chance * np.sqrt(variance * game.units_left))
        read = self.sketch_units / (self.sketch_units + game.units_left)
        stake = np.minimum(np.maximum(for_z_test, (1 - read / 2) * usual), game.most_stake(slack))
        return Bets(stake * slack, scorers, stake[:, None] * shares)
