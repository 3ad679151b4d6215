"""What users pickled with version 0.1.0 loads, prints, and goes on as it did then."""

import copy
import json
import pickle
from pathlib import Path

import pytest
from peers import has_scikit_learn
from release.objects import CASES, as_json

KEPT = Path(__file__).parent / "kept"
ANSWERS = json.loads((KEPT / "answers.json").read_text(encoding="utf-8"))

pytestmark = pytest.mark.filterwarnings("ignore:Trying to unpickle estimator")


def load(name):
    return pickle.loads((KEPT / f"{name}.pickle").read_bytes())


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


@pytest.mark.parametrize("name", CASES)
def test_a_pickle_loads_prints_and_goes_on(name):
    if name == "search-grid" and not has_scikit_learn("1.9"):
        pytest.skip("It holds a scorer of scikit-learn 1.9, which an older one cannot run.")
    loaded = load(name)
    assert repr(loaded)
    if hasattr(loaded, "_repr_html_"):
        assert loaded._repr_html_()
    saved_again = pickle.loads(pickle.dumps(copy.deepcopy(loaded)))
    for kept in (loaded, saved_again):
        assert_holds(as_json(CASES[name].go_on(kept)), ANSWERS[name], name)


@pytest.mark.parametrize("name", [name for name in CASES if name.startswith("result-")])
def test_a_pickled_result_plots(name):
    from matplotlib.figure import Figure

    axes = load(name).plot(Figure().subplots())
    assert axes.has_data()


def test_every_public_class_of_the_release_has_a_pickle():
    signatures = json.loads((KEPT / "signatures.json").read_text(encoding="utf-8"))
    names = {path.partition(":")[2] for path in signatures}
    classes = {name for name in names if name[0].isupper() and "." not in name}
    assert classes <= {type(load(name)).__name__ for name in CASES}
