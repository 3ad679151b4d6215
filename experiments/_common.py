"""What the experiments share: their options, their data and their tables."""

import argparse
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np
import polars as pl
from scipy import stats

ROOT = Path(__file__).resolve().parent.parent
# A quick run only shows that a script works. It uses few rows and trials, and writes elsewhere.
QUICK = "--quick" in sys.argv
CACHE = ROOT / ".cache" / ("quick" if QUICK else "")
FIGURES = CACHE if QUICK else ROOT / "docs" / "figures"
SCORE_TABLES = ("magic", "adult", "bank_marketing", "credit_default", "mammography")


def parser(description: str | None, *, data: bool = False) -> argparse.ArgumentParser:
    """The script's parser; with ``data``, it needs the folder laid out in docs/benchmarks.md."""
    options = argparse.ArgumentParser(
        description=description,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    options.add_argument("--quick", action="store_true", help="a short run, to see that it works")
    options.add_argument(
        "--data", type=Path, required=data, help="the data folder, if it reads one"
    )
    CACHE.mkdir(parents=True, exist_ok=True)
    return options


def sized(full, quick):
    """A count of rows or trials, by the kind of run."""
    return quick if QUICK else full


def read(data: Path, kind: str, name: str) -> pl.DataFrame:
    """One table of ``tables``, ``scores`` or ``items``."""
    return pl.read_csv(data / kind / f"{name}.csv.gz", infer_schema_length=None)


def labelled(data: Path, kind: str, name: str) -> tuple[np.ndarray, np.ndarray]:
    """A table's other columns as a matrix, and its 0/1 labels."""
    table = read(data, kind, name)
    return table.drop("label").to_numpy(order="c").astype(float), table["label"].to_numpy()


def best_time(work: Callable[[], object], repeats: int = 5) -> float:
    """The least wall time of ``work``, in seconds, after one call to warm up."""
    work()
    times = []
    for _ in range(sized(repeats, 1)):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def rate(events: int, trials: int) -> str:
    """A rate with its exact 95% binomial interval."""
    low, high = stats.binomtest(int(events), int(trials)).proportion_ci()
    return f"{events / trials:.3f} ({low:.3f}–{high:.3f})"


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, each row as soon as it is ready."""
    print("| " + " | ".join(header) + " |")
    print("|" + "---|" * len(header))
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()
