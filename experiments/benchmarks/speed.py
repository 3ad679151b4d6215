"""urace's own cost beside its peers', as ratios, with each peer that is installed.

Each time is the least of several runs after a warm-up, so compiling is not counted.
"""

import platform
import subprocess
import sys
import time
import tracemalloc
from functools import partial
from importlib import import_module
from importlib.metadata import version

import numpy as np
import polars as pl
from sklearn.metrics import roc_auc_score
from sortedcontainers import SortedList

import urace
from experiments._common import SCORE_TABLES, best_time, labelled, parser, print_table, sized

MILLION = sized(10**6, 20_000)


def optional(module):
    """The module, or None with a note."""
    try:
        return import_module(module)
    except ImportError:
        print(f"{module} is not installed, and is left out.\n")
        return None


def rows_of(count, seed=0):
    """Labels, half of them positive, and distinct scores of AUC 0.76 in random order."""
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=count)
    return y, y + rng.normal(size=count)


def shown(seconds):
    scale, unit = (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{seconds * scale:,.{0 if seconds * scale >= 100 else 1}f} {unit}"


def race_against(work, ours, peer, theirs):
    return work, shown(ours), peer, shown(theirs), f"{theirs / ours:.2f}"


def alone(work, figure):
    return work, figure, "", "", ""


def auc_peers(y, s):
    """Each peer's call, with its input already in the form that it wants."""
    peers = {"scikit-learn": partial(roc_auc_score, y, s)}
    frame = pl.DataFrame({"y": y, "s": s})
    if polars_ds := optional("polars_ds"):
        peers["polars-ds"] = lambda: frame.select(polars_ds.query_roc_auc("y", "s")).item()
    if rapidstats := optional("rapidstats.metrics"):
        peers["rapidstats"] = partial(rapidstats.roc_auc, frame["y"], frame["s"])
    if scors := optional("scors"):
        peers["scors"] = partial(scors.roc_auc, y.astype(np.uint8), s)
    return peers


def whole_sample():
    y, s = rows_of(MILLION)
    ours = partial(urace.auc, y, s, method="delong")
    times = {}
    for name, call in auc_peers(y, s).items():
        if abs(call() - ours().estimate) > 1e-9:
            raise SystemExit(f"{name} gives another AUC: {call()} against {ours().estimate}.")
        times[name] = best_time(call)
    work, seconds = "AUC of 10⁶ rows, with DeLong's variance", best_time(ours, 20)
    for name in sorted(times, key=times.get):
        yield race_against(work, seconds, f"{name} {version(name)}", times[name])
    yield race_against(work, seconds, "`np.sort` alone", best_time(partial(np.sort, s)))
    betting = best_time(partial(urace.auc, y, s))
    yield race_against(
        "the same, with the betting interval", betting, "scikit-learn", times["scikit-learn"]
    )


def keep_current(rows, window):
    running = urace.RunningAUC(window)
    for label, score in rows:
        running.update(label, score)
        figures = running.auc, running.variance, running.kernel_variance
    return figures[0]


def keep_current_in_lists(rows):
    """The AUC alone, on distinct scores."""
    negatives, positives, right = SortedList(), SortedList(), 0
    for label, score in rows:
        if label:
            right += negatives.bisect_left(score)
            positives.add(score)
        else:
            right += len(positives) - positives.bisect_left(score)
            negatives.add(score)
        area = right / (len(positives) * len(negatives) or 1)
    return area


def keep_current_in_river(metrics, rows, window):
    rolling = metrics.RollingROCAUC(window)
    for label, score in rows:
        rolling.update(label, score)
        area = rolling.get()
    return area


def row_by_row():
    y, s = rows_of(sized(100_000, 20_000))
    rows = list(zip(y.tolist(), s.tolist(), strict=True))
    work = "a row of 10⁵, then the AUC and both variances"
    ours = best_time(partial(keep_current, rows, None)) / len(rows)
    theirs = best_time(partial(keep_current_in_lists, rows)) / len(rows)
    yield race_against(work, ours, "`SortedList`, AUC only", theirs)
    work = "the same in a window of 1,000"
    ours = best_time(partial(keep_current, rows, 1000)) / len(rows)
    if metrics := optional("river.metrics"):
        theirs = best_time(partial(keep_current_in_river, metrics, rows[:20_000], 1000), 2) / 20_000
        yield race_against(work, ours, f"river {version('river')}, AUC only", theirs)


def insert(y, s, batch):
    running = urace.RunningAUC()
    for start in range(0, len(y), batch):
        running.update(y[start : start + batch], s[start : start + batch])
    return running


def insert_in_list(scores):
    held = SortedList()
    for score in scores:
        held.add(score)


def tree():
    y, s = rows_of(MILLION)
    theirs = best_time(partial(insert_in_list, s.tolist()), 2)
    for work, batch in (("in one batch", MILLION), ("in batches of 10⁴", 10_000)):
        ours = best_time(partial(insert, y, s, batch))
        yield race_against(f"10⁶ insertions, {work}", ours, "`SortedList.add`", theirs)
    tracemalloc.start()
    running, most = urace.RunningAUC(), 0.0
    for start in range(0, MILLION, 5000):
        running.update(y[start : start + 5000], s[start : start + 5000])
        most = max(most, tracemalloc.get_traced_memory()[0] / len(running))
    tracemalloc.stop()
    yield alone("most held for a distinct score, up to 10⁶", f"{most:.0f} bytes")


def bounded_stream():
    race, held = urace.Race(["a", "b"], bounded_memory=True), []
    tracemalloc.start()
    for seed in range(400):
        y, s = rows_of(sized(10_000, 100), seed)
        race.update(y, {"a": s, "b": s})  # copies, so that the race never ends
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    growth = max(held[300:]) / max(held[100:200])
    work = "`bounded_memory`: most held in the fourth million rows over that in the second"
    yield alone(work, f"{growth:.2f}")


def score_each(y, scores):
    return [roc_auc_score(y, column) for column in scores.values()]


def races(data):
    peer = "`roc_auc_score` on each"
    for table in SCORE_TABLES[: sized(None, 1)]:
        matrix, y = labelled(data, "scores", table)
        drawn = np.random.default_rng(0).integers(len(y), size=30_000)
        y, scores = y[drawn], {str(k): column[drawn] for k, column in enumerate(matrix.T)}
        theirs = best_time(partial(score_each, y, scores))
        ours = best_time(partial(urace.run_race, y, scores, progress=False))
        yield race_against(f"`run_race`, 32 × 30,000 of {table}", ours, peer, theirs)
        if table == SCORE_TABLES[0]:
            ours = best_time(partial(urace.run_race, y, scores, rule="bernstein", progress=False))
            yield race_against("the same by rule `bernstein`", ours, peer, theirs)


def one_row_at_a_time():
    y, s = rows_of(sized(50_000, 2000))
    rows = [
        (label, {"a": score, "b": score})
        for label, score in zip(y.tolist(), s.tolist(), strict=True)
    ]

    def feed(metric):
        race = urace.Race(["a", "b"], metric=metric)
        for label, scores in rows:
            race.update(label, scores)

    for metric in ("roc_auc", "average_precision"):
        seconds = best_time(partial(feed, metric), 2) / len(rows)
        yield alone(f"`Race.update` with one row of two scores, by `{metric}`", shown(seconds))


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], check=True, capture_output=True, text=True)


def start():
    numpy = best_time(partial(python, "-c", "import numpy"), 10)
    ours = best_time(partial(python, "-c", "import urace"), 10)
    yield race_against("Python, with `import urace`", ours, "with `import numpy`", numpy)
    log = python("-X", "importtime", "-m", "urace", "--help").stderr
    loaded = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    heavy = ", ".join(sorted(loaded & {"numba", "sklearn"}))
    ours = best_time(partial(python, "-m", "urace", "--help"), 10)
    yield alone(f"`urace --help`, which loads {heavy or 'no numba or scikit-learn'}", shown(ours))


def main():
    options = parser(__doc__, data=True).parse_args()
    began = time.monotonic()
    parts = (
        whole_sample(),
        row_by_row(),
        tree(),
        races(options.data),
        bounded_stream(),
        one_row_at_a_time(),
        start(),
    )
    rows = [row for part in parts for row in part]
    print_table(("work", "urace", "peer", "peer's time", "peer / urace"), rows)
    print(
        f"Python {platform.python_version()}, numpy {np.__version__}, numba {version('numba')}, "
        f"{platform.machine()}; {time.monotonic() - began:.0f} s in all."
    )


if __name__ == "__main__":
    main()
