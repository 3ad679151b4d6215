"""What users pickled with a release loads, prints, and goes on as it did then."""

import copy
import pickle

import pytest
from peers import has_scikit_learn

import urace
from release import KEPT, RELEASES, cases_of, kept_json
from release.objects import as_json

ANSWERS = {release: kept_json(release, "answers") for release in RELEASES}
PICKLES = [(release, name) for release in RELEASES for name in cases_of(release)]

pytestmark = pytest.mark.filterwarnings("ignore:Trying to unpickle estimator")


def load(release, name):
    return pickle.loads((KEPT / release / f"{name}.pickle").read_bytes())


def assert_holds(now, then, where):
    """``now`` says all that ``then`` said. A mapping may have gained keys."""
    if isinstance(then, dict):
        assert then.keys() <= now.keys(), where
        for key, value in then.items():
            assert_holds(now[key], value, f"{where}.{key}")
    elif isinstance(then, list):
        assert len(now) == len(then), where
        for index, value in enumerate(then):
            assert_holds(now[index], value, f"{where}[{index}]")
    elif isinstance(then, float):
        assert now == pytest.approx(then, rel=1e-6, abs=1e-9, nan_ok=True), where
    else:
        assert now == then, where


@pytest.mark.parametrize(("release", "name"), PICKLES)
def test_a_pickle_loads_prints_and_goes_on(release, name):
    if name == "search-grid" and not has_scikit_learn("1.9"):
        pytest.skip("It holds a scorer of scikit-learn 1.9, which an older one cannot run.")
    loaded = load(release, name)
    assert repr(loaded)
    if hasattr(loaded, "_repr_html_"):
        assert loaded._repr_html_()
    saved_again = pickle.loads(pickle.dumps(copy.deepcopy(loaded)))
    for kept in (loaded, saved_again):
        assert_holds(as_json(cases_of(release)[name].go_on(kept)), ANSWERS[release][name], name)


@pytest.mark.parametrize(("release", "name"), [p for p in PICKLES if p[1].startswith("result-")])
def test_a_pickled_result_plots(release, name):
    from matplotlib.figure import Figure

    axes = load(release, name).plot(Figure().subplots())
    assert axes.has_data()


@pytest.mark.parametrize("release", RELEASES)
def test_every_public_class_of_the_release_has_a_pickle(release):
    names = {path.partition(":")[2] for path in kept_json(release, "signatures")}
    classes = {name for name in names if name[0].isupper() and "." not in name}
    assert classes <= {type(load(release, name)).__name__ for name in cases_of(release)}


# Where 0.1 or 0.2 kept each public function. A pickled functools.partial names it so.
FUNCTIONS = {
    "evaluation._items": ["race_items"],
    "evaluation._run": ["run_race"],
    "io._state": ["load", "save"],
    "samples._auc": ["auc"],
    "samples._compare": ["compare"],
    "samples._rank": ["rank"],
    "sources._items": ["race_items", "race_items_async"],
    "sources._run": ["run_race"],
    "sources._saved": ["load", "save"],
    "stats._fixed": ["auc", "compare"],
    "stats._rank": ["rank"],
    "stats._ustatistic": ["u_statistic"],
    "tables._api": ["read_scores"],
}


@pytest.mark.parametrize("module", FUNCTIONS)
def test_a_pickled_function_is_found(module):
    for name in FUNCTIONS[module]:
        assert pickle.loads(f"curace.{module}\n{name}\n.".encode()) is getattr(urace, name)
