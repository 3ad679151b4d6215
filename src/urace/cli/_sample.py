"""``urace rank``, ``auc`` and ``compare``: one look at all the rows."""

from argparse import Namespace
from collections.abc import Callable
from functools import partial
from typing import Any

import urace
from urace.cli import _flags as flags
from urace.cli._flags import METRIC, add_command, choice, flag, switch
from urace.cli._input import find_candidate, read_labelled, read_scores
from urace.cli._output import Answer, UsageError

_ABOUT = (
    "auto is betting wherever that is proved; gaffke is proved for means, and sharper; normal and "
    "delong are approximate"
)
_METHODS = (_ABOUT, "auto", "betting", "gaffke", "normal", "delong")


def add_to(commands: Any) -> None:
    """Add ``rank``, ``auc`` and ``compare``."""
    shared = flags.FILES | flags.DELTA | {"--method": choice(*_METHODS)} | flags.ROWS
    sections = {"columns": flags.LABEL | flags.COLUMNS, "reading": flags.JOINING | flags.READING}
    values = {"--values": switch("there is no label: compare the columns' means")} | flags.VALUES

    purpose = "rank columns of scores on every row, with their gaps"
    own = METRIC | shared | flags.REQUIRE_WINNER
    own["--baseline"] = flag("COL", "give gaps to this column, not the leader")
    picture = "the gaps with their intervals"
    add_command(commands, "rank", purpose, _rank, picture, own, values=values, **sections)

    purpose = "give each column's AUC with an interval"
    own = shared | {"--method": choice(*_METHODS, "bernstein", "hoeffding")}
    own["--metric"] = METRIC["--metric"] | {"choices": ["roc_auc"], "help": "only roc_auc"}
    add_command(commands, "auc", purpose, _auc, "the ROC curves", own, **sections)

    purpose = "compare two columns, or the models of two files, on the same rows"
    picture = "the difference with its interval"
    parser = add_command(
        commands, "compare", purpose, _compare, picture, METRIC | shared, values=values, **sections
    )
    parser.usage = "%(prog)s FILE [FILE ...] A B [flags]\n       %(prog)s FILE FILE [flags]"


def _read(options: Namespace, **overrides: Any) -> Any:
    """The scores for ``rank`` and ``compare``, which may be per-item values."""
    if options.values and (options.metric != "roc_auc" or options.label or options.positive):
        raise UsageError(
            "--values have no label, so --metric, --label and --positive do not apply."
        )
    scores = read_scores(options, **overrides, **({"metric": None} if options.values else {}))
    if scores.y is not None and (options.lower_is_better or options.bounds != (0, 1)):
        raise UsageError("--bounds and --lower-is-better describe per-item values: give --values.")
    return scores


def _settings(options: Namespace, scores: Any) -> dict[str, Any]:
    settings = {"method": options.method, "delta": options.delta, "pooled": options.pooled}
    settings |= {"sample_weight": scores.weights, "max_weight": options.max_weight}
    return settings | {"groups": scores.groups}


def _judge(
    function: Callable[..., Any], options: Namespace, scores: Any, *candidates: Any, **own: Any
) -> Any:
    from urace.display import stopwatch

    kind = {"metric": options.metric}
    if scores.y is None:
        kind = {"bounds": options.bounds, "greater_is_better": not options.lower_is_better}
    with stopwatch("judging"):
        return function(scores.y, *candidates, **_settings(options, scores) | kind | own)


def _delong_beside(options: Namespace, scores: Any, judge: Callable[..., Any]) -> Any:
    """DeLong's result, where a table shows it beside the guaranteed one; or None."""
    is_plain = scores.y is not None and scores.weights is None and scores.groups is None
    is_shown = options.metric == "roc_auc" and options.method not in ("delong", "normal")
    return judge(method="delong") if is_plain and is_shown else None


def _rank(options: Namespace) -> Answer:
    from urace.samples import ranking_view

    scores = _read(options)
    baseline = options.baseline and find_candidate(options.baseline, scores)
    judge = partial(_judge, urace.rank, options, scores, scores.candidates, baseline=baseline)
    result = judge()
    return Answer(result, view=lambda: ranking_view(result, _delong_beside(options, scores, judge)))


def _auc(options: Namespace) -> Answer:
    from urace.display import progress_bar
    from urace.samples import aucs_view, roc_curves

    if options.plot and (options.weight or (options.group and not options.pooled)):
        raise UsageError(
            "--plot draws the curve of all rows alike: leave out --weight and --group."
        )
    scores = read_labelled(options)

    def judge(method: str) -> dict[str, Any]:
        results, settings = {}, _settings(options, scores)
        settings["method"] = method
        with progress_bar("auto", len(scores.candidates), "columns") as bar:
            for name, column in scores.candidates.items():
                results[name] = urace.auc(scores.y, column, **settings)
                bar.update(len(results))
        return results

    results = judge(options.method)
    return Answer(
        results,
        view=lambda: aucs_view(results, _delong_beside(options, scores, judge)),
        picture=lambda: roc_curves(scores.y, scores.candidates, results, None),
    )


def _compare(options: Namespace) -> Answer:
    from urace.samples import NamedScores, comparison_view, difference

    if len(options.files) > 2:  # the last two are the candidates
        *options.files, first, second = options.files
        scores = _read(options, columns=[first, second], ignore=())
    else:
        scores = _read(options)
    if len(scores.candidates) != 2:
        raise ValueError("compare needs two different columns: name them, as in FILE A B.")
    first, second = scores.candidates
    pair = [NamedScores(*each) for each in scores.candidates.items()]
    judge = partial(_judge, urace.compare, options, scores, *pair)
    result = judge()
    return Answer(
        result,
        view=lambda: comparison_view(
            result, _delong_beside(options, scores, judge), (first, second)
        ),
        picture=lambda: difference(result, None, (first, second)),
    )
