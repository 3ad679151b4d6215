"""Time and memory of `urace race` on large files, beside polars and `roc_auc_score`.

The models are equally good, so the race runs to the last row. Each figure is of a whole process,
from its start, with the compiled code already cached. The files (1 GB) are kept in .cache/.
Needs a Unix, for the peak memory.
"""

import json
import os
import subprocess
import sys
import time
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from experiments._common import CACHE, parser, print_table, sized

FILES = [("parquet", sized(10**7, 10**4), 10), ("csv", sized(10**6, 10**4), 32)]
PEER = """
import sys
import polars as pl
from sklearn.metrics import roc_auc_score
table = (pl.read_csv if sys.argv[1].endswith("csv") else pl.read_parquet)(sys.argv[1])
y = table["label"].to_numpy()
print([roc_auc_score(y, column.to_numpy()) for column in table.drop("label")])
"""


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    output: bytes


def write(path: Path, rows: int, models: int) -> None:
    rng = np.random.default_rng(0)
    y = rng.random(rows) < 0.3
    shared = 1.2 * y + rng.normal(size=rows)
    scores = {
        f"model_{index}": 1 / (1 + np.exp(1 - shared - 0.3 * rng.normal(size=rows)))
        for index in range(models)
    }
    table = pl.DataFrame({"label": y.astype(np.int64), **scores})
    draft = path.with_suffix(".part")
    (table.write_csv if path.suffix == ".csv" else table.write_parquet)(draft)
    draft.replace(path)


def file_of(kind: str, rows: int, models: int) -> Path:
    path = CACHE / "large_files" / f"{rows}x{models}.{kind}"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        # A child's peak memory counts from its parent's, so this process has to stay small.
        writer = get_context("spawn").Process(target=write, args=(path, rows, models))
        writer.start()
        writer.join()
    return path


def cost(*arguments: object) -> Cost:
    start = time.perf_counter()
    command = [sys.executable, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as child:
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise RuntimeError(f"{command} failed")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak / 1e6, output)


def measure(kind: str, rows: int, models: int, repeats: int) -> list[str]:
    cost("-m", "urace", "race", file_of(kind, 20_000, models))
    path = file_of(kind, rows, models)
    runs = [
        (cost("-m", "urace", "race", path, "--json"), cost("-c", PEER, path))
        for _ in range(repeats)
    ]
    ours, peer = map(min, zip(*runs, strict=True))
    result = json.loads(ours.output)
    numbers = 8 * rows * (models + 1) / 1e6
    return [
        f"{kind}, {rows:,} × {models}",
        f"{result['rows'] / rows:.0%}, {len(result['survivors'])}",
        f"{ours.seconds:.1f} s",
        f"{peer.seconds:.1f} s",
        f"{ours.seconds / peer.seconds:.2f}",
        f"{ours.cpu_seconds / peer.cpu_seconds:.2f}",
        f"{ours.megabytes:,.0f} MB",
        f"{peer.megabytes:,.0f} MB",
        f"{ours.megabytes / numbers:.2f}",
    ]


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--repeats", type=int, default=sized(2, 1), help="the quickest run counts")
    repeats = options.parse_args().repeats
    times = ["urace", "peer", "time / peer's", "CPU time / peer's"]
    memory = ["urace's peak", "peer's peak", "peak / numbers"]
    print_table(
        ["file", "rows read, survivors", *times, *memory],
        (measure(*file, repeats) for file in FILES),
    )
