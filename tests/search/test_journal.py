"""A search that was killed goes on from its journal, and a journal serves no other search."""

import importlib.util
import json
import os
import runpy
import signal
import subprocess
import sys
import warnings
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from scipy import sparse, stats
from sklearn.base import BaseEstimator, RegressorMixin, TransformerMixin
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge
from sklearn.metrics import fbeta_score, make_scorer
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from urace import RaceSearchCV, RandomizedRaceSearchCV
from urace.search import _digest_1
from urace.search._digest import Digest

KEPT = Path(__file__).parent / "kept"
X = (np.arange(120.0) * 7 % 31)[:, None]
y = 2 * X[:, 0] + np.arange(120) % 5
GRID = {"slope": [1.0, 1.9, 2.0, 2.1, 2.2, 4.0]}


class Line(RegressorMixin, BaseEstimator):
    """Notes the slope of each fit."""

    fits = []  # noqa: RUF012

    def __init__(self, slope=1.0, height=0.0, n_jobs=1):
        self.slope, self.height, self.n_jobs = slope, height, n_jobs

    def fit(self, X, y, sample_weight=None):
        self.fits.append(self.slope)
        self.fitted_ = 1 / self.slope
        return self

    def predict(self, X):
        return self.slope * X[:, 0] + self.height


@pytest.fixture
def path(tmp_path):
    return tmp_path / "search.journal"


def search(path, estimator=None, grid=GRID, data=(X, y), params=None, **options):
    Line.fits.clear()
    made = RaceSearchCV(
        estimator or Line(), grid, journal=path, **{"cv": 4, "refit": False} | options
    )
    return made.fit(*data, **params or {})


@pytest.mark.parametrize("options", [{}, {"screen": True, "grid": {"slope": np.arange(1, 9, 0.2)}}])
def test_a_journal_cut_at_any_byte_leads_to_the_same_result_and_repeats_no_fit(path, options):
    whole = search(path, **options)
    assert whole.race_ == search(None, **options).race_
    content = path.read_bytes()
    for end in [0, 9, len(content), *np.random.default_rng(0).integers(len(content), size=5)]:
        path.write_bytes(content[:end])
        kept = max(content[: end + 1].count(b"\n") - 1, 0)
        again = search(path, **options)
        assert again.race_ == whole.race_
        assert (again.race_.fits_replayed, len(Line.fits)) == (kept, whole.race_.fits - kept)
        assert (
            len([json.loads(line) for line in path.read_text().splitlines()])
            == 1 + whole.race_.fits
        )


SCRIPT = """
import joblib, os, signal, sys
from sklearn.datasets import make_regression
from sklearn.linear_model import Ridge
from urace import RaceSearchCV

folder, n_jobs, fatal, parent = sys.argv[1], int(sys.argv[2]), int(sys.argv[3]), os.getpid()

class Mortal(Ridge):
    def fit(self, X, y):
        with open(folder + "/fits", "a") as file:
            file.write("x")
        if os.path.getsize(folder + "/fits") >= fatal > 0:
            os.killpg(parent, signal.SIGKILL)
        return super().fit(X, y)

grid = {"alpha": [2.0**power for power in range(-6, 9)]}
search = RaceSearchCV(Mortal(), grid, n_jobs=n_jobs, refit=False, journal=folder + "/log")
with joblib.parallel_config(backend="threading"):
    print(search.fit(*make_regression(200, 20, noise=99, random_state=0)).best_params_)
"""


