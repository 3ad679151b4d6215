"""What the least-squares rankers share: the map from their scores to probabilities."""

import math
from typing import Any

import numpy as np
from scipy.special import expit

from urace.online._binary import BinaryEstimator


def calibration(counts: Any, gap: float, scatters: Any) -> tuple[float, float]:
    """The slope of the log-odds, and the distance of even odds above the classes' midpoint.

    The ranking loss fixes neither. They are those of two normal classes of one variance, given the
    negatives' and positives' ``counts``, the ``gap`` between their mean scores and each one's sum
    of squared deviations.
    """
    negatives, positives = counts
    slope = 1.0  # a floor, so that probabilities always order the rows as the scores do
    if gap > 0:
        # The gap's own term keeps a few rows that happen to separate from claiming certainty.
        variance = (scatters[0] + gap * gap) / negatives + (scatters[1] + gap * gap) / positives
        if variance > 0:
            slope = max(slope, 2 * gap / variance)
    return slope, math.log((negatives + 0.5) / (positives + 0.5)) / slope


class Ranker(BinaryEstimator):
    """An estimator whose log-odds are a multiple of its ``decision_function``."""

    _odds_slope: float

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each row's chance of either class, in the order of ``classes_``.

        It rises with the score. It is an approximation, which takes the scores of the training
        rows as normal within each class.
        """
        log_odds = self.decision_function(X) * self._odds_slope
        return np.column_stack([expit(-log_odds), expit(log_odds)])
