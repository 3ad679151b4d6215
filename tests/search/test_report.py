"""What ``race_`` shows: a screenful, a frame, and pictures."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from sklearn.base import BaseEstimator
from sklearn.datasets import make_classification
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from urace import RaceSearchCV
from urace.search._settings import SettingTable

X, y = make_classification(200, 6, n_informative=4, random_state=0)
STEPS = [("scale", StandardScaler()), ("a_long_name", DecisionTreeClassifier(random_state=0))]
GRID = {
    "a_long_name__max_depth": [1, 3, None],
    "a_long_name__min_samples_leaf": [5, 30, 50, 70],
    "a_long_name__criterion": ["gini", "entropy"],
    "a_long_name__splitter": ["best"],
}


@pytest.fixture(scope="module")
def search():
    return RaceSearchCV(Pipeline(STEPS), GRID, cv=3, scoring="roc_auc").fit(X, y)


def test_it_prints_a_screenful_with_the_values_and_without_the_prefix(search):
    lines = str(search.race_).splitlines()
    assert len(lines) <= 28
    assert lines[2].split()[:4] == ["criterion", "max_depth", "min_samples_leaf", "status"]
    assert lines[3].split()[:3] == [str(value) for value in search.best_params_.values()][:3]
    assert "a_long_name" not in search.race_.verdict
    assert "an exhaustive search would take about" in " ".join(lines)
    assert "min_samples_leaf=5 is the smallest" in " ".join(lines)


@pytest.mark.parametrize("backend", ["pandas", "polars"])
def test_the_frame_has_a_column_for_each_parameter(search, backend):
    frame = search.race_.to_frame(backend)
    settings = [search.cv_results_["params"][index] for index in frame["index"]]
    for name in ("a_long_name__criterion", "a_long_name__min_samples_leaf"):
        assert list(frame[f"param_{name}"]) == [setting[name] for setting in settings]
    assert frame["param_a_long_name__max_depth"].max() == 3


def test_the_effects_show_the_best_gap_at_each_value(search):
    axes = search.race_.plot_effects(Figure().subplots(1, 3))
    assert [ax.get_xlabel() for ax in axes] == ["criterion", "max_depth", "min_samples_leaf"]
    assert [tick.get_text() for tick in axes[1].get_xticklabels()] == ["1", "3", "None"]
    stumps = [entry.gap for entry in search.race_.standings if "max_depth=1" in entry.name]
    assert axes[1].lines[1].get_ydata()[0] == -min(stumps)


def test_the_legend_keeps_the_values(search):
    legend = search.race_.plot(Figure().subplots()).get_legend()
    assert legend.get_texts()[0].get_text() == ", ".join(
        map(str, [*search.best_params_.values()][:3])
    )


class Holder(BaseEstimator):
    def __init__(self, value=None):
        self.value = value

    def fit(self, X, y):
        return self

    def score(self, X, y):
        return 0.5


@pytest.mark.parametrize(
    ("values", "by_index"),
    [
        ([[f"x{i}" for i in range(30) if i != out] for out in range(10, 20)], True),
        ([0.10000001, 0.10000002, 0.5], False),
        (np.eye(40, dtype=int)[15:25].tolist(), True),
        (list(np.eye(1001)[15:18]), True),
    ],
    ids=["columns", "close numbers", "masks", "arrays that print alike"],
)
def test_settings_that_look_alike_can_be_told_apart(values, by_index):
    race = RaceSearchCV(Holder(), {"value": values}, cv=2).fit(X, y).race_
    headings, *rows = str(race).splitlines()[2 : 3 + len(values)]
    assert len({row[: headings.index("status")] for row in rows}) == len(values)
    assert ("index" in headings) == by_index
    texts = [race.plot(Figure().subplots()).get_legend().get_texts()]
    if not isinstance(values[0], np.ndarray):
        texts.append(race.plot_effects([Figure().subplots()])[0].get_xticklabels())
    for labels in texts:
        assert len({label.get_text() for label in labels}) == len(labels)


@pytest.mark.parametrize(
    ("values", "edges"),
    [
        ([0.1, 1.0, 10], [0, 2]),
        ([2, 4, 8, None], [0]),
        ([0, 1, 2], [2]),
        ([1, 5, 9], [2]),
        ([3, 4], []),
        (["a", "b", "c"], []),
    ],
)
def test_an_edge_is_an_end_that_could_be_widened(values, edges):
    settings = SettingTable([{"p": value} for value in values])
    assert [index for index in range(len(values)) if settings.edges(index)] == edges
