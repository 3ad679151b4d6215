"""From the arguments ``metric`` and ``method`` to the objects that do the work."""

from typing import Any

import numpy as np

from urace._validation import check_choice
from urace.metrics import AUCBlock, Measure, Metric, is_proved, resolve_metric
from urace.samples._betting import Betting
from urace.samples._input import Inputs
from urace.samples._method import Method
from urace.samples._normal import DeLong, Normal

UNIT = (0.0, 1.0)  # the default bounds; a user's own (0, 1) is another object
METHODS: dict[str, type[Method]] = {"betting": Betting, "normal": Normal, "delong": DeLong}


def chosen_measure(
    y: Any, metric: str | Metric, method: str, greater_is_better: bool | None, bounds: Any
) -> Measure:
    """The measure of ``metric``; or with no labels, that of values already computed."""
    if y is None and isinstance(metric, str) and metric == "roc_auc":
        bounds = None if bounds is UNIT and method == "normal" else bounds
        higher = greater_is_better is None or bool(greater_is_better)
        return resolve_metric(Metric(None, bounds, greater_is_better=higher))
    if greater_is_better is not None or not np.array_equal(bounds, UNIT):
        raise ValueError(
            "greater_is_better= and bounds= describe values that are already computed, and go "
            "with y=None and no metric. A metric has its own: leave them out."
        )
    return resolve_metric(metric)


def chosen_method(name: str, inputs: Inputs) -> Method:
    """The method that a user named, set up on the checked input."""
    measure, weighted = inputs.measure, inputs.batch.weights is not None
    proved = is_proved(measure, weighted, inputs.pooled)
    if check_choice("method", name, ("auto", *METHODS)) == "auto":
        name = "betting" if proved else "normal"
    if name == "delong" and not (proved and measure.block_kind is AUCBlock):
        raise ValueError(
            "Method 'delong' is for the AUC only, without weights or groups. Use "
            "method='normal', which extends it."
        )
    if name == "betting" and not proved:
        if inputs.pooled:
            case = "pooled groups"
        elif not measure.is_bounded:
            case = f"{measure.name!r} without finite bounds"
        elif measure.block_kind is None:
            case = f"{measure.name!r} over rows"
        else:
            case = "the AUC with weights that vary within a class"
        raise ValueError(
            f"Method 'betting' has no proof for {case}. Use method='normal', which is approximate."
        )
    if name == "betting":
        return Betting(measure, inputs.batch, inputs.max_weight)
    return METHODS[name](measure, inputs.batch)
