"""What all the pictures share: axes, colours and safe labels."""

import re
import textwrap
from collections import Counter
from collections.abc import Sequence
from typing import Any

from urace._validation import require
from urace.display.words import visible

# Okabe and Ito's colours, which colour-blind readers can tell apart. A shape backs up each.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#000000")
DASHES = ("-", "--", "-.", (0, (1, 1)), (0, (5, 1)), (0, (3, 1, 1, 1, 1, 1)), (0, (2, 2)))
FAINT = "#C8C8C8"
GREY = "#8C8C8C"
LOOKS = {"best": (COLOURS[0], "*", 13), "alive": (COLOURS[1], "o", 6), "dropped": (GREY, "X", 7)}
LONGEST_NAME = 44
MOST_LANES = 120
_PART = re.compile(r"[^\s,;()/|]+[\s,;()/|]*|.", re.DOTALL)  # such as "max_depth=3, "


def new_axes(ax: Any, width: float, height: float) -> Any:
    """``ax``, or new axes of that size in inches."""
    if ax is None:
        pyplot = require("matplotlib.pyplot", "plot")
        _, ax = pyplot.subplots(figsize=(width, height), layout="constrained")
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def lanes(ax: Any, names: Sequence[str]) -> Any:
    """Axes with one horizontal lane for each name, the first on top."""
    ax = new_axes(ax, 9, 1.9 + len(names) * (0.26 if len(names) <= 30 else 0.17))
    labels = [literal(name) for name in short_names(names)]
    ax.set_yticks(range(len(names)), labels, fontsize=lane_font(names))
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    ax.grid(axis="x", color="#E6E6E6")
    ax.set_axisbelow(True)
    return ax


def lane_font(names: Sequence[Any]) -> float:
    """The size of type that fits a lane."""
    return 9.5 if len(names) <= 30 else 8


def literal(text: str) -> str:
    """Text that matplotlib will not read as mathematics."""
    return visible(text).replace("$", r"\$")


def short_names(names: Sequence[str], longest: int = LONGEST_NAME) -> list[str]:
    """Names that fit a margin and can still be told apart.

    Long ones lose the parts that all the long ones share, and then their middles. Any that then
    look alike are numbered, as they stand in the table.
    """
    parts = {name: _PART.findall(name) for name in names if len(name) > longest}
    shared = set.intersection(*map(set, parts.values())) if len(parts) > 1 else set()
    short = []
    for name in names:
        kept = "".join("…" if part in shared else part for part in parts.get(name, [name]))
        short.append(
            shorten(re.sub(r"[\s,;]*…[…\s,;]*", "…", kept) if name in parts else name, longest)
        )
    counts = Counter(short)
    return [f"{name} #{at}" if counts[name] > 1 else name for at, name in enumerate(short, 1)]


def shorten(name: str, longest: int = LONGEST_NAME) -> str:
    """One name, without its middle if it is too long."""
    if len(name) <= longest:
        return name
    return f"{name[: longest // 2 - 1]}…{name[-(longest // 2) :]}"


def margin(ax: Any, cells: Sequence[str]) -> None:
    """Write a figure to the right of each lane."""
    for lane, cell in enumerate(cells):
        ax.annotate(
            cell,
            (1, lane),
            xycoords=("axes fraction", "data"),
            xytext=(8, 0),
            textcoords="offset points",
            va="center",
            fontsize=lane_font(cells),
        )


def whole_numbers(ax: Any, marks: int = 7) -> None:
    """Mark the horizontal axis with counts."""
    ax.locator_params(axis="x", integer=True, nbins=marks + 1)
    ax.xaxis.set_major_formatter("{x:,.0f}")


def headline(ax: Any, text: str, width: int = 72) -> None:
    """Put the picture's message above it."""
    ax.set_title(textwrap.fill(literal(text), width), loc="left", fontsize=10.5)


def side_legend(ax: Any, lines: Sequence[Any], labels: Sequence[str], title: str) -> None:
    """Name some lines, to the right of the axes."""
    place = {"loc": "upper left", "bbox_to_anchor": (1.02, 1), "alignment": "left"}
    ax.legend(lines, map(literal, labels), title=title, frameon=False, fontsize=9, **place)


def key(ax: Any, labels: dict[str, str]) -> None:
    """A legend of the ``LOOKS`` that ``labels`` names, in a row under the axes."""
    from matplotlib.lines import Line2D
    from matplotlib.transforms import offset_copy

    marks = [
        Line2D([], [], color=colour, marker=marker, markersize=size, label=labels[look])
        for look, (colour, marker, size) in LOOKS.items()
        if look in labels
    ]
    ax.legend(
        handles=marks,
        ncols=len(marks),
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        bbox_transform=offset_copy(ax.transAxes, ax.figure, y=-32, units="points"),
        frameon=False,
        fontsize=9,
    )
