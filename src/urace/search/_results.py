"""What a finished search shows: ``cv_results_``, ``race_``, and a word on what failed."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from scipy.stats import rankdata
from sklearn.exceptions import FitFailedWarning

from urace.results._search import SearchResult, SearchStanding
from urace.search._callbacks import with_callbacks
from urace.search._fitting import Outcome
from urace.search._gaps import DISAGREEMENT, TRUSTED_FOLDS
from urace.search._run import SearchRun

_CALLER = 4 if with_callbacks(len) is len else 5  # the stack level of whoever called `fit`


def report_failures(run: SearchRun) -> None:
    """Warn of the fits and scores that failed, each error once; raise if no fit succeeded."""
    outcomes, error_score = run.outcomes.values(), run.error_score
    failures = [outcome.fit_error for outcome in outcomes if outcome.fit_error is not None]
    advice = "Set error_score='raise' to debug."
    if len(failures) == len(outcomes):
        raise ValueError(
            f"All the {len(outcomes)} fits failed, so the model is probably misconfigured. "
            f"{advice}{_tally(failures)}"
        )
    if failures:
        warnings.warn(
            f"{len(failures)} fits failed out of a total of {len(outcomes)}, and were given the "
            f"score {error_score}. {advice}{_tally(failures)}",
            FitFailedWarning,
            stacklevel=_CALLER,
        )
    if errors := [error for outcome in outcomes for error in outcome.score_errors]:
        warnings.warn(
            f"Scoring failed {len(errors)} times, which gave the score {error_score}. "
            f"{advice}{_tally(errors)}",
            stacklevel=_CALLER,
        )


def _tally(errors: Iterable[str]) -> str:
    return "".join(f"\n\n{count} with this error:\n{e}" for e, count in Counter(errors).items())


def cv_results(run: SearchRun, settings: list[dict[str, Any]], train: bool) -> dict[str, Any]:
    """scikit-learn's columns, with ``n_folds`` and the partial means beside them."""
    told, folds = run.state.told, run.state.folds

    def table(read: Callable[..., float], *args: Any) -> np.ndarray:
        values = np.full(told.shape, np.nan)
        for fit, outcome in run.outcomes.items():
            values[fit] = read(outcome, *args)
        return values

    def score(outcome: Outcome, side: str, metric: str | None) -> float:
        return run.score(getattr(outcome, side), metric)

    def partial_mean(values: np.ndarray) -> np.ndarray:
        return np.where(told, values, 0).sum(axis=1) / folds

    results: dict[str, Any] = {}
    with np.errstate(divide="ignore", invalid="ignore"):
        for name in ("fit_time", "score_time"):
            seconds = table(getattr, name)
            results[f"mean_{name}"] = mean = partial_mean(seconds)
            results[f"std_{name}"] = np.sqrt(partial_mean(np.square(seconds - mean[:, None])))
        results |= _parameter_columns(settings)
        results["params"] = settings
        metrics: list[Any] = run.metrics or [None]
        for metric in metrics:
            for side in ("test", "train") if train else ("test",):
                name = f"{side}_{'score' if metric is None else metric}"
                scores = table(score, side, metric)
                results |= {f"split{i}_{name}": column for i, column in enumerate(scores.T)}
                results[f"mean_{name}"] = scores.mean(axis=1)
                results[f"std_{name}"] = scores.std(axis=1)
                partial = partial_mean(scores)
                if side == "test":
                    results[f"rank_{name}"] = _ranks(partial, folds)
                    # Who left early on the raced metric might have led on this one.
                    if metric != run.metric and not np.isnan(partial[~told[:, -1]]).all():
                        results[f"rank_{name}"] = np.full(len(told), np.nan)
                    results[f"partial_mean_{name}"] = partial
                if not np.isfinite(scores[told]).all():
                    message = f"One or more of the {side} scores are non-finite: {partial}"
                    warnings.warn(message, stacklevel=_CALLER)
    results["n_folds"] = folds.copy()
    return results


def _parameter_columns(settings: list[dict[str, Any]]) -> dict[str, np.ma.MaskedArray]:
    """A column for each parameter, masked where a setting lacks it, and numeric where it can be."""
    columns = {}
    for name in dict.fromkeys(name for setting in settings for name in setting):
        given = {row: setting[name] for row, setting in enumerate(settings) if name in setting}
        dtype = np.dtype(object)
        if all(np.isscalar(value) or getattr(value, "ndim", 1) == 0 for value in given.values()):
            inferred = np.array(list(given.values())).dtype
            dtype = dtype if inferred.kind == "U" else inferred
        columns[f"param_{name}"] = column = np.ma.masked_all(len(settings), dtype)
        for row, value in given.items():
            column[row] = value
    return columns


def _ranks(means: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """More folds rank first, so that a lucky partial mean never passes a whole one; NaN is last."""
    failed = np.isnan(means)
    within = rankdata(np.where(failed, 0, -means), method="dense")
    tiers = np.where(failed, 0, folds)
    return rankdata(within - tiers * (len(means) + 1), method="min").astype(np.int32)


def race_record(
    run: SearchRun,
    picked: int | None,
    metric: str,
    why_exhaustive: str | None,
    results: dict[str, Any],
) -> SearchResult:
    """The record behind ``race_``. ``picked`` is ``best_index_``, where the search has one."""
    state = run.state
    means = state.means
    order = np.argsort(_ranks(means, state.folds), kind="stable").tolist()
    best = order[0] if picked is None else int(picked)
    order.sort(key=lambda index: index != best)

    def standing(index: int) -> SearchStanding:
        folds = int(state.folds[index])
        if folds and np.isnan(means[index]):
            status = "failed"
        elif folds == state.n_folds:
            status = "best" if index == best else "finished"
        else:
            status = "unfinished" if run.timed_out else "dropped"
        scores, mean = state.scores[index, :folds], float(means[index])
        gap = float(state.scores[best, :folds].mean()) - mean if folds else np.nan
        return SearchStanding(
            run.names[index], index, status, mean, gap, folds, tuple(scores.tolist())
        )

    notes = []
    inflation = np.nan if why_exhaustive else state.inflation
    by_rows = any(outcome.sketch is not None for outcome in run.outcomes.values())
    if state.leader is None:
        why_exhaustive = why_exhaustive or "no setting has finite scores"
    if why_exhaustive:
        notes.append(f"Nothing was raced, because {why_exhaustive}.")
    elif not by_rows:
        notes.append(
            f"These scores have no per-row form, so no setting rested before {TRUSTED_FOLDS} folds."
        )
    elif inflation > DISAGREEMENT:
        notes.append(
            f"The folds disagree {inflation:.1f} times more than their rows explain, so no "
            f"setting was dropped before {TRUSTED_FOLDS} folds. Either the fits are noisy or the "
            "rows are in some order; if that order means nothing, shuffle the folds."
        )
    if blank := [key for key in results if key.startswith("rank_") and np.isnan(results[key][0])]:
        notes.append(
            f"A setting that left early might lead on another metric, so {', '.join(blank)} "
            "holds NaN. To rank by every metric, give caution=float('inf')."
        )
    fits = len(run.outcomes)
    return SearchResult(
        leader=run.names[best],
        standings=tuple(map(standing, order)),
        metric=metric,
        evidence="none" if why_exhaustive else "rows" if by_rows else "folds",
        n_splits=state.n_folds,
        fits=fits,
        fits_saved=state.scores.size - fits,
        work=fits / state.scores.size,
        stopped="time" if run.timed_out else "done",
        caution=state.caution,
        inflation=inflation,
        notes=tuple(notes),
    )
