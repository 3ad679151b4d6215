"""``auc`` and ``compare``: answers from every row of a fixed sample."""

from collections.abc import Sized
from typing import Any

import numpy as np

from urace._validation import (
    Classes,
    as_labels,
    as_scores,
    check_aligned,
    check_choice,
    check_delta,
    require_both_classes,
)
from urace.bounds._ustatistics import hoeffding, ranking_test_set
from urace.results._sample import AUCResult, Comparison
from urace.stats._auc import Summary, as_floats, sorted_classes, summarise_sorted
from urace.stats._dependence import dependence_notes
from urace.stats._methods import Betting, measured_gap, normal_interval, paired_method
from urace.stats._metrics import Metric, resolve_metric
from urace.stats._risk import auc_ends, mixed_share
from urace.stats._sample import AUCSample, checked_sample


def auc(
    y: Any, s: Any, *, method: str = "betting", delta: float = 0.05, pos_label: Any = None
) -> AUCResult:
    """The exact AUC of a sample, and an interval on the AUC of the population behind it.

    The AUC is the share of positive-negative pairs in which the positive has the higher score, with
    a tie as one half. The rows must be independent, and unseen by the scorer in training.

    Parameters
    ----------
    y : array-like
        The labels, of two classes.
    s : array-like
        The scores, which are compared exactly. A higher score always means "positive".
    method : {"betting", "delong", "bernstein", "hoeffding"}
        "betting" holds at any sample size. "delong" is the usual normal approximation: narrower,
        but it misses too often with few rows of a class or an AUC near 1, and it cannot
        tell where its variance is 0. "bernstein" and
        "hoeffding" are (16) and (5) of Peel, Anthoine and Ralaivola (2010), which bound the risk;
        half of ``delta`` goes to the positive rate that turns it into an AUC. They hold at any
        size, and are far wider.
    delta : float
        The chance that the interval misses.
    pos_label : optional
        The positive label. It is inferred only for booleans, 0/1 and -1/1.

    Returns
    -------
    AUCResult
        With ``estimate``, ``low``, ``high``, DeLong's ``variance`` (NaN if a class has one row),
        and ``guaranteed``, which is False for "delong".

    Examples
    --------
    >>> import numpy as np, urace
    >>> urace.auc([0, 0, 1, 1], [0.1, 0.5, 0.5, 0.9]).estimate
    0.875
    >>> y = np.arange(100) >= 50
    >>> perfect = urace.auc(y, np.arange(100))
    >>> perfect.estimate, round(perfect.low, 2), urace.auc(y, np.arange(100), method="delong").low
    (1.0, 0.92, 0.0)
    """
    check_choice("method", method, ("betting", "delong", "bernstein", "hoeffding"))
    delta = check_delta(delta)
    labels, classes = as_labels(y, Classes(pos_label))
    scores = as_scores(s)
    check_aligned(
        {
            "labels": y if isinstance(y, Sized) else labels,
            "scores": s if isinstance(s, Sized) else scores,
        }
    )
    require_both_classes(labels, classes)
    parted, positives = sorted_classes(labels, as_floats(scores))
    summary = summarise_sorted(parted, positives)
    if method == "betting":
        # In sorted order the bets read memory in sequence, and the rows' order leaves no trace.
        sample = AUCSample(np.arange(len(parted)) < positives, parted[None])
        low, high = Betting.interval(sample, {0: 1.0}, delta)
    elif method == "delong":
        low, high = normal_interval(summary.auc, summary.variance, delta, (0.0, 1.0))
    else:
        low, high = _through_the_risk(summary, method, delta)
    return AUCResult(
        estimate=summary.auc,
        low=low,
        high=high,
        variance=summary.variance,
        method=method,
        guaranteed=method != "delong",
        delta=delta,
        positives=summary.positives,
        negatives=summary.negatives,
    )


def _through_the_risk(summary: Summary, method: str, delta: float) -> tuple[float, float]:
    rows = summary.positives + summary.negatives
    if rows < 4:  # too few for Σ̂², and for either bound to say anything
        return 0.0, 1.0
    if method == "bernstein":
        radius = ranking_test_set(summary.kernel_variance, rows, delta=delta / 2)
    else:
        radius = hoeffding(rows, delta=delta / 2)
    low, high = auc_ends(summary.risk, radius, mixed_share(summary.positives, rows, delta / 2))
    return float(low), float(high)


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
    chosen, delta = paired_method(method, measure), check_delta(delta)
    sample, targets, values, columns = checked_sample(y, {"s1": s1, "s2": s2}, measure, pos_label)
    difference, low, high, p_value = measured_gap(chosen, sample, (0, 1), measure, delta)
    first, second = measure.from_unit(sample.means).tolist()
    return Comparison(
        difference=difference,
        low=low,
        high=high,
        p_value=p_value,
        variance=sample.variance({0: 1.0, 1: -1.0}) * (measure.bounds[1] - measure.bounds[0]) ** 2,
        first=first,
        second=second,
        metric=measure.name,
        greater_is_better=measure.greater_is_better,
        method=method,
        guaranteed=chosen.guaranteed,
        delta=delta,
        rows=sample.rows,
        notes=dependence_notes(("s1", "s2"), targets, values, columns, measure.pairwise),
    )
