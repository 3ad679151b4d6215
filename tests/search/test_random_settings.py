"""Random settings of each ensemble, in random pipelines, score as in GridSearchCV.

URACE_RANDOM_CASES sets the number of cases. A case's number is its seed.
"""

import os
import random

import numpy as np
import pandas as pd
import pytest
from sklearn import decomposition, ensemble, impute, preprocessing
from sklearn.base import clone
from sklearn.datasets import make_classification, make_regression
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict
from sklearn.pipeline import Pipeline, make_union

from urace import RaceSearchCV, RandomizedRaceSearchCV, Rounds

CASES = int(os.environ.get("URACE_RANDOM_CASES", "12"))
TREES = {
    "max_depth": [1, 3],
    "min_samples_leaf": [5, 40],
    "max_features": [0.4, "sqrt"],
    "ccp_alpha": [0.01, 0.2],
    "min_impurity_decrease": [0.02],
    "warm_start": [True],
}
FORESTS = TREES | {
    "bootstrap": [True, False],
    "sampling": [{"bootstrap": True, "max_samples": 0.5}],
}
# Each parameter's values. A dict stands for several parameters that go together.
SPACES = {
    "LGBM": {
        "bagging": [
            {"subsample": part, "subsample_freq": n} for part in (0.5, 0.8) for n in (1, 3)
        ],
        "min_child_samples": [2, 10, 20, 30, 50],
        "min_split_gain": [0.5, 5],
        "min_child_weight": [3, 10],
        "reg_alpha": [1, 10],
        "reg_lambda": [10],
        "colsample_bytree": [0.2, 0.6],
        "feature_fraction_bynode": [0.3],
        "extra_trees": [True],
        "linear_tree": [True],
        "path_smooth": [5],
        "learning_rate": [0.5, 1],
        "boost_from_average": [False],
        "kind": [
            *({"boosting_type": kind} for kind in ("dart", "goss", "rf")),
            *({"boost": "gbrt"}, {"data_sample_strategy": "goss"}, {"num_trees": 6}),
            {"use_quantized_grad": True},
        ],
    },
    "XGB": {
        "subsample": [0.3, 0.7],
        "colsample_bytree": [0.3],
        "colsample_bynode": [0.5],
        "gamma": [1, 20],
        "min_child_weight": [5, 30],
        "reg_alpha": [1, 20],
        "max_delta_step": [0.5],
        "learning_rate": [0.05, 1],
        "tree_method": ["exact", "approx"],
        "num_parallel_tree": [2],
        "kind": [
            *({"booster": "dart", "rate_drop": 0.4}, {"grow_policy": "lossguide", "max_leaves": 3}),
            *({"booster": "gblinear"}, {"multi_strategy": "multi_output_tree"}),
        ],
    },
    "CatBoost": {
        "learning_rate": [None, 0.05, 1],
        "l2_leaf_reg": [0.1, 50],
        "rsm": [0.3],
        "random_strength": [0, 10],
        "bootstrap_type": ["Bayesian", "Bernoulli", "No"],
        "leaf_estimation_iterations": [3],
        "has_time": [True],
        "eval_fraction": [0.25],
        "kind": [
            *({"grow_policy": policy} for policy in ("Lossguide", "Depthwise")),
            *({"boosting_type": "Ordered"}, {"langevin": True}, {"diffusion_temperature": 50}),
            *({"langevin": True, "model_shrink_rate": 0}, {"posterior_sampling": True}),
            *({"model_shrink_rate": 0.1}, {"monotone_constraints": "0:1"}),
            {"eval_fraction": 0.25, "use_best_model": False, "early_stopping_rounds": 1},
        ],
    },
    "RandomForest": FORESTS,
    "ExtraTrees": FORESTS,
    "GradientBoosting": TREES
    | {"subsample": [0.5], "learning_rate": [1], "n_iter_no_change": [1, 3], "init": ["zero"]},
    "HistGradientBoosting": {
        "min_samples_leaf": [2, 50],
        "l2_regularization": [10],
        "max_features": [0.3],
        "learning_rate": [1],
        "stop": [{"early_stopping": True, "n_iter_no_change": n} for n in (1, 3)],
    },
    "AdaBoost": {"learning_rate": [0.1, 2, 10]},
}
BOOSTERS = {
    "LGBM": ("lightgbm", {"verbose": -1, "n_jobs": 1, "force_col_wise": True}),
    "XGB": ("xgboost", {"n_jobs": 1, "max_depth": 3}),
    "CatBoost": (
        "catboost",
        {
            "logging_level": "Silent",
            "thread_count": 1,
            "allow_writing_files": False,
            "depth": 2,
            "learning_rate": 0.3,
        },
    ),
}
KINDS = [*SPACES, *BOOSTERS, "linear"]
IMPUTERS = [
    (impute.SimpleImputer(), {"strategy": ["mean", "median"]}),
    (impute.KNNImputer(), {"n_neighbors": [1, 3]}),
    (impute.IterativeImputer(sample_posterior=True, max_iter=1, random_state=0), {}),
]
STEPS = [
    ("passthrough", {}),
    (preprocessing.StandardScaler(), {"with_mean": [True, False]}),
    (preprocessing.MinMaxScaler(copy=False), {}),
    (preprocessing.QuantileTransformer(n_quantiles=9, subsample=30, random_state=0), {}),
    (preprocessing.KBinsDiscretizer(strategy="uniform", encode="ordinal"), {"n_bins": [3, 6]}),
    (decomposition.PCA(random_state=0), {"n_components": [2, 3]}),
    (SelectKBest(f_regression, k=3), {}),
    (Nystroem(n_components=5, random_state=0), {"gamma": [0.01, 0.2]}),
    (make_union(preprocessing.Normalizer(), preprocessing.MaxAbsScaler()), {}),
]
METRICS = {
    1: ["r2", "neg_mean_absolute_error", "neg_mean_squared_error"],
    2: ["neg_log_loss", "roc_auc", "accuracy", "neg_brier_score", "f1"],
    3: ["neg_log_loss", "roc_auc_ovr", "balanced_accuracy"],
}


