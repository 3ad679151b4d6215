"""The searches against scikit-learn's own."""

import pickle
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from scipy import sparse, stats
from sklearn import model_selection as ms
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.datasets import make_classification, make_regression
from sklearn.exceptions import FitFailedWarning
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import accuracy_score, get_scorer, make_scorer
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils.estimator_checks import check_estimator

from urace import RaceSearchCV, RandomizedRaceSearchCV

X, y = make_classification(150, 6, n_informative=4, random_state=0)
X_REAL, Y_REAL = make_regression(150, 6, noise=20, random_state=0)
GROUPS = np.arange(150) % 12
WEIGHTS = np.random.default_rng(0).exponential(size=150)
TREE = DecisionTreeClassifier(random_state=0)
DEPTHS = {"max_depth": [1, 3, None], "min_samples_leaf": [1, 70]}


def two_metrics(model, X, y):
    return {"hits": model.score(X, y), "ones": model.predict(X).mean()}


CLASSIFIERS = [
    (TREE, DEPTHS),
    (LogisticRegression(), {"C": np.logspace(-4, 1, 4), "class_weight": [{0: 1, 1: 9}]}),
    (GaussianNB(), [{"var_smoothing": [1e-9, 1, 1000]}, {"priors": [(0.1, 0.9), None]}, {}]),
]
REGRESSORS = [
    (Ridge(), {"alpha": [0.1, 10, 1e4], "solver": ["svd", "auto"]}),
    (DecisionTreeRegressor(random_state=0), DEPTHS),
]
CLASS_SCORES = [None, "roc_auc", "balanced_accuracy", "neg_log_loss", "neg_brier_score", "f1"]
REAL_SCORES = [None, "neg_mean_squared_error", "neg_mean_absolute_error", "explained_variance"]
SPLITTERS = [
    None,
    2,
    ms.KFold(4, shuffle=True, random_state=0),
    ms.GroupKFold(4),
    ms.TimeSeriesSplit(4),
    ms.ShuffleSplit(4, test_size=0.3, random_state=0),
    ms.RepeatedKFold(n_splits=2, n_repeats=2, random_state=0),
    ms.PredefinedSplit(GROUPS % 5 - 1),
    [(list(range(100)), list(range(100, 150))), (np.arange(150) > 40, np.arange(150) <= 40)],
]


def assert_agrees(estimator, grid, data, params=None, **options):
    """Racing changes no fold's score; without racing, nothing changes but the times."""

    def fit(search, **extra):
        return search(estimator, grid, **options, **extra).fit(*data, **(params or {}))

    theirs, raced = fit(ms.GridSearchCV), fit(RaceSearchCV)
    unraced = fit(RaceSearchCV, caution=np.inf)
    shared = [key for key in unraced.cv_results_ if not key.startswith(("partial", "n_folds"))]
    assert shared == list(theirs.cv_results_)
    for key, expected in theirs.cv_results_.items():
        ours = unraced.cv_results_[key]
        assert getattr(ours, "dtype", None) == getattr(expected, "dtype", None), key
        if key.startswith("param"):
            assert repr(list(ours)) == repr(list(expected))
        elif not key.endswith("_time"):
            np.testing.assert_array_equal(ours, expected, key)
        if key.startswith("split"):
            ran = raced.cv_results_["n_folds"] > int(key[5 : key.index("_")])
            np.testing.assert_array_equal(raced.cv_results_[key], np.where(ran, expected, np.nan))
    learned = [name for name in vars(theirs) if name.endswith("_")]
    assert {*learned, "race_"} == {name for name in vars(raced) if name.endswith("_")}
    for name in {"best_index_", "best_score_", "n_splits_", "multimetric_"}.intersection(learned):
        np.testing.assert_equal(getattr(unraced, name), getattr(theirs, name))
    if hasattr(raced, "best_score_"):
        assert raced.cv_results_["n_folds"][raced.best_index_] == raced.n_splits_
        metric = raced.refit if raced.multimetric_ else "score"
        assert raced.cv_results_[f"rank_test_{metric}"][raced.best_index_] == 1
    return raced


