"""Where the two papers are wrong: each claim beside what is so.

All figures are exact, but for the seeded simulation of Theorem 3 as corrected.
"""

import itertools
import math

import numpy as np
from scipy import special, stats

import urace
from experiments._common import parser, print_table, rate, sized
from urace import bounds


def coin_samples(n, p):
    """Every sample of n Bernoulli(p) rows, and the probability of each."""
    samples = np.array(list(itertools.product([0.0, 1.0], repeat=n)))
    return samples, np.where(samples, p, 1 - p).prod(axis=1)


def product_tables(n, p):
    samples, chances = coin_samples(n, p)
    return samples[:, :, None] * samples[:, None, :], chances


def kernel_variance_ratio(p=0.3):
    """E Σ̂² / Σ² for the kernel z·z'."""
    tables, chances = product_tables(6, p)
    return chances @ bounds.kernel_variance(tables) / (p**2 * (1 - p**2))


def conditional_variance_too_small(p=0.3):
    """P(σ̂² < σ²) for the kernel z·z' on 6 rows."""
    tables, chances = product_tables(6, p)
    return chances @ (bounds.conditional_variance(tables) < p**3 * (1 - p))


def next_row_rank(n=20, d=5):
    """The rank of what one more row adds to the all-pairs objective's matrix."""
    X, y = np.random.default_rng(0).normal(size=(n, d)), np.arange(n) % 2
    design = (y[:, None] - y)[..., None] * (X[:, None] - X)
    before, after = (np.einsum("ijk,ijl", part, part) for part in (design[:-1, :-1], design))
    return np.linalg.matrix_rank(after - before)


def signed_kernel_failure(n=10_000, delta=0.001):
    """How often (5) fails for the mean of fair signs, a kernel with ‖q‖∞ = 1."""
    radius = bounds.hoeffding(n, order=1, delta=delta)
    return 2 * stats.binom.sf(n * (1 + radius) / 2, n, 0.5)


def risk(y, scores, ties="half"):
    """The empirical risk (3)."""
    running = urace.RunningAUC(ties=ties)
    running.update(y, scores)
    return running.risk


def risk_with_a_training_row():
    """The mean of R̂ on Z_2t and four new rows, for a scorer that only memorises fair labels."""
    samples, chances = coin_samples(5, 0.5)
    return chances @ [risk(y, [2 * y[0] - 1, 0, 0, 0, 0]) for y in samples]


def lemma_3_correlation(p=0.1):
    """The correlation of M_t and M_(t+1), for losses that are Bernoulli(p)."""
    samples, chances = coin_samples(3, p)
    covariance = np.cov(np.diff(samples).T ** 2 / 2, aweights=chances)
    return covariance[0, 1] / covariance[0, 0]


def fair_coin_failure(form, n=100_000, delta=0.001):
    """How often (24) fails for fair-coin losses, summed over the counts of ones and of runs."""
    reach = int(3.5 * math.sqrt(n))  # seven standard deviations
    ones = np.arange(max(n // 2 - reach, 1), n // 2)[:, None]
    runs = np.arange(max(n // 2 - reach, 2), min(n // 2 + reach, n + 1))
    log_factorials = special.gammaln(np.arange(n + 1) + 1)

    def log_splits(total, parts):
        ways = log_factorials[total - 1] - log_factorials[parts - 1] - log_factorials[total - parts]
        return np.where(parts <= total, ways, -np.inf)

    chances = sum(
        np.exp(log_splits(ones, own) + log_splits(n - ones, runs - own) - n * math.log(2))
        for own in (runs // 2, runs - runs // 2)
    )
    radii = bounds.online_bernstein((runs - 1) / (2 * (n - 1)), n, form=form, delta=delta)
    return chances[0.5 - ones / n > radii].sum()


def quitter_failures(n, runs, delta=0.05):
    """In how many runs the corrected (24) fails for a learner that quits while it is lucky.

    Its loss is the row's fair coin until, at one of 400 checks, it is far enough ahead. From then
    on its loss is 0, so that neither its lead nor the sum in V̂ changes any more.
    """
    rng = np.random.default_rng(0)
    checks = np.unique(np.geomspace(math.sqrt(n), n - 1, 400).astype(np.int64))
    # Neighbouring coins differ more often than this with probability under exp(-32) a check.
    changes = checks / 2 + 4 * np.sqrt(checks)
    radii = bounds.online_bernstein(changes / (2 * (n - 1)), n, form="corrected", delta=delta)
    losses, failed = np.zeros(runs), np.zeros(runs, bool)
    for check, step, radius in zip(checks, np.diff(checks, prepend=0), radii, strict=True):
        losses += rng.binomial(step, 0.5, runs)
        failed |= (check / 2 - losses) / n > radius
    return int(failed.sum())


def rows():
    yield "2010, after (11)", "E Σ̂² / Σ²", "1", f"{kernel_variance_ratio():.3f}"
    yield "2010, proof of (13)", "P(σ̂² < σ²)", "0", f"{conditional_variance_too_small():.3f}"
    yield "2010, q/‖q‖∞", "P((5) fails)", "≤ 0.001", f"{signed_kernel_failure():.4f}"
    yield "2010, (1)", "a constant's risk", "", risk([0, 1, 0, 1], [0, 0, 0, 0], "strict")
    yield "2010, (17)", "E R̂ with Z_2t", "0.25", f"{risk_with_a_training_row():.3f}"
    yield "2010, section 4.2", "rank of an update, 5 features", "1", next_row_rank()
    yield "2013, Lemma 3", "correlation of steps", "0", f"{lemma_3_correlation():.3f}"
    for delta in (0.05, 0.001, 1e-6):
        failure = f"{fair_coin_failure('printed', delta=delta):.2g}"
        yield "2013, (24) printed", "P(fails), 100,000 fair coins", f"≤ {delta:g}", failure
    for power in (6, 9, 12):
        failure = rate(quitter_failures(10**power, sized(40_000, 400)), sized(40_000, 400))
        yield "2013, (24) corrected", f"P(fails), quitter, n = 1e{power}", "≤ 0.05", failure


if __name__ == "__main__":
    parser(__doc__).parse_args()
    print_table(["where", "what", "claimed", "found"], rows())
