"""A journal pays for no call twice, whatever happens to the process or the file."""

import dataclasses
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from samples import Paid

import urace
from urace import race_items
from urace.calls._journal import item_keys, texts

SAVED = Path(__file__).parent / "saved"


@pytest.fixture
def journal(tmp_path):
    return tmp_path / "calls.jsonl"


def run(journal, **options):
    paid = Paid()
    return race_items(paid.items, paid.scorers, journal=journal, **options), paid.calls


def test_a_rerun_is_free_and_a_larger_budget_pays_only_for_more(journal):
    first, paid_first = run(journal, budget=101)
    assert run(journal, budget=101) == (first, [])
    whole, paid_later = run(journal)
    assert (whole, paid_first + paid_later) == run(None)


def test_a_file_cut_at_any_byte_costs_only_the_calls_cut_off(journal):
    expected, calls = run(journal, budget=12)
    content = journal.read_bytes()
    for size in range(0, len(content), 7):
        journal.write_bytes(content[:size])
        whole_lines = max(content[: size + 1].count(b"\n") - 2, 0)
        assert run(journal, budget=12) == (expected, calls[whole_lines:])
        assert journal.read_bytes() == content


def test_a_journal_keeps_its_seed(journal):
    first, _ = run(journal, random_state=None, budget=100)
    assert run(journal, random_state=None, budget=100) == (first, [])


def test_a_new_scorer_is_advised_to_take_a_new_seed(journal, recwarn):
    run(journal)
    paid = Paid()
    mended = {"a": paid.scorers["a"], "mended": paid.scorers["b"]}
    assert not race_items(paid.items, mended, journal=journal, random_state=1).notes
    assert not recwarn
    with pytest.warns(UserWarning, match="'mended'.*new random_state"):
        race_items(paid.items, mended, journal=journal)


def test_a_journal_in_use_is_refused_to_another_process(journal):
    script = "import sys, urace; urace.race_items([1], {'a': abs, 'b': abs}, journal=sys.argv[1])"
    refusals = []

    def start_another(item):
        other = subprocess.run([sys.executable, "-c", script, journal], capture_output=True)
        refusals.append(b"Another race is using the journal" in other.stderr)
        return 1

    race_items([1], {"a": start_another, "b": abs}, journal=journal)
    assert refusals == [True]


CHILD = """
import os, signal, sys
from samples import Paid
import urace

paid, (journal, log, die_at) = Paid(), sys.argv[1:]

def logged(name):
    def score(item):
        with open(log, "a") as file:
            file.write(f"{name} {item}\\n")
        value = paid.scorers[name](item)
        if len(paid.calls) >= int(die_at):
            os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
        return value
    return score

print(urace.race_items(paid.items, {n: logged(n) for n in paid.table}, journal=journal, n_jobs=3))
"""


