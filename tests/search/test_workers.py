import gc
import os
import time
import weakref
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from urace import RaceSearchCV, RandomizedRaceSearchCV, tune
from urace.search._workers import _Parcel

X, y = make_classification(400, 6, n_informative=4, random_state=0)
TREE = DecisionTreeClassifier(random_state=0)
GRID = {"max_depth": [1, 2, 4, None], "min_samples_leaf": [1, 20, 150]}


@pytest.mark.parametrize("backend", ["loky", "threading", "multiprocessing"])
def test_the_result_is_the_same_on_any_workers(backend):
    alone = RaceSearchCV(TREE, GRID, scoring="roc_auc").fit(X, y).race_
    with joblib.parallel_config(backend=backend):
        assert RaceSearchCV(TREE, GRID, scoring="roc_auc", n_jobs=2).fit(X, y).race_ == alone
    assert alone.fits_saved > 0


def test_scikit_learns_configuration_reaches_the_workers():
    by_name = make_column_transformer(("passthrough", ["a", "b"]))  # fails on an array
    model = make_pipeline(StandardScaler(), by_name, TREE)
    grid = {"decisiontreeclassifier__max_depth": [1, 2, 4]}
    frame = pd.DataFrame(X, columns=list("abcdef"))
    with sklearn.config_context(transform_output="pandas"):
        one, two = (
            RaceSearchCV(model, grid, n_jobs=n, error_score="raise").fit(frame, y) for n in (1, 2)
        )
    assert one.race_ == two.race_


def counted_rows(pickled):
    class Rows(list):
        def __reduce__(self):
            pickled.append(1)
            return np.array, (list(self),)

    return Rows(X.tolist())


def test_the_data_is_pickled_once_and_the_workers_stay_up():
    pickled = []
    scoring = {"auc": "roc_auc", "worker": lambda model, X, y: os.getpid()}
    search = RaceSearchCV(TREE, GRID, scoring=scoring, refit="auc", n_jobs=2)
    results = search.fit(counted_rows(pickled), y).cv_results_
    workers = np.array([results[f"split{fold}_test_worker"] for fold in range(5)])
    workers = set(workers[~np.isnan(workers)])
    assert len(workers) <= 2
    assert os.getpid() not in workers
    assert len(pickled) == 1


def test_a_large_array_is_mapped_and_not_copied():
    class Mapped(DecisionTreeClassifier):
        def fit(self, X, y, table):
            self.mapped_ = isinstance(table, np.memmap)
            return super().fit(X, y)

    search = RaceSearchCV(Mapped(), {}, scoring=lambda model, X, y: model.mapped_, n_jobs=2)
    assert search.fit(X, y, table=np.zeros(2**18)).best_score_ == 1


@pytest.mark.parametrize("replaced", [True, False], ids=["replaced", "gone for good"])
def test_a_dask_cluster_survives_a_worker_that_dies(tmp_path, replaced):
    distributed = pytest.importorskip("distributed")
    grave, parent = str(tmp_path / "died"), os.getpid()

    class Mortal(DecisionTreeClassifier):
        def fit(self, X, y, check_input=True):
            # The very first fit, whose worker may hold the only copy of the data.
            if os.getpid() != parent:
                try:
                    Path(grave).touch(exist_ok=False)
                except FileExistsError:
                    pass
                else:
                    if not replaced:
                        worker = distributed.get_worker()
                        worker.loop.add_callback(worker.close, executor_wait=False)
                        time.sleep(5)
                    os._exit(1)
            return super().fit(X, y)

    pickled = []
    alone = RaceSearchCV(TREE, GRID).fit(X, y).race_
    cluster = two_workers(distributed, tmp_path)
    with cluster, distributed.Client(cluster), joblib.parallel_config(backend="dask"):
        search = RaceSearchCV(Mortal(random_state=0), GRID).fit(counted_rows(pickled), y)
    assert Path(grave).exists()
    assert search.race_ == alone
    assert len(pickled) == 1


def test_shared_work_a_sampler_and_tune_give_the_same_scores_on_dask(tmp_path):
    distributed = pytest.importorskip("distributed")
    model = make_pipeline(StandardScaler(), ExtraTreesClassifier(random_state=0))
    grid = {
        "extratreesclassifier__n_estimators": [1, 3],
        "extratreesclassifier__max_depth": [1, 2, 3],
    }
    cluster = two_workers(distributed, tmp_path)
    with cluster, distributed.Client(cluster), joblib.parallel_config(backend="dask"):
        shared = RaceSearchCV(model, grid, cv=2, caution=np.inf).fit(X, y).race_
        proposed = RandomizedRaceSearchCV(TREE, GRID, sampler="tpe", n_iter=12).fit(X, y)
        space = {"pair": [(max, 1), (min, 2)]}  # which Dask must not take for tasks
        tuned = tune(
            lambda p, i: p["pair"][0](p["pair"][1], i), space, [5, 7], greater_is_better=True
        )
    assert proposed.best_score_ == cross_val_score(proposed.best_estimator_, X, y).mean()
    assert (tuned.best_params, tuned.standings[0].estimate) == ({"pair": (max, 1)}, 6)
    assert shared.fits_shared == 6
    assert shared == RaceSearchCV(model, grid, cv=2, caution=np.inf, share=False).fit(X, y).race_


def two_workers(distributed, tmp_path):
    return distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        local_directory=str(tmp_path),
    )


def test_a_worker_lets_go_of_shared_arrays_without_the_collector():
    """Or else joblib waits a second, at the end of each search, to delete their files."""
    rebuild, (pickled, (shared,)) = _Parcel([np.zeros(2**18)]).__reduce__()
    gc.disable()
    try:
        parcel = rebuild(pickled, [shared.copy()])
        held = weakref.ref(parcel.job[0])
        del parcel
        assert held() is None
    finally:
        gc.enable()
