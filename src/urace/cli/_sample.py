"""``urace rank``, ``auc`` and ``compare``: one look at all the rows."""

from argparse import Namespace
from collections.abc import Callable
from functools import partial
from typing import Any

import urace
from urace.cli import _flags as flags
from urace.cli._flags import METRIC, add_command, choice, flag
from urace.cli._input import read_scores
from urace.cli._output import Answer

_METHODS = ("delong is approximate; the rest hold at any size", "betting", "delong")


def add_to(commands: Any) -> None:
    """Add ``rank``, ``auc`` and ``compare``."""
    shared = flags.FILE | flags.DELTA | {"--method": choice(*_METHODS)}
    sections = {"columns": flags.LABEL | flags.COLUMNS, "reading": flags.READING}

    purpose = "rank columns of scores on every row, with their gaps"
    own = METRIC | shared | flags.REQUIRE_WINNER
    own["--baseline"] = flag("COL", "give gaps to this column, not the leader")
    add_command(commands, "rank", purpose, _rank, "the gaps with their intervals", own, **sections)

    purpose = "give each column's AUC with an interval"
    own = shared | {"--method": choice(*_METHODS, "bernstein", "hoeffding")}
    own["--metric"] = METRIC["--metric"] | {"choices": ["roc_auc"]}
    add_command(commands, "auc", purpose, _auc, "the ROC curves", own, **sections)

    purpose = "compare two columns on the same rows"
    own = METRIC | shared | {"first": flag("A", "a column"), "second": flag("B", "its rival")}
    add_command(commands, "compare", purpose, _compare, "the difference", own, **sections)


def _judge(function: Callable[..., Any], options: Namespace, *rows: Any, **own: Any) -> Any:
    from urace.report._progress import stopwatch

    own = {"metric": options.metric, "method": options.method, "delta": options.delta} | own
    with stopwatch("judging"):
        return function(*rows, **own)


def _beside(options: Namespace, judge: Callable[..., Any]) -> Any:
    """DeLong's result, where a table shows it beside the guaranteed one; or None."""
    is_shown = options.metric == "roc_auc" and options.method != "delong"
    return judge(method="delong") if is_shown else None


def _rank(options: Namespace) -> Answer:
    from urace.report._sample import ranking_view
    from urace.tables._table import find_name

    scores = read_scores(options)
    baseline = options.baseline and find_name(options.baseline, scores.candidates, "candidate")
    judge = partial(_judge, urace.rank, options, scores.y, scores.candidates, baseline=baseline)
    result = judge()
    return Answer(result, view=lambda: ranking_view(result, _beside(options, judge)))


def _auc(options: Namespace) -> Answer:
    from urace.report._progress import progress_bar
    from urace.report._roc import roc_curves
    from urace.report._sample import aucs_view

    scores = read_scores(options)

    def judge(method: str) -> dict[str, Any]:
        results = {}
        with progress_bar("auto", len(scores.candidates), "columns") as bar:
            for name, column in scores.candidates.items():
                results[name] = urace.auc(scores.y, column, method=method, delta=options.delta)
                bar.update(len(results))
        return results

    results = judge(options.method)
    return Answer(
        results,
        view=lambda: aucs_view(results, _beside(options, judge)),
        picture=lambda: roc_curves(scores.y, scores.candidates, results, None),
    )


def _compare(options: Namespace) -> Answer:
    from urace.report._plots import difference
    from urace.report._sample import comparison_view

    scores = read_scores(options, columns=[options.first, options.second], ignore=())
    if len(scores.candidates) != 2:
        raise ValueError("compare needs two different columns, A and B.")
    first, second = scores.candidates
    judge = partial(_judge, urace.compare, options, scores.y, *scores.candidates.values())
    result = judge()
    return Answer(
        result,
        view=lambda: comparison_view(result, _beside(options, judge), (first, second)),
        picture=lambda: difference(result, None, (first, second)),
    )
