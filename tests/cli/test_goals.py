"""The flags for goals, and the exit codes of a gate."""

import json

import numpy as np
import polars as pl
import pytest
from log_files import promptfoo

import urace

LUCK = np.random.default_rng(0).random(1200)
RIGHT = {name: (rate > LUCK) * 1 for name, rate in [("old", 0.7), ("good", 0.8), ("bad", 0.55)]}
RIGHT["twin"] = np.r_[RIGHT["old"][:1100], RIGHT["old"][:1099:-1]]
PRICES = {"old": 1.0, "good": 5.0, "bad": 0.5, "twin": 2.0}


@pytest.fixture(autouse=True)
def _files(cli):
    pl.DataFrame(RIGHT).write_csv("items.csv")
    label = np.arange(1200) % 2
    guesses = {name: np.where(right, label, 1 - label) for name, right in RIGHT.items()}
    pl.DataFrame({"label": label, **guesses}).write_csv("rows.csv")


@pytest.mark.parametrize("race", ["items items.csv", "race rows.csv --metric accuracy"])
@pytest.mark.parametrize(
    ("flags", "code"),
    [
        ("--columns old,good", 0),
        ("--columns old,good,bad", 1),
        ("--columns old,good,twin", 3),
        ("--columns old,bad,twin", 1),
        ("--columns old,twin --margin -5e-2", 0),
        ("--columns old,good --margin 0.2", 1),
    ],
)
def test_a_gate_has_exit_codes(cli, race, flags, code):
    assert cli(f"{race} --gate old {flags}").code == code


def test_a_pass_on_rows_that_drift_leaves_the_gate_open(cli):
    label, rows = np.arange(1200) % 2, np.arange(1200)
    right = {"old": LUCK < 0.5, "new": np.where(rows < 300, 0.1, 0.99) > LUCK}
    guesses = {name: np.where(hit, label, 1 - label) for name, hit in right.items()}
    pl.DataFrame({"label": label, **guesses}).write_csv("drift.csv")
    line = "race drift.csv --metric accuracy --gate old --margin -0.45 --format json"
    assert cli(line).code == 0
    shown = cli(f"{line} --keep-order")
    assert (shown.code, json.loads(shown.out)["decisions"]) == (3, {"new": "open"})


def test_top(cli):
    expected = urace.race_items(None, RIGHT, goal=urace.Top(3)).to_dict()
    assert cli("items items.csv --top 3 --require-winner --json").json == expected
    assert cli("items items.csv --top 2 --require-winner").code == 1


def test_the_cheapest_by_typed_prices_or_a_column(cli):
    expected = urace.race_items(None, RIGHT, goal=urace.Cheapest(PRICES, within=0.18)).to_dict()
    assert expected["winner"] == "old"
    typed = ",".join(f"{name}={price}" for name, price in PRICES.items())
    assert cli(f"items items.csv --cheapest-within 0.18 --cost {typed} --json").json == expected
    rows = [
        pl.DataFrame({"item": range(1200), "model": name, "right": right}).with_columns(
            usd=PRICES[name] * (pl.col("item") % 2 + 0.5)
        )
        for name, right in RIGHT.items()
    ]
    pl.concat(rows).write_csv("long.csv")
    line = "items long.csv --long item,model,right --cheapest-within 0.18 --cost usd --json"
    assert cli(line).json == expected


def test_the_cheapest_by_a_logs_own_costs(cli, tmp_path):
    log = promptfoo({(name, "p"): RIGHT[name][:400].tolist() for name in ("old", "good")})
    (tmp_path / "log.json").write_text(json.dumps(log))
    assert cli("items log.json --cheapest-within 0.3 --json").json["winner"] == "[old] p"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--top 2 --gate old", "give one of them"),
        ("--margin 0.1", "--margin needs --gate"),
        ("--cost old", "--cost needs --cheapest-within"),
        ("--gate olde", "Did you mean 'old'"),
        ("--gate old --require-winner", "exit codes of its own"),
        ("--cheapest-within 0.1", "no cost is known for 'old'"),
        ("--cheapest-within 0.1 --cost old=1", "no cost is known for 'good'"),
        ("--cheapest-within 0.1 --cost old=cheap", "prices are written as"),
        ("--cheapest-within 0.1 --cost twin", "needs long form"),
    ],
)
def test_bad_input(cli, flags, message):
    code, out, err = cli(f"items items.csv {flags}")
    assert (code, out) == (2, "")
    assert message in err.splitlines()[-1]
