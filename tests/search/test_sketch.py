import numpy as np
import pytest
from sklearn import metrics

from urace.search import sketch
from urace.stats._capacity import RankedBlock


def test_weights_reach_the_auc():
    y, scores = np.array([0, 0, 1, 1]) == 1, np.array([0.1, 0.6, 0.5, 0.9])
    assert sketch.assess_auc(y, scores, np.array([1.0, 3, 1, 1]))[0] == 0.625


@pytest.mark.parametrize("seed", range(5))
def test_distance_between_aucs_is_delongs_variance(seed):
    rng = np.random.default_rng(seed)
    y = rng.random(80) < 0.3
    scores = rng.integers(6, size=(2, 80)) + y
    block = RankedBlock(y, scores)
    differences = np.split(np.subtract(*block.placements()), [block.rare])
    first, second = (sketch.sketch(sketch.assess_auc(y, row)[1]) for row in scores)
    delong = sum(part.var(ddof=1) / len(part) for part in differences)
    assert sketch.paired_variance(first, second) == pytest.approx(delong, rel=1e-5)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (
            lambda y, s, w: sketch.assess_auc(y > 0, s, w),
            lambda y, s, **w: metrics.roc_auc_score(y > 0, s, **w),
        ),
        (lambda y, s, w: sketch.assess_mean((y - s) ** 2, w), metrics.mean_squared_error),
    ],
    ids=["auc", "mean"],
)
def test_variance_is_that_of_repeated_samples(ours, theirs, weighted):
    rng = np.random.default_rng(0)
    gaps, variances = [], []
    for _ in range(1000):
        y = rng.standard_normal(150)
        weights = rng.exponential(size=150) if weighted else None
        scores = y + rng.standard_normal(150) + rng.standard_normal((2, 150)) * [[0.3], [0.6]]
        (first, u), (second, v) = (ours(y, row, weights) for row in scores)
        gaps.append(first - second)
        variances.append(sketch.paired_variance(u, v))
    assert first == pytest.approx(theirs(y, scores[0], sample_weight=weights))
    assert np.mean(variances) == pytest.approx(np.var(gaps), rel=0.15)


def test_a_class_of_one_gives_no_evidence():
    auc, influence = sketch.assess_auc(np.arange(5) == 3, np.arange(5.0))
    assert auc == 0.75
    assert sketch.sketch(influence) is None


@pytest.mark.parametrize("shape", [np.ones, lambda n: np.arange(n) % 2048 == 0, np.arange])
def test_a_long_fold_is_sketched_small_and_keeps_its_distances(shape):
    rng = np.random.default_rng(0)
    first = rng.standard_normal(50_000)
    second = first + shape(50_000) + 0.5 * rng.standard_normal(50_000)
    sketches = sketch.sketch(first), sketch.sketch(second)
    assert sketches[0].nbytes == 4 * sketch.SKETCH
    exact = np.square(first - second).sum()
    assert sketch.paired_variance(*sketches) == pytest.approx(exact, rel=0.1)


def test_the_signs_that_saved_studies_rely_on_are_fixed():
    assert sketch._signs(12).tolist() == [-1, -1, 1, -1, -1, 1, -1, -1, -1, -1, 1, 1]