@pytest.mark.skipif(not hasattr(os, "killpg"), reason="needs process groups")
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_killed_search_resumes(tmp_path, monkeypatch, capsys, n_jobs):
    arguments = [str(tmp_path), str(n_jobs), str(np.random.default_rng(n_jobs).integers(10, 30))]
    killed = subprocess.run([sys.executable, "-c", SCRIPT, *arguments], start_new_session=True)
    assert killed.returncode == -signal.SIGKILL
    (fresh := tmp_path / "fresh").mkdir()
    for folder in (tmp_path, fresh):
        monkeypatch.setattr(sys, "argv", ["", str(folder), str(n_jobs), "0"])
        exec(SCRIPT, {"__name__": "__main__"})
    resumed, unbroken = capsys.readouterr().out.splitlines()
    assert resumed == unbroken
    repeated = (tmp_path / "fits").stat().st_size - (fresh / "fits").stat().st_size
    assert 1 <= repeated <= (1 if n_jobs == 1 else 8)


def test_a_wider_grid_and_more_caution_reuse_it(path):
    search(path, grid={"slope": [2.0, 1.0]}, caution=np.inf)
    wider = search(path, Line(n_jobs=8))
    assert not {1.0, 2.0} & set(Line.fits)
    assert wider.race_ == search(None).race_
    assert "journal" in str(wider.race_)


def test_training_scores_that_it_lacks_are_found(path):
    search(path)
    results = search(path, return_train_score=True).cv_results_
    assert np.isfinite(results["split0_train_score"]).all()
    again = search(path, return_train_score=True).cv_results_
    np.testing.assert_array_equal(again["split0_train_score"], results["split0_train_score"])
    assert not Line.fits


@pytest.mark.filterwarnings("ignore")
def test_a_failure_is_tried_again_and_a_nan_score_is_kept(path):
    def scoring(model, X, y):
        return {"r2": model.score(X, y), "odd": np.nan}

    for _ in range(2):
        found = search(path, grid={"slope": [0, 2]}, scoring=scoring, refit=False, caution=np.inf)
    assert Line.fits == [0] * 4
    assert np.isnan(found.cv_results_["mean_test_odd"]).all()
    assert "NaN" not in path.read_text()


def test_unseeded_settings_and_folds_are_drawn_the_same_again(path):
    slopes, folds = {"slope": stats.uniform(1, 2)}, KFold(4, shuffle=True)
    first, second = (
        RandomizedRaceSearchCV(Line(), slopes, cv=folds, journal=path).fit(X, y) for _ in range(2)
    )
    assert second.race_ == first.race_
    assert second.race_.fits_replayed == second.race_.fits
    assert folds.random_state is None


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"data": (X + (np.arange(120) == 77)[:, None], y)}, "other data"),
        ({"data": (X, y[::-1])}, "other data"),
        ({"params": {"sample_weight": y}}, "other data"),
        ({"cv": 3}, "other folds"),
        ({"scoring": "neg_mean_absolute_error"}, "another scoring"),
        ({"estimator": Line(height=1.0)}, "another base estimator"),
    ],
)
def test_another_search_is_refused_and_the_file_is_untouched(path, change, named):
    search(path)
    path.write_bytes(content := path.read_bytes()[:-7])
    with pytest.raises(ValueError, match=named):
        search(path, **change)
    assert (path.read_bytes(), Line.fits) == (content, [])


@pytest.mark.parametrize(
    ("spoil", "named"),
    [
        (lambda text: "label,score\n1,0.5\n", "not the journal"),
        (lambda text: "my notes", "not the journal"),
        (lambda text: '{"urace_journal": 1}\n', "not the journal"),
        (lambda text: text.replace('journal": 2', 'journal": 3'), "newer urace"),
        (lambda text: text.replace('"fold"', "fold", 1), "Line 2"),
    ],
)
def test_a_file_that_is_no_sound_journal_is_refused_and_untouched(path, spoil, named):
    search(path)
    path.write_text(text := spoil(path.read_text()))
    with pytest.raises(ValueError, match=named):
        search(path)
    assert path.read_text() == text


def test_a_journal_serves_one_search_at_a_time(path):
    def start_another(model, X, y):
        return search(str(path)).best_score_

    with pytest.raises(RuntimeError, match="Another search"):
        search(path, scoring=start_another, error_score="raise")


