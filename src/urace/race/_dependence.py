"""The warning that rows which a race takes for independent seem not to be."""

import warnings
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from urace._validation import DependenceWarning
from urace.race._controller import Controller
from urace.race._standings import span
from urace.results._race import RaceResult
from urace.stats._influence import clearly_dependent, influences

SAMPLE_ROWS = 50_000
_DRIFT_LEVEL = 2.5  # a Brownian bridge strays this far with chance 2·exp(−2·2.5²), under 1e-5

# Labels and two candidates' values in the user's order, or None where order means nothing.
Sample = tuple[np.ndarray, np.ndarray] | None


def kept_sample(race: Controller, pair: list[int]) -> Sample:
    """The last rows that both candidates saw, in the order fed."""
    start, stop = span(race, *pair)
    return race.ledger.read(pair, max(start, stop - SAMPLE_ROWS), stop)


def check_dependence(
    race: Controller,
    result: RaceResult,
    sample: Callable[[list[int]], Sample],
    advice: str,
    as_given: bool = False,
) -> RaceResult:
    """``result``, with a note and a warning if the leader's gap to a runner-up is dependent.

    Rows that were read ``as_given``, with no shuffle, are also checked for drift.
    """
    ids = {entrant.name: index for index, entrant in enumerate(race.entrants)}
    rivals = [entry.name for entry in result.standings[1:] if entry.rows]
    notes, drifts = [], as_given and _left_its_interval(result)
    for rival in [name for name in rivals if name not in result.tied][:1] or rivals[:1]:
        rows = sample([ids[result.leader], ids[rival]])
        if rows is None or (pair := _influences(*rows, race.measure.pairwise)) is None:
            continue
        gap = pair[0] - pair[1]
        drifts = drifts or (as_given and any(map(_wanders, (*pair, gap))))
        if clearly_dependent(gap):
            notes.append(
                f"The difference between {result.leader!r} and {rival!r} is clearly dependent "
                "from row to row in the order given, as when rows come by day, user or patient, "
                f"or are sorted. The guarantee needs independent rows. {advice}"
            )
    if drifts:
        notes.append(
            "The stream drifts: candidates score clearly differently on its earlier and its later "
            "rows. The guarantee and the intervals need rows from one population, and do not apply."
        )
    if notes:
        warnings.warn(" ".join(notes), DependenceWarning, stacklevel=3)
    return replace(result, notes=(*result.notes, *notes), drifts=drifts)


def _influences(y: np.ndarray, values: np.ndarray, pairwise: bool) -> np.ndarray | None:
    if len(y) < 100 or (pairwise and (y.all() or not y.any())):
        return None
    return influences(y, values, pairwise)


def _left_its_interval(result: RaceResult) -> bool:
    """An interval weighs early rows most, so drift can carry the plain estimate out of it."""
    return any(
        entry.rows >= 100 and max(entry.low - entry.estimate, entry.estimate - entry.high) > 1e-9
        for entry in result.standings
    )


def _wanders(terms: np.ndarray) -> bool:
    """Whether the running sum of centred terms strays further than one population allows."""
    scale = np.sqrt((terms**2).sum())
    return bool(scale > 1e-9 and np.abs(terms.cumsum()).max() > _DRIFT_LEVEL * scale)
