"""Intervals that hold for every candidate at every moment of a race."""

import math
from typing import ClassVar

import numpy as np

from urace.rules._bettor import Bettor
from urace.rules._games import Bets, Game
from urace.rules._state import Arrays

_SIDES = np.array([1.0, -1.0])


class RunningIntervals(Arrays):
    """With a centre c and a stake λ chosen before each block, and by Ville's inequality,

        metric ≥ (Σ [ln growth(λ(value − c)) + λ·units·c] − L) / Σ λ·units

    at all times, and likewise from above. Each side of each candidate fails with chance exp(−L).
    """

    PER_CANDIDATE: ClassVar = {"level": 0.0, "gains": np.zeros(2), "stakes": np.zeros(2)}

    level: np.ndarray
    gains: np.ndarray
    stakes: np.ndarray

    def enter(self, count: int, delta: float) -> None:
        """Admit a group whose intervals share ``delta``."""
        self.grow(count)
        self.level[-count:] = math.log(2 * count / delta)

    def update(self, ids: np.ndarray, game: Game, bettor: Bettor) -> None:
        """Take in a block that ``bettor`` has not yet seen."""
        centre, variance = bettor.centre_and_variance(ids)
        ideal = np.sqrt(self.level[ids] / (2 * variance * (bettor.units[ids] + game.units)))
        most_lost = np.maximum(0.5 + (centre[:, None] - 0.5) * _SIDES, 0.5)
        stake = np.minimum(ideal[:, None], 0.5 / most_lost)
        signed = stake * _SIDES
        scorers = np.arange(len(ids)).repeat(2).reshape(-1, 1)
        bets = Bets((-signed * centre[:, None]).ravel(), scorers, signed.reshape(-1, 1))
        expected = game.units * centre + game.carry
        self.gains[ids] += game.log_growth(bets).reshape(-1, 2) + signed * expected[:, None]
        self.stakes[ids] += stake * game.exposure

    def ends(self) -> tuple[np.ndarray, np.ndarray]:
        """Every candidate's (low, high), within [0, 1]."""
        with np.errstate(divide="ignore"):
            low, high = ((self.gains - self.level[:, None]) / self.stakes * _SIDES).T
        low, high = np.clip(low, 0.0, 1.0), np.clip(high, 0.0, 1.0)
        return np.minimum(low, high), np.maximum(low, high)  # they cross only where one has failed