def test_a_killed_process_pays_again_only_for_calls_in_flight(journal, tmp_path):
    expected, calls = run(None)
    log = tmp_path / "log"
    paths = (Path(__file__).parents[1], Path(urace.__file__).parents[1])
    env = {**os.environ, "PYTHONPATH": os.pathsep.join(map(str, paths))}
    for die_at in np.random.default_rng(0).integers(5, len(calls) // 2, size=2):
        command = [sys.executable, "-c", CHILD, journal, log, str(die_at)]
        assert subprocess.run(command, env=env, check=False).returncode != 0
    result, paid_now = run(journal)
    assert result == expected
    assert len(calls) < len(log.read_text().splitlines()) + len(paid_now) <= len(calls) + 2 * 3


@pytest.mark.parametrize("n_jobs", [1, 3])
@pytest.mark.parametrize("fault", [ConnectionError, KeyboardInterrupt, None])
def test_every_paid_call_outlives_an_error(journal, fault, n_jobs):
    paid = Paid()

    def faulty(item):
        if len(paid.calls) < 50:
            return paid.scorers["d"](item)
        if fault:
            raise fault
        return 7

    try:
        scorers = {**paid.scorers, "d": faulty}
        stopped = race_items(paid.items, scorers, journal=journal, n_jobs=n_jobs).stopped
    except (urace.ScorerError, ValueError):
        stopped = "error"
    assert stopped == ("interrupted" if fault is KeyboardInterrupt else "error")
    result, paid_later = run(journal)
    expected, calls = run(None)
    assert result.standings == expected.standings
    assert sorted(paid.calls + paid_later) == sorted(calls)


@pytest.mark.usefixtures("clock")
def test_failures_given_the_worst_value_are_replayed(journal):
    results = []
    for _ in range(2):
        paid = Paid()
        scorers = {"a": paid.scorers["a"], "d": paid.failing("d", times=2)}
        with pytest.warns(UserWarning, match="Nothing is certified"):
            results.append(
                race_items(paid.items, scorers, retries=1, on_error="worst", journal=journal)
            )
    assert (results[1], paid.calls) == (results[0], [])


@pytest.mark.usefixtures("clock")
def test_each_item_of_a_batch_has_the_attempts_that_the_journal_leaves_it(journal):
    def down(items):
        asked.append(sorted(items))
        raise ConnectionError

    for items, retries in ([0], 1), ([0, 1], 2):
        asked, scorers = [], {"a": urace.Scorer(down, batch_size=2), "b": bool}
        with pytest.warns(UserWarning, match="Nothing is certified|second try"):
            race_items(items, scorers, retries=retries, on_error="worst", journal=journal)
    assert asked == [[0, 1], [1], [1]]


def test_a_kept_refusal_is_replayed_and_the_advice_tries_it_again(journal):
    journal.write_bytes((SAVED / "journal-2-refusal.jsonl").read_bytes())
    calls, options = [], {"retries": 4, "journal": journal}
    scorers = {"a": lambda item: calls.append(item) or 1, "b": bool}
    with pytest.warns(UserWarning, match="to try them again, use on_error='stop'"):
        result = race_items([0, 1], scorers, on_error="worst", **options)
    assert (result.failed_calls, result.calls, calls) == (2, 4, [])
    assert race_items([0, 1], scorers, on_error="stop", **options).failed_calls == 0
    assert sorted(calls) == [0, 1]


def read_all(journal, items):
    """Race two equals to the last item, and return the result and the calls paid for."""
    calls = []
    scorers = {name: lambda item, name=name: calls.append((name, item)) or 1 for name in "ab"}
    return race_items(items, scorers, journal=journal), calls


@pytest.mark.parametrize(
    ("items", "new"), [(range(100), range(90, 100)), (range(89, -1, -1), []), (range(5, 50), [])]
)
def test_a_set_that_grows_shrinks_or_is_reordered_reuses_its_calls(journal, items, new):
    read_all(journal, range(90))
    with pytest.warns(UserWarning, match="second try"):
        result, calls = read_all(journal, items)
    assert sorted(calls) == [(name, item) for name in "ab" for item in new]
    assert "second try" in result.notes[0]


def test_unrelated_items_share_a_journal_without_a_warning(journal):
    read_all(journal, range(9))
    result, calls = read_all(journal, range(9, 20))
    assert (result.notes, len(calls)) == ((), 22)


def test_identical_items_are_told_apart_by_occurrence(journal):
    answers = iter([0, 0.25, 0.5, 1])
    scorers = {"a": lambda item: next(answers), "b": lambda item: 0}
    assert race_items(["same"] * 3, scorers, journal=journal).standings[0].estimate == 0.25
    with pytest.warns(UserWarning, match="second try"):
        assert race_items(["same"] * 4, scorers, journal=journal).standings[0].estimate == 1.75 / 4


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: b"name,score\na,1\n", "not a urace journal"),
        (lambda text: text.replace(b'journal": 3', b'journal": 4'), "newer urace"),
        (lambda text: text.replace(b"last_row", b"other"), "stakes 'other'"),
        (lambda text: text.replace(b'"item":', b'"it', 1), "Line 3 .* damaged"),
    ],
)
def test_a_file_that_is_refused_is_left_alone(journal, change, message):
    run(journal, budget=8)
    journal.write_bytes(content := change(journal.read_bytes()))
    with pytest.raises(ValueError, match=message):
        run(journal)
    assert journal.read_bytes() == content


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: b"\xef\xbb\xbf" + text,
        lambda text: text.replace(b"\n", b"\n\n"),
        bytes.rstrip,
    ],
)
def test_a_journal_saved_again_by_an_editor_still_serves(journal, resave):
    _, first = run(journal, budget=8)
    journal.write_bytes(resave(journal.read_bytes()))
    assert first + run(journal, budget=16)[1] == run(None, budget=16)[1]
    assert run(journal, budget=16)[1] == []


@dataclasses.dataclass
class Question:
    text: str
    tags: set


ITEMS = [
    "é",
    1.5,
    {"q": [1, None]},
    Question("why", {"x", "y"}),
    np.arange(3.0),
    b"\0",
    Path("a/b"),
]


@pytest.mark.parametrize("format", [1, 2])
def test_a_kept_journal_still_opens_and_its_set_may_grow(journal, format):
    """These files must never be made again: they stand for what users have saved."""
    journal.write_bytes((SAVED / f"journal-{format}.jsonl").read_bytes())
    scorers = dict.fromkeys("ab", lambda item: 1 if item == "new" else pytest.fail("paid twice"))
    for _ in range(2):
        result = race_items(ITEMS, scorers, journal=journal, retries=1)
        figures = [(e.name, e.rows, e.estimate) for e in result.standings]
        assert (figures, result.notes) == ([("a", 7, 1), ("b", 7, 0.5)], ())
        assert (result.calls, result.cost) == (15, None if format == 1 else 1.75)
    with pytest.warns(UserWarning, match="second try"):
        assert race_items(["new", *ITEMS[::-1]], scorers, journal=journal).rows == 8


def test_format_1_serves_items_added_at_the_end_and_refuses_others(journal):
    journal.write_bytes(content := (SAVED / "journal-1.jsonl").read_bytes())
    with pytest.raises(ValueError, match="Race those items once"):
        read_all(journal, ITEMS[::-1])
    assert journal.read_bytes() == content
    with pytest.warns(UserWarning, match="second try"):
        assert read_all(journal, [*ITEMS, "new"])[1] == [("a", "new"), ("b", "new")]


def test_items_are_known_by_their_contents():
    assert texts([{"a": 1, "b": 2}]) == texts([{"b": np.int8(2), "a": 1}])
    keys = item_keys(texts([*ITEMS, "1", 1, Question("why", set())]))
    assert len({key.partition("-")[0] for key in keys}) == 10
    with pytest.raises(TypeError, match="item 0"):
        texts([object()])


def test_a_result_says_what_it_read_from_the_journal(tmp_path):
    scorers = {"a": lambda item: 1, "b": lambda item: 0}
    first, again = (race_items(range(99), scorers, journal=tmp_path / "j") for _ in range(2))
    assert (first.calls_replayed, again.calls_replayed) == (0, first.calls)
    assert ["from the journal" in " ".join(repr(r).split()) for r in (first, again)] == [
        False,
        True,
    ]
