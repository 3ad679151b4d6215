"""The pictures show the result's own figures, and stay legible."""

import sys
from itertools import pairwise

import numpy as np
import pytest
from matplotlib import pyplot
from sklearn.metrics import roc_curve
from sklearn.tree import DecisionTreeClassifier

import urace
from urace.display.canvas import short_names
from urace.samples._plot import roc_curves, roc_points

RNG = np.random.default_rng(0)
Y = RNG.random(500) < 0.4


def field(names):
    return {name: 2 / (1 + at) * Y + RNG.normal(size=500) for at, name in enumerate(names)}


FEW = field(["$\\frac{$", "_hidden", "plain"])
MANY = field(
    f"GradientBoostingClassifier(depth={n % 8}, rate=0.{n // 8}, estimators=1500, subsample=0.8)"
    for n in range(80)
)


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")


def strokes(ax):
    return [line.get_xydata().tolist() for line in ax.lines if len(line.get_xdata()) == 2]


def test_a_lane_ends_where_its_candidate_left():
    result = urace.run_race(Y, FEW)
    lanes = [[[0, lane], [entry.rows, lane]] for lane, entry in enumerate(result.standings)]
    assert strokes(result.plot()) == lanes


def test_a_late_entrant_starts_late():
    race = urace.Race(["a", "b"], late_entrants=1)
    race.update(Y[:200], dict.fromkeys("ab", FEW["plain"][:200]))
    race.add("c")
    race.update(Y[200:], dict.fromkeys("abc", FEW["plain"][200:]))
    result = race.result()
    lane = [entry.name for entry in result.standings].index("c")
    assert strokes(result.plot())[lane][0][0] >= 200


def test_gaps_are_drawn_with_their_intervals_on_the_axes_given():
    result, ax = urace.rank(Y, FEW), pyplot.subplots()[1]
    assert result.plot(ax) is ax
    spans = [[[p.gap_low, lane], [p.gap_high, lane]] for lane, p in enumerate(result.standings)]
    assert strokes(ax)[1:] == spans


def test_an_approximate_interval_is_labelled_so():
    for method, approximate in [("betting", False), ("delong", True)]:
        results = [
            urace.auc(Y, FEW["plain"], method=method),
            urace.compare(Y, FEW["plain"], FEW["_hidden"], method=method),
        ]
        assert all(("approximate" in r.plot().get_xlabel()) == approximate for r in results)


@pytest.mark.parametrize("scores", [FEW, MANY], ids=["3", "80"])
@pytest.mark.parametrize("answer", [urace.run_race, urace.rank])
def test_names_are_distinct_on_the_page_and_clear_of_each_other(answer, scores):
    ax = answer(Y, scores).plot()
    ax.figure.draw_without_rendering()
    labels = ax.get_yticklabels()
    boxes = [label.get_window_extent() for label in labels]
    assert len({label.get_text() for label in labels}) == len(scores)
    assert all(box.x0 >= 0 for box in boxes)
    assert all(upper.y0 >= lower.y1 for upper, lower in pairwise(boxes))


def test_long_names_keep_what_tells_them_apart():
    assert short_names([*list(MANY)[8:10], "short"])[0] == "…depth=0…"
    assert short_names(list(MANY))[9] == "…depth=1, rate=0.1…"
    assert len(set(short_names([f"{'a' * 40}{n}{'z' * 40}" for n in range(3)]))) == 3


def test_roc_points_are_scikit_learns():
    scores = np.round(FEW["plain"], 1)
    expected = roc_curve(Y, scores, drop_intermediate=False)[:2]
    np.testing.assert_allclose(roc_points(Y, scores), expected, atol=1e-12)


def test_a_thinned_curve_keeps_its_area():
    rng = np.random.default_rng(1)
    y = rng.random(50_000) < 0.3
    scores = y + rng.normal(size=50_000)
    false, true = roc_points(y, scores)
    assert len(false) < 10_000
    assert np.trapezoid(true, false) == pytest.approx(urace.auc(y, scores).estimate, abs=1e-4)


def test_roc_curves_differ_by_more_than_colour():
    ax = roc_curves(Y, MANY, {name: urace.auc(Y, s, method="delong") for name, s in MANY.items()})
    legend = ax.get_legend()
    assert legend.get_texts()[-1].get_text() == "73 more"
    assert len({str(line._unscaled_dash_pattern) for line in legend.get_lines()[:7]}) == 7


def test_a_search_is_drawn_fold_by_fold():
    X = np.column_stack(list(FEW.values()))
    grid = {"max_depth": [1, 2, 3, 5, None], "min_samples_leaf": [1, 20]}
    search = urace.RaceSearchCV(DecisionTreeClassifier(random_state=0), grid, scoring="roc_auc")
    result = search.fit(X, Y).race_
    ax = result.plot()
    ax.figure.draw_without_rendering()
    ends = [line.get_xydata()[-1] for line in ax.lines]
    np.testing.assert_allclose(ends, [[s.n_folds, -s.gap] for s in result.standings], atol=1e-12)
    assert "not certified" in ax.get_title("left").replace("\n", " ")
    assert result.leader in repr(result)


def test_without_matplotlib_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    with pytest.raises(ImportError, match=r"\.\[plot\]"):
        urace.run_race(Y, FEW).plot()
