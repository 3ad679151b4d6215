"""``compare``: the paired difference of two scorers, from every row of a fixed sample."""

from typing import Any

from urace._validation import check_delta
from urace.metrics import Metric, resolve_metric
from urace.results._sample import Comparison
from urace.samples._dependence import dependence_notes
from urace.samples._input import checked_batch, choose_method


def compare(
    y: Any,
    s1: Any,
    s2: Any,
    *,
    metric: str | Metric = "roc_auc",
    method: str = "betting",
    delta: float = 0.05,
    pos_label: Any = None,
) -> Comparison:
    """The first scorer's metric less the second's, with an interval and a two-sided p-value.

    The comparison is paired: only the noise of the difference counts, so it can separate scorers
    whose own intervals overlap. The rows must be independent, and unseen in training.

    Parameters
    ----------
    y : array-like
        The labels, or for a ``Metric`` the targets.
    s1, s2 : array-like
        The two scorers' scores or predictions on those rows.
    metric : {"roc_auc", "accuracy", "brier", "log_loss"} or Metric
    method : {"betting", "delong"}
        "betting" holds at any sample size. "delong" is the usual normal approximation, for the AUC
        only.
    delta : float
        The chance that the interval misses.
    pos_label : optional
        The positive label. It is inferred only for booleans, 0/1 and -1/1.

    Returns
    -------
    Comparison
        With ``difference``, ``low``, ``high`` and ``p_value``, the difference's ``variance``, and
        the estimates ``first`` and ``second``. For a loss, a negative difference favours ``s1``.

    Examples
    --------
    >>> import numpy as np, urace
    >>> rng = np.random.default_rng(0)
    >>> y, noise = rng.random(2000) < 0.3, rng.normal(size=2000)
    >>> result = urace.compare(y, 1.2 * y + noise, y + noise)
    >>> result.low > 0, result.p_value < 0.001
    (True, True)
    """
    measure = resolve_metric(metric)
    kind, delta, columns = choose_method(method, measure), check_delta(delta), {"s1": s1, "s2": s2}
    batch, targets = checked_batch(y, columns, measure, pos_label)
    chosen = kind(measure, batch)
    first, second = chosen.estimates.tolist()
    return Comparison(
        *chosen.gap(0, 1, delta),
        variance=chosen.variance({0: 1.0, 1: -1.0}),
        first=first,
        second=second,
        metric=measure.name,
        greater_is_better=measure.greater_is_better,
        method=method,
        guaranteed=chosen.guaranteed,
        delta=delta,
        rows=batch.rows,
        notes=dependence_notes(measure, batch, targets, columns),
    )
