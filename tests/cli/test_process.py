"""What only a real process shows: its imports, its pipes and its encodings."""

import os
import subprocess
import sys

COMMAND = [sys.executable, "-m", "urace"]
TABLE = "y,模型\n0,.1\n0,.5\n1,.5\n1,.9\n".encode()


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "urace", "--help"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    packages = {line.rpartition("|")[2].strip().partition(".")[0] for line in imports.splitlines()}
    assert "argparse" in packages
    assert not packages & {"numba", "sklearn", "numpy", "polars", "scipy"}


def test_a_pipe_in_and_an_ascii_console_out():
    environment = {**os.environ, "PYTHONIOENCODING": "ascii"}
    command = [*COMMAND, "auc", "-", "--format", "csv"]
    done = subprocess.run(command, input=TABLE, capture_output=True, env=environment, check=True)
    assert "\n模型,0.875," in done.stdout.decode()
    assert b"\r" not in done.stderr.replace(b"\r\n", b"")  # no progress line


def test_a_closed_pipe_ends_quietly():
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([*COMMAND, "auc", "-"], **pipes) as process:
        process.stdout.close()
        process.stdin.write(TABLE)
        process.stdin.close()
        errors = process.stderr.read()
    assert process.returncode == 141
    assert b"Error" not in errors


def test_reading_a_table_does_not_load_scipy_stats():
    code = "import sys, urace.tables; sys.exit('scipy.stats' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
