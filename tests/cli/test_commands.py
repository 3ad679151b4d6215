"""Each command gives what the function behind it gives, and each flag reaches that function."""

import csv
import errno
import io
import json
import sys

import numpy as np
import polars as pl
import pytest

import urace

RNG = np.random.default_rng(0)
Y = RNG.random(1500) < 0.4
NOISE = RNG.normal(size=1500)
SCORES = {
    name: 1 / (1 + np.exp(-skill * (Y - 0.5) - NOISE - 0.4 * RNG.normal(size=1500)))
    for name, skill in [("weak", 0.3), ("strong", 2.0), ("fair", 1.0)]
}
DAYS = RNG.permutation(1500) // 15


@pytest.fixture
def run(cli):
    pl.DataFrame({"label": Y, **SCORES}).write_csv("scores.csv")
    return cli


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("", {}),
        ("--rule bernstein", {"rule": "bernstein"}),
        ("--rule hoeffding", {"rule": "hoeffding"}),
        ("--delta 0.2 --seed 4", {"delta": 0.2, "random_state": 4}),
        ("--tolerance 0.05 --keep-order", {"tolerance": 0.05, "shuffle": False}),
        ("--metric AUC", {}),
        ("--metric accuracy", {"metric": "accuracy"}),
        ("--metric brier", {"metric": "brier"}),
        ("--metric log_loss", {"metric": "log_loss"}),
    ],
)
def test_race(run, flags, options):
    expected = urace.run_race(Y, SCORES, **options).to_dict()
    assert run(f"race scores.csv --json {flags}").json == expected


def test_race_over_groups(run):
    pl.DataFrame({"day": DAYS, "label": Y, **SCORES}).write_parquet("days.parquet")
    answer = run("race days.parquet --group day --json").json
    assert answer == urace.run_race(Y, SCORES, groups=DAYS).to_dict()
    assert answer["groups"]


def test_dependent_rows_are_warned_of_once(run):
    swap = np.arange(1500) // 100 % 2 == 0
    good, bad = SCORES["strong"], SCORES["weak"]
    columns = {"label": Y, "a": np.where(swap, good, bad), "b": np.where(swap, bad, good)}
    pl.DataFrame(columns).write_csv("days.csv")
    assert run("race days.csv --json").err.count("--group") == 1
    shown = run("race days.csv")
    assert (shown.out + shown.err).count("--group") == 1


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("", {}),
        ("--baseline Fair --delta 0.1", {"baseline": "fair", "delta": 0.1}),
        ("--method delong", {"method": "delong"}),
        ("--metric brier", {"metric": "brier"}),
    ],
)
def test_rank(run, flags, options):
    assert run(f"rank scores.csv --json {flags}").json == urace.rank(Y, SCORES, **options).to_dict()


@pytest.mark.parametrize("method", ["betting", "delong", "bernstein", "hoeffding"])
def test_auc(run, method):
    expected = {name: urace.auc(Y, s, method=method).to_dict() for name, s in SCORES.items()}
    assert run(f"auc scores.csv --json --method {method}").json == expected


def test_compare(run):
    expected = urace.compare(Y, SCORES["fair"], SCORES["weak"])
    assert run("compare scores.csv fair weak --json").json == expected.to_dict()
    assert "'fair' is better" in run("compare scores.csv weak fair").out


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("--scope this_set", {"scope": "this_set"}),
        ("--lower-is-better --bounds -1,2", {"greater_is_better": False, "bounds": (-1, 2)}),
        ("--rule rejects --budget 300", {"rule": "rejects", "budget": 300}),
    ],
)
def test_items(run, flags, options):
    table = {name: (column > 0.5) == Y for name, column in SCORES.items()}
    pl.DataFrame(table).write_csv("items.csv")
    expected = urace.race_items(None, table, **options).to_dict()
    assert run(f"items items.csv --json {flags}").json == expected


def test_demo(run):
    shown = run("demo --json")
    assert len(shown.json["standings"]) == 20
    assert shown.json["work"] < 0.5
    assert "warning" not in shown.err


@pytest.mark.parametrize("command", ["rank scores.csv", "auc scores.csv"])
def test_tables_for_eyes_show_delong_marked_approximate(run, command):
    heading = run(command).out.splitlines()[2]
    assert "95% interval" in heading
    assert "DeLong" in heading
    assert "(approx.)" in heading
    assert "95%" not in run(f"{command} --method delong").out.splitlines()[2]


COMMANDS = ["race scores.csv", "rank scores.csv", "auc scores.csv", "compare scores.csv weak fair"]


@pytest.mark.parametrize("command", COMMANDS)
def test_every_format_and_a_picture(run, tmp_path, command):
    records = list(csv.DictReader(io.StringIO(run(f"{command} --format csv").out)))
    assert all(float(record["low"]) < float(record["high"]) for record in records)
    assert len(records) == (1 if "compare" in command else 3)
    assert "| --: |" in run(f"{command} --format markdown").out
    assert run(f"{command} --format latex").out.startswith(r"\begin{table}")
    shown = run(f"{command} --plot picture.svg")
    assert "weak" in (tmp_path / "picture.svg").read_text(encoding="utf-8")
    assert "Label 'label'" in shown.err
    assert "Label 'label'" not in shown.out


