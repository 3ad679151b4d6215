"""``rank``: which of several scorers could be the best, from every row of a fixed sample."""

from typing import Any

import numpy as np

from urace._validation import check_choice, check_delta, named_candidates
from urace.metrics import Metric, resolve_metric
from urace.results._sample import Place, Ranking
from urace.samples._dependence import dependence_notes
from urace.samples._input import checked_batch, choose_method


def rank(
    y: Any,
    scores: Any,
    baseline: str | None = None,
    *,
    metric: str | Metric = "roc_auc",
    method: str = "betting",
    delta: float = 0.05,
    pos_label: Any = None,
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
        The labels, or for a ``Metric`` the targets.
    scores : mapping, DataFrame or 2-D array
        A column of scores or predictions for each candidate.
    baseline : str, optional
        The candidate to measure gaps from. The default is the leader.
    metric : {"roc_auc", "accuracy", "brier", "log_loss"} or Metric
    method : {"betting", "delong"}
        "betting" holds at any sample size. "delong" is the usual normal approximation, for the AUC
        only, with Bonferroni's correction for ruling out.
    delta : float
        The chance of a wrong winner.
    pos_label : optional
        The positive label. It is inferred only for booleans, 0/1 and -1/1.

    Returns
    -------
    Ranking
        With ``winner`` (or None), ``leader``, ``survivors`` and ``standings``: for each candidate,
        ``name, status, estimate, low, high, gap, gap_low, gap_high, p_value``.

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
    measure = resolve_metric(metric)
    kind, delta = choose_method(method, measure), check_delta(delta)
    columns = named_candidates(scores)
    names = list(columns)
    if baseline is not None:
        baseline = check_choice("baseline", str(baseline), names)
    batch, targets = checked_batch(y, columns, measure, pos_label)
    chosen = kind(measure, batch)
    beaten = [len(names) > 1 and chosen.is_beaten(index, delta) for index in range(len(names))]
    strength = measure.to_unit(chosen.estimates).round(14).tolist()  # rounding must not break a tie
    order = sorted(range(len(names)), key=lambda index: (beaten[index], -strength[index]))
    leader, survivors = order[0], order[: beaten.count(False)]
    reference = leader if baseline is None else names.index(baseline)

    notes: tuple[str, ...] = ()
    differs = chosen.gap_variances(leader) > 0
    for rival in [index for index in order if differs[index]][:1]:
        notes = dependence_notes(measure, batch.of(np.array([leader, rival])), targets, columns)

    def place(index: int) -> Place:
        status = "dropped" if beaten[index] else "winner" if len(survivors) == 1 else "alive"
        own = float(chosen.estimates[index]), *chosen.interval({index: 1.0}, delta)
        return Place(names[index], status, *own, *chosen.gap(index, reference, delta))

    return Ranking(
        winner=names[leader] if len(survivors) == 1 else None,
        leader=names[leader],
        survivors=tuple(names[index] for index in survivors),
        tied=tuple(names[index] for index in survivors[1:] if strength[index] == strength[leader]),
        standings=tuple(map(place, order)),
        reference=names[reference],
        metric=measure.name,
        greater_is_better=measure.greater_is_better,
        method=method,
        guaranteed=chosen.guaranteed,
        delta=delta,
        rows=batch.rows,
        notes=notes,
    )
