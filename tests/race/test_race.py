"""``Race`` under every rule: batching, blocks, entrants, tolerance and memory."""

import json
import pickle
import signal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from samples import by_name, facts, feed, table
from scipy.special import expit
from sklearn.metrics import roc_auc_score

import urace
from urace import Race

KINDS = [
    {},
    {"tolerance": 0.05},
    {"metric": "brier"},
    {"bounded_memory": True},
    {"rule": "bernstein", "n": 1500},
    {"rule": "bernstein"},
    {"rule": "hoeffding", "n": 1500},
]


@pytest.mark.parametrize("options", KINDS, ids=str)
def test_batching_changes_nothing(options):
    y, scores = table(1500, skills=(-4, 1.2, 3.0, 3.05), positives=0.5)
    scores = {name: expit(column) for name, column in scores.items()}
    whole, *others = (
        facts(feed(Race(scores, **options), y, scores, step=step)) for step in (None, 1, 2, 77)
    )
    assert "a" not in whole["survivors"]
    assert others == [whole] * 3


def test_asking_for_results_changes_nothing():
    y, scores = table(600)
    asked = Race(scores)
    for start in range(0, 600, 7):
        feed(asked, y, scores, start, min(start + 7, 600)).result()
    assert facts(asked) == facts(feed(Race(scores), y, scores))


def test_estimates_are_exact_on_the_rows_each_saw():
    y, scores = table()
    result = feed(Race(scores), y, scores).result()
    assert (result.winner, result.stopped) == ("d", "winner")
    assert [entry.rows for entry in result.standings] == sorted(
        (entry.rows for entry in result.standings), reverse=True
    )
    for entry in result.standings:
        seen = slice(entry.rows)
        assert entry.estimate == pytest.approx(roc_auc_score(y[seen], scores[entry.name][seen]))
        assert entry.low < entry.estimate < entry.high
        assert (entry.dropped_by is None) == (entry.name == "d")
    last = {point.name: point for point in result.history}
    assert all(last[name].evidence == 1 for name in "abc")
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["settings"]["delta"] == 0.05


def test_update_says_how_many_rows_it_took():
    y, scores = table()
    race = Race(scores)
    assert 0 < race.update(y, scores) == race.rows < len(y)
    assert race.done
    assert race.update(y, scores) == race.rows_wanted(y) == 0


def test_candidates_leave_only_where_rows_wanted_says():
    y, scores = table()
    race, ends = Race(scores), set()
    while not race.done:
        stop = race.rows + race.rows_wanted(y[race.rows :])
        before = race.alive
        assert feed(race, y, scores, race.rows, stop - 1).alive == before
        ends.add(feed(race, y, scores, stop - 1, stop).rows)
    assert {entry.rows for entry in race.result().standings} <= ends


def test_an_open_block_is_no_evidence():
    y = np.arange(5000) < 3  # overwhelming, but never enough positives to close a block
    race = feed(Race(["a", "b"]), y, {"a": y * 1.0, "b": -1.0 * y})
    assert race.alive == ["a", "b"]
    assert not race.result().history


@pytest.mark.parametrize("rule", ["betting", "bernstein"])
def test_one_class_waits(rule):
    race = Race(["a", "b"], rule=rule)
    race.update(np.ones(70_000), {"a": np.arange(70_000), "b": np.zeros(70_000)})
    for entry in race.result().standings:
        assert np.isnan(entry.estimate)
        assert (entry.status, entry.low, entry.high) == ("alive", 0, 1)


def test_one_candidate_is_no_error():
    assert Race(["only"]).result().winner == "only"


def test_rows_past_the_horizon_are_refused():
    y, scores = table(100, skills=(1, 1))
    race = feed(Race(scores, n=60), y, scores, stop=50)
    with pytest.raises(ValueError, match="room for 10 more"):
        feed(race, y, scores, 50)
    assert feed(race, y, scores, 50, 60).result().stopped == "rows"


def test_scores_come_in_any_container():
    y, scores = table(40)
    expected = facts(feed(Race(scores), y, scores))
    frame = pd.DataFrame(scores)
    for given in (frame, frame[["d", "c", "b", "a"]], pl.DataFrame(scores), frame.to_numpy()):
        race = Race(scores)
        race.update(y, given)
        assert facts(race) == expected
    race = Race(scores)
    for label, (_, row) in zip(y, frame.iterrows(), strict=True):
        race.update(label, row)
    assert facts(race) == expected


def test_the_race_keeps_no_view_of_the_callers_buffers():
    y, scores = table(300, skills=(1, 1))
    race, labels, buffer = Race(scores), np.empty(3, bool), np.empty((3, 2))
    for start in range(0, 300, 3):
        labels[:] = y[start : start + 3]
        buffer[:] = np.column_stack([scores[name][start : start + 3] for name in "ab"])
        race.update(labels, buffer)
    assert facts(race) == facts(feed(Race(scores), y, scores))


@pytest.mark.parametrize(
    ("y", "scores", "message"),
    [
        ([1, 0], {"a": [1, np.nan], "b": [1, 2]}, "'a'.*row 1"),
        ([1, 0], {"a": [1, 2], "b": [None, 2]}, "'b'.*row 0"),
        ([1, None], {"a": [1, 2], "b": [1, 2]}, "labels.*row 1"),
        ([1, 2], {"a": [1, 2], "b": [1, 2]}, "3 classes"),
        ([1, 0], {"a": [1, 2], "b": [1]}, "lengths differ.*'b'"),
        ([1, 0], {"a": [1, 2]}, "no scores for 'b'"),
        ([1, 0], {"a": [1, 2], "b": ["x", 2]}, "'b' must be numbers"),
        ([1, 0], {"a": [1, 2], "b": [1, 2], "c": [1, 2]}, "'c', which is not in this race"),
        ([1, 0], np.zeros((2, 3)), "a column for each"),
    ],
)
def test_a_refused_update_leaves_the_race_as_it_was(y, scores, message):
    race = feed(Race(["a", "b"]), *table(50, skills=(1, 1)))
    before = pickle.dumps(race)
    with pytest.raises(ValueError, match=message):
        race.update(y, scores)
    assert pickle.dumps(race) == before


