"""`auc` and `compare` by DeLong's method, beside R's pROC on the aSAH table (Turck et al., 2010).

Exits with an error if any figure differs by more than 1e-9.
"""

import json
import math

import polars as pl

import urace
from experiments._common import parser, print_table

TOLERANCE = 1e-9


def figures(table, reference):
    """(scores, figure, ours, pROC's) for every figure of the reference."""
    y = table[reference["label_column"]]
    options = {"method": "delong", "pos_label": reference["positive"]}
    singles = {name: urace.auc(y, table[name], **options) for name in reference["single"]}
    for name, ours in singles.items():
        theirs = reference["single"][name]
        yield name, "AUC", ours.estimate, theirs["auc"]
        yield name, "variance", ours.variance, theirs["delong_variance"]
        yield name, "low", ours.low, theirs["ci95"][0]
        yield name, "high", ours.high, theirs["ci95"][1]
    for theirs in reference["paired"]:
        a, b = theirs["a"], theirs["b"]
        name, ours = f"{a} − {b}", urace.compare(y, table[a], table[b], **options)
        covariance = (singles[a].variance + singles[b].variance - ours.variance) / 2
        yield name, "difference", ours.difference, theirs["auc_difference"]
        yield name, "covariance", covariance, theirs["delong_covariance"]
        yield name, "z", ours.difference / math.sqrt(ours.variance), theirs["z"]
        yield name, "p-value", ours.p_value, theirs["p_two_sided"]
        yield name, "low", ours.low, theirs["difference_ci95"][0]
        yield name, "high", ours.high, theirs["difference_ci95"][1]


def main():
    folder = parser(__doc__, data=True).parse_args().data / "saved"
    reference = json.loads((folder / "aSAH.reference.json").read_text(encoding="utf-8"))
    rows = list(figures(pl.read_csv(folder / "aSAH.csv"), reference))
    errors = [abs(ours - theirs) for *_, ours, theirs in rows]
    print_table(
        ("scores", "figure", "urace", f"pROC {reference['pROC_version']}", "difference"),
        (
            (name, figure, f"{ours:.12f}", f"{theirs:.12f}", f"{error:.0e}")
            for (name, figure, ours, theirs), error in zip(rows, errors, strict=True)
        ),
    )
    if not all(error <= TOLERANCE for error in errors):
        raise SystemExit(f"A figure differs by more than {TOLERANCE:g}.")
    print(f"All {len(rows)} figures agree to {max(errors):.0e}.")


if __name__ == "__main__":
    main()
