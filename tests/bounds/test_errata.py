"""Where the papers are wrong. `experiments/papers/errata.py` prints the same figures."""

import itertools

import numpy as np
import pytest
from scipy import stats

from experiments.papers import errata
from urace import bounds


def test_the_kernel_variance_estimate_has_twice_the_mean_claimed():
    assert errata.kernel_variance_ratio() == pytest.approx(2)


def test_the_conditional_estimate_may_lie_below_the_variance():
    # σ̂² is 0 unless three of the six rows are 1.
    assert errata.conditional_variance_too_small() == pytest.approx(stats.binom.cdf(2, 6, 0.3))


def test_a_signed_kernel_needs_its_range_and_not_its_norm():
    assert errata.signed_kernel_failure(delta=0.001) > 0.005


def test_the_strict_loss_gives_a_constant_no_risk():
    y, constant = [0, 1, 0, 1], [0, 0, 0, 0]
    assert errata.risk(y, constant, "strict") == 0
    assert errata.risk(y, constant) == pytest.approx(1 / 3)


def test_a_training_row_biases_the_online_estimate():
    assert errata.risk_with_a_training_row() == pytest.approx(0.15)


def test_a_new_row_is_no_rank_one_update():
    assert errata.next_row_rank(d=5) == 5


def test_the_terms_of_lemma_3_are_correlated():
    assert errata.lemma_3_correlation() > 0.3


def test_theorem_3_fails_as_printed():
    assert errata.fair_coin_failure("printed", n=20_000, delta=1e-4) > 2e-4
    assert errata.fair_coin_failure("corrected", n=20_000, delta=1e-4) < 1e-4


def test_theorem_3_fails_as_corrected():
    failures = errata.quitter_failures(10**12, 4000)
    assert stats.binomtest(failures, 4000, 0.05, alternative="greater").pvalue < 1e-6


def test_the_sum_over_runs_is_the_sum_over_sequences():
    losses = np.array(list(itertools.product([0, 1], repeat=16)))[1:]  # the sum needs a one
    variance = bounds.instantaneous_variance(losses[:, :-1], losses[:, 1:])
    radius = bounds.online_bernstein(variance, 16, form="printed", delta=0.5)
    failures = (0.5 - losses.mean(axis=1) > radius).sum()
    assert failures > 1000
    assert errata.fair_coin_failure("printed", 16, 0.5) == pytest.approx(failures / 2**16)
