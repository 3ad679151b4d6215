"""Method `gaffke` beside `betting` and the t-test: width, power, misses, wrong drops and time."""

import itertools
import time
import warnings

import numpy as np
from scipy import stats

import urace
from experiments._common import parser, print_table, rate, read, sized

METHODS = ("betting", "gaffke", "normal")
TABLES = (
    "commonsense",
    "gsm",
    "legalbench",
    "math",
    "med_qa",
    "mmlu",
    "narrative_qa",
    "natural_qa",
)
# How to draw n values, and their true mean.
POPULATIONS = {
    "0.9, or 0 once in 20": (lambda rng, n: 0.9 * (rng.random(n) > 0.05), 0.855),
    "0.3 or 1, evenly": (lambda rng, n: 0.3 + 0.7 * rng.integers(2, size=n), 0.65),
    "Beta(0.1, 2)": (lambda rng, n: rng.beta(0.1, 2, n), 0.1 / 2.1),
}


def widths(data):
    """The mean over pairs of a table's best 20 of the gap's width, over the t-test's."""
    ratios = []
    for name in TABLES:
        values = read(data, "items", name).to_numpy().astype(float)
        values = values[np.random.default_rng(0).permutation(len(values))]
        best = values.T[np.argsort(-values.mean(axis=0))[: sized(20, 3)]]
        found = []
        for a, b in itertools.combinations(best, 2):
            results = [urace.compare(None, a, b, method=method) for method in METHODS]
            found.append([result.high - result.low for result in results])
        ratios.append(np.mean(np.array(found)[:, :2] / np.array(found)[:, 2:], axis=0))
        yield [name, f"{len(values):,}", *(f"{ratio:.3f}" for ratio in ratios[-1])]
    yield ["mean", "", *(f"{ratio:.3f}" for ratio in np.mean(ratios, axis=0))]


def power():
    rng, runs = np.random.default_rng(0), sized(4000, 10)
    shown = np.zeros(len(METHODS), int)
    for _ in range(runs):
        gaps = rng.choice([1, -1, 0], 7841, p=[0.055, 0.045, 0.9])
        shown += [urace.compare(None, gaps >= 0, gaps <= 0, method=m).low > 0 for m in METHODS]
    yield [rate(count, runs) for count in shown]


def misses():
    """Of a 95% interval for one mean, on its worse side, which is allowed 0.025."""
    rng, runs = np.random.default_rng(0), sized(10_000, 10)
    for (name, (draw, mean)), rows in itertools.product(POPULATIONS.items(), (20, 200)):
        samples = np.array([draw(rng, rows) for _ in range(runs)])
        places = [urace.rank(None, {"a": x}, method="gaffke").standings[0] for x in samples]
        ours = np.array([(place.low, place.high) for place in places]).T
        radius = stats.t.ppf(0.975, rows - 1) * stats.sem(samples, axis=1)
        theirs = samples.mean(axis=1) + np.outer([-1, 1], radius)
        counts = [max(sum(low > mean), sum(high < mean)) for low, high in (ours, theirs)]
        yield [name, rows, *(rate(count, runs) for count in counts)]


def wrong_drops():
    """The first candidate ties the others, who gain a little on most rows and lose much on few."""
    rng, runs = np.random.default_rng(0), sized(1000, 10)
    for rivals, rows in ((1, 30), (1, 300), (5, 300)):
        dropped = np.zeros(2, int)
        for _ in range(runs):
            values = np.column_stack([np.full(rows, 0.97), rng.random((rows, rivals)) > 0.03])
            results = [urace.rank(None, values, method=m, bounds=(0, 1)) for m in METHODS[1:]]
            dropped += ["0" not in result.survivors for result in results]
        yield [rivals + 1, rows, *(rate(count, runs) for count in dropped)]


def times():
    """CPU time, at the best of three."""
    rng, rows = np.random.default_rng(0), sized(10_000, 200)
    skills = rng.normal(size=(rows, 1)) + np.linspace(0, 1, 80) + rng.normal(size=(rows, 80))
    for name, values in {"0 or 1": 1.0 * (skills > 0), "fractions": stats.norm.cdf(skills)}.items():
        best = dict.fromkeys(METHODS, np.inf)
        for _, method in itertools.product(range(3), METHODS):
            start = time.process_time()
            urace.rank(None, values, method=method)
            best[method] = min(best[method], time.process_time() - start)
        yield [name, *(f"{seconds:.2f} s" for seconds in best.values())]


def main():
    options = parser(__doc__, data=True)
    parts = {
        "width": lambda: print_table(["table", "items", *METHODS[:2]], widths(args.data)),
        "power": lambda: print_table(METHODS, power()),
        "misses": lambda: print_table(["values", "rows", "gaffke", "t-test"], misses()),
        "drops": lambda: print_table(["candidates", "rows", *METHODS[1:]], wrong_drops()),
        "time": lambda: print_table(["`rank`, 80 candidates", *METHODS], times()),
    }
    options.add_argument("--part", choices=parts, help="run one table")
    args = options.parse_args()
    warnings.simplefilter("ignore", urace.DependenceWarning)
    for part in [args.part] if args.part else parts:
        parts[part]()


if __name__ == "__main__":
    main()