@pytest.mark.parametrize(
    "resave", [lambda text: b"\xef\xbb\xbf" + text, lambda text: b"\n" + text, bytes.rstrip]
)
def test_a_journal_saved_again_by_an_editor_still_serves(path, resave):
    search(path)
    path.write_bytes(resave(path.read_bytes()))
    for new in ({2.05}, set()):
        search(path, grid={"slope": [*GRID["slope"], 2.05]})
        assert set(Line.fits) == new


@pytest.mark.parametrize("newline", [b"\n", b"\r\n", b"\r"])
def test_a_journal_of_format_1_is_read(path, newline):
    path.write_bytes((KEPT / "format-1.journal").read_bytes().replace(b"\n", newline))
    found = search(path)
    assert not Line.fits
    assert found.race_ == search(None).race_


def test_a_journal_of_format_1_goes_on_in_its_format(path):
    path.write_bytes(content := (KEPT / "format-1.journal").read_bytes())
    for new in ({2.05}, set()):
        search(path, grid={"slope": [*GRID["slope"], 2.05]})
        assert set(Line.fits) == new
    assert path.read_bytes().startswith(content)
    assert b"versions" not in path.read_bytes()


class Lagged(Line):
    def __init__(self, slope=1.0, memory=0, verbosity=0, shifts=None):
        self.slope, self.memory, self.verbosity, self.shifts = slope, memory, verbosity, shifts

    def predict(self, X):
        return self.slope * np.asarray(X)[:, 0]


Lagged.__module__ = "own"  # as in the kept journal, however this file is imported
FRAME = pd.DataFrame({"x": X[:, 0]})


def own_scorer(model, X, y):
    errors = [abs(miss) for miss in model.predict(X) - y if miss == miss]
    return -np.quantile(errors, q=0.5) * COST


def kept_search(path):
    model = make_pipeline(StandardScaler(with_std=False), Lagged(shifts={"b": 1, "a": 2}))
    frame = FRAME.assign(kind=pd.Categorical(np.arange(120) % 3)).set_axis(np.arange(120)[::-1])
    scoring = {"own": own_scorer, "r2": "r2"}
    return search(path, model, {"lagged__slope": [1.0, 2.0]}, (frame, y), scoring=scoring, cv=2)


@pytest.mark.filterwarnings("ignore:The search goes on")
def test_a_journal_of_format_2_is_read(path):
    path.write_bytes((KEPT / "format-2.journal").read_bytes())
    found = kept_search(path)
    assert not Line.fits
    assert found.race_ == kept_search(None).race_


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"data": (FRAME.set_axis(FRAME.index + 1), y)}, "other data"),
        ({"data": (FRAME.rename_axis("day"), y)}, "other data"),
        ({"estimator": Lagged(memory=3, shifts={"a": 1, "b": 2})}, "another base"),
        ({"estimator": Lagged(verbosity=3, shifts={"a": 1, "b": 2})}, "another base"),
        ({"estimator": Lagged(shifts={"b": 2, "a": 1})}, "another base"),
    ],
)
def test_an_index_an_own_parameter_and_a_dicts_order_are_part_of_a_search(path, change, named):
    first = {"estimator": Lagged(shifts={"a": 1, "b": 2}), "data": (FRAME, y)}
    search(path, **first)
    with pytest.raises(ValueError, match=named):
        search(path, **first | change)


def test_a_pipelines_cache_and_the_order_of_metrics_are_not(path, tmp_path):
    metrics = {"a": "r2", "b": "neg_mean_absolute_error"}
    for memory, order in [(None, "ab"), (str(tmp_path), "ba")]:
        model = make_pipeline(StandardScaler(), Line(), memory=memory)
        search(path, model, {"line__slope": [1, 2]}, scoring={key: metrics[key] for key in order})
    assert not Line.fits


