"""A warning that clipping the log loss decides who leads."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from urace._validation import warn
from urace.metrics._batch import Batch
from urace.metrics._metric import Metric
from urace.metrics._probabilities import OfProbabilities
from urace.metrics._protocol import Measure

_LEAST_CLIP = 1e-15  # about where scikit-learn clips
UNCLIPPED = OfProbabilities(Metric.log_loss(_LEAST_CLIP))
_ADVICE = "To count sure mistakes in full, use Metric.log_loss(1e-15), and new rows."


def clipped_rows(measure: Measure, batch: Batch) -> np.ndarray:
    """For each candidate and row, whether the clip lowered its loss. For other metrics, never."""
    if measure.clip <= _LEAST_CLIP:
        return np.zeros((len(batch.ids), 0), bool)
    return np.asarray(batch.values >= measure.bounds[1] * (1 - 1e-12))


def leader_changes(
    names: Sequence[str], clipped: np.ndarray, unclipped: np.ndarray
) -> tuple[str, ...]:
    """A note, also given as a warning, if another candidate leads without the clip."""
    leader, other = int(clipped.argmin()), int(unclipped.argmin())
    if not unclipped[other] < unclipped[leader] * (1 - 1e-9):
        return ()
    note = (
        f"The clip changes the leader: without it, {names[leader]!r} has a log loss of "
        f"{unclipped[leader]:.4g} and {names[other]!r} of {unclipped[other]:.4g}. {_ADVICE}"
    )
    warn(note)
    return (note,)


def leader_may_change(
    measure: Measure,
    names: Sequence[str],
    order: Sequence[int],
    losses_of: Callable[[list[int]], Batch | None],
) -> tuple[str, ...]:
    """The same for a race, which keeps only the clipped losses.

    ``order`` has the entrants' ids, the leader first. ``losses_of`` gives a pair's shared rows.
    """
    for rival in order[1:] if measure.clip else ():
        batch = losses_of([order[0], rival])
        if batch is not None and (note := _doubt(measure, batch, [names[order[0]], names[rival]])):
            return note
    return ()


def _doubt(measure: Measure, batch: Batch, names: Sequence[str]) -> tuple[str, ...]:
    """A note if the second of two would lead, had each clipped row a probability of 0."""
    is_clipped = clipped_rows(measure, batch)
    if not is_clipped[0].any():
        return ()
    worst = batch._replace(values=np.where(is_clipped, -math.log(_LEAST_CLIP), batch.values))
    (own, rivals), counts = measure.value(worst), is_clipped.sum(axis=1)
    if not rivals < own or counts[0] <= counts[1]:
        return ()
    note = (
        f"The clip may change the leader: it spares {counts[0]:,} sure mistakes of {names[0]!r}, "
        f"and {counts[1]:,} of {names[1]!r}. {_ADVICE}"
    )
    warn(note)
    return (note,)
