"""From the state of a label race to its result. Nothing here changes the race."""

import math

import numpy as np

from urace.labelling._outcomes import NO_LABEL, UNTOLD
from urace.labelling._result import GapStanding, LabelResult
from urace.labelling._source import LabelSource
from urace.metrics import Batch, leader_may_change
from urace.race import Places


def result_of(source: LabelSource) -> LabelResult:
    """The result so far."""
    race, names = source.race, source.race.lineup.names
    merit = source.rule.estimates()[0] * (1 if race.measure.greater_is_better else -1)
    places = Places.of(race, {i: merit[i] for i in race.live.tolist()}, lambda i: -merit[i])
    _, survivors, dropped = places
    baseline = race.goal.reference(race.lineup)
    reference = survivors[0] if baseline is None else baseline
    advantage, low, high = source.rule.gaps.advantages(reference, len(names))
    gaps = [advantage, low, high] if race.measure.greater_is_better else [-advantage, -high, -low]
    dropped.sort(key=lambda i: (-race.span([i])[1], -np.nan_to_num(advantage[i]), i))

    def standing(index: int) -> GapStanding:
        gap, low, high = (0.0 if index == reference else float(part[index]) + 0 for part in gaps)
        return GapStanding(
            names[index], places.status(index), gap, low, high, race.span([index])[1]
        )

    spent = int((source.labels[source.asked] >= 0).sum())
    return LabelResult(
        **places.answer(),
        leader=names[survivors[0]],
        survivors=tuple(names[index] for index in survivors),
        standings=tuple(map(standing, [*survivors, *dropped])),
        reference=names[reference],
        rows=spent,
        rows_available=len(source.labels),
        rows_known=int((source.labels >= 0).sum()) - spent,
        rows_unlabellable=int((source.labels == NO_LABEL).sum()),
        rows_open=0 if source.done else len(source.open_rows),
        rows_needed=_needed(source),
        stopped="winner" if race.done else "rows" if source.done else "running",
        notes=(*race.measure.notes, *_notes(source), *_clip_note(source, [*survivors, *dropped])),
        settings=race.settings,
    )


def _needed(source: LabelSource) -> int | None:
    if source.done:
        return 0
    if not source.race.rows:
        return None
    plan, waiting = source.plan(), len(source.asked) - source.race.rows
    if plan is None:
        return len(source.open_rows)
    # Each label leaves less unknown, so that a finite pool is settled sooner than an infinite one.
    draws = 1 / (1 / plan.draws_needed + 1 / (len(plan.rows) + waiting))
    more = max(math.ceil(draws) - waiting + len(source.open_rows), 1)
    return min(round(more, 2 - len(str(more))), len(plan.rows) + len(source.open_rows))


def _notes(source: LabelSource) -> list[str]:
    notes, waiting = [], source.asked[source.race.rows :]
    is_open = source.labels[waiting] == UNTOLD
    if not source.done and (held := int((~is_open).sum())):
        notes.append(
            f"{held:,} of the labels told will count once the rows drawn before or with them are "
            f"in. The first of those is row {waiting[is_open][0]}, counting from 0."
        )
    if corrected := len(set(source.replaced[:, 0].tolist())):
        notes.append(f"Labels corrected: {corrected:,}.")
    if source.done and not source.rule.gaps.divisors().least:
        notes.append("The AUC needs both classes, and the labels do not hold both.")
    return notes


def _clip_note(source: LabelSource, order: list[int]) -> tuple[str, ...]:
    """A note, also given as a warning, if the leader may owe its place to the log loss's clip."""
    measure, names, pool = source.race.measure, source.race.lineup.names, source.pool
    if not measure.clip:
        return ()
    rows = np.flatnonzero(source.labels >= 0)
    losses = measure.from_unit(pool.outcomes.values[pool.outcome(rows, source.labels[rows])].T)
    return leader_may_change(
        measure, names, order, lambda pair: Batch(np.array(pair), None, losses[pair])
    )
