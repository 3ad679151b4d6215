"""Shared work gives the scores of separate fits, for every library that shares."""

import importlib
import warnings

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn import ensemble
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification, make_regression
from sklearn.decomposition import PCA
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import check_scoring, get_scorer
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler, TargetEncoder

from urace import RaceSearchCV
from urace.search._prefixes import PrefixStore

TWO = make_classification(120, 6, n_informative=4, weights=[0.7], flip_y=0.1, random_state=0)
THREE = make_classification(120, 6, n_informative=4, n_classes=3, random_state=0)
REAL = make_regression(120, 6, noise=20, random_state=0)
WEIGHTS = 1 + np.arange(120) % 3
HALVES = np.arange(60), np.arange(60, 120)
QUIET = {
    "lightgbm": {"verbose": -1, "n_jobs": 1, "min_child_samples": 5, "subsample_freq": 1},
    "xgboost": {"n_jobs": 1, "max_depth": 3},
    "catboost": {"verbose": 0, "thread_count": 1, "depth": 2, "allow_writing_files": False},
}


def model_of(path, **params):
    library, _, name = path.rpartition(".")
    module = pytest.importorskip(library) if library in QUIET else importlib.import_module(library)
    return getattr(module, name)(random_state=0, **QUIET.get(library, {}), **params)


def assert_exact(model, grid, data, params=None, **options):
    options = {
        "cv": 2,
        "return_train_score": True,
        "error_score": "raise",
        "refit": False,
    } | options
    theirs = GridSearchCV(model, grid, **options).fit(*data, **(params or {}))
    ours = RaceSearchCV(model, grid, caution=np.inf, **options).fit(*data, **(params or {}))
    for key, expected in theirs.cv_results_.items():
        if key.startswith("split"):
            np.testing.assert_allclose(ours.cv_results_[key], expected, 0, 1e-9, err_msg=key)
    return ours


ENSEMBLES = [
    ("lightgbm.LGBM", "n_estimators", {"subsample": 0.7, "colsample_bytree": 0.6}),
    ("xgboost.XGB", "n_estimators", {"subsample": 0.7, "colsample_bytree": 0.6}),
    ("catboost.CatBoost", "iterations", {"learning_rate": 0.2}),
    ("sklearn.ensemble.RandomForest", "n_estimators", {"max_samples": 0.8}),
    ("sklearn.ensemble.ExtraTrees", "n_estimators", {"max_depth": 4}),
    ("sklearn.ensemble.GradientBoosting", "n_estimators", {"subsample": 0.7}),
    ("sklearn.ensemble.HistGradientBoosting", "max_iter", {"max_features": 0.6}),
    ("sklearn.ensemble.AdaBoost", "n_estimators", {"learning_rate": 0.5}),
]


@pytest.mark.parametrize(("path", "rounds", "params"), ENSEMBLES, ids=[e[0] for e in ENSEMBLES])
@pytest.mark.parametrize("task", ["two", "three", "real"])
def test_fewer_rounds_are_read_from_the_largest_fit(path, rounds, params, task):
    model = model_of(path + ("Regressor" if task == "real" else "Classifier"), **params)
    grid, fit_params = {rounds: [3, 1, 6]}, {"sample_weight": WEIGHTS}
    scoring = {"two": ["roc_auc", "accuracy"], "three": "neg_log_loss", "real": None}[task]
    if task == "three":
        model = Pipeline([("scale", StandardScaler()), ("model", model)])
        grid, fit_params = {f"model__{rounds}": [3, 1, 6]}, {"model__sample_weight": WEIGHTS}
    data = {"two": TWO, "three": THREE, "real": REAL}[task]
    assert assert_exact(model, grid, data, fit_params, scoring=scoring).race_.fits_shared == 4