@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
@pytest.mark.parametrize("seed", range(27))
def test_random_searches_agree_with_grid_search(seed):
    rng = np.random.default_rng(seed)

    def draw(options):
        return options[rng.integers(len(options))]

    classifies = rng.random() < 0.65
    estimator, grid = draw(CLASSIFIERS if classifies else REGRESSORS)
    scores = CLASS_SCORES if classifies else REAL_SCORES
    options = {"scoring": draw(scores), "cv": SPLITTERS[seed % len(SPLITTERS)]}
    if rng.random() < 0.25:
        options |= {"scoring": scores[1:3], "refit": draw(scores[1:3])}
    features, target = (X, y) if classifies else (X_REAL, Y_REAL)
    frame = draw([np.asarray, pd.DataFrame, pl.DataFrame, np.ndarray.tolist])
    data = frame(features), draw([np.asarray, pd.Series, list])(target)
    params = {"groups": GROUPS} | ({"sample_weight": WEIGHTS} if rng.random() < 0.4 else {})
    assert_agrees(estimator, grid, data, params, return_train_score=seed % 4 == 0, **options)


TEXTS = [" ".join(f"w{i}" for i in np.flatnonzero(row > 0)) for row in X]
STEPS = Pipeline([("scale", StandardScaler()), ("model", GaussianNB())])


@pytest.mark.parametrize(
    ("estimator", "grid", "data", "options"),
    [
        (TREE, DEPTHS, (sparse.coo_matrix(X), y), {}),
        (SVC(kernel="precomputed"), {"C": [1e-3, 1]}, (X @ X.T, y), {}),
        (KMeans(n_init=1, random_state=0), {"n_clusters": [2, 5]}, (X,), {}),
        (STEPS, {"scale": ["passthrough", StandardScaler()], "model": [SVC(), TREE]}, (X, y), {}),
        (
            make_pipeline(CountVectorizer(), MultinomialNB()),
            {"multinomialnb__alpha": [1, 1e4]},
            (TEXTS, y),
            {},
        ),
        (TREE, DEPTHS, (X[:20], y[:20]), {"cv": ms.LeaveOneOut()}),
        (TREE, DEPTHS, (X, y), {"refit": False}),
        (TREE, DEPTHS, (X, y), {"scoring": two_metrics, "refit": "hits"}),
    ],
    ids=["sparse", "kernel", "no y", "pipeline", "texts", "leave one out", "no refit", "callable"],
)
def test_unusual_searches_agree_with_grid_search(estimator, grid, data, options):
    assert_agrees(estimator, grid, data, **{"cv": 4} | options)


@pytest.mark.parametrize("error_score", [np.nan, 0])
@pytest.mark.parametrize("scoring", [None, ["f1", "accuracy"], two_metrics])
def test_failed_fits_agree_with_grid_search(scoring, error_score):
    refit = False if scoring is None else "hits" if callable(scoring) else "accuracy"
    options = {"scoring": scoring, "refit": refit, "error_score": error_score, "cv": 3}
    with warnings.catch_warnings(action="ignore"):
        assert_agrees(TREE, {"max_depth": [-1, 1, 3]}, (X, y), return_train_score=True, **options)


@pytest.mark.parametrize(
    ("options", "why"),
    [
        ({"refit": lambda results: 1}, "callable"),
        ({"scoring": ["f1", "accuracy"], "refit": False}, "names none"),
        ({"scoring": two_metrics, "refit": False}, "names none"),
        ({"cv": ms.ShuffleSplit(1, random_state=0)}, "one split"),
    ],
)
def test_with_nothing_to_race_every_fold_is_run_and_it_says_why(options, why):
    race = assert_agrees(TREE, DEPTHS, (X, y), **{"cv": 4} | options).race_
    assert (race.fits_saved, race.evidence) == (0, "none")
    assert why in race.notes[0]


@pytest.mark.parametrize("several", [False, True])
def test_metadata_is_routed(several):
    with sklearn.config_context(enable_metadata_routing=True):
        model = clone(TREE).set_fit_request(sample_weight="for_fit")
        scorer = make_scorer(accuracy_score).set_score_request(sample_weight="for_score")
        plain = get_scorer("f1").set_score_request(sample_weight=False)
        options = (
            {"scoring": {"a": scorer, "b": plain}, "refit": "a"} if several else {"scoring": scorer}
        )
        params = {"for_fit": WEIGHTS, "for_score": WEIGHTS[::-1], "groups": GROUPS}
        raced = assert_agrees(model, DEPTHS, (X, y), params, cv=ms.GroupKFold(3), **options)
        assert raced.race_.evidence == "rows"

        nested = [
            ms.cross_validate(
                search(model, {"max_depth": [2]}, cv=ms.GroupKFold(3), **options),
                X,
                y,
                scoring=scorer,
                cv=ms.GroupKFold(2),
                params=params,
                error_score="raise",
            )["test_score"]
            for search in (RaceSearchCV, ms.GridSearchCV)
        ]
        np.testing.assert_array_equal(*nested)


