"""Seeded inputs for races, and a way to compare their results."""

import numpy as np


def table(rows=2000, skills=(0.4, 0.9, 1.3, 1.5), positives=0.3, seed=0):
    """Labels, and a column of scores for each skill, named "a", "b", ..."""
    rng = np.random.default_rng(seed)
    y = rng.random(rows) < positives
    shared = rng.normal(size=rows)
    return y, {
        chr(ord("a") + k): skill * y + 0.7 * shared + 0.7 * rng.normal(size=rows)
        for k, skill in enumerate(skills)
    }


def feed(race, y, scores, start=0, stop=None, step=None):
    """Give the race those rows, ``step`` at a time."""
    stop = len(y) if stop is None else stop
    for first in range(start, stop, step or max(stop - start, 1)):
        rows = slice(first, min(first + (step or stop), stop))
        race.update(y[rows], {name: scores[name][rows] for name in race.alive})
    return race


def facts(race):
    """All that a race shows, in a form that compares exactly."""
    return race.result().to_dict()


def by_name(result):
    return {entry.name: entry for entry in result.standings}


class Paid:
    """Four scorers of 600 items, and the list of calls made to them."""

    def __init__(self):
        rng = np.random.default_rng(0)
        self.items = list(range(600))
        shares = zip("abcd", (0.3, 0.6, 0.7, 0.85), strict=True)
        self.table = {name: rng.random(600) < share for name, share in shares}
        self.calls = []
        self.scorers = {name: self.failing(name, times=0) for name in self.table}

    def failing(self, name, times):
        """The scorer ``name``, which raises that many times on each item before it answers."""

        def score(item):
            self.calls.append((name, item))
            if self.calls.count((name, item)) <= times:
                raise ConnectionError("try again")
            return self.table[name][item]

        return score
