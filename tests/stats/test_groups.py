import numpy as np
import pytest
from pair_counts import ordered_right

from urace.stats._groups import grouped_auc


def test_each_group_has_the_auc_of_its_pairs():
    rng = np.random.default_rng(0)
    labels = [np.append([True, False], rng.random(rng.integers(9)) < 0.4) for _ in range(30)]
    scores = [rng.integers(4, size=len(y)) for y in labels]
    sizes = np.array(list(map(len, labels)))
    expected = [ordered_right(*group).mean() for group in zip(labels, scores, strict=True)]
    assert grouped_auc(np.hstack(labels), np.hstack(scores), sizes) == pytest.approx(expected)
