"""Metrics of the order in which scores put two classes, all read from one sort."""

from abc import abstractmethod
from typing import Any, NamedTuple

import numpy as np

from urace._validation import Classes, as_scores
from urace.metrics._batch import Batch
from urace.metrics._protocol import Assessed

_LONG = 2048  # fewer rows do not repay loading compiled code


class Curve(NamedTuple):
    """An ROC curve in units of weight. A *level* is one distinct score; the highest comes first.

    With groups, each group has its own levels, and the totals are given for each level.

    Attributes
    ----------
    level : each row's level
    positives, negatives : the weight of each class at each level
    positives_above, negatives_above : the same, summed over the higher levels
    all_positives, all_negatives : the same, summed over all the levels
    """

    level: np.ndarray
    positives: np.ndarray
    negatives: np.ndarray
    positives_above: np.ndarray
    negatives_above: np.ndarray
    all_positives: Any
    all_negatives: Any


def roc_curve(
    y: np.ndarray, scores: np.ndarray, weights: np.ndarray | None, groups: np.ndarray | None = None
) -> Curve:
    """The curve of one or more rows. ``groups`` rise from 0 along them. O(n log n)."""
    order = scores.argsort()[::-1]
    if groups is not None:
        order = order[groups[order].argsort(kind="stable")]
    ordered, new = scores[order], np.ones(len(y), bool)
    np.not_equal(ordered[1:], ordered[:-1], out=new[1:])
    if groups is not None:
        new[1:] |= groups[1:] != groups[:-1]
    sorted_level, level = new.cumsum() - 1, np.empty(len(y), np.intp)
    level[order] = sorted_level
    weight = 1.0 if weights is None else weights[order]
    positives = weight * y[order]
    masses = [positives, weight - positives]
    if not new.all():
        masses = [np.bincount(sorted_level, mass) for mass in masses]
    return _summed(level, masses, None if groups is None else groups[new])


def coarse_curve(y: np.ndarray, scores: np.ndarray, weights: np.ndarray | None) -> Curve:
    """The same curve, faster: negatives with no positive between them may share a level."""
    if scores.dtype == np.uint32 and scores.max() <= 2 * len(y):  # ranks, which need no sort
        level = (scores.max() - scores).astype(np.intp)
        both = np.bincount(2 * level + y, weights, 2 * level.max() + 2).astype(np.float64)
        return _summed(level, [both[1::2], both[::2]])
    if len(y) < _LONG or scores.dtype != np.float64 or not y.any():
        return roc_curve(y, scores, weights)
    from urace._kernels import levels

    cuts = scores.compress(y)
    cuts.sort()
    level, masses = np.empty(len(y), np.int64), np.zeros((2, 2 * len(cuts) + 1))
    given = scores, y, np.empty(0) if weights is None else weights.astype(np.float64, copy=False)
    scores, y, weights = (np.require(part, None, ["C", "W"]) for part in given)
    levels.fill_levels(cuts, scores, level)
    levels.add_masses(level, y, weights, masses)
    return _summed(level, [masses[1], masses[0]])


def _summed(level: np.ndarray, masses: list[np.ndarray], group: np.ndarray | None = None) -> Curve:
    """The curve with these weights of positives and of negatives, and this group, by level."""
    above = [mass.cumsum() - mass for mass in masses]
    if group is None:
        totals = [mass.sum() for mass in masses]
    else:
        first = group.searchsorted(np.arange(group[-1] + 1))[group]
        above = [np.maximum(running - running[first], 0.0) for running in above]
        totals = [np.bincount(group, mass)[group] for mass in masses]
    return Curve(level, *masses, *above, *totals)


class OfCurve(Assessed):
    """A metric that is the mean, over the positives, of a credit that depends on their level."""

    response = "score"
    binary = needs_both_classes = True
    curve = staticmethod(coarse_curve)

    @abstractmethod
    def credit(self, curve: Curve) -> tuple[np.ndarray, Any]:
        """The credit at each level, as a numerator and a divisor, so that counts stay exact."""

    @abstractmethod
    def slopes(
        self, curve: Curve, credit: np.ndarray, value: float, negatives: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """``∂value/∂w`` for a positive row and for a negative row, at each level.

        ``negatives`` is the number of equally weighted negatives that would tell as much as these.
        """

    def values(
        self, targets: Any, prediction: Any, classes: Classes, name: str, rows: Any = None
    ) -> np.ndarray:
        return as_scores(prediction, f"scores of {name!r}", rows)

    def assess_one(
        self, y: np.ndarray, values: np.ndarray, weights: np.ndarray | None
    ) -> tuple[float, np.ndarray]:
        if not len(y):
            return np.nan, np.zeros(0)
        curve = self.curve(y, values, weights)
        with np.errstate(divide="ignore", invalid="ignore"):
            credit, divisor = self.credit(curve)
            value = float(curve.positives @ credit / (curve.all_positives * divisor))
            negatives = curve.all_negatives
            if weights is not None:
                negatives = negatives**2 / (weights**2 @ ~y)
            slopes = self.slopes(curve, credit / divisor, value, negatives)
            influence = np.concatenate(slopes[::-1])[curve.level + len(credit) * y]
            return value, influence if weights is None else influence * weights

    def by_group(self, batch: Batch) -> np.ndarray:
        assert batch.y is not None
        assert batch.groups is not None
        groups, values = batch.groups - batch.groups[0], []
        for scores in batch.values:
            curve = roc_curve(batch.y, scores, batch.weights, groups)
            group = np.empty(len(curve.positives), np.intp)
            group[curve.level] = groups
            starts = group.searchsorted(np.arange(groups[-1] + 1))
            with np.errstate(divide="ignore", invalid="ignore"):
                credit, divisor = self.credit(curve)
                total = np.add.reduceat(curve.positives * credit, starts)
                values.append(total / (curve.all_positives * divisor)[starts])
        return np.stack(values)
