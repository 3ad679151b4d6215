"""A ShadowRace's file: its format, foreign files, kills and readers."""

import os
import shutil
import sqlite3
import warnings
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import Mock

import pytest

import urace
from urace.online import ShadowRace
from urace.shadow import _closing, _missing_labels, _race

SAVED = Path(__file__).parent / "saved" / "shadow-1.db"


def night(shadow, day):
    """Twelve rows a day, whose labels come a day later. The kept file holds the days 1 to 14."""
    rows = range(12)
    scores = {
        name: [(row * 7 + day * 5) % 11 / 11 + skill * (row % 2) for row in rows]
        for name, skill in [("old", 0.0), ("prod", 0.2), ("new", 0.6)]
    }
    ids = [f"{day}-{row}" for row in rows]
    shadow.add_scores(ids, f"2024-01-{day:02}", scores, [1 + row % 3 for row in rows])
    shadow.add_labels([f"{day - 1}-{row}" for row in rows], ["ny"[row % 2] for row in rows])
    if day == 5:
        shadow.promote("prod")
    return shadow.result()


def first_nights(path, **settings):
    settings |= {"wait": "1D", "remember": 5, "pos_label": "y", "margin": 0.01}
    shadow = ShadowRace(path, champion="old", **settings)
    shadow.add_period("2023-12-31", {"old": 0.5, "prod": 0.6})
    for day in range(1, 15):
        night(shadow, day)
    return shadow


@pytest.fixture
def kept(tmp_path):
    return ShadowRace(shutil.copy(SAVED, tmp_path))


@pytest.fixture(scope="module")
def made_today(tmp_path_factory):
    with warnings.catch_warnings(action="ignore", category=urace.DependenceWarning):
        return first_nights(tmp_path_factory.mktemp("shadow") / "fresh.db").path


@pytest.mark.filterwarnings("ignore::urace.DependenceWarning")
@pytest.mark.parametrize("name", ["shadow-1.db", "shadow-2.db", "shadow-3.db"])
def test_a_store_of_each_format_opens_and_goes_on(name, made_today, tmp_path):
    kept = ShadowRace(shutil.copy(SAVED.with_name(name), tmp_path))
    path = shutil.copy(made_today, tmp_path)
    if name != "shadow-3.db":
        older = "json_set(value, '$.allows_for_skew', json('false'))"
        run_sql(path, f"UPDATE facts SET value = {older} WHERE key = 'settings'")
    fresh = ShadowRace(path)
    assert (kept.champion, kept.result().periods) == ("prod", 10)
    assert kept.path.read_bytes() == SAVED.with_name(name).read_bytes()
    for day in (12, 15, 16):
        assert night(kept, day).to_dict() == night(fresh, day).to_dict()
    assert (kept.result().periods, kept.result().counts.repeated) == (12, 24)


@pytest.mark.filterwarnings("ignore::urace.DependenceWarning")
def test_a_store_from_before_the_allowance_for_skew_keeps_its_decisions(tmp_path):
    """Release 0.2 made the file from these 20 gaps, and advised the promotion."""
    old = ShadowRace(shutil.copy(SAVED.with_name("shadow-1-skewed.db"), tmp_path))
    new = ShadowRace(tmp_path / "new.db", champion="prod", period=1)
    before = old.result().history["new"]
    for each in before:
        new.add_period(each.start, {"prod": 0.5, "new": 0.5 + each.gap})
    assert (before[-1].decision, new.result().decisions["new"]) == ("promote", "hold")
    old.add_period(20, {"prod": 0.5, "new": 0.51})
    assert ShadowRace(old.path).result().history["new"][:-1] == before
    assert ["no allowance for skew" in repr(each.result()) for each in (old, new)] == [True, False]


def test_a_store_with_a_clip_opens_and_goes_on(tmp_path):
    result = night(ShadowRace(shutil.copy(SAVED.with_name("shadow-3-clip.db"), tmp_path)), 15)
    gaps = [each.gap for each in result.history["new"]]
    assert (result.clip, result.periods, max(gaps) > 0.2) == (0.2, 11, True)
    assert result.standings[1].gain == pytest.approx(sum(min(gap, 0.2) for gap in gaps) / 11)


def test_the_slips_in_a_store_of_format_1_are_mended(tmp_path):
    """It has the ids 0 to 119, ten a day from day 0, and "slip" at 9999. Its labels have ids like
    "7.0", so its days 0 to 7 closed with every label taken for 0, which favours the constant.
    """
    shadow = ShadowRace(shutil.copy(SAVED.with_name("shadow-1-slips.db"), tmp_path))
    with shadow.transaction():
        result = shadow.result()
    assert (result.decisions, result.through) == ({"constant": "hold"}, 9)
    assert [each.start for each in result.history["constant"]] == [8, 9]
    assert all(each.gap < 0 for each in result.history["constant"])
    assert (result.counts.late_labels, result.counts.waiting) == (80, 21)
    assert "9999" in result.notes[0]
    shadow.add_labels([119], [1])
    assert shadow.result().counts.repeated == 1


def test_a_store_of_format_1_is_upgraded_whole_or_not_at_all(tmp_path):
    path = SAVED.with_name("shadow-1-slips.db")
    shadow = ShadowRace(shutil.copy(path, tmp_path))
    with pytest.raises(ValueError, match="'119' has two different labels"):
        shadow.add_labels(["119"], [0])
    assert shadow.result(now=5).decisions == {"constant": "hold"}
    assert shadow.path.read_bytes() == path.read_bytes()


