"""How long a race of two slow scorers takes, beside calling both on every item.

Each call sleeps for a tenth of a second, as if it waited for a service. Equal scorers make the race
read every item. The peer is a thread pool of the same size.
"""

import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

import urace
from experiments._common import parser, print_table

JOBS = 200


def slow(column, seconds):
    return lambda item: time.sleep(seconds) or column[item]


def everything(items, scorers):
    with ThreadPoolExecutor(JOBS) as pool:
        calls = [pool.submit(scorer, item) for item in items for scorer in scorers.values()]
    return len(calls)


def race(items, scorers, journalled=False, **options):
    with tempfile.TemporaryDirectory() as folder:
        journal = Path(folder, "calls.jsonl") if journalled else None
        return urace.race_items(items, scorers, n_jobs=JOBS, journal=journal, **options).calls


WAYS = {
    "calling everything": everything,
    "a race": race,
    "a race on `this_set`": lambda *given: race(*given, scope="this_set"),
    "with `run_ahead`": lambda *given: race(*given, run_ahead=True),
    "with `run_ahead`, on `this_set`": lambda *given: race(
        *given, scope="this_set", run_ahead=True
    ),
    "with `run_ahead` and a journal": lambda *given: race(*given, True, run_ahead=True),
}


def timed(way, items, scorers, repeats):
    runs = []
    for _ in range(repeats):
        start = time.perf_counter()
        calls = way(items, scorers)
        runs.append((time.perf_counter() - start, calls))
    seconds, calls = np.median(runs, axis=0)
    return f"{seconds:.2f} s, {calls:,.0f} calls"


def main():
    options = parser(__doc__)
    count, seconds, repeats = (100, 0.005, 1) if options.parse_args().quick else (1000, 0.1, 3)
    rng, items = np.random.default_rng(0), range(count)
    pairs = [
        {name: slow(rng.random(count) < share, seconds) for name, share in (("a", 0.7), ("b", b))}
        for b in (0.7, 0.6)
    ]
    urace.race_items(None, rng.random((50, 2)))  # compile the kernels
    rows = (
        [name, *(timed(way, items, pair, repeats if "a race" not in name else 1) for pair in pairs)]
        for name, way in WAYS.items()
    )
    print_table(["", "equal scorers", "a gap of 0.1"], rows)


if __name__ == "__main__":
    main()
