"""The online learners and `u_statistic`: accuracy, coverage, and speed beside their peers."""

import itertools
import math
from fractions import Fraction

import numpy as np
from river import linear_model
from scipy import sparse, stats
from sklearn.linear_model import SGDClassifier

import urace
from experiments._common import best_time, parser, print_table, rate, sized
from urace.online import PairwiseLeastSquares, Pegasos, RiskMonitor

RISKS = {
    "fair coin": lambda t, last: 0.5,
    "rare loss": lambda t, last: 0.02,
    "learning": lambda t, last: 0.05 + 0.5 / math.sqrt(t),
    "set by the last loss": lambda t, last: 0.2 + 0.5 * last,
}


def timestamps(n):
    """Two columns near 10¹², whose small difference is the signal."""
    rng = np.random.default_rng(0)
    y = rng.random(n) < 0.3
    start = 10**12 + rng.integers(0, 10**8, n)
    return np.c_[start, start + rng.integers(0, 10, n) + 3 * y], y


def arriving_gaps(X, y):
    """x⁺ − x⁻ for each consecutive pair of two classes."""
    signs = 1 * y[::2] - 1 * y[1::2]
    return ((X[::2] - X[1::2]) * signs[:, None])[signs != 0]


def exact_weights(X, y, pairs):
    """The ranker's weights for two columns of integers, in rational arithmetic."""
    if pairs == "all":
        high, low = X[y].astype(object), X[~y].astype(object)
        cross = np.outer(high.sum(axis=0), low.sum(axis=0))
        outer = len(low) * (high.T @ high) + len(high) * (low.T @ low) - cross - cross.T
        total = len(low) * high.sum(axis=0) - len(high) * low.sum(axis=0)
    else:
        gaps = arriving_gaps(X, y).astype(object)
        outer, total = gaps.T @ gaps, gaps.sum(axis=0)
    (a, b), (_, c) = 8 * outer + np.eye(2, dtype=int)
    adjugate = np.array([[c, -b], [-b, a]])
    return np.array([Fraction(4 * v, a * c - b * b) for v in adjugate @ total], float)


def sherman_morrison(X, y):
    """The rank-1 update of the inverse itself, as the 2010 paper suggests."""
    inverse, total = np.eye(2), np.zeros(2)
    for gap in arriving_gaps(X, y).astype(float):
        step = inverse @ gap
        inverse -= np.outer(step, step) / (1 / 8 + gap @ step)
        total += 4 * gap
    return inverse @ total


def accuracy():
    X, y = timestamps(sized(10**6, 2000))
    for pairs in ("all", "arriving"):
        ranker, exact = PairwiseLeastSquares(pairs=pairs), exact_weights(X, y, pairs)
        for row, label in zip(X.tolist(), y.tolist(), strict=True):
            ranker.learn_one(dict(enumerate(row)), label)
        yield f'`pairs="{pairs}"`', f"{abs(ranker.coef_[0] / exact - 1).max():.1e}"
    yield "Sherman-Morrison, arriving pairs", f"{abs(sherman_morrison(X, y) / exact - 1).max():.1e}"


def streams(risk, runs, steps):
    """Each run's losses, which are 0 or 1, and the risk behind each."""
    rng = np.random.default_rng(0)
    risks, losses, last = np.empty((steps, runs)), np.empty((steps, runs)), 0.0
    for t in range(steps):
        risks[t] = risk(t + 1, last)
        last = losses[t] = rng.random(runs) < risks[t]
    return zip(losses.T, risks.T, strict=True)


def ever_fails(loss, risk, delta, share=1.0):
    """Whether `RiskMonitor`, with this share of its radius, is ever under the mean risk.

    The formula finds the closest call, and the monitor itself is asked there.
    """
    n = np.arange(1, len(loss) + 1)
    errors = loss - (0.5 + loss.cumsum() - loss) / n
    radii = urace.bounds.anytime_bernstein((errors**2).cumsum(), n, delta=delta)
    closest = np.argmax((risk - loss).cumsum() / n - share * radii) + 1
    monitor = RiskMonitor(delta=delta).update(loss[:closest])
    return monitor.mean + share * (monitor.upper - monitor.mean) < risk[:closest].mean()


RUNS = sized(2000, 4)


def coverage(runs=RUNS, steps=10_000):
    for name, risk in RISKS.items():
        yield name, rate(sum(ever_fails(*run, 0.05) for run in streams(risk, runs, steps)), runs)


def progressive(model, rows, labels):
    for x, label in zip(rows, labels, strict=True):
        model.predict_proba_one(x)
        model.learn_one(x, label)


def contests():
    """What is timed, urace's way, the peer's name and the peer's way."""
    rng = np.random.default_rng(0)
    dense = rng.uniform(-0.2, 0.2, (200_000, 20))
    columns = np.arange(0, 100_000, 5000) + rng.integers(0, 5000, dense.shape)
    parts = (dense.ravel(), columns.ravel(), np.arange(0, dense.size + 1, 20))
    for name, X in [("dense", dense), ("sparse, of 100,000", sparse.csr_matrix(parts))]:
        y = X @ rng.normal(size=X.shape[1]) > 0
        yield (
            f"`Pegasos`, 200,000 rows × 20 values, {name}",
            lambda X=X, y=y: Pegasos(alpha=0.001, max_norm=1).partial_fit(X, y),
            "`SGDClassifier(average=True)`",
            lambda X=X, y=y: SGDClassifier(alpha=0.001, average=True).partial_fit(X, y, [0, 1]),
        )
    rows, labels = [dict(enumerate(x)) for x in dense[:5000].tolist()], y[:5000].tolist()
    for pairs in ("all", "arriving"):
        yield (
            f'`PairwiseLeastSquares(pairs="{pairs}")`, predict and learn 5,000 dicts of 20',
            lambda pairs=pairs: progressive(PairwiseLeastSquares(pairs=pairs), rows, labels),
            "river's `LogisticRegression`",
            lambda: progressive(linear_model.LogisticRegression(), rows, labels),
        )
    two = rng.random((10**6, 2)).cumsum(axis=1)
    yield (
        '`u_statistic("kendall")`, 10⁶ rows',
        lambda: urace.u_statistic("kendall", two),
        "`scipy.stats.kendalltau`",
        lambda: stats.kendalltau(*two.T),
    )
    z = rng.random(200)
    yield (
        "`u_statistic`, a vectorized kernel of order 3, 200 rows",
        lambda: urace.u_statistic(lambda a, b, c: a * b * c, z, order=3, vectorized=True),
        "a loop over `itertools.combinations`",
        lambda: sum(a * b * c for a, b, c in itertools.combinations(z.tolist(), 3)),
    )


def speed():
    for work, ours, peer, theirs in contests():
        yield work, f"{1000 * best_time(ours):.0f}", peer, f"{1000 * best_time(theirs):.0f}"


def monitor_cost():
    losses, monitor = np.random.default_rng(0).random(100_000).tolist(), RiskMonitor()
    yield "`update(loss)`", f"{10 * best_time(lambda: [*map(monitor.update, losses)]):.1f}"
    yield "`upper`", f"{10 * best_time(lambda: [monitor.upper for _ in losses], 1):.1f}"


if __name__ == "__main__":
    parser(__doc__).parse_args()
    print_table(["work", "urace, ms", "peer", "peer, ms"], speed())
    print_table(["RiskMonitor", "µs a call"], monitor_cost())
    print_table(["losses", "runs in which the bound ever failed, δ = 0.05"], coverage())
    print_table(["after 10⁶ rows, one at a time", "relative error of the weights"], accuracy())