def draw_model(rng, kind, classes):
    """An estimator with random settings, and a grid."""
    if kind == "linear":
        if classes == 1:
            return Ridge(), {"alpha": [0.1, 100]}
        return LogisticRegression(), {"C": [0.01, 1]}
    library, params = BOOSTERS.get(kind, (None, {}))
    for name, values in SPACES[kind].items():
        if rng.random() < (0.6 if name in ("kind", "bagging", "min_child_samples") else 0.3):
            value = rng.choice(values)
            params = params | (value if isinstance(value, dict) else {name: value})
    module = pytest.importorskip(library) if library else ensemble
    model = getattr(module, kind + ("Regressor" if classes == 1 else "Classifier"))
    rounds = {"CatBoost": "iterations", "HistGradientBoosting": "max_iter"}.get(kind)
    counts = rng.sample(range(1, 40 if library else 12), 3)
    return model(random_state=rng.randrange(99), **params), {rounds or "n_estimators": counts}


def draw_pipeline(rng, model, grid, has_gaps):
    chosen = [rng.choice(IMPUTERS)] * has_gaps + rng.sample(STEPS, rng.randint(1, 2))
    if not has_gaps:  # after a first step that overwrites, train scores differ by design
        chosen.insert(0, (preprocessing.RobustScaler(), {}))
    steps = [(f"step{place}", step) for place, (step, _) in enumerate(chosen)]
    grid = {f"model__{name}": values for name, values in grid.items()}
    place = rng.randrange(len(chosen))
    grid |= {f"step{place}__{name}": values for name, values in chosen[place][1].items()}
    return Pipeline([*steps, ("model", model)], verbose=rng.random() < 0.15), grid


def draw_scoring(rng, classes):
    several = rng.sample(METRICS[classes], 2)
    return rng.choice([None, *several, several, several, lambda model, X, y: model.score(X, y)])


def draw_data(rng, seed):
    classes, rows = rng.choice([1, 2, 3]), rng.choice([80, 200, 400])
    if classes == 1:
        X, y = make_regression(rows, 4, noise=30, random_state=seed)
        y /= y.std()
    else:
        shape = {"n_informative": 3, "n_redundant": 0, "n_classes": classes, "flip_y": 0.1}
        X, y = make_classification(rows, 4, **shape, random_state=seed)
    return X, y, classes, rows


