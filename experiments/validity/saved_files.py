"""Three files as their owners saved them, through `urace rank`, beside a reading by hand.

Each is run with no flag, and then with each flag that the refusal asks for. The answer is checked
against pandas, told the file's quirks, and scikit-learn's `roc_auc_score`.
"""

import contextlib
import io
import json
from pathlib import Path

import pandas as pd
from sklearn.metrics import roc_auc_score

from experiments._common import parser, print_table
from urace.cli import main


def asah(path: Path) -> tuple[pd.Series, pd.DataFrame]:
    table = pd.read_csv(path)
    return table["outcome"] == "Poor", table.drop(columns=["outcome", "gender"])


def decimal_comma(path: Path) -> tuple[pd.Series, pd.DataFrame]:
    table = pd.read_csv(path, decimal=",")
    return table.pop("hospital_death"), table


def forecast(path: Path) -> tuple[pd.Series, pd.DataFrame]:
    table = pd.read_csv(path)
    scores = table.pivot(index="race", columns="version", values="Democrat_WinProbability")
    return table.groupby("race")["Democrat_Won"].first(), scores


FILES = {
    "aSAH.csv": (asah, [("--positive", "Poor")]),
    "decimal_comma_roc_data.csv": (decimal_comma, [("--label", "hospital_death")]),
    "forecast_2018_long.csv": (
        forecast,
        [("--label", "Democrat_Won"), ("--long", "race,version,Democrat_WinProbability")],
    ),
}


def rank(*arguments: str) -> tuple[int, str, str]:
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        code = main(["rank", *arguments, "--json"])
    return code, out.getvalue(), err.getvalue()


def check(path: Path) -> list[object]:
    by_hand, flags = FILES[path.name]
    given: list[str] = []
    for flag, value in flags:
        code, _, message = rank(str(path), *given)
        if code != 2 or flag not in message:
            raise SystemExit(f"{path.name}: expected a refusal that asks for {flag}: {message}")
        given += [flag, value]
    code, out, message = rank(str(path), *given)
    if code:
        raise SystemExit(message)
    result = json.loads(out)
    found = {place["name"]: place["estimate"] for place in result["standings"]}
    y, scores = by_hand(path)
    if set(found) != set(scores) or result["rows"] != len(y):
        raise SystemExit(f"{path.name}: read {list(found)} on {result['rows']} rows")
    error = max(abs(found[name] - roc_auc_score(y, scores[name])) for name in scores)
    leader = f"{result['leader']}, {found[result['leader']]:.4f}"
    size = f"{result['rows']:,} × {len(found)}"
    return [f"`{path.name}`", f"`{' '.join(given)}`", size, leader, f"{error:.0e}"]


if __name__ == "__main__":
    folder = parser(__doc__, data=True).parse_args().data / "saved"
    print_table(
        ["file", "flags that it asked for", "rows × candidates", "leader, AUC", "largest error"],
        (check(folder / name) for name in FILES),
    )