def unweighted(y_true, y_pred, **options):
    return accuracy_score(y_true, y_pred, **options)


@pytest.mark.parametrize(
    "scoring",
    [
        make_scorer(unweighted),
        lambda model, X, y: model.score(X, y),
        lambda model, X, y, sample_weight=None: model.score(X, y, sample_weight),
        {"a": make_scorer(unweighted), "b": "accuracy"},
        {"a": make_scorer(unweighted)},
    ],
)
def test_weights_reach_just_the_scorers_that_grid_search_gives_them_to(scoring):
    options = {"scoring": scoring, "refit": "a" if isinstance(scoring, dict) else True, "cv": 2}
    with warnings.catch_warnings(record=True, action="always") as heard:
        assert_agrees(TREE, {"max_depth": [1, 3]}, (X, y), {"sample_weight": WEIGHTS}, **options)
    texts = [str(warning.message).partition("fitting")[0] for warning in heard]
    assert texts == texts[: len(texts) // 3] * 3  # one search of theirs ran, and two of ours


def test_a_subclass_may_take_other_arguments():
    class ByDepth(RaceSearchCV):
        def __init__(self, deepest):
            self.deepest = deepest
            super().__init__(TREE, {"max_depth": [1, deepest]})

    assert ByDepth(4).fit(X, y).best_params_ == {"max_depth": 4}


def test_groups_reach_the_splitter_of_a_nested_search():
    search = RaceSearchCV(TREE, DEPTHS, cv=ms.LeaveOneGroupOut())
    groups = GROUPS % 4
    outer = ms.cross_validate(
        search,
        X,
        y,
        groups=groups,
        cv=ms.GroupKFold(2),
        params={"groups": groups},
        return_estimator=True,
    )
    assert [inner.n_splits_ for inner in outer["estimator"]] == [2, 2]


def test_a_search_of_searches_races_on_rows():
    inner = RaceSearchCV(TREE, {"max_depth": [1, 3]}, cv=2)
    outer = RaceSearchCV(inner, {"estimator__min_samples_leaf": [1, 70]}, cv=3).fit(X, y)
    assert outer.best_params_ == {"estimator__min_samples_leaf": 1}
    assert outer.race_.evidence == "rows"


def test_the_randomized_search_draws_the_same_settings():
    arguments = Ridge(), {"alpha": stats.loguniform(1e-2, 1e5)}
    theirs = ms.RandomizedSearchCV(*arguments, random_state=3).fit(X_REAL, Y_REAL)
    ours = RandomizedRaceSearchCV(*arguments, random_state=3).fit(X_REAL, Y_REAL)
    assert ours.cv_results_["params"] == theirs.cv_results_["params"]
    assert ours.best_params_ == theirs.best_params_
    assert ours.race_.fits_saved > 0


PAIRS = [(RaceSearchCV, ms.GridSearchCV), (RandomizedRaceSearchCV, ms.RandomizedSearchCV)]


@pytest.mark.parametrize(("ours", "theirs"), PAIRS)
def test_the_defaults_are_scikit_learns(ours, theirs):
    extra = {"caution": ours(TREE, {}).caution, "max_seconds": None, "progress": "auto"}
    extra |= {"tolerance": 0, "share": True, "screen": False, "journal": None}
    extra |= {"start": None, "prefer": None, "keep_predictions": False}
    extra |= {"sampler": None} if hasattr(theirs(TREE, {}), "n_iter") else {}
    assert ours(TREE, {}).get_params() == theirs(TREE, {}).get_params() | extra


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("pair", "estimator", "grid"),
    [(PAIRS[0], LogisticRegression(), {"C": [0.1, 1]}), (PAIRS[1], Ridge(), {"alpha": [0.1, 1]})],
)
def test_estimator_checks_pass_wherever_they_do_for_scikit_learn(pair, estimator, grid):
    def failed(search):
        results = check_estimator(search(estimator, grid, cv=2, error_score="raise"), on_fail=None)
        assert len(results) > 40
        return {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}

    ours, theirs = map(failed, pair)
    assert {name: error for name, error in ours.items() if name not in theirs} == {}


