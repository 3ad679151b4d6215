"""The standings, the verdict and the picture of a search over folds."""

import math
from typing import Any

import numpy as np

from urace.report import _canvas as canvas
from urace.report import _words as say
from urace.report._view import View, view
from urace.results._search import SearchResult, SearchStanding

_LOOKS = {"best": "best", "finished": "alive"}


@view.register
def _view(result: SearchResult) -> View:
    standings, metric = result.standings, say.metric_name(result.metric)
    places = say.decimals(entry.estimate for entry in standings[:1])
    columns = {
        "setting": [entry.name for entry in standings],
        "status": [entry.status for entry in standings],
        f"mean {metric}": [say.number(entry.estimate, places) for entry in standings],
        "behind by": [""] + [say.number(entry.gap, places) for entry in standings[1:]],
        "folds": [f"{entry.n_folds:,}" for entry in standings],
    }
    title = (
        f"Search of {say.counted(len(standings), 'setting')} by {metric} "
        f"over {say.counted(result.n_splits, 'fold')}"
    )
    saved = f", which saved {say.share(1 - result.work)} of them" if result.fits_saved else ""
    details = [f"It ran {result.fits:,} of {result.fits + result.fits_saved:,} fits{saved}."]
    if result.fits_saved:
        details.append(
            "A setting that left early has the mean of its own folds only, and 'behind by' "
            "compares it with the best on those same folds."
        )
    details += [f"Note: {note}" for note in result.notes]
    statuses = [{"best": "winner", "finished": ""}.get(e.status, "dropped") for e in standings]
    return View(title, columns, ["setting", "status"], _verdict(result), details, statuses)


def _verdict(result: SearchResult) -> str:
    leader = say.quoted(result.leader)
    if result.standings[0].status == "failed":
        return "No setting has a score, so there is no real pick: see the warnings for the error."
    if result.stopped == "time":
        return (
            f"{leader} was the best when the time ran out. Settings left unfinished may be better."
        )
    if any(entry.gap < -1e-12 for entry in result.standings if entry.status == "finished"):
        return f"{leader} is the pick by your own rule, though another has a higher mean."
    if not any(entry.status == "dropped" for entry in result.standings):
        return f"{leader} has the best mean over the folds, as in an exhaustive search."
    return (
        f"{leader} is the pick, and very likely the one that an exhaustive search would make. "
        "That is an approximation, and certifies nothing."
    )


def by_fold(result: SearchResult, ax: Any = None) -> Any:
    """Each setting's mean so far less the pick's, fold by fold, up to where it left."""
    ax = canvas.new_axes(ax, 10.5, 5.4)
    best = np.array(result.standings[0].scores)
    gaps = [_running_gap(entry, best) for entry in result.standings]
    names = canvas.short_names([entry.name for entry in result.standings])
    lines: list[Any] = []
    for place, (gap, entry) in enumerate(zip(gaps, result.standings, strict=True)):
        _, marker, size = canvas.LOOKS[_LOOKS.get(entry.status, "dropped")]
        style: dict[str, Any] = {"color": canvas.FAINT, "linewidth": 0.8}
        if place < len(canvas.COLOURS):
            style = {"color": canvas.COLOURS[place], "linestyle": canvas.DASHES[place]}
            style["zorder"] = 20 - place
        end = {"marker": marker, "markersize": size, "markevery": [-1] if len(gap) else None}
        lines += ax.plot(np.arange(1, len(gap) + 1), gap, **style, **end)
    named = names[: len(canvas.COLOURS)]
    if rest := len(names) - len(named):
        named.append(f"{rest:,} more")
    canvas.side_legend(ax, lines[: len(named)], named, "a cross: it left early")
    sizes = np.abs(np.concatenate(gaps))
    sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
    if len(sizes) and sizes.max() > 20 * np.quantile(sizes, 0.25):
        # Hopeless settings would squash the close ones, which are those that matter.
        ax.set_yscale("symlog", linthresh=10 ** math.ceil(math.log10(np.quantile(sizes, 0.25))))
        ax.yaxis.set_major_formatter("{x:g}")
    ax.set_xlim(0.8, result.n_splits + 0.2)
    canvas.whole_numbers(ax, result.n_splits if result.n_splits <= 12 else 7)
    ax.set_xlabel("folds run")
    scale = " (log scale away from 0)" if ax.get_yscale() == "symlog" else ""
    ax.set_ylabel(canvas.literal(f"mean {say.metric_name(result.metric)} less the pick's{scale}"))
    message = f"'{names[0]}' is the pick of {len(gaps):,}, on {say.share(result.work)} of the fits"
    canvas.headline(ax, f"{message} (not certified)")
    return ax


def _running_gap(entry: SearchStanding, best: np.ndarray) -> np.ndarray:
    shared = min(len(entry.scores), len(best))
    with np.errstate(invalid="ignore"):
        return np.cumsum(np.array(entry.scores[:shared]) - best[:shared]) / np.arange(1, shared + 1)
