"""The standings, the verdict and the picture of a search over folds."""

import math
import textwrap
from collections import Counter
from collections.abc import Sequence
from os.path import commonprefix
from typing import Any

import numpy as np

from urace._validation import require
from urace.display import View, canvas, draw, view, words as say
from urace.search._result import SearchResult, SearchStanding, is_number, value_text

MOST_ROWS = 12
LONGEST_VALUE = 32
_LOOKS = {"best": "best", "finished": "alive"}
_ABSENT = "–"  # of a parameter that a setting lacks


@view.register
def _view(result: SearchResult) -> View:
    metric = say.metric_name(result.metric)
    shown = [entry for entry in result.standings[:MOST_ROWS] if entry.n_folds]
    places = say.decimals(entry.estimate for entry in shown[:1])
    labels = _labels(result, shown)
    columns = labels | {
        "status": [entry.status for entry in shown],
        f"mean {metric}": [say.number(entry.estimate, places) for entry in shown],
        "behind by": [""] + [say.number(entry.gap, places) for entry in shown[1:]],
        "folds": [f"{entry.n_folds:,}" for entry in shown],
    }
    title = (
        f"Search of {say.counted(len(result.standings), 'setting')} by {metric} "
        f"over {say.counted(result.n_splits, 'fold')}"
    )
    details = []
    if rest := Counter(entry.status for entry in result.standings[len(shown) :]):
        counts = ", ".join(f"{count:,} {status}" for status, count in rest.items())
        details.append(f"Not shown: {counts}. to_frame() has them all.")
    details.append(_work(result))
    if any(entry.n_folds < result.n_splits for entry in shown):
        details.append(
            "A setting that left early has the mean of its own folds only, and 'behind by' "
            "compares it with the best on those same folds."
        )
    details += [f"Note: {note}" for note in result.notes]
    statuses = [{"best": "winner", "finished": ""}.get(e.status, "dropped") for e in shown]
    return View(title, columns, [*labels, "status"], _verdict(result), details, statuses)


def _headings(result: SearchResult) -> dict[str, str]:
    """Each parameter that varies, and its name without a prefix such as "model__", if clear."""
    settings = [dict(entry._params) for entry in result.standings]
    names = dict.fromkeys(name for setting in settings for name in setting)
    varying = [name for name in names if len({repr(s.get(name, _ABSENT)) for s in settings}) > 1]
    short = [name.rpartition("__")[2] for name in varying]
    taken = Counter([*short, "status", "folds", "index"])
    return {
        name: end if taken[end] == 1 else f"{name} " if name == end else name
        for name, end in zip(varying, short, strict=True)
    }


def _labels(result: SearchResult, entries: Sequence[SearchStanding]) -> dict[str, list[str]]:
    """A column of values for each parameter that varies; without any, one of the names.

    Where rows read alike, or show only where values differ, they get their ``cv_results_`` index.
    """
    settings = [dict(entry._params) for entry in entries]
    columns = {
        heading: _short([setting.get(name, _ABSENT) for setting in settings])
        for name, heading in _headings(result).items()
    } or {"setting": [entry.name for entry in entries]}
    rows = {*zip(*columns.values(), strict=True)}
    if len(rows) < len(entries) or any(cell.startswith("…") for row in rows for cell in row):
        columns["index"] = [str(entry.index) for entry in entries]
    return columns


def _short(values: Sequence[Any]) -> list[str]:
    """Each value in few characters. Those that would read alike show where they differ."""
    cells = {str(value): canvas.shorten(value_text(value), LONGEST_VALUE) for value in values}
    if len({*cells.values()}) < len(cells):
        cells = {text: _difference(text, cells.keys() - {text}) for text in cells}
    return [cells[str(value)] for value in values]


