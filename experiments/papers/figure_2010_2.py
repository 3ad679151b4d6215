"""Figure 2 of the 2010 paper: test set bounds for the Gaussian-kernel ranker on banana.

The table (Rätsch, Onoda and Müller, 2001) comes with river. After 1,000 training rows it has 4,300
left, so test sets are drawn from those with replacement. Their risk is then known exactly.
"""

import matplotlib.pyplot as plt
import numpy as np
from river import datasets

import urace
from experiments._common import FIGURES, parser, print_table, sized
from urace import bounds
from urace.online import KernelPairwiseLeastSquares, PairwiseLeastSquares

SIZES = (100, 200, 500, 1000, 2000, 5000, 10_000)
DRAWS = sized(200, 2)
CURVES = {
    "Hoeffding (5)": {"color": "#D55E00", "linestyle": "--", "marker": "s"},
    "empirical Bernstein (16)": {"color": "#0072B2", "marker": "o"},
    "betting, given π": {"color": "#009E73", "marker": "^"},
    "actual error, 95th percentile": {"color": "black", "linestyle": ":"},
}


def half_widths(y, scores, n, rng):
    """The mean of each curve over test sets of n rows, in risk, and each bound's misses."""
    per_auc = 2 * y.mean() * (1 - y.mean())
    true_auc = urace.auc(y, scores).estimate
    widths, errors = [], []
    for rows in rng.integers(len(y), size=(DRAWS, n)):
        test = urace.RunningAUC()
        test.update(y[rows], scores[rows])
        bet = urace.auc(y[rows], scores[rows])
        paper = bounds.hoeffding(n), bounds.ranking_test_set(test.kernel_variance, n)
        widths.append([*paper, per_auc * (bet.high - bet.low) / 2])
        error = abs(test.risk - per_auc * (1 - true_auc))
        errors.append([error, *(error > np.array(paper)), not bet.low <= true_auc <= bet.high])
    error, *missed = np.transpose(errors)
    return [*np.mean(widths, axis=0), np.quantile(error, 0.95)], np.sum(missed, axis=1, dtype=int)


def draw_table(ax, X, y, ranker):
    ax.scatter(*X[y].T, s=4, color="#D55E00", marker="+", linewidths=0.6, label="+1")
    ax.scatter(*X[~y].T, s=3, color="#009E73", linewidths=0, label="−1")
    grid = np.meshgrid(*np.linspace(X.min(axis=0), X.max(axis=0), 150).T)
    scores = ranker.decision_function(np.reshape(grid, (2, -1)).T)
    ax.contour(*grid, scores.reshape(150, 150), [0], colors="black", linewidths=0.8)
    ax.set(title="banana, and the ranker's even odds", xlabel="x₁", ylabel="x₂")
    ax.legend(markerscale=3, loc="upper left")


def main():
    parser(__doc__).parse_args()
    table = list(datasets.Bananas())
    rng = np.random.default_rng(0)
    order = rng.permutation(len(table))
    X = np.array([list(x.values()) for x, _ in table])[order]
    y = np.array([label for _, label in table])[order]
    ranker = KernelPairwiseLeastSquares(alpha=1.0, gamma=0.5).fit(X[:1000], y[:1000])
    scores = ranker.decision_function(X[1000:])
    linear = PairwiseLeastSquares().fit(X[:1000], y[:1000]).decision_function(X[1000:])
    aucs = [f"{urace.auc(y[1000:], s).estimate:.3f}" for s in (scores, linear)]
    print_table(["AUC, Gaussian kernel", "AUC, linear"], [aucs])

    widths, misses = zip(*(half_widths(y[1000:], scores, n, rng) for n in SIZES), strict=True)
    print_table(
        ["test rows", *CURVES, f"misses of {DRAWS}, for each bound"],
        (
            [n, *(f"{width:.4f}" for width in row), ", ".join(map(str, missed))]
            for n, row, missed in zip(SIZES, widths, misses, strict=True)
        ),
    )

    figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4.2), layout="constrained")
    draw_table(left, X, y, ranker)
    for (label, look), curve in zip(CURVES.items(), np.transpose(widths), strict=True):
        right.loglog(SIZES, curve, label=label, markersize=4, **look)
    right.set(title="Half the 95% interval on the risk", xlabel="test rows, resampled")
    right.legend(frameon=False)
    figure.supxlabel("Data: Rätsch, Onoda and Müller, 2001", fontsize=8, x=0.01, ha="left")
    figure.savefig(FIGURES / "2010-figure-2.png", dpi=110)


if __name__ == "__main__":
    main()
