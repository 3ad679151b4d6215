"""What a finished search shows as scikit-learn's does: ``cv_results_``, and warnings."""

from collections import Counter
from collections.abc import Iterable
from operator import attrgetter
from typing import Any

import numpy as np
from sklearn.exceptions import FitFailedWarning
from sklearn.model_selection._search import _yield_masked_array_for_each_param

from urace._validation import warn
from urace.search._record import ranks
from urace.search._run import RoundRun, SearchRun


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
    told = run.state.told[run.listed]
    for key in results:
        if key.startswith(("split0_test_", "split0_train_")):
            name = key.removeprefix("split0_")
            scores = np.array([results[f"split{i}_{name}"] for i in range(run.state.n_folds)]).T
            if not np.isfinite(scores[told]).all():
                with np.errstate(invalid="ignore"):
                    means = scores.sum(axis=1, where=told) / told.sum(axis=1)
                side = name.partition("_")[0]
                message = f"One or more of the {side} scores are non-finite: {means}"
                warn(message)
    if run.stopped == "time" and isinstance(run, RoundRun):
        draws = run.settings.draws
        warn(
            f"max_seconds ran out with {sum(run.state.folds[draw[0]] > 0 for draw in draws):,} of "
            f"{len(draws):,} settings tried, so a better one may have been missed."
        )


def _tally(errors: Iterable[str]) -> str:
    return "".join(f"\n\n{count} with this error:\n{e}" for e, count in Counter(errors).items())


def cv_results(run: SearchRun, with_train: bool) -> dict[str, Any]:
    """scikit-learn's columns, with ``n_folds`` and the partial means beside them."""
    state, listed, results = run.state, run.listed, dict[str, Any]()
    for name in ("fit_time", "score_time"):
        seconds = run.table(attrgetter(name))
        mean = state.mean_of(seconds)
        results[f"mean_{name}"] = mean[listed]
        results[f"std_{name}"] = np.sqrt(state.mean_of(np.square(seconds - mean[:, None])))[listed]
    params = [run.settings.params[index] for index in listed]
    results.update(_yield_masked_array_for_each_param(params), params=params)
    metrics: list[Any] = run.metrics or [None]
    for metric in metrics:
        for side in ("test", "train") if with_train else ("test",):
            results |= _score_columns(run, listed, side, metric)
    return results | {"n_folds": state.folds[listed]}


def _score_columns(
    run: SearchRun, listed: np.ndarray, side: str, metric: str | None
) -> dict[str, np.ndarray]:
    name, folds = f"{side}_{'score' if metric is None else metric}", run.state.folds[listed]
    every = run.table(lambda outcome: run.score(getattr(outcome, side), metric))
    scores = every[listed]
    columns = {f"split{i}_{name}": column for i, column in enumerate(scores.T)}
    with np.errstate(invalid="ignore"):
        columns |= {f"mean_{name}": scores.mean(axis=1), f"std_{name}": scores.std(axis=1)}
    if side == "train":
        return columns
    partial = run.state.mean_of(every)
    comparable = (run.state.comparable(partial) if metric == run.metric else partial)[listed]
    failed = np.isnan(comparable) & (folds > 0)
    # A setting that left early on the raced metric might have led on this one.
    is_unknown = metric != run.metric and ((folds < run.state.n_folds) & ~failed).any()
    rank = np.full(len(folds), np.nan) if is_unknown else ranks(comparable, folds)
    return columns | {f"rank_{name}": rank, f"partial_mean_{name}": partial[listed]}


def note_on_ranks(results: dict[str, Any]) -> str | None:
    """Why some metrics have no ranks, if so."""
    blank = [key for key in results if key.startswith("rank_") and np.isnan(results[key][0])]
    if not blank:
        return None
    return (
        f"A setting that left early might lead on another metric, so {', '.join(blank)} holds "
        "NaN. To rank by every metric, give caution=float('inf')."
    )