def test_no_winner_is_an_answer_unless_one_is_required(run):
    pl.DataFrame({"label": Y, "a": SCORES["fair"], "b": SCORES["fair"]}).write_csv("copies.csv")
    for command in ("race", "rank"):
        shown = run(f"{command} copies.csv")
        assert (shown.code, "No winner" in shown.out, "are copies" in shown.err) == (0, True, True)
        assert run(f"{command} copies.csv --require-winner").code == 1
        assert run(f"{command} scores.csv --require-winner").code == 0


def test_a_reversed_score_is_remarked_on_and_never_flipped(run, tmp_path):
    (tmp_path / "four.csv").write_text("y,s\n0,.8\n0,.35\n1,.4\n1,.1\n")
    shown = run("auc four.csv --json")
    assert shown.json["s"]["estimate"] == 0.25
    assert "seems reversed" in shown.err
    assert run("auc four.csv --json --lower-is-positive s").json["s"]["estimate"] == 0.75


def test_an_undefined_figure_is_null(run, tmp_path):
    (tmp_path / "lone.csv").write_text("y,s\n0,-inf\n0,.4\n1,inf\n")
    assert run("auc lone.csv --json").json["s"]["variance"] is None


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("race absent.csv", "absent.csv: it cannot be read"),
        ("race scores.csv --label outcome", "scores.csv: there is no column 'outcome'"),
        ("race scores.csv --delta 5", "--delta: must be between 0 and 1"),
        ("race scores.csv --tolerance nan", "--tolerance: must be"),
        ("race scores.csv --seed 1.5", "--seed: must be a whole number"),
        ("race scores.csv --long a,b", "must name three columns"),
        ("race scores.csv --encoding klingon", "no text encoding"),
        ("race scores.csv --rule bernstein --metric brier", "bernstein"),
        ("race scores.csv --json --format csv", "not allowed with"),
        ("race scores.csv --plot picture.doc", "must end in .png"),
        ("race scores.csv --plot nowhere/picture.png", "there is no folder"),
        ("rank scores.csv --baseline strnog", "Did you mean 'strong'"),
        ("rank scores.csv --method delong --metric brier", "delong"),
        ("compare scores.csv weak WEAK", "two different columns"),
        ("items scores.csv --bounds 3,1", "must be LOW,HIGH"),
        ("items scores.csv --rule rejects", "budget"),
    ],
)
def test_bad_input_exits_with_2_and_one_message(run, line, message):
    code, out, err = run(line)
    assert (code, out, err.count("error:")) == (2, "", 1)
    assert message in err.splitlines()[-1]


def test_a_missing_extra_says_what_to_install_before_any_work(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    code, _, err = run("race scores.csv --plot picture.png")
    assert code == 2
    assert '".[plot]"' in err
    assert "Label" not in err


def test_ctrl_c_in_a_race_gives_the_result_so_far(run, monkeypatch):
    def press_ctrl_c(bar, done, survivors=None):
        if survivors is not None:
            raise KeyboardInterrupt

    monkeypatch.setattr("urace.display._progress.ProgressBar.update", press_ctrl_c)
    code, out, _ = run("race scores.csv --json")
    assert (code, json.loads(out)["stopped"]) == (130, "interrupted")


def test_ctrl_c_elsewhere_leaves_no_traceback(run, monkeypatch):
    def press_ctrl_c(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr("urace.display._progress.ProgressBar.update", press_ctrl_c)
    assert run("rank scores.csv") == (130, "", "urace: interrupted\n")


def test_version_and_help(run):
    assert run("--version") == (0, f"urace {urace.__version__}\n", "")
    assert run("") == run("--help")
    for command in ("race", "rank", "auc", "compare", "items", "demo"):
        assert run(f"{command} --help").out.startswith(f"usage: urace {command}")


@pytest.mark.parametrize("no_color", [False, True])
def test_a_terminal_gets_colour_unless_it_is_refused(run, monkeypatch, no_color):
    for name in ("NO_COLOR", "FORCE_COLOR", "TTY_COMPATIBLE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("TERM", "xterm")
    if no_color:
        monkeypatch.setenv("NO_COLOR", "1")
    pl.DataFrame({"label": Y, "[red]:cat:[/]": SCORES["strong"], **SCORES}).write_csv("odd.csv")
    assert "\x1b" not in run("race odd.csv --ignore strong").out
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    out = run("race odd.csv --ignore strong").out
    assert ("\x1b" in out) != no_color
    assert "[red]:cat:[/]" in out


def test_a_separator_that_is_given_overrules_the_guess(run):
    pl.DataFrame({"label": Y, **SCORES}).write_csv("colons.csv", separator=":")
    assert run("auc colons.csv").code == 2
    assert run("auc colons.csv --separator : --json").json == run("auc scores.csv --json").json
    assert run("auc scores.csv --separator tab").code == 2
    assert "one character" in run("auc scores.csv --separator ::").err


def test_a_closed_pipe_as_windows_reports_it(run, monkeypatch):
    class Closed(io.StringIO):
        def write(self, text):
            raise OSError(errno.EINVAL, "Invalid argument")

    monkeypatch.setattr(sys, "stdout", Closed())
    assert run("auc scores.csv").code == 141
