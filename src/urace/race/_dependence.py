"""The warnings that the rows of a race are dependent, drift, or have heavy tails."""

from collections.abc import Sequence

import numpy as np

from urace._validation import DependenceWarning, warn
from urace.metrics import dependence_note
from urace.race._account import Account
from urace.race._controller import Controller
from urace.race._result import Standing
from urace.race.rules._gaps import PairedTests

_DRIFT_LEVEL = 2.5  # a Brownian bridge strays this far with chance 2·exp(−2·2.5²), under 1e-5
_DRIFTS = (
    "The stream drifts: candidates score clearly differently on its earlier and its later "
    "rows. The guarantee and the intervals need rows from one population, and do not apply."
)


def check_rows(
    race: Controller, account: Account, standings: Sequence[Standing], tied: Sequence[str]
) -> tuple[tuple[str, ...], bool]:
    """Notes, also given as a warning, on the leader's gap to a runner-up; and whether it drifts."""
    if account.advice is None:
        return (), False
    notes: tuple[str, ...] = ()
    drifts = account.as_given and race.traits.proved and any(map(_left_its_interval, standings))
    rivals = [entry.name for entry in standings[1:] if entry.rows]
    for rival in [name for name in rivals if name not in tied][:1] or rivals[:1]:
        pair = standings[0].name, rival
        terms = account.terms(race, [race.lineup.names.index(name) for name in pair])
        if terms is not None:
            notes = dependence_note(*pair, terms, account.advice)
            drifts |= account.as_given and any(map(_wanders, (*terms, terms[0] - terms[1])))
    notes += (_DRIFTS,) * drifts
    if notes:
        warn(" ".join(notes), DependenceWarning)
    return notes, drifts


def check_tails(race: Controller, pair: list[int]) -> tuple[str, ...]:
    """A note, also given as a warning, if the gap in an unbounded metric rests on a few rows."""
    if race.measure.is_bounded or len(pair) < 2 or race.settings.scope == "this_set":
        return ()
    batch = race.shared_rows(pair)
    if batch is None or (few := PairedTests(race.measure, batch).rests_on_few()) is None:
        return ()
    first, second = (race.lineup.names[index] for index in pair)
    note = (
        f"The gap between {first!r} and {second!r} has heavy tails: a few extreme rows decide it, "
        f"as if the sample had only about {few}. Outliers not yet met could reverse it, so errors "
        "are more likely than delta. 'mae', or a clipped loss with bounds, is safer."
    )
    warn(note)
    return (note,)


def _left_its_interval(entry: Standing) -> bool:
    """An interval weighs early rows most, so drift can carry the plain estimate out of it."""
    return entry.rows >= 100 and max(entry.low - entry.estimate, entry.estimate - entry.high) > 1e-9


def _wanders(terms: np.ndarray) -> bool:
    """Whether the running sum of centred terms strays further than one population allows."""
    scale = np.sqrt((terms**2).sum())
    return bool(scale > 1e-9 and np.abs(terms.cumsum()).max() > _DRIFT_LEVEL * scale)