@pytest.mark.parametrize("seed", range(CASES))
@pytest.mark.filterwarnings("ignore")
def test_random_settings_score_as_in_grid_search(seed):
    rng = random.Random(seed)
    X, y, classes, rows = draw_data(rng, seed)
    kind = KINDS[seed % len(KINDS)]
    (model, grid), prefix = draw_model(rng, kind, classes), ""
    if kind == "linear" or rng.random() < 0.5:
        if has_gaps := rng.random() < 0.5:
            X[np.random.default_rng(seed).random(X.shape) < 0.15] = np.nan
        (model, grid), prefix = draw_pipeline(rng, model, grid, has_gaps), "model__"
    X = pd.DataFrame(X, columns=list("abcd")) if rng.random() < 0.3 else X
    params = {f"{prefix}sample_weight": 1 + np.arange(rows) % 3} if rng.random() < 0.3 else {}
    options = {
        "cv": KFold(2, shuffle=True, random_state=seed),
        "scoring": draw_scoring(rng, classes),
        "return_train_score": rng.random() < 0.5,
        "refit": False,
    }
    # With a journal it gathers each row's evidence, as in a race.
    ours = RaceSearchCV(model, grid, caution=np.inf, journal=rng.choice([None, "log"]), **options)
    try:
        theirs = GridSearchCV(model, grid, **options).fit(X, y, **params)
    except ValueError:  # the library refuses these settings
        with pytest.raises(ValueError, match="fits failed"):
            ours.fit(X, y, **params)
        return
    ours.fit(X, y, **params)
    for key, expected in theirs.cv_results_.items():
        if key.startswith("split"):
            np.testing.assert_allclose(ours.cv_results_[key], expected, 0, 1e-12, err_msg=key)


STOPPED_EARLY = [*BOOSTERS, "HistGradientBoosting", "LGBM", "XGB", "GradientBoosting", "LGBM"]
CATEGORIES = {"XGB": {"enable_categorical": True}, "LGBM": {}, "HistGradientBoosting": {}}


@pytest.mark.parametrize("seed", range(CASES))
@pytest.mark.filterwarnings("ignore")
def test_rounds_score_as_in_grid_search(seed):
    rng = random.Random(seed)
    X, y, classes, rows = draw_data(rng, seed)
    kind, params = STOPPED_EARLY[seed % len(STOPPED_EARLY)], {}
    model, grid = draw_model(rng, kind, classes)
    grid = dict.fromkeys(grid, Rounds(rng.choice([12, 30, 70] if kind in BOOSTERS else [14])))
    if is_piped := rng.random() < 0.3:
        model, grid = draw_pipeline(rng, model, grid, has_gaps=False)
    elif rng.random() < 0.5 and kind in (*CATEGORIES, "CatBoost"):
        words = np.array(list("pqrst"))[np.digitize(X[:, 0], [-2, -0.5, 0.5, 3])]
        X = pd.DataFrame(X, columns=list("abcd")).assign(a=pd.Categorical(words))
        model.set_params(**CATEGORIES.get(kind, {}))
        params = {"cat_features": ["a"]} if kind == "CatBoost" else {}
    if rng.random() < 0.3:
        params["model__" * is_piped + "sample_weight"] = 1 + np.arange(rows) % 3
    if classes > 1 and kind != "XGB" and rng.random() < 0.3:
        y = np.array([7, 1, 3])[y]
    cv = KFold(3, shuffle=True, random_state=seed)
    options = {"cv": cv, "scoring": rng.choice([None, *METRICS[classes]]), "refit": False}
    method = "predict" if classes == 1 else rng.choice(["predict", "predict_proba"])
    sampler = {"sampler": rng.choice([None, "tpe"]), "n_iter": 2, "random_state": seed}
    ours = RandomizedRaceSearchCV(model, grid, keep_predictions=method, **sampler, **options)
    try:
        results = ours.fit(X, y, **params).cv_results_
    except ValueError:  # the library refuses these settings
        smallest = {name: [8] if isinstance(v, Rounds) else v for name, v in grid.items()}
        with pytest.raises(ValueError, match="fits failed"):
            GridSearchCV(model, smallest, **options).fit(X, y, **params)
        return
    listed = [{name: [value] for name, value in each.items()} for each in results["params"]]
    theirs = GridSearchCV(model, listed, **options).fit(X, y, **params).cv_results_
    found, expected = (
        np.array([each[f"split{fold}_test_score"] for fold in range(3)])
        for each in (results, theirs)
    )
    is_missing = np.isnan(found) & ~np.isnan(expected)
    assert (is_missing.sum(axis=0) <= 3 - results["n_folds"]).all()
    np.testing.assert_allclose(found[~is_missing], expected[~is_missing], 1e-11, 1e-12)
    if ours.best_index_ in ours.predictions_:
        best = clone(model).set_params(**ours.best_params_)
        if method == "predict" or y.max() < 3:  # or else it renumbers the classes before it fits
            expected = cross_val_predict(best, X, y, cv=cv, method=method, params=params)
            np.testing.assert_allclose(ours.predictions_[ours.best_index_], expected, 1e-9, 1e-12)
