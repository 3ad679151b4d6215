"""Saved work keeps its stakes and its rule.

Running this file with a release on the path wrote that release's files, and must never again:
``stakes-0.1`` and ``stakes-0.2`` have no mark, and ``stakes-3`` is of the formats 3.
"""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import urace

SAVED = Path(__file__).parent / "saved"
ROWS = 400
_RANDOM = np.random.RandomState(3)  # whose stream never changes
Y = _RANDOM.rand(ROWS) < 0.5
RIGHT = _RANDOM.rand(ROWS, 3) < [0.62, 0.7, 0.8]
GUESSES = Y[:, None] == RIGHT
RACES = [("0.1", "accuracy"), ("0.2", "accuracy"), ("0.2", "f1"), ("3", "accuracy"), ("3", "f1")]


def race_calls(journal):
    """The result, and how many calls were paid for."""
    paid = []

    def scorer(column):
        return lambda item: paid.append(item) or float(RIGHT[item, column])

    scorers = {name: scorer(column) for column, name in enumerate("abc")}
    return urace.race_items(range(ROWS), scorers, journal=journal), len(paid)


def fed(race, start, stop):
    race.update(Y[start:stop], GUESSES[start:stop])
    return race


def outcome(result):
    return [result.settings.rule, {entry.name: entry.rows for entry in result.standings}]


def kept(version):
    return json.loads((SAVED / f"stakes-{version}.json").read_text())


@pytest.mark.parametrize("version", ["0.1", "0.2", "3"])
def test_a_kept_journal_pays_for_nothing_again(version, tmp_path):
    journal = shutil.copy(SAVED / f"stakes-{version}.jsonl", tmp_path)
    for _ in range(2):
        result, paid = race_calls(journal)
        assert (outcome(result), paid) == (kept(version)["journal"], 0)
        assert result.settings.stakes == ("last_row" if version == "3" else "no_end")
    if version != "0.1":  # which is converted
        assert Path(journal).read_bytes() == (SAVED / f"stakes-{version}.jsonl").read_bytes()


@pytest.mark.parametrize(("version", "metric"), RACES)
def test_a_kept_race_ends_as_it_would_have(version, metric, tmp_path):
    race = urace.load(SAVED / f"stakes-{version}-{metric}.state")
    urace.save(race, tmp_path / "again")
    for each in (race, urace.load(tmp_path / "again")):
        assert outcome(fed(each, 50, ROWS).result()) == kept(version)[metric]


def test_the_marks_matter_on_these_rows():
    assert all(kept("0.2")[key] != kept("3")[key] for key in ("journal", "accuracy", "f1"))


if __name__ == "__main__":
    version = sys.argv[1]
    answers = {"journal": outcome(race_calls(SAVED / f"stakes-{version}.jsonl")[0])}
    for metric in (metric for each, metric in RACES if each == version):
        race = fed(urace.Race(list("abc"), metric=metric, n=ROWS), 0, 50)
        urace.save(race, SAVED / f"stakes-{version}-{metric}.state")
        answers[metric] = outcome(fed(race, 50, ROWS).result())
    (SAVED / f"stakes-{version}.json").write_text(json.dumps(answers, indent=1) + "\n")