def test_a_librarys_new_version_only_warns(path, monkeypatch):
    frozen = FrozenEstimator(StandardScaler().fit(X))
    model = make_pipeline(frozen, StandardScaler(), Line())
    search(path, model, {"line__slope": [1]}, scoring="r2")
    usual, old = StandardScaler.__init__, sklearn.__version__

    def newer(self, *, copy=True, with_mean=True, with_std=True, added="auto"):
        usual(self, copy=copy, with_mean=with_mean, with_std=with_std)
        self.added = added

    newer.__module__ = usual.__module__
    with monkeypatch.context() as patch:
        patch.setattr(StandardScaler, "__init__", newer)
        for module in (sklearn, sklearn.base):
            patch.setattr(module, "__version__", "99.0")
        later = make_pipeline(frozen, StandardScaler(), Line())
        with pytest.warns(UserWarning, match=f"sklearn {old}, and this is 99.0") as caught:
            search(path, later, {"line__slope": [1, 2]}, scoring="r2")
    assert (set(Line.fits), caught[0].filename) == ({2}, __file__)
    with pytest.warns(UserWarning, match=f"sklearn 99.0, and this is {old}"):
        search(path, model, {"line__slope": [2]}, scoring="r2")


def scorer_from(file, body, before=""):
    file.write_text(f"{before}def scorer(model, X, y):\n    a = model.score(X, y)\n    {body}\n")
    return runpy.run_path(str(file))["scorer"]


def test_a_scorer_is_known_by_its_source_and_not_by_its_bytecode(path, tmp_path):
    search(path, scoring=scorer_from(tmp_path / "a.py", "b = 1; return a - b"))
    same = scorer_from(tmp_path / "b.py", "b = 1; return (a-b)  # the same", before="\n\n")
    # As another Python might compile it.
    same.__code__ = same.__code__.replace(co_consts=(*same.__code__.co_consts, "unused"))
    with warnings.catch_warnings(action="error"):
        search(path, scoring=same)
    assert not Line.fits
    with pytest.raises(ValueError, match="another scoring"):
        search(path, scoring=scorer_from(tmp_path / "c.py", "b = 1; return b - a"))


def test_a_file_that_was_edited_since_its_import_is_not_taken_for_the_scorer(path, tmp_path):
    running = scorer_from(tmp_path / "a.py", "return a")
    edited = scorer_from(tmp_path / "a.py", "return 2 * a")
    search(path, scoring=running)
    with pytest.raises(ValueError, match="another scoring"):
        search(path, scoring=edited)


def test_a_scorer_without_a_source_goes_on_with_a_warning(path):
    search(path, scoring=eval("lambda model, X, y: model.score(X, y) + 1"))
    with pytest.warns(UserWarning, match="source of the function <lambda> was not found"):
        search(path, scoring=eval("lambda model, X, y: model.score(X, y) + 1"))
    assert not Line.fits
    with pytest.raises(ValueError, match="another scoring"):
        search(path, scoring=eval("lambda model, X, y: model.score(X, y) - 1"))


def test_format_2_tells_apart_what_format_1_could_not():
    def things():
        days, kinds = pd.date_range("2020", periods=2, tz="UTC"), pd.Series(["a", "b"])
        indices = [days, days.tz_convert("CET"), [[1, 2], [3, 4]], pd.cut([1, 2], 2), None]
        with sklearn.config_context(enable_metadata_routing=True):
            routed = [Ridge().set_fit_request(sample_weight=asks) for asks in (True, False)]
        return [
            *(pd.Series([1, 2], index) for index in indices),
            *(kinds.astype(pd.CategoricalDtype(ordered=ordered)) for ordered in (True, False)),
            *(pl.Series(["a"], dtype=pl.Enum(levels)) for levels in (["a", "b"], ["b", "a"])),
            *(np.ma.array([1, 2], mask=[0, hidden]) for hidden in (0, 1)),
            *(partial(own_scorer, Ridge().fit(X, target)) for target in (y, -y)),
            *(lambda a, b: a - b, lambda a, b: b - a),
            *routed,
        ]

    digest = Digest()
    digests = [digest(thing) for thing in things()]
    assert len(set(digests)) == len(digests)
    assert digests == [digest(thing) for thing in things()]
    assert not digest.unread


