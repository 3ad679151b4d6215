"""The tree's plain-Python twin: any comparable scores, exact fractions, nothing to compile."""

import math
from collections.abc import Mapping
from fractions import Fraction
from heapq import merge
from itertools import groupby
from operator import itemgetter
from typing import Any, Self

import numpy as np
from sortedcontainers import SortedList


class SortedScores:
    """What ``ScoreTree`` does, on two sorted lists: O(log n) a row, but O(n) for a variance."""

    def __init__(self, tie: int = 1) -> None:
        self._tie = tie
        self._positives = SortedList()
        self._negatives = SortedList()
        self._misranked = 0  # twice the misranked pairs, plus the cost of the ties
        self._variances: tuple[float, ...] | None = None

    @property
    def counts(self) -> tuple[int, int]:
        """The positives and the negatives."""
        return len(self._positives), len(self._negatives)

    @property
    def figures(self) -> Self:
        """The first five fields of ``Summary``, by index. ``__getitem__`` computes each on use."""
        return self

    def __getitem__(self, index: int) -> float:
        p, q = self.counts
        if index == 0:
            return _ratio(2 * p * q - self._misranked, 2 * p * q)
        if index == 1:
            return _ratio(self._misranked, math.perm(p + q, 2))
        self._variances = self._variances or self._count_variances()
        return self._variances[index - 2]

    def change_one(self, positive: bool, score: Any, sign: int) -> bool:
        """Add a row (``sign`` 1) or remove it (−1); False if it is not there to remove."""
        own, other = self._positives, self._negatives
        if not positive:
            own, other = other, own
        try:
            below, through = other.bisect_left(score), other.bisect_right(score)
            if sign > 0:
                own.add(score)
            elif score in own:
                own.remove(score)
            else:
                return False
        except TypeError as error:
            raise TypeError(f"The score {score!r} cannot be compared with those held.") from error
        wrong = len(other) - through if positive else below
        self._misranked += sign * (2 * wrong + self._tie * (through - below))
        self._variances = None
        return True

    def change_many(self, y: np.ndarray, scores: np.ndarray, sign: int) -> int | None:
        """Add or remove rows; or, changing nothing, give the first that is not there to remove."""
        rows = list(zip(y.tolist(), scores, strict=True))
        done = 0
        try:
            while done < len(rows) and self.change_one(*rows[done], sign):
                done += 1
        finally:
            if done < len(rows):
                for row in rows[:done]:
                    self.change_one(*row, -sign)
        return None if done == len(rows) else done

    def state(self) -> dict[str, Any]:
        """Each class's scores, in order. This is a saved format."""
        return {"positives": list(self._positives), "negatives": list(self._negatives)}

    def restore(self, state: Mapping[str, Any]) -> None:
        """Hold what the lists that gave ``state`` held."""
        self._positives = SortedList(state["positives"])
        self._negatives = SortedList(state["negatives"])
        self._misranked, self._variances = self._count()[0], None

    def _count(self) -> tuple[int, int, int, int]:
        """Σ κ⁺, what ties add to it, Σ (κ⁺)² and Σ (κ⁻)², as ``_kernels.tree`` defines them."""
        positives = ((score, 1) for score in self._positives)
        negatives = ((score, 0) for score in self._negatives)
        rows = merge(positives, negatives, key=itemgetter(0))
        runs = ([label for _, label in run] for _, run in groupby(rows, itemgetter(0)))
        return count_sums([(sum(run), run.count(0)) for run in runs], self._tie)[2:]

    def _count_variances(self) -> tuple[float, ...]:
        p, q = self.counts
        n = p + q
        misranked, tied, a, b = self._count()
        squared = misranked - Fraction(tied, 2)
        triples = Fraction(a + b, 4) - squared
        spread = -2 * misranked**2 + 2 * (n * n - 5 * n + 8) * squared + 8 * triples
        scatter = (a * p - misranked**2) * (q - 1) + (b * q - misranked**2) * (p - 1)
        return (
            _ratio(spread, math.perm(n, 4)),
            _ratio(triples, math.perm(n, 3)),
            _ratio(scatter, 4 * (p * q) ** 2 * (p - 1) * (q - 1)),
        )


def count_sums(counts: list[tuple[int, int]], tie: int) -> tuple[int, int, int, int, int, int]:
    """The tree's sums, from the positives and negatives at each distinct score in rising order."""
    negatives = above = sum(q for _, q in counts)
    below = misranked = tied = a = b = 0
    for p, q in counts:
        above -= q
        misranked += p * (2 * above + tie * q)
        tied += tie * p * q
        a += p * (2 * above + tie * q) ** 2
        b += q * (2 * below + tie * p) ** 2
        below += p
    return below, negatives, misranked, tied, a, b


def _ratio(numerator: int | Fraction, denominator: int) -> float:
    return float(numerator / denominator) if denominator else math.nan
