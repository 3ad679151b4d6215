"""What a finished search shows as scikit-learn's does: ``cv_results_``, and warnings."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from scipy.stats import rankdata
from sklearn.exceptions import FitFailedWarning

from urace._validation.warn import warn
from urace.search._fitting import FitOutcome, Job
from urace.search._run import SearchRun


def warn_of_losses(run: SearchRun, results: dict[str, Any]) -> None:
    """Warn of what failed, each error once, and of what time cut off. Raise if every fit failed."""
    outcomes, error_score = run.outcomes.values(), run.error_score
    failures = [outcome.fit_error for outcome in outcomes if outcome.fit_error is not None]
    advice = "Set error_score='raise' to debug."
    if len(failures) == len(outcomes):
        raise ValueError(
            f"All the {len(outcomes)} fits failed, so the model is probably misconfigured. "
            f"{advice}{_tally(failures)}"
        )
    if failures:
        warn(
            f"{len(failures)} fits failed out of a total of {len(outcomes)}, and were given the "
            f"score {error_score}. {advice}{_tally(failures)}",
            FitFailedWarning,
        )
    if errors := [error for outcome in outcomes for error in outcome.score_errors]:
        warn(
            f"Scoring failed {len(errors)} times, which gave the score {error_score}. "
            f"{advice}{_tally(errors)}"
        )
    for key in results:
        if key.startswith(("split0_test_", "split0_train_")):
            name = key.removeprefix("split0_")
            scores = np.array([results[f"split{i}_{name}"] for i in range(run.state.n_folds)]).T
            if not np.isfinite(scores[run.state.told]).all():
                side, means = name.partition("_")[0], _partial_means(scores, run.state.told)
                message = f"One or more of the {side} scores are non-finite: {means}"
                warn(message)
    if run.stopped == "time":
        warn(
            f"max_seconds ran out with {np.count_nonzero(run.state.folds):,} of "
            f"{len(run.settings):,} settings tried, so a better one may have been missed."
        )


def _partial_means(values: np.ndarray, told: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(np.where(told, values, 0).sum(axis=1) / told.sum(axis=1))


def _tally(errors: Iterable[str]) -> str:
    return "".join(f"\n\n{count} with this error:\n{e}" for e, count in Counter(errors).items())


def cv_results(run: SearchRun, job: Job) -> dict[str, Any]:
    """scikit-learn's columns, with ``n_folds`` and the partial means beside them."""
    told, folds, settings = run.state.told, run.state.folds, run.settings.params

    def table(read: Callable[..., float], *args: Any) -> np.ndarray:
        values = np.full(told.shape, np.nan)
        for fit, outcome in run.outcomes.items():
            values[fit] = read(outcome, *args)
        return np.where(told, values, np.nan)  # an interrupt may have come between the two

    def score(outcome: FitOutcome, side: str, metric: str | None) -> float:
        return run.score(getattr(outcome, side), metric)

    results: dict[str, Any] = {}
    with np.errstate(divide="ignore", invalid="ignore"):
        for name in ("fit_time", "score_time"):
            seconds = table(getattr, name)
            results[f"mean_{name}"] = mean = _partial_means(seconds, told)
            results[f"std_{name}"] = np.sqrt(
                _partial_means(np.square(seconds - mean[:, None]), told)
            )
        results |= _parameter_columns(settings)
        results["params"] = settings
        metrics: list[Any] = run.metrics or [None]
        for metric in metrics:
            for side in ("test", "train") if job.wants_train_score else ("test",):
                name = f"{side}_{'score' if metric is None else metric}"
                scores = table(score, side, metric)
                results |= {f"split{i}_{name}": column for i, column in enumerate(scores.T)}
                results[f"mean_{name}"] = scores.mean(axis=1)
                results[f"std_{name}"] = scores.std(axis=1)
                partial = _partial_means(scores, told)
                if side == "test":
                    results[f"rank_{name}"] = ranks(partial, folds)
                    failed = np.isnan(partial) & (folds > 0)
                    # Who left early on the raced metric might have led on this one.
                    if metric != run.metric and (~told[:, -1] & ~failed).any():
                        results[f"rank_{name}"] = np.full(len(told), np.nan)
                    results[f"partial_mean_{name}"] = partial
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


def ranks(means: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """More folds rank first, so that a lucky partial mean never passes a whole one; NaN is last."""
    failed = np.isnan(means)
    within = rankdata(np.where(failed, 0, -means), method="dense")
    tiers = np.where(failed, 0, folds)
    return rankdata(within - tiers * (len(means) + 1), method="min").astype(np.int32)
