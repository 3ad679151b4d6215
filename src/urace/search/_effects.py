"""The picture of each parameter's effect on the score."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from urace._validation import require
from urace.display import canvas, words as say
from urace.search._values import ABSENT, is_number, short_names, short_values


def draw_effects(
    settings: list[dict[str, Any]],
    gaps: Sequence[float],
    indices: Sequence[int],
    metric: str,
    axes: Any,
    greater_is_better: bool,
) -> list[Any]:
    """For each parameter, how far the settings with each value fell behind the pick.

    The pick is the first of ``settings``. ``gaps`` and ``indices`` are those of their standings.
    """
    headings = short_names(settings)
    if not headings:
        raise ValueError("This result has no parameter that varies, so there is no effect to draw.")
    if axes is None:
        across = min(len(headings), 4)
        down = -(-len(headings) // across)
        size = max(3 * across, 7.5), 0.8 + 3 * down
        figure = require("matplotlib.pyplot", "plot").figure(figsize=size, layout="constrained")
        axes = [figure.add_subplot(down, across, place + 1) for place in range(len(headings))]
        figure.suptitle(
            "Each dot is a setting that was tried. The line follows the best one at each value.",
            x=0.01,
            ha="left",
            fontsize=10.5,
        )
    axes = np.ravel(axes).tolist()
    if len(axes) != len(headings):
        raise ValueError(f"{len(headings)} parameters vary, but {len(axes)} axes were given.")
    scored = np.flatnonzero(np.isfinite(gaps)).tolist()
    heights = -np.array(gaps)[scored]
    for ax, (name, heading) in zip(axes, headings.items(), strict=True):
        values = [settings[at].get(name, ABSENT) for at in scored]
        _effect(canvas.new_axes(ax, 0, 0), values, heights, [indices[at] for at in scored])
        ax.set_xlabel(canvas.literal(heading))
        scale_gaps(ax, heights)
    axes[0].set_ylabel(gap_label(metric, axes[0], greater_is_better).replace(" (", "\n("))
    return list(axes)


def _effect(ax: Any, values: list[Any], gaps: np.ndarray, indices: list[int]) -> None:
    """One panel. The first of ``values`` is the pick's. Many numbers are taken in eight groups."""
    levels = {repr(value): value for value in values}
    ordered = sorted(levels.values(), key=lambda v: (0, v) if is_number(v) else (1, str(v)))
    if len(ordered) > 10 and all(map(is_number, ordered)):
        x = np.array(values, float)
        groups = np.array_split(np.argsort(x), 8)
        if x.min() > 0 and x.max() > 30 * x.min() and np.median(x) < x.max() / 4:
            ax.set_xscale("log")
    else:
        place = {repr(value): at for at, value in enumerate(ordered)}
        x = np.array([place[repr(value)] for value in values], float)
        groups = [np.flatnonzero(x == at) for at in range(len(ordered))]
        ticks = [canvas.literal(text) for text in short_values(ordered)]
        if len({*ticks}) < len(ticks):
            ticks = [f"as at index {indices[group[0]]}" for group in groups]
        slanted = {"rotation": 30, "ha": "right"} if sum(map(len, ticks)) > 24 else {}
        ax.set_xticks(range(len(ordered)), ticks, **slanted)
        ax.set_xlim(-0.4, len(ordered) - 0.6)
    best = [group[gaps[group].argmax()] for group in groups]
    ax.plot(x, gaps, "o", color=canvas.GREY, markersize=3.5, alpha=0.5)
    ax.plot(x[best], gaps[best], "-o", color=canvas.COLOURS[1], markersize=4)
    colour, marker, size = canvas.LOOKS["best"]
    ax.plot(x[:1], gaps[:1], marker, color=colour, markersize=size, clip_on=False)


def scale_gaps(ax: Any, gaps: np.ndarray) -> None:
    """Take a log scale where hopeless settings would squash the close ones, which matter."""
    sizes = np.abs(gaps[np.isfinite(gaps) & (gaps != 0)])
    if len(sizes) and sizes.max() > 20 * np.quantile(sizes, 0.25):
        ax.set_yscale("symlog", linthresh=10 ** math.ceil(math.log10(np.quantile(sizes, 0.25))))
        ax.yaxis.set_major_formatter("{x:g}")


def gap_label(metric: str, ax: Any, greater_is_better: bool) -> str:
    scale = " (log scale away from 0)" if ax.get_yscale() == "symlog" else ""
    mean = f"mean {say.metric_name(metric)}"
    gap = f"{mean} less the pick's" if greater_is_better else f"the pick's {mean} less each one's"
    return canvas.literal(gap + scale)
