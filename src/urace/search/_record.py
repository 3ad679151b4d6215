"""``race_``: who left a search when, what that saved, and what else its reader should know."""

from typing import Any

import numpy as np
from scipy.stats import rankdata

from urace.search._gaps import DISAGREEMENT, TRUSTED_FOLDS
from urace.search._result import SearchResult, SearchStanding
from urace.search._run import SearchRun
from urace.search._values import is_number, value_text


def race_record(
    run: SearchRun, picked: int | None, metric: str, why_exhaustive: str | None, note: str | None
) -> SearchResult:
    """The record of a run. ``picked`` is ``best_index_``, and ``note`` the caller's, if any."""
    state, outcomes = run.state, run.outcomes.values()
    order = np.lexsort((state.folds == 0, ranks(state.means, state.folds))).tolist()
    best = order[0] if picked is None else int(picked)
    order.sort(key=lambda index: index != best)
    inflation = np.nan if why_exhaustive else state.inflation
    if state.leader is None:
        why_exhaustive = why_exhaustive or "no setting has finite scores"
    by_rows = any(outcome.sketch is not None for outcome in outcomes)
    notes = [_how_raced(why_exhaustive, by_rows, inflation, run.may_shuffle), note]
    is_whole = state.leader is not None and run.stopped == "done"
    if is_whole and (edges := run.settings.edges(best)):
        notes.append(
            f"The pick lies on the edge of what was searched: {'; '.join(edges)}. A wider range "
            "may do better."
        )
    fits, seconds = int(state.folds.sum()), sum(outcome.seconds for outcome in outcomes)
    # What each setting takes alone, on every fold. An untried one counts as the others' mean.
    alone = state.mean_of(run.table(lambda outcome: outcome.fit_time + outcome.score_time))
    exhaustive = np.nanmean(alone) * state.scores.size
    means = state.means
    return SearchResult(
        leader=run.settings.name(best),
        standings=tuple(_standing(run, index, float(means[index]), best) for index in order),
        metric=metric,
        evidence="none" if why_exhaustive else "rows" if by_rows else "folds",
        n_splits=state.n_folds,
        fits=fits,
        fits_saved=state.scores.size - fits,
        work=fits / state.scores.size,
        stopped=run.stopped,
        caution=state.caution,
        inflation=inflation,
        notes=tuple(filter(None, notes)),
        tolerance=state.tolerance,
        fits_shared=sum(outcome.shared for outcome in outcomes),
        fits_replayed=len(run.replayed & run.outcomes.keys()),
        seconds=seconds,
        seconds_saved=max(float(exhaustive) - seconds, 0.0),
    )


def ranks(means: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """More folds rank first, so that a lucky partial mean never passes a whole one; NaN is last."""
    failed = np.isnan(means)
    within = rankdata(np.where(failed, 0, -means), method="dense")
    tiers = np.where(failed, 0, folds)
    return rankdata(within - tiers * (len(means) + 1), method="min").astype(np.int32)


def _standing(run: SearchRun, index: int, mean: float, best: int) -> SearchStanding:
    state, folds = run.state, int(run.state.folds[index])
    if folds and np.isnan(mean):
        status = "failed"
    elif folds == state.n_folds:
        status = "best" if index == best else "finished"
    elif run.stopped != "done":
        status = "unfinished"
    else:
        status = "dropped" if folds else "untried"
    # One NaN object for all that are untried, so that equal searches compare equal.
    mean = mean if folds else np.nan
    gap = float(state.scores[best, :folds].mean()) - mean if folds else np.nan
    scores = tuple(state.scores[index, :folds].tolist())
    params = tuple((name, _plain(value)) for name, value in run.settings.params[index].items())
    return SearchStanding(run.settings.name(index), index, status, mean, gap, folds, scores, params)


def _plain(value: Any) -> Any:
    """A number, a bool or None as it is, and anything else as text."""
    value = value.item() if isinstance(value, np.generic) else value
    is_plain = value is None or isinstance(value, bool) or is_number(value)
    return value if is_plain else value_text(value)


def _how_raced(
    why_exhaustive: str | None, by_rows: bool, inflation: float, may_shuffle: bool
) -> str | None:
    if why_exhaustive:
        return f"Nothing was raced, because {why_exhaustive}."
    if not by_rows:
        return (
            "These scores could not be traced to the test rows, so no setting rested before "
            f"{TRUSTED_FOLDS} folds."
        )
    if inflation > DISAGREEMENT:
        cause = (
            "the rows are in some order; if that order means nothing, shuffle the folds"
            if may_shuffle
            else "the settings compare differently from fold to fold"
        )
        return (
            f"The folds disagree {inflation:.1f} times more than their rows explain, so no setting "
            f"was dropped before {TRUSTED_FOLDS} folds. Either the fits are noisy or {cause}."
        )
    return None
