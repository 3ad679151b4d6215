"""Time and peak memory of a race as rows and candidates grow, for each rule and kind of score.

The candidates are equally good and δ is tiny, so nobody leaves and every race runs to its end:
the worst case. Each runs in a new process. Memory is what the race adds to the peak of one that
has loaded the compiled code and made the scores (Linux and macOS).
"""

import math
import multiprocessing
import resource
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor

import numpy as np

import urace
from experiments._common import parser, print_table, sized

RULES = ["betting", "bernstein", "hoeffding"]
KINDS = ["random", "sorted", "tied"]


def sample(rows, count, kind):
    rng = np.random.default_rng(0)
    y = rng.random(rows, np.float32) < 0.3
    table = {}
    for name in range(count):  # in place, so that making them leaves no peak of its own
        if kind == "sorted":
            scores = np.arange(name, rows + name, dtype=float)
            np.add(scores, 1.5, out=scores, where=rng.integers(2, size=rows, dtype=bool))
        else:
            scores = rng.standard_normal(rows)
            np.add(scores, 1.0, out=scores, where=y)
        table[name] = np.round(scores, out=scores) if kind == "tied" else scores
    return y, table


def peak_megabytes():
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


def measure(rule, kind, rows, count):
    def race(y, table):
        start = time.perf_counter()
        result = urace.run_race(y, table, rule=rule, delta=1e-12, shuffle=False, progress=False)
        assert result.work == 1
        return time.perf_counter() - start

    warnings.simplefilter("ignore", urace.DependenceWarning)  # sorted scores are dependent
    race(*sample(2000, 2, kind))
    data = sample(rows, count, kind)
    before = peak_megabytes()
    seconds = race(*data)
    memory = peak_megabytes() - before
    return min([seconds, *(race(*data) for _ in range(3 * (seconds < 5)))]), memory


def table(titles, sizes, growth, yardstick):
    """``growth`` is how much the yardstick grows between the last two sizes."""

    def row(rule, kind):
        context = multiprocessing.get_context("spawn")
        with ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool:
            cells = [pool.submit(measure, rule, kind, *size).result() for size in sizes]
        shown = [f"{seconds:.2f} s, {memory:.0f} MB" for seconds, memory in cells]
        return [rule, kind, *shown, f"{cells[-1][0] / cells[-2][0] / growth:.2f}"]

    header = ["rule", "scores", *titles, f"last step over {yardstick}"]
    print_table(
        header,
        (row(rule, kind) for rule in RULES[: sized(None, 2)] for kind in KINDS[: sized(None, 1)]),
    )


def main():
    options = parser(__doc__)
    options.add_argument(
        "--most-rows", type=int, default=sized(7, 5), help="as a power of ten, from 5"
    )
    powers = range(4, options.parse_args().most_rows + 1)
    print("Two candidates:\n")
    growth = 10 * math.log(10 ** powers[-1]) / math.log(10 ** powers[-2])
    table([f"{10**p:,} rows" for p in powers], [(10**p, 2) for p in powers], growth, "n log n")
    print("10,000 rows:\n")
    counts = sized([2, 10, 100, 1000], [2, 20])
    table([f"K = {count:,}" for count in counts], [(10_000, count) for count in counts], 10, "K")


if __name__ == "__main__":
    main()