def run_sql(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute(statement)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_text("id,label\n" * 100), "not a database"),
        (lambda path: (path.unlink(), run_sql(path, "CREATE TABLE t (x)")), "not a ShadowRace's"),
        (lambda path: run_sql(path, "PRAGMA user_version = 4"), "format 4, from a newer urace"),
        (lambda path: path.write_bytes(path.read_bytes()[:9000]), "malformed"),
        (lambda path: run_sql(path, "UPDATE parts SET data = substr(data, 1, 50)"), "damaged"),
    ],
)
def test_a_file_that_is_no_sound_store_is_refused_untouched(kept, spoil, message):
    spoil(kept.path)
    before = kept.path.read_bytes()
    with pytest.raises(ValueError, match=message):
        night(ShadowRace(kept.path, champion="prod"), 15)
    assert kept.path.read_bytes() == before


def test_a_report_is_read_while_a_job_writes(kept):
    before, reader = kept.result(), ShadowRace(kept.path)
    with kept.transaction():
        after = night(kept, 15)
        assert ShadowRace(kept.path).result().to_dict() == before.to_dict()
        hurried = reader.result(now="2024-02-01")
        assert (hurried.periods, "another job" in hurried.notes[0]) == (before.periods, True)
    assert reader.result().to_dict() == after.to_dict() != before.to_dict()


def test_nothing_closes_on_rows_that_were_read_before_another_job_wrote(kept, monkeypatch):
    def another_job_writes(*_):
        ShadowRace(kept.path).add_labels([f"14-{row}" for row in range(12)], list("ny" * 6))

    with monkeypatch.context() as patch:
        patch.setattr(_closing, "refuse_far_now", another_job_writes)
        hurried = kept.result(now="2024-02-01")
    assert (hurried.periods, "another job" in hurried.notes[0]) == (10, True)
    assert kept.result(now="2024-02-01").periods == 12


def test_a_result_joins_the_labels_once(tmp_path, monkeypatch):
    shadow = ShadowRace(tmp_path / "s.db", champion="a", period=1, wait=0, unlabelled=0)
    shadow.add_scores(range(4), [0, 0, 1, 1], {"a": [0, 1, 0, 1], "b": [1, 0, 1, 0]})
    shadow.add_labels([1, 3, 9], [1, 1, 1])
    monkeypatch.setattr(_missing_labels, "_join", join := Mock(wraps=_missing_labels._join))
    result = shadow.result()
    assert (result.periods, join.call_count) == (1, 1)
    assert "1 label matched no row" in result.notes[0]


def test_a_transaction_is_kept_whole_or_not_at_all(kept):
    before = kept.result().to_dict()
    with pytest.raises(KeyboardInterrupt), kept.transaction():  # noqa: PT012
        night(kept, 15)
        raise KeyboardInterrupt
    assert kept.result().to_dict() == before


@pytest.mark.parametrize("goes_on", [False, True])
def test_an_error_that_is_caught_inside_a_transaction_still_undoes_it(kept, goes_on):
    before = kept.path.read_bytes()
    refusal = pytest.raises(ValueError, match=r"nothing of the block.*two different")
    with refusal, kept.transaction():
        kept.add_scores(["15-0"], "2024-01-15", {"prod": [1]})
        with suppress(ValueError):
            kept.add_labels(["13-0"], ["y"])
        if goes_on:
            kept.remove("old")
    assert kept.path.read_bytes() == before


@contextmanager
def read_only(folder):
    """Permissions do not bind root, so it acts as another user meanwhile."""
    user = os.geteuid()
    folder.chmod(0o555)
    os.seteuid(user or 65534)
    try:
        yield
    finally:
        os.seteuid(user)
        folder.chmod(0o755)


@pytest.mark.skipif(os.name != "posix", reason="It needs a folder's permissions.")
def test_a_store_in_a_read_only_folder_gives_a_report(kept):
    with TemporaryDirectory(prefix="a?b%20#") as folder:
        path = shutil.copy(SAVED, folder)
        expected = kept.result().to_dict()
        with read_only(Path(folder)):
            shadow = ShadowRace(path)
            result, hurried = shadow.result(), shadow.result(now="2024-02-01")
            with pytest.raises(ValueError, match="readonly"):
                shadow.promote("new")
        assert (result.to_dict(), hurried.periods) == (expected, 10)
        assert "read-only" in hurried.notes[0]
        assert Path(path).read_bytes() == SAVED.read_bytes()


def test_a_reader_that_can_take_no_lock_notices_a_writer(kept, monkeypatch):
    def summarise_while_a_job_writes(*arguments, summarise=_race.summarise):
        run_sql(kept.path, "CREATE TABLE more AS SELECT * FROM parts")
        return summarise(*arguments)

    monkeypatch.setattr(os, "access", lambda *_, **__: False)
    monkeypatch.setattr(_race, "summarise", summarise_while_a_job_writes)
    with pytest.raises(ValueError, match="Ask again"):
        kept.result()


def test_a_metric_of_ones_own_must_be_given_again(tmp_path):
    metric = urace.Metric(lambda y, p: abs(y - p), (0, 1), name="error")
    path = ShadowRace(tmp_path / "own.db", champion="prod", metric=metric).path
    assert ShadowRace(path, metric=metric).result().metric == "error"
    with pytest.raises(ValueError, match="give that metric= again"):
        ShadowRace(path)
    rated = ShadowRace(tmp_path / "b.db", champion="prod", metric=urace.Metric.partial_auc(0.1))
    assert ShadowRace(rated.path).result().metric == rated.result().metric