@pytest.mark.parametrize(
    ("path", "params", "grid", "shared"),
    [
        ("lightgbm.LGBMRegressor", {"boosting_type": "dart", "skip_drop": 0}, None, 0),
        ("lightgbm.LGBMRegressor", {"boosting": "dart", "skip_drop": 0}, None, 0),
        ("lightgbm.LGBMRegressor", {"num_iterations": 5}, None, 0),
        ("lightgbm.LGBMRegressor", {"min_split_gain": 1e5}, None, 0),
        ("xgboost.XGBRegressor", {"booster": "dart", "rate_drop": 0.5}, None, 0),
        ("xgboost.XGBRegressor", {"booster": "gblinear"}, None, 0),
        ("xgboost.XGBRegressor", {"num_parallel_tree": 2, "subsample": 0.5}, None, 2),
        ("xgboost.XGBRFRegressor", {}, None, 0),
        ("catboost.CatBoostRegressor", {}, None, 0),
        ("catboost.CatBoostRegressor", {"learning_rate": 0.1, "model_shrink_rate": 0.1}, None, 0),
        ("catboost.CatBoostClassifier", {"eta": 0.1}, {"n_estimators": [5, 199, 200, 210]}, 4),
        (
            "sklearn.ensemble.GradientBoostingRegressor",
            {"n_iter_no_change": 1, "tol": 999},
            None,
            2,
        ),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_rounds_are_shared_only_where_the_model_is_the_same(path, params, grid, shared):
    data, scoring = (TWO, "neg_log_loss") if "Classifier" in path else (REAL, "r2")
    grid = grid or {"n_estimators": [3, 8]}
    search = assert_exact(model_of(path, **params), grid, data, scoring=scoring)
    assert search.race_.fits_shared == shared


def test_lightgbm_rounds_that_keep_no_tree_are_not_counted_as_trees():
    model = model_of("lightgbm.LGBMClassifier", subsample=0.5).set_params(min_child_samples=50)
    data = make_classification(400, 6, random_state=0)
    assert_exact(model, {"n_estimators": [5, 20, 80]}, data, scoring="neg_log_loss", cv=KFold(2))


@pytest.mark.parametrize(
    "params",
    [
        {"grow_policy": "Lossguide"},
        {"text_features": ["words"]},
        {"diffusion_temperature": 100},
        {"eval_fraction": 0.3, "l2_leaf_reg": 0.1},
    ],
    ids=lambda params: next(iter(params)),
)
@pytest.mark.parametrize("error_score", ["raise", np.nan])
def test_a_catboost_model_that_cannot_be_cut_is_fitted_alone(params, error_score):
    frame = pd.DataFrame(TWO[0], columns=list("abcdef"))
    if "text_features" in params:
        frame["words"] = np.where(TWO[1], "good fine day " * 3, "bad poor day " * 3)
    model = model_of("catboost.CatBoostClassifier", learning_rate=0.9)
    grid = {"iterations": [3, 5, 8, 30]} | {name: [value] for name, value in params.items()}
    options = {"scoring": "neg_log_loss", "error_score": error_score, "cv": [HALVES]}
    assert not assert_exact(model, grid, (frame, TWO[1]), **options).race_.fits_shared


def test_a_cut_that_fails_costs_only_time(monkeypatch):
    monkeypatch.setattr(pytest.importorskip("catboost").CatBoost, "shrink", None)
    model = model_of("catboost.CatBoostRegressor", learning_rate=0.1)
    assert not assert_exact(model, {"iterations": [1, 2, 3]}, REAL).race_.fits_shared


def test_catboost_with_categories_is_exact():
    frame = pd.DataFrame(TWO[0][:, :3]).assign(
        a=(TWO[0][:, 3] * 2).astype(int), b=np.arange(120) % 7
    )
    model = model_of("catboost.CatBoostClassifier", learning_rate=0.1)
    frame.columns = frame.columns.astype(str)
    options = {"params": {"cat_features": ["a", "b"]}, "scoring": "neg_log_loss"}
    search = assert_exact(model, {"iterations": [2, 20]}, (frame, TWO[1]), **options)
    assert search.race_.fits_shared == 2


def test_a_schedule_a_subclass_and_a_users_scorer_get_separate_fits():
    lightgbm = pytest.importorskip("lightgbm")
    grid = {"n_estimators": [2, 5]}
    stop = {"callbacks": [lightgbm.reset_parameter(learning_rate=lambda done: 1 / (1 + done))]}
    assert not assert_exact(model_of("lightgbm.LGBMRegressor"), grid, REAL, stop).race_.fits_shared
    own = type("RandomForestRegressor", (ensemble.RandomForestRegressor,), {"__module__": "mine"})
    assert not assert_exact(own(random_state=0), grid, REAL).race_.fits_shared
    by_size = {"scoring": lambda model, X, y: model.booster_.num_trees()}
    assert_exact(model_of("lightgbm.LGBMRegressor"), grid, REAL, **by_size)
    bundled = check_scoring(scoring={"size": by_size["scoring"]})
    assert_exact(model_of("lightgbm.LGBMRegressor"), grid, REAL, scoring=bundled)


def test_the_pick_is_an_ordinary_fit_and_sharing_changes_no_race():
    model = ensemble.GradientBoostingRegressor(random_state=0)
    grid = {"n_estimators": [2, 4, 8], "learning_rate": [0.1, 1.9]}
    shared, alone = (RaceSearchCV(model, grid, cv=4, share=s).fit(*REAL) for s in (True, False))
    assert shared.race_ == alone.race_
    assert shared.race_.fits_shared > alone.race_.fits_shared == 0
    ordinary = clone(model).set_params(**shared.best_params_).fit(*REAL)
    np.testing.assert_array_equal(shared.predict(REAL[0]), ordinary.predict(REAL[0]))
    times = shared.cv_results_["mean_fit_time"]
    assert times[0] < times[2]


def test_when_the_largest_fit_fails_the_smaller_are_fitted(monkeypatch):
    fit = ensemble.AdaBoostRegressor.fit

    def short_of_memory(self, X, y):
        if self.n_estimators > 4:
            raise MemoryError
        return fit(self, X, y)

    monkeypatch.setattr(ensemble.AdaBoostRegressor, "fit", short_of_memory)
    model = make_pipeline(StandardScaler(), ensemble.AdaBoostRegressor(random_state=0))
    with warnings.catch_warnings(action="ignore"):
        grid = {"adaboostregressor__n_estimators": [0, 2, 4, 8]}
        search = assert_exact(model, grid, REAL, error_score=np.nan)
    assert np.isnan(search.cv_results_["mean_test_score"]).tolist() == [True, False, False, True]


class Shift(TransformerMixin, BaseEstimator):
    """Overwrites its input, and counts its fits."""

    fits = []  # noqa: RUF012

    def __init__(self, by=1.0):
        self.by = by

    def fit(self, X, y=None):
        self.fits.append(self.by)
        self.fitted_ = True
        return self

    def transform(self, X):
        X += self.by * np.abs(X)
        return X


SHIFTS = Pipeline([("z", Shift()), ("y", Shift()), ("model", Ridge(copy_X=False))])
BY = {"z__by": [0.1, 0.2], "y__by": [0.3, 0.4], "model__alpha": [0.1, 10, 1000]}


@pytest.mark.parametrize("scoring", [None, lambda model, X, y: model.score(X, y)])
def test_each_prefix_is_fitted_once_a_fold_and_nobody_sees_anothers_overwriting(scoring):
    assert_exact(SHIFTS, BY, REAL, scoring=scoring, return_train_score=False)
    Shift.fits.clear()
    RaceSearchCV(SHIFTS, BY, cv=4, scoring=scoring, refit=False).fit(*REAL)
    assert Shift.fits.count(0.1) <= 4
    assert Shift.fits.count(0.3) <= 2 * 4


@pytest.mark.parametrize("room", [0.001, 0.016])
def test_what_is_kept_stays_within_the_working_memory(monkeypatch, room):
    held, keep = [], PrefixStore._keep

    def measured(self, *arguments):
        keep(self, *arguments)
        held.append(sum(p.train[0].nbytes + p.test[0].nbytes for p, _ in self._kept.values()))

    monkeypatch.setattr(PrefixStore, "_keep", measured)
    with sklearn.config_context(working_memory=room):
        assert_exact(SHIFTS, BY, REAL, return_train_score=False)
    assert max(held) <= room * 2**20
    assert (max(held) > 0) == (room > 0.01)


@pytest.mark.parametrize(
    "options",
    [
        {"scoring": ["roc_auc", "accuracy", "neg_log_loss"], "return_train_score": False},
        {"scoring": "neg_log_loss"},
        {"scoring": "neg_log_loss", "return_train_score": False},
        {"scoring": None},
        {"scoring": lambda model, X, y: model.predict_proba(X)[:, 1] @ y},
    ],
)
@pytest.mark.parametrize("whole", [False, True])
def test_a_step_that_draws_as_it_transforms_is_exact(options, whole):
    X = np.where(np.random.default_rng(0).random((120, 3)) < 0.3, np.nan, TWO[0][:, :3])
    impute = IterativeImputer(sample_posterior=True, max_iter=1, random_state=0)
    boost = ensemble.GradientBoostingClassifier(learning_rate=0.5, random_state=0)
    model = Pipeline([("impute", impute), ("boost", boost)], verbose=whole)
    options = {"cv": [HALVES], "return_train_score": True, "refit": False} | options
    grid = {"boost__n_estimators": [2, 4]}
    theirs = GridSearchCV(model, grid, **options).fit(X, TWO[1]).cv_results_
    # With a journal it gathers each row's evidence, as in a race.
    ours = RaceSearchCV(model, grid, journal="journal", **options).fit(X, TWO[1]).cv_results_
    for key in (key for key in theirs if key.startswith("split")):
        np.testing.assert_array_equal(ours[key], theirs[key], err_msg=key)


def test_a_step_whose_fit_transform_differs_from_transform_is_exact():
    frame = pd.DataFrame(TWO[0], columns=list("abcdef")).assign(kind=np.arange(120) % 9)
    encoder = (
        TargetEncoder(cv=2, shuffle=False)
        if sklearn.__version__ < "1.9"
        else TargetEncoder(cv=KFold(2))
    )
    prepare = make_column_transformer((encoder, ["kind"]), remainder="passthrough")
    model = Pipeline([("prepare", prepare), ("reduce", None), ("model", LogisticRegression())])
    grid = [
        {"reduce": ["passthrough", None], "model__C": [0.1, 1]},
        {"reduce": [PCA()], "reduce__n_components": [1, 3], "model__C": [0.1, 1]},
    ]
    assert_exact(model, grid, (frame, TWO[1]), scoring="neg_log_loss")


def test_imbalanced_learns_samplers_are_shared_and_leave_the_test_rows_alone():
    pytest.importorskip("imblearn")
    from imblearn.over_sampling import SMOTE
    from imblearn.pipeline import make_pipeline

    trees = ensemble.ExtraTreesClassifier(random_state=0)
    model = make_pipeline(Shift(), SMOTE(random_state=0), StandardScaler(), trees)
    grid = {"smote__k_neighbors": [2, 4], "extratreesclassifier__n_estimators": [2, 5]}
    search = assert_exact(model, grid, TWO, scoring="roc_auc", return_train_score=False)
    assert search.race_.fits_shared == 4
    Shift.fits.clear()
    RaceSearchCV(model, grid, cv=2, refit=False).fit(*TWO)
    assert len(Shift.fits) == 2


def test_routed_arguments_reach_the_steps():
    with sklearn.config_context(enable_metadata_routing=True):
        scale = StandardScaler().set_fit_request(sample_weight=True)
        ridge = Ridge().set_fit_request(sample_weight=False)
        scoring = get_scorer("r2").set_score_request(sample_weight=True)
        grid = {"ridge__alpha": [1, 100]}
        assert_exact(
            make_pipeline(scale, ridge), grid, REAL, {"sample_weight": WEIGHTS}, scoring=scoring
        )


def test_each_worker_keeps_its_prefixes_between_fits(tmp_path):
    class Logged(StandardScaler):
        def fit(self, X, y=None):
            with (tmp_path / "fits").open("a") as file:
                file.write("x")
            return super().fit(X, y)

    model = make_pipeline(Logged(), ensemble.ExtraTreesRegressor(random_state=0))
    grid = {
        "extratreesregressor__n_estimators": [1, 3],
        "extratreesregressor__max_depth": range(1, 7),
    }
    options = {"cv": 2, "refit": False, "caution": np.inf}
    two = RaceSearchCV(model, grid, n_jobs=2, **options).fit(*REAL).race_
    assert len((tmp_path / "fits").read_text()) <= 2 * 2
    assert two.fits_shared == 12
    assert two == RaceSearchCV(model, grid, share=False, **options).fit(*REAL).race_
