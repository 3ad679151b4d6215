"""Which open claims a goal is likely to be waiting for. A wrong guess only costs labels."""

import numpy as np

from urace.labelling._rule import Prospects
from urace.race import Cheapest, Controller, Gate

_MOST_PAIRS = 128


def awaited(race: Controller, claims: dict[str, Prospects]) -> tuple[np.ndarray, ...]:
    """Pairs, as places f and g among those still in, and their ``to_win`` and ``margin``."""
    if isinstance(race.goal, Cheapest):
        prospects, is_awaited = _of_the_cheapest(race, race.goal, claims)
    else:
        prospects = _easiest(*claims.values())
        if isinstance(race.goal, Gate):  # each candidate is to be decided, whichever way is easier
            is_awaited = prospects.draws <= prospects.draws.T
        else:  # those who are nearest to being chosen, against the rest
            places = getattr(race.goal, "k", 1) - len(race.lineup.accepted)
            totals = np.where(np.isfinite(prospects.draws), prospects.draws, 0).sum(axis=1)
            is_ahead = totals.argsort(kind="stable").argsort() < places
            is_awaited = np.outer(is_ahead, ~is_ahead)
    draws, to_win, margin = prospects
    f, g = (is_awaited & (draws > 0) & np.isfinite(draws)).nonzero()
    hardest = np.argsort(-draws[f, g], kind="stable")[:_MOST_PAIRS]
    f, g = f[hardest], g[hardest]
    return f, g, to_win[f, g], margin[f, g]


def _easiest(*claims: Prospects) -> Prospects:
    stacked = np.array(claims)
    return Prospects(*np.take_along_axis(stacked, stacked[:, :1].argmin(axis=0)[None], axis=0)[0])


def _of_the_cheapest(
    race: Controller, goal: Cheapest, claims: dict[str, Prospects]
) -> tuple[Prospects, np.ndarray]:
    """The cheapest that is not ruled out is to be certified, or else ruled out."""
    prices = np.array([goal.prices[name] for name in race.alive])
    behind, certify = claims["behind"], _easiest(claims["within"], claims["beaten"])
    cheapest = np.where(behind.draws.min(axis=0) > 0, prices, np.inf).argmin()
    is_awaited = np.zeros(behind.draws.shape, bool)
    if behind.draws[:, cheapest].min() < np.delete(certify.draws[cheapest], cheapest).max():
        is_awaited[behind.draws[:, cheapest].argmin(), cheapest] = True
        return behind, is_awaited
    is_awaited[cheapest] = True
    return certify, is_awaited
