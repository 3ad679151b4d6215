"""``rank``: which of several scorers could be the best, from every row of a fixed sample."""

from typing import Any

import numpy as np

from urace._validation import check_choice, check_delta, declared, named_candidates
from urace.metrics import Metric
from urace.samples._folds import unfinished
from urace.samples._input import UNIT, Inputs, chosen_measure, chosen_method
from urace.samples._result import Place, Ranking

_MOST_DOTS = 100  # groups that a picture shows one by one


def rank(
    y: Any,
    scores: Any,
    baseline: str | None = None,
    *,
    metric: str | Metric = "roc_auc",
    method: str = "auto",
    delta: float = 0.05,
    pos_label: Any = None,
    classes: Any = None,
    sample_weight: Any = None,
    max_weight: float | None = None,
    groups: Any = None,
    pooled: bool = False,
    greater_is_better: bool | None = None,
    bounds: tuple[float, float] | None = UNIT,
    cv: Any = None,
) -> Ranking:
    """Rank candidates on every row, with no seed, and rule out those that cannot be the best.

    The best candidate is ruled out with probability at most ``delta``, however many there are, so
    a lone survivor is a certified winner. The rows must be independent, and unseen in training.

    Each interval has level 1 - ``delta`` by itself, for a candidate or a pair named beforehand. The
    leader is picked by these same rows, which flatters its interval and the gaps to it: judge by
    ``status``, or name a ``baseline``.

    Parameters
    ----------
    y : array-like
        The labels or targets. None means that the values are already computed, and that their
        means are to be compared.
    scores : mapping, DataFrame or 2-D array
        A column of scores or predictions for each candidate.
    baseline : str, optional
        The candidate to measure gaps from. The default is the leader.
    metric : str or Metric
        A name such as "roc_auc", "average_precision", "f1", "log_loss" or "rmse": see
        docs/metrics.md.
    method : {"auto", "betting", "gaffke", "normal", "delong"}
        "betting" holds at any sample size. So does "gaffke", which is for a bounded mean, such as
        accuracy, and is nearly as sharp as the t-test; its proof is in a preprint. "normal" is
        Student's t for any metric, and is approximate. "auto" is "betting" wherever that is proved,
        and otherwise "normal". "delong" is the usual approximation for the AUC, as in R's pROC.
    delta : float
        The chance of a wrong winner.
    pos_label : optional
        The positive label. It is inferred only for booleans, 0/1 and -1/1.
    classes : list, optional
        Where a candidate gives a column for each class, and no headings say which is which: the
        class of each column, in order. The default is the sorted labels, as in scikit-learn.
    sample_weight : array-like, optional
        Each row's weight, such as the inverse of the rate at which it was sampled.
    max_weight : float, optional
        The largest weight that a row of the population can have, known beforehand. A weighted
        mean is proved only with it.
    groups : array-like, optional
        Each row's day, user or data set. Only the groups need then be independent. The answer is
        about the mean over groups of each one's own metric.
    pooled : bool
        With ``groups``, ask instead for the metric over all the rows. That is approximate.
    greater_is_better : bool, optional
        With ``y=None``: False for a loss. The default is True.
    bounds : (low, high) or None
        With ``y=None``: the range that the values keep to, fixed beforehand, or None if there is
        none. Method "normal" needs none.
    cv : int, splitter or list of (train, test) pairs, optional
        With ``y=None``: the rows are scores of this cross-validation, one for each fold. A number
        k is k-fold, repeated or not. Folds share training rows, so the t-test is corrected as by
        Nadeau and Bengio (2003). It is approximate, and needs no bounds. A candidate with NaN on
        some fold is not ranked, and is named in ``left_out``.

    Returns
    -------
    Ranking
        With ``winner`` (or None), ``leader``, ``survivors`` and ``standings``: for each candidate,
        ``name, status, estimate, low, high, gap, gap_low, gap_high, p_value, sd``.
        ``guaranteed`` is False where the method is approximate.

    Examples
    --------
    >>> import numpy as np, urace
    >>> rng = np.random.default_rng(0)
    >>> y = rng.random(2000) < 0.3
    >>> scores = {f"skill {s}": s * y + rng.normal(size=2000) for s in (0.5, 1.48, 1.5)}
    >>> result = urace.rank(y, scores)
    >>> result.winner, sorted(result.survivors)
    (None, ['skill 1.48', 'skill 1.5'])
    """
    measure = chosen_measure(y, metric, method, greater_is_better, bounds, cv)
    delta = check_delta(delta)
    columns = named_candidates(scores)
    left_out = [] if cv is None else unfinished(columns)
    if baseline is not None:
        baseline = check_choice("baseline", str(baseline), columns)
    if baseline in left_out:
        raise ValueError(f"The baseline {baseline!r} has no score on some fold.")
    for name in left_out:
        del columns[name]
    names = list(columns)
    known = declared(pos_label, classes)
    inputs = Inputs(y, columns, measure, known, sample_weight, max_weight, groups, pooled, cv)
    chosen, batch = chosen_method(method, inputs), inputs.batch
    # Those left out may have been dropped on these same folds, so they keep their share of delta.
    share = delta * (1 - len(left_out) / max(len(names) + len(left_out) - 1, 1))
    beaten = [len(names) > 1 and chosen.is_beaten(index, share) for index in range(len(names))]
    size = 1.0 if inputs.measure.bounds == UNIT else abs(chosen.strengths).max() or 1.0
    strength = (chosen.strengths / size).round(14).tolist()  # rounding must not break a tie
    order = sorted(range(len(names)), key=lambda index: (beaten[index], -strength[index]))
    leader, survivors = order[0], order[: beaten.count(False)]
    has_winner = len(survivors) == 1 and (len(names) > 1 or not left_out)
    reference = leader if baseline is None else names.index(baseline)

    differs = chosen.gap_variances(leader) > 0
    pair = next(([leader, rival] for rival in order if differs[rival]), [])
    # For values already computed, or those of groups, the sd and each gap are shown too.
    spreads = not inputs.measure.needs_labels and batch.weights is None and batch.rows > 1
    gaps = (
        batch.values[order] - batch.values[reference]
        if spreads and batch.rows <= _MOST_DOTS
        else np.empty((0, 0))
    )

    def place(index: int) -> Place:
        status = "dropped" if beaten[index] else "winner" if has_winner else "alive"
        own = float(chosen.estimates[index]), *chosen.interval({index: 1.0}, delta)
        sd = float(batch.values[index].std(ddof=1)) if spreads else None
        return Place(names[index], status, *own, *chosen.gap(index, reference, delta), sd)

    return Ranking(
        winner=names[leader] if has_winner else None,
        leader=names[leader],
        survivors=tuple(names[index] for index in survivors),
        tied=tuple(names[index] for index in survivors[1:] if strength[index] == strength[leader]),
        standings=tuple(map(place, order)),
        reference=names[reference],
        delta=delta,
        left_out=tuple(left_out),
        _too_few=bool(chosen.notes),
        _gaps=tuple(map(tuple, gaps.tolist())),
        **inputs.described(),
        **inputs.facts(chosen, pair),
    )