@pytest.mark.parametrize(
    "options",
    [
        {"param_grid": []},
        {"param_grid": {"max_depth": 3}},
        {"param_grid": {"depth": [3]}},
        {"param_grid": {"max_depth": [-1, -2]}},
        {"param_grid": {"max_depth": [1, -1]}, "error_score": "raise"},
        {"error_score": "rise"},
        {"scoring": "auc"},
        {"scoring": {"f1", "accuracy"}, "refit": "f1"},
        {"return_train_score": "yes"},
        {"scoring": ["f1", "accuracy"]},
        {"scoring": two_metrics, "refit": "misses"},
        {"scoring": lambda model, X, y: "good"},
        {"refit": lambda results: 99},
        {"refit": lambda results: 0.5},
        {"cv": 1},
        {"cv": []},
        {"cv": ms.GroupKFold()},
        {"n_jobs": 0},
        {"estimator": StandardScaler(), "param_grid": {}},
        {"estimator": SVC(kernel="precomputed"), "param_grid": {}},
        {
            "estimator": KNeighborsClassifier(),
            "param_grid": {},
            "scoring": "neg_max_error",
            "cv": 999,
        },
    ],
    ids=lambda options: "-".join(options),
)
def test_what_grid_search_refuses_is_refused_and_nothing_is_kept(options):
    options = {"estimator": TREE, "param_grid": {"max_depth": [1, 2]}} | options
    with pytest.raises((TypeError, ValueError, IndexError)) as theirs:
        ms.GridSearchCV(**options).fit(X, y)
    search = RaceSearchCV(**options)
    with pytest.raises(ValueError if isinstance(theirs.value, ValueError) else theirs.type):
        search.fit(X, y)
    assert not [name for name in vars(search) if name.endswith("_")]


@pytest.mark.parametrize(
    "option",
    [
        {"caution": -1},
        {"caution": np.nan},
        {"caution": "high"},
        {"max_seconds": 0},
        {"progress": "yes"},
        {"tolerance": -1},
        {"share": "no"},
        {"screen": 1},
    ],
)
def test_bad_racing_arguments_are_named(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        RaceSearchCV(TREE, DEPTHS, **option).fit(X, y)


def test_a_failing_setting_ranks_last_with_a_warning_that_gives_the_error():
    with (
        pytest.warns(UserWarning, match="non-finite"),
        pytest.warns(FitFailedWarning, match="Got -1"),
    ):
        search = RaceSearchCV(TREE, {"min_samples_leaf": [-1, 1, 2, 70]}).fit(X, y)
    assert search.cv_results_["rank_test_score"][0] == 4
    assert (search.race_.standings[-1].status, search.race_.standings[-1].n_folds) == ("failed", 1)


def test_hard_labels_never_give_an_auc():
    class LabelsOnly(GaussianNB):
        predict_proba = property()

    with pytest.raises(AttributeError, match="decision_function, predict_proba"):
        RaceSearchCV(LabelsOnly(), {}, scoring="roc_auc", error_score="raise").fit(X, y)
    with (
        pytest.warns(UserWarning, match="non-finite"),
        pytest.warns(UserWarning, match="Scoring failed"),
    ):
        assert np.isnan(RaceSearchCV(LabelsOnly(), {}, scoring="roc_auc").fit(X, y).best_score_)


def test_few_positives_give_finite_scores():
    rng = np.random.default_rng(0)
    labels = np.arange(2000) % 100 == 0
    features = rng.standard_normal((2000, 4)) + labels[:, None]
    grid = {"C": np.logspace(-4, 4, 27)}
    search = RaceSearchCV(LogisticRegression(), grid, scoring="roc_auc").fit(features, labels)
    assert np.isfinite(search.cv_results_["partial_mean_test_score"]).all()
    assert all(s.gap > 0 for s in search.race_.standings if s.status == "dropped")


def test_the_callers_estimators_stay_as_they_were():
    grid = {"model": [SVC(), clone(TREE)], "model__random_state": [7]}
    before = pickle.dumps((STEPS, grid))
    RaceSearchCV(STEPS, grid).fit(X, y)
    assert pickle.dumps((STEPS, grid)) == before


def test_a_splitter_without_a_seed_gives_every_setting_the_same_folds():
    search = RaceSearchCV(TREE, {"max_depth": [3] * 6}, cv=ms.KFold(5, shuffle=True)).fit(X, y)
    assert len({standing.scores for standing in search.race_.standings}) == 1


def test_a_fitted_search_pickles_and_forgets_its_last_fit():
    search = RaceSearchCV(TREE, DEPTHS).fit(X, y)
    copy = pickle.loads(pickle.dumps(search))
    assert copy.race_ == search.race_
    np.testing.assert_array_equal(copy.predict_proba(X), search.best_estimator_.predict_proba(X))
    assert not hasattr(search.set_params(refit=False).fit(X, y), "best_estimator_")
