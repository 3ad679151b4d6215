"""ROC curves."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from urace.display import canvas, words as say
from urace.samples._result import AUCResult

_GRID = 2000  # points of a curve that are drawn, at most


def roc_curves(
    y: Any, candidates: Mapping[str, np.ndarray], results: Mapping[str, AUCResult], ax: Any = None
) -> Any:
    """The best few curves, each in a colour and a dash of its own, over the rest in grey."""
    ax = canvas.new_axes(ax, 9.5, 5.6)
    ax.plot([0, 1], [0, 1], color="black", linewidth=0.6, linestyle=":")
    names = sorted(candidates, key=lambda name: -results[name].estimate)
    named, rest = names[: len(canvas.COLOURS)], names[len(canvas.COLOURS) :]
    lines: list[Any] = []
    labels = []
    styles = zip(named, canvas.short_names(names), canvas.COLOURS, canvas.DASHES, strict=False)
    for name, short, colour, dash in styles:
        curve = roc_points(y, candidates[name])
        lines += ax.plot(*curve, color=colour, linestyle=dash, zorder=20 - len(lines))
        labels.append(f"{say.number(results[name].estimate)}  {short}")
    for name in rest:
        grey = ax.plot(*roc_points(y, candidates[name]), color=canvas.FAINT, linewidth=0.6)
    if rest:
        lines += grey
        labels.append(f"{len(rest):,} more")
    ax.set(xlim=(-0.01, 1), ylim=(0, 1.01), aspect="equal", anchor="W")
    ax.set_xlabel("false positive rate (1 − specificity)")
    ax.set_ylabel("true positive rate (sensitivity)")
    canvas.side_legend(ax, lines, labels, "AUC")
    canvas.headline(ax, f"ROC curves on {say.counted(len(y), 'row')}")
    return ax


def roc_points(y: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """False and true positive rates at each distinct score, thinned to what can be seen.

    scikit-learn's ``roc_curve`` refuses infinite scores, which urace takes.
    """
    cuts = np.unique(scores)[::-1]
    false, true = (
        np.r_[0, 1 - np.sort(side).searchsorted(cuts) / len(side)]
        for side in (scores[~y], scores[y])
    )
    cells = np.floor((false + true) * _GRID)
    moves = cells[1:] != cells[:-1]
    shown = np.r_[True, moves] | np.r_[moves, True]
    return false[shown], true[shown]
