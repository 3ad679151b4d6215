"""Figure 1 of the 2013 paper: bounds on the mean hinge risk of Pegasos, beside the true risk.

Each of 20 runs takes one pass over 200,000 uniform points of [-1, 1]², labelled by a random line
through the origin. The true risk is an integral over the square.
"""

import math

import matplotlib.pyplot as plt
import numpy as np
from matplotlib import ticker

from experiments._common import FIGURES, parser, print_table, sized
from urace.online import Pegasos, RiskMonitor

ROWS, RUNS, NORM = sized(200_000, 2000), sized(20, 2), math.sqrt(2)
CHECKS = np.unique([*np.geomspace(10, ROWS, 50).round().astype(int), 1000])
CURVES = {
    "cesa_bianchi_gentile": ("Cesa-Bianchi and Gentile (21)", "#D55E00", "--"),
    "corrected": ("(24) corrected, not proved", "#CC79A7", "-."),
    "printed": ("(24) as printed, not proved", "#0072B2", "-."),
    "proved": ("proved, at all n at once", "#009E73", "-"),
}


def true_risks(path, normal, nodes=64):
    """Each hypothesis's hinge risk: exact along each ray, by Gauss's rule over the angle."""
    points, weights = np.polynomial.legendre.leggauss(nodes)
    angles = math.atan2(normal[1], normal[0]) + points * math.pi / 2  # the positive half
    rays = np.array([np.cos(angles), np.sin(angles)])
    edge = 1 / np.abs(rays).max(axis=0)
    risks = []
    for part in np.array_split(path, len(path) // 500 + 1):
        slope = part @ rays
        end = 1 / np.maximum(slope, 1 / edge)  # where the loss or the square ends
        risks.append(end * end * (1 / 2 - slope * end / 3) @ weights)
    return np.concatenate(risks) * math.pi / 4


def run(alpha, seed):
    """Each bound at each check, and last the true mean risk."""
    rng = np.random.default_rng(seed)
    X, normal = rng.uniform(-1, 1, (ROWS, 2)), rng.uniform(-1, 1, 2)
    y = np.where(X @ normal > 0, 1, -1)
    path = Pegasos(alpha=alpha, max_norm=NORM, keep_path=True).partial_fit(X, y).coef_path_
    loss, previous = (
        np.split(np.maximum(0, 1 - y * (w * X).sum(axis=1)), CHECKS[:-1])
        for w in (path, np.roll(path, 1, axis=0))
    )
    curves = []
    for method in CURVES:
        monitor = RiskMonitor(method=method, bounds=(0, 1 + NORM / math.sqrt(alpha)))
        curves.append([monitor.update(*batch).upper for batch in zip(loss, previous, strict=True)])
    return [*curves, true_risks(path, normal).cumsum()[CHECKS - 1] / CHECKS]


def main():
    parser(__doc__).parse_args()
    figure, axes = plt.subplots(2, 2, figsize=(10, 7), sharex=True, layout="constrained")
    rows = []
    for ax, alpha in zip(axes.flat, (0.0001, 0.001, 0.01, 0.1), strict=True):
        runs = np.array([run(alpha, seed) for seed in range(RUNS)])
        means = runs.mean(axis=0)
        for (label, colour, line), curve in zip(CURVES.values(), means, strict=False):
            ax.loglog(CHECKS, curve, line, color=colour, label=label)
        ax.loglog(CHECKS, means[-1], ":", color="black", label="true mean risk")
        ax.yaxis.set_major_locator(ticker.LogLocator(subs=(1, 3)))
        ax.yaxis.set_major_formatter("{x:g}")
        ax.yaxis.set_minor_formatter("")
        ax.set_title(f"λ = {alpha:g}, C = {1 + NORM / math.sqrt(alpha):.3g}")
        for n in (10, 1000, ROWS):
            at = np.searchsorted(CHECKS, n)
            failures = (runs[:, :-1, at] < runs[:, -1:, at]).sum()
            rows.append([alpha, f"{n:,}", *(f"{value:.3f}" for value in means[:, at]), failures])
    figure.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=3)
    figure.supxlabel("steps n")
    figure.supylabel(f"mean hinge risk, cut at C (δ = 0.05, mean of {RUNS} runs)")
    figure.savefig(FIGURES / "2013-figure-1.png", dpi=100)
    print_table(["λ", "n", *CURVES, "true risk", "bounds that failed"], rows)


if __name__ == "__main__":
    main()
