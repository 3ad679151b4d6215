"""From what a user passes as ``metric`` to its measure; and a measure as plain facts, and back."""

from typing import Any

from urace._validation import check_choice
from urace.metrics._accuracy import Accuracy
from urace.metrics._auc import AUC
from urace.metrics._means import Mean, Metric, OfProbabilities, _ClippedLogLoss, squared_error
from urace.metrics._protocol import Measure

BUILT_IN: dict[str, Measure] = {
    "roc_auc": AUC(),
    "accuracy": Accuracy(),
    "brier": OfProbabilities(Metric(squared_error, (0, 1), name="brier")),
    "log_loss": OfProbabilities(Metric.log_loss()),
}


def resolve_metric(metric: str | Metric | Measure) -> Measure:
    """The measure for what a user passed as ``metric``."""
    if isinstance(metric, Measure):
        return metric
    if isinstance(metric, Metric):
        is_log_loss = isinstance(metric.function, _ClippedLogLoss)
        return OfProbabilities(metric) if is_log_loss else Mean(metric)
    if callable(metric):
        raise TypeError(
            "A guarantee needs the range of your loss: pass "
            "metric=urace.Metric(function, bounds=(low, high))."
        )
    try:
        return BUILT_IN[check_choice("metric", "roc_auc" if metric == "auc" else metric, BUILT_IN)]
    except ValueError as error:
        raise ValueError(f"{error} For any other, pass urace.Metric(function, bounds).") from None


def metric_facts(measure: Measure) -> dict[str, Any]:
    """What JSON can say of a measure. These keys are a saved format."""
    function = getattr(measure, "function", None)
    return {
        "built_in": measure.name if BUILT_IN.get(measure.name) is measure else None,
        "clip": function.clip if isinstance(function, _ClippedLogLoss) else None,
        "ready_made": not measure.needs_labels,
    }


def measure_from_facts(
    facts: dict[str, Any], name: str, bounds: tuple[float, float], greater_is_better: bool
) -> Measure | None:
    """The inverse of ``metric_facts``; None for a user's function, which facts cannot hold."""
    if facts["clip"] is not None:
        return resolve_metric(Metric.log_loss(facts["clip"]))
    if facts["built_in"] is not None:
        return resolve_metric(facts["built_in"])
    if facts["ready_made"]:
        return Mean(Metric(None, bounds, greater_is_better=greater_is_better, name=name))
    return None
