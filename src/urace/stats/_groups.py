"""The AUC within each of many groups, at once."""

import numpy as np


def grouped_auc(y: np.ndarray, scores: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The AUC of each run of ``sizes`` consecutive rows, every one of which holds both classes."""
    group = np.repeat(np.arange(len(sizes)), sizes)
    order = np.lexsort((scores, group))
    scores, y = scores[order], y[order]
    # Mann and Whitney's count, from the mid-ranks of each run of equal scores within a group.
    new = np.concatenate([[True], (scores[1:] != scores[:-1]) | (group[1:] != group[:-1])])
    starts = np.append(new.nonzero()[0], len(y))
    ranks = np.repeat((starts[:-1] + starts[1:] + 1) / 2, np.diff(starts))
    ranks -= (np.cumsum(sizes) - sizes)[group]
    positives = np.bincount(group, y)
    ahead = np.bincount(group, ranks * y) - positives * (positives + 1) / 2
    return ahead / (positives * (sizes - positives))
