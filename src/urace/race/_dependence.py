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

# Labels and two candidates' values in the user's order, or None where order means nothing.
Sample = tuple[np.ndarray, np.ndarray] | None


def kept_sample(race: Controller, pair: list[int]) -> Sample:
    """The last rows that both candidates saw, in the order fed."""
    start, stop = span(race, *pair)
    return race.ledger.read(pair, max(start, stop - SAMPLE_ROWS), stop)


def check_dependence(
    race: Controller, result: RaceResult, sample: Callable[[list[int]], Sample], advice: str
) -> RaceResult:
    """``result``, with a note and a warning if the leader's gap to a runner-up is dependent."""
    ids = {entrant.name: index for index, entrant in enumerate(race.entrants)}
    rivals = [entry.name for entry in result.standings[1:] if entry.rows]
    for rival in [name for name in rivals if name not in result.tied][:1] or rivals[:1]:
        rows = sample([ids[result.leader], ids[rival]])
        if rows is not None and _dependent(*rows, race.measure.pairwise):
            note = (
                f"The difference between {result.leader!r} and {rival!r} is clearly dependent "
                "from row to row in the order given, as when rows come by day, user or patient, "
                f"or are sorted. The guarantee needs independent rows. {advice}"
            )
            warnings.warn(note, DependenceWarning, stacklevel=3)
            return replace(result, notes=(*result.notes, note))
    return result


def _dependent(y: np.ndarray, values: np.ndarray, pairwise: bool) -> bool:
    if len(y) < 100 or (pairwise and (y.all() or not y.any())):
        return False
    first, second = influences(y, values, pairwise)
    return clearly_dependent(first - second)
