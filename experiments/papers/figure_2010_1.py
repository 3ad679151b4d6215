"""Figure 1 of the 2010 paper: Hoeffding's bound (5) and Bernstein's (6) for the product kernel."""

import matplotlib.pyplot as plt
import numpy as np

from experiments._common import FIGURES, parser, print_table
from urace import bounds

VARIANCES = {
    "Uniform": lambda m: 3.0**-m - 4.0**-m,
    "Bernoulli(0.15)": lambda m: 0.15**m * (1 - 0.15**m),
}


def panel(ax, name, m):
    n = m * np.arange(1, 10_000 // m + 1)
    first, second = bounds.hoeffding(n, order=m), bounds.bernstein(VARIANCES[name](m), n, order=m)
    ax.axhspan(1, 10, color="0.92", label="says nothing")
    ax.loglog(n, first, "--", color="#D55E00", label="Hoeffding (5)")
    ax.loglog(n, second, color="#0072B2", label="Bernstein (6)")
    ax.set(title=f"{name}, m = {m}", xlabel="rows n", ylim=(1e-3, 5))
    return name, m, n[second < first][0], f"{first[-1]:.4f}", f"{second[-1]:.4f}"


def main():
    parser(__doc__).parse_args()
    figure, axes = plt.subplots(1, 4, figsize=(11, 3.1), sharey=True, layout="constrained")
    cases = [(name, m) for name in VARIANCES for m in (2, 10)]
    rows = [panel(ax, *case) for ax, case in zip(axes, cases, strict=True)]
    axes[0].set_ylabel("radius at δ = 0.05")
    axes[0].legend(loc="lower left", frameon=False)
    figure.savefig(FIGURES / "2010-figure-1.png", dpi=110)
    print_table(["rows", "m", "(6) is smaller from n", "(5) at 10,000", "(6) at 10,000"], rows)


if __name__ == "__main__":
    main()
