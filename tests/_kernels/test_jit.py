"""The first call: what it compiles, where that is kept, and what it says."""

import os
import runpy
import subprocess
import sys

import numba
import pytest

KERNEL = """
from urace._kernels.jit import kernel

@kernel
def double(x):
    return 2 * x

print(double(21), sum(double.stats.cache_hits.values()))
"""


def start(folder, script, **variables):
    if not (file := folder / "script.py").exists():  # a new date would void the cache
        file.write_text(script)
    environment = {k: v for k, v in os.environ.items() if k != "NUMBA_CACHE_DIR"}
    return subprocess.Popen(
        [sys.executable, "script.py"],
        cwd=folder,
        env=environment | {name: str(value) for name, value in variables.items()},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def test_it_works_where_no_cache_can_be_written(tmp_path):
    blocked = tmp_path / "__pycache__"
    blocked.touch()  # a file where a folder is needed stops even the superuser
    first = start(tmp_path, KERNEL, HOME=blocked, XDG_CACHE_HOME=blocked)
    assert first.communicate() == ("42 0\n", "")
    assert not list(tmp_path.rglob("*.nbi"))


def test_processes_started_at_once_leave_a_cache_that_works(tmp_path):
    for process in [start(tmp_path, KERNEL) for _ in range(3)]:
        assert process.communicate()[0].startswith("42 ")
    assert start(tmp_path, KERNEL).communicate()[0] == "42 1\n"


def test_a_call_compiles_only_what_it_needs_and_says_so_once(tmp_path):
    script = """
import urace, urace._kernels.jit
urace._kernels.jit._PATIENCE_SECONDS = 0
urace.race_items(None, {"a": [1] * 50, "b": [0] * 50})
"""
    cache = tmp_path / "cache"
    assert start(tmp_path, script, NUMBA_CACHE_DIR=cache).communicate()[1].count("compiling") == 1
    assert {file.name.partition(".")[0] for file in cache.rglob("*.nbi")} == {"betting"}
    assert start(tmp_path, script, NUMBA_CACHE_DIR=cache).communicate()[1] == ""


@pytest.mark.parametrize(("kind", "kept"), [("nbi", 0), ("nbc", 0), ("nbc", 100)])
def test_a_damaged_cache_is_replaced(tmp_path, monkeypatch, kind, kept):
    def answer_and_hits():
        double = runpy.run_path(str(tmp_path / "script.py"), run_name=__name__)["double"]
        return double(21), sum(double.stats.cache_hits.values())

    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    (tmp_path / "script.py").write_text(KERNEL)
    answer_and_hits()
    (file,) = tmp_path.rglob(f"*.{kind}")
    file.write_bytes(file.read_bytes()[:kept])
    assert [answer_and_hits(), answer_and_hits()] == [(42, 0), (42, 1)]


@pytest.mark.parametrize("room", [0, 2000])
def test_it_works_on_a_full_disk_and_never_runs_older_code(tmp_path, room):
    pytest.importorskip("resource")
    start(tmp_path, KERNEL).communicate()
    limit = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({room}, {room}))"
    (tmp_path / "script.py").write_text(limit + KERNEL.replace("2 * x", "3 * x"))
    for _ in range(1 + bool(room)):  # with room for the index alone, it would name the old code
        assert start(tmp_path, None).communicate() == ("63 0\n", "")
