"""A ``RaceRanker`` pickled by version 0.1.0 while a suspect was on trial holds the rule's objects.

With the source of 0.1.0 on the path, running this file writes the pickle and its answer.
"""

import json
import pickle
from pathlib import Path

import numpy as np

from urace import online

KEPT = Path(__file__).parent / "kept" / "online-ranker-on-trial.pickle"


def teach(ranker, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(50, 2)) * [1, 8]
    ranker.partial_fit(X, X[:, 0] + X[:, 1] / 8 + rng.normal(size=50) > 0)


def go_on(ranker):
    """The learners left after each further batch."""
    left = []
    for seed in range(1000, 1030):
        teach(ranker, seed)
        left.append(len(ranker.alive))
    return left


def test_the_trial_goes_on_to_the_same_drop():
    then = json.loads(KEPT.with_suffix(".json").read_text())
    assert then[0] > then[-1]
    ranker = pickle.loads(KEPT.read_bytes())
    assert go_on(pickle.loads(pickle.dumps(ranker))) == go_on(ranker) == then


if __name__ == "__main__":
    learners = {str(alpha): online.PairwiseLeastSquares(alpha=alpha) for alpha in (1e-3, 1e6)}
    ranker, seed = online.RaceRanker(learners, drop_after=100), 0
    while not (ranker._culling and ranker._culling._trials):
        teach(ranker, seed := seed + 1)
    KEPT.write_bytes(pickle.dumps(ranker, protocol=4))
    KEPT.with_suffix(".json").write_text(f"{json.dumps(go_on(ranker))}\n")
