"""``save`` and ``load``."""

import json
import pickle
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from samples import facts, feed, table
from scipy.special import expit

import urace
from urace import Race

SAVED = Path(__file__).parent / "saved"
KINDS = {
    "betting": {"tolerance": 0.01, "late_entrants": 2},
    "bounded": {"bounded_memory": True, "late_entrants": None},
    "log_loss": {"metric": urace.Metric.log_loss(0.01), "late_entrants": 1},
    "bernstein": {"rule": "bernstein", "n": 3000, "late_entrants": 1},
    "hoeffding": {"rule": "hoeffding", "late_entrants": None},
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "race.state"


def rows():
    y, scores = table(3000, skills=(-5, 2.0, 2.1, 2.6), positives=0.5)
    return np.where(y, "ill", "well"), {name: expit(s).round(3) for name, s in scores.items()}


def started(kind, stop):
    """A race in the middle of a block, with an entrant waiting."""
    race = feed(Race(["a", "b", "c"], pos_label=np.str_("ill"), **KINDS[kind]), *rows(), stop=stop)
    race.add("d")
    return race


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("stop", [0, 1, 333, 1501])
def test_a_loaded_race_goes_on_exactly(path, kind, stop):
    race = started(kind, stop)
    urace.save(race, path)
    copies = [urace.load(path), pickle.loads(pickle.dumps(race))]
    assert [facts(copy) for copy in copies] == [facts(race)] * 2
    ends = [facts(feed(each, *rows(), stop)) for each in (race, *copies)]
    assert ends[1:] == ends[:1] * 2


@pytest.mark.parametrize("kind", KINDS)
def test_format_1_still_opens_and_goes_on(kind):
    """These files must never be made again: they stand for what users have saved."""
    expected = json.loads((SAVED / "races-1.json").read_text())[kind]
    race = urace.load(SAVED / f"{kind}-1.state")
    assert (race.rows, race.alive) == (expected["rows"], expected["alive"])
    standings = race.result().to_dict()["standings"]
    assert standings == [pytest.approx(entry) for entry in expected["standings"]]
    assert len(race.result().history) == expected["history"]
    assert feed(race, *rows(), race.rows).result().leader == "d"


def test_an_own_metric_must_be_given_again(path):
    error = urace.Metric(np.subtract, (-1, 1))
    race = Race(["a", "b"], metric=error)
    race.update([1, 0, 1], {"a": [1, 0, 0], "b": [0, 0, 0]})
    urace.save(race, path)
    with pytest.raises(ValueError, match="metric=\\.\\.\\."):
        urace.load(path)
    with pytest.raises(ValueError, match="does not match"):
        urace.load(path, metric=urace.Metric(np.subtract, (-2, 2)))
    assert facts(urace.load(path, metric=error)) == facts(race)


def test_a_cut_or_changed_file_is_refused(path):
    urace.save(started("betting", 100), path)
    content = path.read_bytes()
    middle = content.index(b"NUMPY") + 130
    flipped = content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :]
    for broken in [flipped, *(content[:size] for size in range(50, len(content), 997))]:
        path.write_bytes(broken)
        with pytest.raises(ValueError, match="cut short or damaged"):
            urace.load(path)


@pytest.mark.parametrize(
    "content", [b"", b"label,a\n1,2\n", pickle.dumps([1]), b"PK\5\6" + bytes(18)]
)
def test_a_foreign_file_is_refused(path, content):
    path.write_bytes(content)
    with pytest.raises(ValueError, match="not a race saved by urace"):
        urace.load(path)


def test_a_newer_file_asks_for_an_upgrade(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("urace.json", '{"format": 99, "written_by": "9.9"}')
    with pytest.raises(ValueError, match=r"format 99.*9\.9.*upgrade"):
        urace.load(path)


def test_a_failed_save_leaves_the_old_file_whole(path, monkeypatch):
    urace.save(started("betting", 100), path)

    def disk_full(*arguments, **options):
        raise OSError("no space")

    monkeypatch.setattr(np.lib.format, "write_array", disk_full)
    with pytest.raises(OSError, match="no space"):
        urace.save(started("betting", 200), path)
    assert urace.load(path).rows == 100
    assert written(path.parent) == [path]


def written(folder):
    """The files in ``folder``, but for the lock, which is empty."""
    return [file for file in folder.iterdir() if file.stat().st_size]


def test_the_next_save_clears_the_draft_of_one_that_was_killed(path):
    script = (
        "import os, sys, urace; os.fsync = lambda file: os._exit(9); "
        "urace.save(urace.Race(['a', 'b']), sys.argv[1])"
    )
    assert subprocess.run([sys.executable, "-c", script, path]).returncode == 9
    assert len(written(path.parent)) == 1
    urace.save(started("betting", 100), path)
    assert written(path.parent) == [path]
