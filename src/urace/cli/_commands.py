"""Each command: from its options, through the public interface, to an answer."""

from argparse import Namespace
from collections.abc import Callable
from dataclasses import fields, replace
from typing import TYPE_CHECKING, Any

import urace
from urace.cli._output import Answer, tell
from urace.report import _sample as views
from urace.report._progress import progress_bar, stopwatch
from urace.report._view import records

if TYPE_CHECKING:
    from urace.io._scores import Scores


def _read(options: Namespace, **overrides: Any) -> "Scores":
    """The file's scores, after telling the user what was taken and what looks wrong."""
    from urace.io._scores import Request, read_scores
    from urace.io._suspicions import suspicions

    flags = vars(options).copy()
    flags["decimal"] = {"point": ".", "comma": ","}.get(options.decimal)
    given = {field.name: flags[field.name] for field in fields(Request) if field.name in flags}
    request = Request(**given | overrides)
    scores = read_scores(request)
    for note in scores.notes:
        tell(note)
    for suspicion in suspicions(scores, request.metric, flags.get("keep_order", False)):
        tell(f"warning: {suspicion}")
    return scores


def _racing(options: Namespace, scores: "Scores") -> dict[str, Any]:
    return {
        "rule": options.rule,
        "delta": options.delta,
        "tolerance": options.tolerance,
        "groups": scores.groups,
        "random_state": options.seed,
    }


def _wants_delong_beside(options: Namespace) -> bool:
    return bool(options.metric == "roc_auc" and options.method != "delong")


def _race(options: Namespace) -> Answer:
    scores = _read(options)
    result = urace.run_race(
        scores.y,
        scores.candidates,
        metric=options.metric,
        shuffle=not options.keep_order,
        **_racing(options, scores),
    )
    return Answer.of(result)


def _items(options: Namespace) -> Answer:
    scores = _read(options, metric=None)
    result = urace.race_items(
        None,
        scores.candidates,
        bounds=options.bounds,
        greater_is_better=not options.lower_is_better,
        scope=options.scope,
        budget=options.budget,
        **_racing(options, scores),
    )
    return Answer.of(result)


def _rank(options: Namespace) -> Answer:
    from urace.io._table import find_name

    scores = _read(options)
    baseline = options.baseline and find_name(options.baseline, scores.candidates, "candidate")

    def ranked(method: str) -> Any:
        settings = {"metric": options.metric, "method": method, "delta": options.delta}
        with stopwatch("ranking"):
            return urace.rank(scores.y, scores.candidates, baseline=baseline, **settings)

    result = ranked(options.method)
    return replace(
        Answer.of(result),
        view=lambda: views.ranking_view(
            result, ranked("delong") if _wants_delong_beside(options) else None
        ),
    )


def _auc(options: Namespace) -> Answer:
    from urace.report._roc import roc_curves

    scores = _read(options)

    def measured(method: str) -> dict[str, Any]:
        results = {}
        with progress_bar("auto", len(scores.candidates), "columns") as bar:
            for name, column in scores.candidates.items():
                results[name] = urace.auc(scores.y, column, method=method, delta=options.delta)
                bar.update(len(results))
        return results

    results = measured(options.method)
    return Answer(
        data=lambda: {name: result.to_dict() for name, result in results.items()},
        records=lambda: [{"name": name, **records(result)[0]} for name, result in results.items()],
        view=lambda: views.aucs_view(
            results, measured("delong") if _wants_delong_beside(options) else None
        ),
        picture=lambda ax: roc_curves(scores.y, scores.candidates, results, ax),
    )


def _compare(options: Namespace) -> Answer:
    from urace.io._table import FileError
    from urace.report._plots import difference

    scores = _read(options, columns=[options.first, options.second], ignore=())
    if len(scores.candidates) != 2:
        raise FileError("compare needs two different columns, A and B.")
    (first, one), (second, other) = scores.candidates.items()

    def compared(method: str) -> Any:
        settings = {"metric": options.metric, "method": method, "delta": options.delta}
        with stopwatch("comparing"):
            return urace.compare(scores.y, one, other, **settings)

    result = compared(options.method)
    return replace(
        Answer.of(result),
        view=lambda: views.comparison_view(
            result, compared("delong") if _wants_delong_beside(options) else None, (first, second)
        ),
        picture=lambda ax: difference(result, ax, (first, second)),
    )


def _demo(options: Namespace) -> Answer:
    from urace.cli._demo import run_demo

    return Answer.of(run_demo(options.delta, options.tolerance, options.seed, tell))


COMMANDS: dict[str, Callable[[Namespace], Answer]] = {
    "race": _race,
    "rank": _rank,
    "auc": _auc,
    "compare": _compare,
    "items": _items,
    "demo": _demo,
}
