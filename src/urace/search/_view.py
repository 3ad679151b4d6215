"""The standings, the verdict and the picture of a search over folds."""

import textwrap
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from urace.display import View, canvas, draw, view, words as say
from urace.search._effects import gap_label, scale_gaps
from urace.search._result import SearchResult, SearchStanding
from urace.search._values import ABSENT, short_names, short_values, value_text

MOST_ROWS = 12
_LOOKS = {"best": "best", "finished": "alive"}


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


def _labels(result: SearchResult, entries: Sequence[SearchStanding]) -> dict[str, list[str]]:
    """A column of values for each parameter that varies; without any, one of the names.

    Where rows read alike, or show only where values differ, they get their ``cv_results_`` index.
    """
    settings = [dict(entry._params) for entry in entries]
    columns = {
        heading: short_values([setting.get(name, ABSENT) for setting in settings])
        for name, heading in short_names(result._settings).items()
    } or {"setting": [entry.name for entry in entries]}
    rows = {*zip(*columns.values(), strict=True)}
    if len(rows) < len(entries) or any(cell.startswith("…") for row in rows for cell in row):
        columns["index"] = [str(entry.index) for entry in entries]
    return columns


def _pick(result: SearchResult) -> str:
    """The leader by the parameters that vary."""
    headings, params = short_names(result._settings), result.standings[0]._params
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
    scale_gaps(ax, np.concatenate(gaps))
    ax.set_xlim(0.8, result.n_splits + 0.2)
    canvas.whole_numbers(ax, result.n_splits if result.n_splits <= 12 else 7)
    ax.set_xlabel("folds run")
    ax.set_ylabel(gap_label(result.metric, ax))
    pick = f"'{canvas.shorten(_pick(result), 120)}' is the pick of {len(tried):,} tried"
    canvas.headline(ax, f"{pick}, on {say.share(result.work)} of the fits (not certified)")
    return ax


def _running_gap(entry: SearchStanding, best: np.ndarray) -> np.ndarray:
    shared = min(len(entry.scores), len(best))
    with np.errstate(invalid="ignore"):
        return np.cumsum(np.array(entry.scores[:shared]) - best[:shared]) / np.arange(1, shared + 1)
