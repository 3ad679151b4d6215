"""How busy 32 workers are on fits that sleep for a second, and what the search itself costs."""

import time

import joblib
import numpy as np
from distributed import Client, LocalCluster
from scipy import stats
from sklearn.base import BaseEstimator, RegressorMixin

import urace
from experiments._common import parser, print_table, sized

WORKERS = sized(32, 4)
RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(2000, 4))
y = X @ [1, -1, 0.5, 0] + RANDOM.normal(size=len(X))
SPACE = {name: stats.uniform(-2, 4) for name in "abcd"}


class Sleeper(RegressorMixin, BaseEstimator):
    def __init__(self, seconds=0.0, a=0.0, b=0.0, c=0.0, d=0.0):
        self.seconds, self.a, self.b, self.c, self.d = seconds, a, b, c, d

    def fit(self, X, y):
        time.sleep(self.seconds)
        return self

    def predict(self, X):
        return X @ [self.a, self.b, self.c, self.d]


def search(seconds: float, **options) -> urace.SearchResult:
    options |= {"random_state": 0, "refit": False, "progress": False}
    return urace.RandomizedRaceSearchCV(Sleeper(seconds), SPACE, **options).fit(X, y).race_


def busy(sampler: str | None) -> str:
    """The share of the workers' time that goes to sleeping, once they have started."""
    search(1, n_iter=2 * WORKERS, n_jobs=WORKERS, sampler=sampler)
    start = time.monotonic()
    fits = search(1, n_iter=sized(500, 8), n_jobs=WORKERS, sampler=sampler).fits
    seconds = time.monotonic() - start
    return f"{fits / (WORKERS * seconds):.0%} ({fits} fits in {seconds:.0f} s)"


def own_share(sampler: str | None, draws: int) -> str:
    """The share of time that is not fitting, scoring included, were each fit to take 0.1 s."""
    start = time.process_time()
    fits = search(0, n_iter=draws, sampler=sampler).fits
    own = time.process_time() - start
    return f"{own / (own + 0.1 * fits):.1%}"


def main() -> None:
    parser(__doc__).parse_args()
    samplers, header = ("tpe", None), ["", '`sampler="tpe"`', "no sampler"]
    search(0, sampler="tpe")
    rows = [
        [f"own time, {draws:,} settings", *(own_share(each, draws) for each in samplers)]
        for draws in sized((200, 2000), (20,))
    ]
    rows.append(["busy, by joblib", *map(busy, samplers)])
    local = {"host": "127.0.0.1", "dashboard_address": None}
    cluster = LocalCluster(n_workers=4, threads_per_worker=WORKERS // 4, **local)
    with cluster, Client(cluster), joblib.parallel_config(backend="dask"):
        rows.append(["busy, on Dask", *map(busy, samplers)])
    print_table(header, rows)


if __name__ == "__main__":
    main()