def test_scores_of_the_dropped_are_ignored():
    y, scores = table(skills=(-2, 1, 1))
    race = feed(Race(scores), y, scores, stop=500)
    assert race.alive == ["b", "c"]
    assert race.update([1], {"a": [np.nan], "b": [0], "c": [0]}) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"delta": 0}, "delta"),
        ({"delta": 1}, "delta"),
        ({"delta": np.nan}, "delta"),
        ({"tolerance": -0.1}, "tolerance"),
        ({"rule": "best"}, "rule must be one of"),
        ({"rule": "rejects"}, "budget"),
        ({"metric": "f9"}, "metric must be one of"),
        ({"rule": "bernstein", "metric": "brier"}, "use rule='betting'"),
        ({"late_entrants": -1}, "late_entrants"),
        ({"n": 0}, "n must be"),
    ],
)
def test_bad_settings(options, message):
    with pytest.raises(ValueError, match=message):
        Race(["a", "b"], **options)


def test_bad_names():
    with pytest.raises(ValueError, match="duplicate"):
        Race([1, "1"])
    with pytest.raises(ValueError, match="no candidates"):
        Race([])
    with pytest.raises(TypeError, match="as a list"):
        Race("ab")


def test_copies_end_only_with_a_tolerance():
    y, scores = table(4000, skills=(1,))
    copies = dict.fromkeys("xyz", scores["a"])
    open_ended = feed(Race(copies), y, copies).result()
    assert (open_ended.winner, open_ended.leader, open_ended.tied) == (None, "x", ("y", "z"))
    assert "tolerance" in open_ended.verdict
    settled = feed(Race(copies, tolerance=open_ended.suggested_tolerance), y, copies).result()
    assert (settled.winner, len(settled.survivors)) == ("x", 3)


@pytest.mark.parametrize("rule", ["betting", "bernstein"])
def test_a_late_entrant_is_judged_on_later_rows_and_can_win(rule):
    y, scores = table(30_000, skills=(-3, 0.5, 4), positives=0.5)
    race = feed(Race(["a", "b"], rule=rule, late_entrants=1), y, scores, stop=9001)
    assert (race.result().winner, race.done, race.rows) == ("b", False, 9001)
    race.add("c")
    assert (race.alive, race.result().winner) == (["b", "c"], None)
    assert by_name(race.result())["c"].status == "waiting"
    result = feed(race, y, scores, 9001).result()
    late = result.standings[0]
    seen = slice(result.rows - late.rows, result.rows)
    assert (result.winner, race.done) == ("c", True)
    assert seen.start > 9001
    assert late.estimate == pytest.approx(roc_auc_score(y[seen], scores["c"][seen]))


def test_entrants_that_are_refused():
    y, scores = table(skills=(-2, 1))
    race = feed(Race(scores, late_entrants=1), y, scores)
    with pytest.raises(ValueError, match="already been used"):
        race.add("a")
    race.add("c")
    with pytest.raises(ValueError, match="late_entrants=1"):
        race.add("d")
    assert race.alive == ["b", "c"]


def test_bounded_memory_decides_alike_and_does_not_grow():
    y, scores = table(skills=(0.4, 0.9, 1.3, 1.5))
    kept, bounded = (feed(Race(scores, bounded_memory=b), y, scores).result() for b in (0, 1))
    assert [(e.name, e.rows) for e in kept.standings] == [
        (e.name, e.rows) for e in bounded.standings
    ]
    y, scores = table(100_000, skills=(1,), positives=0.5)
    race, sizes = Race(["a"], bounded_memory=True, late_entrants=None), []
    for _ in range(30):
        sizes.append(len(pickle.dumps(feed(race, y, scores))))
    assert max(sizes) < 100_000
    assert len(race.result().history) <= 260


@pytest.fixture
def ctrl_c_raises():
    """As in a terminal. A job that a script starts in the background ignores SIGINT."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.usefixtures("ctrl_c_raises")
def test_ctrl_c_inside_a_block_waits_for_its_end(monkeypatch):
    y, scores = table()
    race = Race(scores)
    observe = race._controller.rule.observe

    def interrupted(*block):
        signal.raise_signal(signal.SIGINT)
        return observe(*block)

    with monkeypatch.context() as patch:
        patch.setattr(race._controller.rule, "observe", interrupted)
        with pytest.raises(KeyboardInterrupt):
            feed(race, y, scores)
    assert race.rows > 0
    assert facts(feed(race, y, scores, race.rows)) == facts(feed(Race(scores), y, scores))


def test_dependent_rows_get_a_warning_and_a_note():
    y, scores = table(6000, skills=(1, 1))
    favoured = np.arange(6000) // 30 % 2
    scores = {"a": scores["a"] + 2 * y * favoured, "b": scores["b"] + 2 * y * (1 - favoured)}
    race = feed(Race(scores, delta=1e-9), y, scores)
    with pytest.warns(urace.DependenceWarning):
        assert "dependent" in race.result().notes[0]
