"""How often each 95% interval misses the truth, and what a guarantee costs in width.

Negatives score N(0, 1) and positives N(μ, 1), with μ set by the AUC. "Tied" scores are cut into
five grades, which changes the true AUC; it is computed exactly. Labels are drawn at the stated
rate, again if a class is empty. Exits with an error if a guaranteed method misses over 5%.
"""

from itertools import product

import numpy as np
from scipy.stats import norm

import urace
from experiments._common import parser, print_table, rate, sized

if __name__ == "coverage":
    # numba imports a package of this name if there is one, and would find this script instead.
    raise ImportError("This is an experiment to run, not the package 'coverage'.")

DELTA = 0.05
METHODS = ("betting", "bernstein", "hoeffding", "delong")
SIZES = ((20, 0.5), (50, 0.2), (200, 0.5), (500, 0.01), (2000, 0.02), (2000, 0.5))
AREAS = (0.5, 0.75, 0.9, 0.97, 0.99)
CUTS = np.array([-0.5, 0.5, 1.5, 2.5])


def shift(area):
    return np.sqrt(2) * norm.ppf(area)


def true_area(area, tied):
    if not tied:
        return area
    edges = np.r_[-np.inf, CUTS, np.inf]
    negatives, positives = np.diff(norm.cdf(edges)), np.diff(norm.cdf(edges - shift(area)))
    return positives @ (np.cumsum(negatives) - negatives / 2)


def labels(rng, rows, share):
    while True:
        y = rng.random(rows) < share
        if 0 < y.sum() < rows:
            return y


def graded(scores, tied):
    return np.digitize(scores, CUTS) if tied else scores


def auc_misses(rng, size, area, tied, trials):
    truth, mean, misses = true_area(area, tied), shift(area), np.zeros(len(METHODS), int)
    for _ in range(trials):
        y = labels(rng, *size)
        s = graded(mean * y + rng.normal(size=len(y)), tied)
        results = (urace.auc(y, s, method=method, delta=DELTA) for method in METHODS)
        misses += [not result.low <= truth <= result.high for result in results]
    return misses


def gap_misses(rng, size, areas, tied, trials):
    """The two scorers' noises have correlation 0.8."""
    truth = true_area(areas[0], tied) - true_area(areas[1], tied)
    means, misses = shift(np.array(areas))[:, None], np.zeros(2, int)
    for _ in range(trials):
        y = labels(rng, *size)
        noise = np.sqrt(0.8) * rng.normal(size=len(y)) + np.sqrt(0.2) * rng.normal(size=(2, len(y)))
        pair = graded(means * y + noise, tied)
        results = (urace.compare(y, *pair, method=m, delta=DELTA) for m in ("betting", "delong"))
        misses += [not result.low <= truth <= result.high for result in results]
    return misses


def miss_table(count_misses, truths, methods, rng, trials):
    """Print each size's worst rate over the truths; return the worst of a guaranteed method."""
    rows, most = [], 0
    for size, tied in product(SIZES, (False, True)):
        misses = np.array([count_misses(rng, size, truth, tied, trials) for truth in truths])
        worst = [rate(count, trials) for count in misses.max(axis=0)]
        where = truths[misses[:, -1].argmax()]
        rows.append((f"{size[0]:,}", f"{size[1]:.0%}", "tied" if tied else "", *worst, where))
        most = max(most, misses[:, :-1].max())
    print_table(("rows", "positive", "scores", *methods, "delong's worst AUC"), rows)
    return most / trials


def width_ratio(rng, positives, negatives, area, trials):
    """The mean width of the betting interval over that of DeLong's."""
    y, widths = np.arange(positives + negatives) < positives, np.zeros(2)
    for _ in range(trials):
        s = shift(area) * y + rng.normal(size=len(y))
        results = (urace.auc(y, s, method=method) for method in ("betting", "delong"))
        widths += [result.high - result.low for result in results]
    return widths[0] / widths[1]


def width_table(rng, trials):
    shapes = (200, 200), (200, 10_000), (1000, 1000), (10_000, 10_000)
    areas = 0.5, 0.6, 0.7, 0.8, 0.85, 0.9
    ratios = [[width_ratio(rng, *shape, area, trials) for area in areas] for shape in shapes]
    print_table(
        ("positives", "negatives", *(f"AUC {area}" for area in areas)),
        (
            (*(f"{count:,}" for count in shape), *(f"{ratio:.3f}" for ratio in line))
            for shape, line in zip(shapes, ratios, strict=True)
        ),
    )
    return np.max(ratios)


def main():
    options = parser(__doc__)
    options.add_argument(
        "--trials", type=int, default=sized(1000, 2), help="samples in each setting"
    )
    trials, rng = options.parse_args().trials, np.random.default_rng(0)
    print("Width of the betting interval over DeLong's:\n")
    widest = width_table(rng, max(trials // 10, 1))
    print(f"Misses of `auc`, at the worst of AUC {', '.join(map(str, AREAS))}:\n")
    worst = miss_table(auc_misses, AREAS, METHODS, rng, trials)
    pairs = (0.5, 0.5), (0.9, 0.75), (0.99, 0.97)
    print(f"Misses of `compare`, at the worst of the AUCs {', '.join(map(str, pairs))}:\n")
    worst = max(worst, miss_table(gap_misses, pairs, ("betting", "delong"), rng, trials))
    print(f"Betting is at most {widest:.3f} times as wide.")
    if worst > sized(DELTA, 1):
        raise SystemExit(f"A guaranteed method missed in {worst:.1%} of samples.")
    print(f"A guaranteed method missed in at most {worst:.1%} of samples.")


if __name__ == "__main__":
    main()