def costing(price):
    return lambda model, X, y: price * model.score(X, y)


def distinct_things():
    frame = pd.DataFrame({"a": [1, 2], "b": ["x", None], "c": pd.to_datetime(["2020", "2021"])})
    return [
        *(1, 1.0, True, "1", None, (1, 2), {"a": 1}, {1: "a"}, np.eye(2), np.eye(2)[::-1]),
        *(np.array(["a", "b"]), np.array(["a", None]), sparse.eye(3).tocoo(), 2 * sparse.eye(3)),
        *(frame, frame.rename(columns={"a": "z"}), frame.assign(b=["x", "y"]), frame["a"]),
        *(frame.astype({"b": "category"}), frame.assign(a=pd.array([1, None])), frame.iloc[::-1]),
        *(pl.DataFrame({"a": ["u", "v"]}), pl.DataFrame({"a": ["u", "w"]})),
        *(costing(1), costing(2), lambda model, X, y: 0, lambda model, X, y: 1),
        *(make_scorer(fbeta_score, beta=beta) for beta in (1, 2)),
        *(make_scorer(partial(fbeta_score, beta=beta)) for beta in (1, 2)),
        *(make_pipeline(FunctionTransformer(f), Ridge()) for f in (np.log, np.sqrt)),
        *(StandardScaler(), StandardScaler().set_output(transform="pandas")),
        *(FrozenEstimator(Ridge().fit(X, target)) for target in (y, -y)),
        *(Ridge(random_state=np.random.RandomState(seed)) for seed in (0, 1)),
    ]


BOTH_FORMATS = pytest.mark.parametrize("digest", [_digest_1.digest, Digest()], ids=["1", "2"])


@BOTH_FORMATS
def test_things_that_differ_have_digests_that_differ_and_that_do_not_change(digest):
    digests = [digest(thing) for thing in distinct_things()]
    assert len(set(digests)) == len(digests)
    assert digests == [digest(thing) for thing in distinct_things()]
    assert digest(np.asfortranarray(np.arange(6).reshape(2, 3))) == digest(
        np.arange(6).reshape(2, 3)
    )


COST = 3


@BOTH_FORMATS
def test_a_function_is_known_by_the_global_numbers_that_it_reads(monkeypatch, digest):
    def loss(errors):
        return [COST * error for error in errors]

    before = digest(loss)
    assert digest(loss) == before
    monkeypatch.setitem(globals(), "COST", 10)
    assert digest(loss) != before


