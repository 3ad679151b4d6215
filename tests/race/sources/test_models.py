"""``run_race`` asks each library's models for the right numbers, on any workers."""

import functools

import joblib
import lightgbm
import numpy as np
import pandas as pd
import pytest
import sklearn
from samples import by_name
from sklearn.compose import make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import urace

RNG = np.random.default_rng(0)
X = RNG.normal(size=(1200, 3))
Y = (X[:, 0] + 0.2 * RNG.normal(size=1200) > 0).astype(int)
NOISE = RNG.random(1200)
QUIET = {"iterations": 20, "verbose": 0, "allow_writing_files": False, "thread_count": 1}


def lightgbm_booster():
    settings = {"objective": "binary", "verbose": -1, "num_threads": 1}
    return lightgbm.train(settings, lightgbm.Dataset(X, Y), 30)


def xgboost_booster():
    xgboost = pytest.importorskip("xgboost")
    return xgboost.train({"objective": "binary:logistic", "nthread": 1}, xgboost.DMatrix(X, Y), 10)


MODELS = {
    "lightgbm": lightgbm_booster,
    "lightgbm's method": lambda: lightgbm_booster().predict,
    "xgboost": xgboost_booster,
    "statsmodels": lambda: pytest.importorskip("statsmodels.api").Logit(Y, X).fit(disp=0),
    "frozen": lambda: FrozenEstimator(LogisticRegression().fit(X, Y)),
    "regressor": lambda: LinearRegression().fit(X, Y),
    "catboost": lambda: pytest.importorskip("catboost").CatBoostRegressor(**QUIET).fit(X, Y),
    "ranker": lambda: (
        pytest.importorskip("catboost")
        .CatBoostRanker(**QUIET)
        .fit(X, Y, group_id=np.arange(1200) // 9)
    ),
}


@pytest.mark.parametrize("kind", MODELS)
def test_a_fitted_model_beats_noise_whichever_label_is_positive(kind):
    candidates = {"model": MODELS[kind](), "noise": NOISE}
    gives_chances = kind not in ("regressor", "catboost", "ranker")
    for metric in ["roc_auc", "brier", "accuracy"] if gives_chances else ["roc_auc"]:
        for positive in (0, 1):
            result = urace.run_race(Y, candidates, X=X, metric=metric, pos_label=positive)
            assert result.winner == "model"


def test_a_model_whose_direction_is_unknown_is_warned_of():
    model = LinearRegression().fit(X, Y == 0)
    with pytest.warns(UserWarning, match="does not say which label"):
        result = urace.run_race(Y + 1, {"model": model, "noise": NOISE}, X=X, pos_label=1)
    assert result.winner == "model"


def test_an_own_metric_gets_the_probabilities_of_three_classes():
    y = np.digitize(X[:, 0], [-0.5, 0.5])
    models = {f"C={c}": LogisticRegression(C=c).fit(X, y).predict_proba for c in (1, 1e-4)}
    missed = urace.Metric(lambda y, p: 1 - p[np.arange(len(y)), y], (0, 1))
    assert urace.run_race(y, models, X=X, metric=missed).winner == "C=1"


def test_workers_follow_set_config():
    frame = pd.DataFrame(X, columns=list("abc"))
    with sklearn.config_context(transform_output="pandas"):
        models = {
            name: make_pipeline(
                StandardScaler(),
                make_column_transformer(("passthrough", [name])),
                LogisticRegression(),
            ).fit(frame, Y)
            for name in "ab"
        }
        assert urace.run_race(Y, models, X=frame, n_jobs=2) == urace.run_race(Y, models, X=frame)


def test_the_multiprocessing_back_end_gives_what_one_job_gives():
    models = {"model": LogisticRegression().fit(X, Y), "function": lambda rows: rows[:, 1]}
    with joblib.parallel_config(backend="multiprocessing"):
        result = urace.run_race(Y, models, X=X, n_jobs=2)
    assert result == urace.run_race(Y, models, X=X)


def test_a_metric_with_no_name_still_counts_rows():
    metric = urace.Metric(functools.partial(np.isclose, atol=0.1), (0, 1), greater_is_better=True)
    printed = repr(urace.run_race(Y, {"right": Y, "noise": NOISE}, metric=metric))
    assert "rows" in printed
    assert "item" not in printed
    assert "calls" not in printed


def test_a_lone_column_is_measured():
    assert by_name(urace.race_items(None, {"a": [1, 0, 1, 1]}))["a"].estimate == 0.75
    assert by_name(urace.run_race([0, 1, 0, 1], {"a": [1, 2, 3, 4]}))["a"].estimate == 0.75
    grouped = urace.race_items(None, {"a": [1, 0, 1, 1]}, groups=[0, 1, 0, 0])
    assert (grouped.standings[0].estimate, grouped.rows) == (0.5, 4)
