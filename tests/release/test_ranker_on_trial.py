"""A ``RaceRanker`` pickled while a suspect was on trial holds the rule's objects."""

import json
import pickle

import numpy as np
import pytest

from release import KEPT, RELEASES, kept_json
from urace import online

NAME = "online-ranker-on-trial"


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


@pytest.mark.parametrize("release", RELEASES)
def test_the_trial_goes_on_to_the_same_drop(release):
    then = kept_json(release, NAME)
    assert then[0] > then[-1]
    ranker = pickle.loads((KEPT / release / f"{NAME}.pickle").read_bytes())
    assert go_on(pickle.loads(pickle.dumps(ranker))) == go_on(ranker) == then


def keep(folder):
    learners = {str(alpha): online.PairwiseLeastSquares(alpha=alpha) for alpha in (1e-3, 1e6)}
    ranker, seed = online.RaceRanker(learners, drop_after=100), 0
    while not (ranker._culling and ranker._culling._trials):
        teach(ranker, seed := seed + 1)
    (folder / f"{NAME}.pickle").write_bytes(pickle.dumps(ranker, protocol=4))
    (folder / f"{NAME}.json").write_text(f"{json.dumps(go_on(ranker))}\n")