class Doubler(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        return self

    def transform(self, X):
        return 2 * X


def test_a_step_without_an_init_is_recognised(path):
    for _ in range(2):
        search(path, make_pipeline(Doubler(), Line()), {"line__slope": [1, 2]})
    assert not Line.fits


def test_a_cached_function_is_known_by_what_it_wraps(path):
    search(path, scoring=lru_cache(0)(costing(1)))
    search(path, scoring=lru_cache(0)(costing(1)))
    assert not Line.fits
    with pytest.raises(ValueError, match="another scoring"):
        search(path, scoring=lru_cache(0)(costing(2)))


def test_a_function_that_cannot_be_identified_is_refused(path):
    model = make_pipeline(FunctionTransformer(np.frompyfunc(lambda x: x, 1, 1)), Line())
    with pytest.raises(TypeError, match="cannot be saved"):
        search(path, model, {})


def scaler(factor):
    class Scaler(Doubler):
        def transform(self, X):
            return factor * X

    return Scaler()


def test_settings_that_it_cannot_tell_apart_never_share_a_score(path):
    model = make_pipeline(Doubler(), Line())
    grid = {"doubler": [scaler(1), scaler(2), Doubler(), Doubler()]}
    for _ in range(2):
        with pytest.warns(UserWarning, match=r"cannot tell some settings apart .indices \[0, 1\]"):
            found = search(path, model, grid, caution=np.inf)
    assert len(Line.fits) == 2 * 4
    assert found.race_ == search(None, model, grid, caution=np.inf).race_


PACKAGE = """
from sklearn.linear_model import Ridge
__version__ = "1.0"
PRICE = 1

def scorer(model, X, y):
    return PRICE * model.score(X, y) + 0

class Own(Ridge):
    def __init__(self, alpha=1.0):
        super().__init__(alpha)
"""


@pytest.mark.parametrize(
    "edit", [("PRICE = 1", "PRICE = 20"), ("+ 0", "+ 10"), ("alpha=1.0", "alpha=10.0")]
)
def test_an_own_package_that_changes_under_one_version_is_refused(path, monkeypatch, edit):
    (site := path.parent / "site-packages").mkdir()

    def install_and_search(source):
        (site / "own.py").write_text(source)
        spec = importlib.util.spec_from_file_location("own", site / "own.py")
        monkeypatch.setitem(sys.modules, "own", own := importlib.util.module_from_spec(spec))
        spec.loader.exec_module(own)
        return search(path, own.Own(), {}, scoring=own.scorer).race_.fits_replayed

    assert [install_and_search(PACKAGE) for _ in range(2)] == [0, 4]
    with pytest.raises(ValueError, match="another"):
        install_and_search(PACKAGE.replace(*edit))


def fitted_helper(kind, target):
    if kind == "vectorizer":
        return TfidfVectorizer(stop_words=["the"]).fit([f"the word{each}" for each in target])
    if kind == "catboost":
        catboost = pytest.importorskip("catboost")
        options = {"verbose": 0, "thread_count": 1, "allow_writing_files": False}
        return catboost.CatBoostRegressor(2, **options).fit(X, target)
    return kind(Ridge(), {"alpha": [1]}, cv=2).fit(X, target)


@pytest.mark.parametrize("kind", ["vectorizer", "catboost", GridSearchCV, RaceSearchCV])
def test_a_fitted_helper_is_known_by_what_it_learned(path, kind):
    def holding(helper):
        return lambda model, X, y: model.score(X, y) + (helper is None)

    for helper in [fitted_helper(kind, y), fitted_helper(kind, y)]:
        search(path, scoring=holding(helper))
    assert not Line.fits
    with pytest.raises(ValueError, match="another scoring"):
        search(path, scoring=holding(fitted_helper(kind, 2 * y)))


def test_own_classes_of_one_name_in_two_modules_differ(path):
    first, second = (type("Model", (Line,), {"__module__": module}) for module in ("v1", "v2"))
    search(path, first())
    with pytest.raises(ValueError, match="another base estimator"):
        search(path, second())


def test_format_1_fits_again_once_what_was_read_from_a_larger_booster(path):
    lightgbm = pytest.importorskip("lightgbm")
    model, grid = lightgbm.LGBMRegressor(verbose=-1, n_jobs=1), {"n_estimators": [2, 4, 6]}
    header = json.loads((KEPT / "format-1.journal").read_text().splitlines()[0])
    path.write_text(json.dumps(header | {"estimator": _digest_1.digest(model)}) + "\n")
    right = search(path, model, grid, caution=np.inf).race_
    _, *fits = lines = [json.loads(line) for line in path.read_text().splitlines()]
    for fit in fits:  # as 0.2 might have written it
        fit.pop("checked", None)
        fit["test"] += fit["shared"]
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    for replayed in (4, 12):
        race = search(path, model, grid, caution=np.inf).race_
        assert (race, race.fits_replayed) == (right, replayed)