def _difference(text: str, others: set[str]) -> str:
    """The part of a long text in which it departs from the most similar of the others."""
    at = max(len(commonprefix([text, other])) for other in others)  # noqa: RUF071
    start = max(min(at - LONGEST_VALUE // 2, len(text) - LONGEST_VALUE), 0)
    end = start + LONGEST_VALUE
    return "…" * (start > 0) + text[start:end] + "…" * (end < len(text))


def _pick(result: SearchResult) -> str:
    """The leader by the parameters that vary."""
    headings, params = _headings(result), result.standings[0]._params
    parts = [f"{headings[n].strip()}={value_text(value)}" for n, value in params if n in headings]
    return ", ".join(parts) or result.leader


def _work(result: SearchResult) -> str:
    """What was run and, if the search got to its end, what that saved."""
    text = f"It ran {result.fits:,} of {result.fits + result.fits_saved:,} fits"
    if result.fits_saved and result.stopped == "done":
        text += f", which saved {say.share(1 - result.work)} of them"
    text += "."
    if result.fits_shared:
        text += f" It read {result.fits_shared:,} from a fit with more rounds."
    if result.fits_replayed:
        new = result.fits - result.fits_replayed
        text += f" {result.fits_replayed:,} came from the journal, and {new:,} were new."
    if result.stopped == "done" and result.seconds_saved > 0:
        whole = result.seconds + result.seconds_saved
        text += (
            f" The fits took {say.duration(result.seconds)}, where an exhaustive search would take "
            f"about {say.duration(whole)}."
        )
    return text


def _verdict(result: SearchResult) -> str:
    leader, statuses = say.quoted(_pick(result)), {entry.status for entry in result.standings}
    tried = f"{result.tried:,} of {len(result.standings):,} settings tried"
    if result.standings[0].status == "failed":
        return "No setting has a score, so there is no real pick: see the warnings for the error."
    if result.stopped != "done":
        event = "the time ran out" if result.stopped == "time" else "the search was interrupted"
        return f"{leader} was the best when {event}, with {tried}. Others may be better."
    if any(entry.gap < -1e-12 for entry in result.standings if entry.status == "finished"):
        return f"{leader} is the pick by your own rule, though another has a higher mean."
    if "untried" in statuses:
        return (
            f"{leader} is the pick, with {tried}: screening gave the others little chance. "
            "That is an approximation, and certifies nothing."
        )
    if "dropped" not in statuses:
        return f"{leader} has the best mean over the folds, as in an exhaustive search."
    near = f"within {result.tolerance:g} of " if result.tolerance else ""
    return (
        f"{leader} is the pick, and very likely {near}the one that an exhaustive search would "
        "make. That is an approximation, and certifies nothing."
    )


def with_parameters(result: SearchResult, frame: Any) -> Any:
    """The frame of the standings, with a column for each parameter.

    A column of numbers is numeric, with None as a missing value. Any other holds text.
    """
    settings = [dict(entry._params) for entry in result.standings]
    columns = {}
    for name in dict.fromkeys(name for setting in settings for name in setting):
        values = [setting.get(name) for setting in settings]
        given = [value for value in values if value is not None]
        if not (all(map(is_number, given)) or {*map(type, given)} == {bool}):
            values = [value_text(each[name]) if name in each else None for each in settings]
        columns[f"param_{name}"] = values
    if hasattr(frame, "assign"):
        return frame.assign(**columns)
    return frame.hstack(type(frame)(columns, strict=False)) if columns else frame


def effects(result: SearchResult, axes: Any = None) -> list[Any]:
    """For each parameter, how far the settings with each value fell behind the pick."""
    headings = _headings(result)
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
    scored = [entry for entry in result.standings if math.isfinite(entry.gap)]
    gaps = -np.array([entry.gap for entry in scored])
    for ax, (name, heading) in zip(axes, headings.items(), strict=True):
        values = [dict(entry._params).get(name, _ABSENT) for entry in scored]
        _effect(canvas.new_axes(ax, 0, 0), values, gaps, [entry.index for entry in scored])
        ax.set_xlabel(canvas.literal(heading))
        _scale_gaps(ax, gaps)
    axes[0].set_ylabel(_gap_label(result, axes[0]).replace(" (", "\n("))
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
        ticks = [canvas.literal(text) for text in _short(ordered)]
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


def _scale_gaps(ax: Any, gaps: np.ndarray) -> None:
    sizes = np.abs(gaps[np.isfinite(gaps) & (gaps != 0)])
    if len(sizes) and sizes.max() > 20 * np.quantile(sizes, 0.25):
        # Hopeless settings would squash the close ones, which are those that matter.
        ax.set_yscale("symlog", linthresh=10 ** math.ceil(math.log10(np.quantile(sizes, 0.25))))
        ax.yaxis.set_major_formatter("{x:g}")


def _gap_label(result: SearchResult, ax: Any) -> str:
    scale = " (log scale away from 0)" if ax.get_yscale() == "symlog" else ""
    return canvas.literal(f"mean {say.metric_name(result.metric)} less the pick's{scale}")


@draw.register
def by_fold(result: SearchResult, ax: Any = None) -> Any:
    """Each setting's mean so far less the pick's, fold by fold, up to where it left."""
    ax = canvas.new_axes(ax, 10.5, 5.4)
    best = np.array(result.standings[0].scores)
    tried = [entry for entry in result.standings if entry.n_folds]
    gaps = [_running_gap(entry, best) for entry in tried]
    labels = _labels(result, tried[: len(canvas.COLOURS)])
    named = [", ".join(values) for values in zip(*labels.values(), strict=True)]
    lines: list[Any] = []
    for place, (gap, entry) in enumerate(zip(gaps, tried, strict=True)):
        _, marker, size = canvas.LOOKS[_LOOKS.get(entry.status, "dropped")]
        style: dict[str, Any] = {"color": canvas.FAINT, "linewidth": 0.8}
        if place < len(canvas.COLOURS):
            style = {"color": canvas.COLOURS[place], "linestyle": canvas.DASHES[place]}
            style["zorder"] = 20 - place
        end = {"marker": marker, "markersize": size, "markevery": [-1] if len(gap) else None}
        lines += ax.plot(np.arange(1, len(gap) + 1), gap, **style, **end)
    if rest := len(tried) - len(named):
        named.append(f"{rest:,} more")
    key = "\n".join(map(canvas.literal, textwrap.wrap(", ".join(labels), 36)))
    canvas.side_legend(ax, lines[: len(named)], named, f"a cross: it left early\n\n{key}")
    _scale_gaps(ax, np.concatenate(gaps))
    ax.set_xlim(0.8, result.n_splits + 0.2)
    canvas.whole_numbers(ax, result.n_splits if result.n_splits <= 12 else 7)
    ax.set_xlabel("folds run")
    ax.set_ylabel(_gap_label(result, ax))
    pick = f"'{canvas.shorten(_pick(result), 120)}' is the pick of {len(tried):,} tried"
    canvas.headline(ax, f"{pick}, on {say.share(result.work)} of the fits (not certified)")
    return ax


def _running_gap(entry: SearchStanding, best: np.ndarray) -> np.ndarray:
    shared = min(len(entry.scores), len(best))
    with np.errstate(invalid="ignore"):
        return np.cumsum(np.array(entry.scores[:shared]) - best[:shared]) / np.arange(1, shared + 1)
