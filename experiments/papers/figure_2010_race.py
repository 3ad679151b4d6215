"""The 2010 paper's online race (its section 4.2) on banana, beside the same race by betting.

The learner is the paper's rank-1 least-squares ranker, on 40 Nyström features of its Gaussian
kernel. The table (Rätsch, Onoda and Müller, 2001) comes with river. Rows are drawn from it with
replacement, so they are independent and each snapshot's true AUC is known exactly.
"""

import matplotlib.pyplot as plt
import numpy as np
from river import datasets
from sklearn.kernel_approximation import Nystroem

import urace
from experiments._common import FIGURES, parser, print_table, sized
from urace.online import PairwiseLeastSquares, SnapshotRace

ROWS = sized(5300, 300)
RACES = (("bernstein", 2), ("bernstein", 20), ("betting", 20))
PANELS = {
    ("bernstein", 2): "The paper's race: (17), a snapshot every pair",
    ("betting", 20): "Rule betting, a snapshot every 20 rows",
}


def true_aucs(X, y, drawn):
    """The AUC on the whole table of f_1, f_2, …, by the rows that each had learned."""
    learner, aucs = PairwiseLeastSquares(pairs="arriving"), {}
    for stop in range(2, ROWS, 2):
        pair = drawn[stop - 2 : stop]
        learner.partial_fit(X[pair], y[pair])
        aucs[stop] = urace.auc(y, learner.decision_function(X), method="delong").estimate
    return aucs


def learned(name):
    return int(name.removeprefix("after "))


def draw(ax, title, result, truth):
    """Each snapshot's last interval beside its true AUC, and whether it was dropped."""
    entries = sorted((e for e in result.standings if e.rows), key=lambda e: learned(e.name))
    rows = [learned(entry.name) for entry in entries]
    ends = [entry.low for entry in entries], [entry.high for entry in entries]
    ax.fill_between(rows, *ends, color="#56B4E9", alpha=0.35, linewidth=0, label="last interval")
    ax.semilogx(list(truth), list(truth.values()), color="black", linewidth=1, label="true AUC")
    dropped = [learned(entry.name) for entry in entries if entry.status == "dropped"]
    ax.plot(dropped, [truth[t] for t in dropped], "x", color="#D55E00", label="dropped")
    leader = learned(result.leader)
    ax.plot(leader, truth[leader], "*", color="#0072B2", markersize=12, label="leader")
    ax.set(title=title, xlabel="rows that the snapshot had learned", ylim=(0.4, 1.01))


def summary(result, truth):
    aucs = {entry.name: truth[learned(entry.name)] for entry in result.standings}
    best = max(aucs, key=aucs.get)
    worst = min(aucs[name] for name in result.survivors)
    counts = len(aucs), len(aucs) - len(result.survivors), result.calls
    figures = (f"{auc:.3f}" for auc in (worst, aucs[result.leader], aucs[best]))
    return [*map("{:,}".format, counts), *figures, "yes" if best in result.survivors else "no"]


def main():
    parser(__doc__).parse_args()
    table = list(datasets.Bananas())
    X = np.array([list(x.values()) for x, _ in table])
    y = np.array([label for _, label in table])
    X = Nystroem(gamma=0.5, n_components=40, random_state=0).fit_transform(X)
    drawn = np.random.default_rng(0).integers(len(y), size=ROWS)
    truth = true_aucs(X, y, drawn)

    results = {}
    for rule, every in RACES:
        race = SnapshotRace(PairwiseLeastSquares(pairs="arriving"), every=every, rule=rule, n=ROWS)
        results[rule, every] = race.partial_fit(X[drawn], y[drawn]).result()
    header = ["rule", "every", "snapshots", "dropped", "scores", "worst survivor's AUC"]
    print_table(
        [*header, "leader's", "best's", "best kept"],
        ([*race, *summary(result, truth)] for race, result in results.items()),
    )

    figure, axes = plt.subplots(1, 2, figsize=(10, 4), layout="constrained", sharey=True)
    for ax, (race, title) in zip(axes, PANELS.items(), strict=True):
        draw(ax, title, results[race], truth)
    axes[0].set_ylabel("AUC")
    axes[1].legend(frameon=False, loc="lower center")
    figure.supxlabel("Data: Rätsch, Onoda and Müller, 2001", fontsize=8, x=0.01, ha="left")
    figure.savefig(FIGURES / "2010-race.png", dpi=110)


if __name__ == "__main__":
    main()
