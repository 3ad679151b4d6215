"""From the state of a race to its result. Nothing here changes the race."""

import math

import numpy as np

from urace.race._controller import Controller, Entrant
from urace.results._race import History, RaceResult, Standing
from urace.stats._auc import exact_auc
from urace.stats._influence import influences

_TAIL_ROWS = 8192
_NEAREST_RIVALS = 6


def result_of(race: Controller) -> RaceResult:
    """The result so far, counting rows as the controller was fed them."""
    running = race.rule.estimates()
    ends = race.measure.from_unit(np.stack([running.low, running.high]))
    low, high = ends.min(axis=0).tolist(), ends.max(axis=0).tolist()
    estimates = _estimates(race, race.measure.from_unit(running.estimate).tolist())
    survivors, tied = _order_survivors(race, estimates)
    dropped = sorted(
        (index for index, entrant in enumerate(race.entrants) if entrant.left is not None),
        key=lambda index: (-span(race, index)[1], _badness(race, estimates[index])),
    )

    def standing(index: int) -> Standing:
        entrant = race.entrants[index]
        joined, left = span(race, index)
        rival = None if entrant.dropped_by is None else race.entrants[entrant.dropped_by].name
        figures = estimates[index], low[index], high[index]
        return Standing(entrant.name, _status(race, entrant), *figures, left - joined, rival)

    late = "waiting" if race.ledger.held.rows else "alive"
    ahead = [standing(index) for index in survivors]
    ahead += [
        Standing(name, late, math.nan, *race.measure.bounds, 0, None) for name in race.waiting
    ]
    standings = (*ahead, *map(standing, dropped))
    calls = sum(entry.rows for entry in standings)
    available = race.settings.n or race.rows
    return RaceResult(
        winner=None if race.winner is None else ahead[0].name,
        leader=ahead[0].name,
        survivors=tuple(entry.name for entry in ahead),
        tied=tuple(race.entrants[index].name for index in tied),
        standings=standings,
        rows=race.rows,
        rows_available=available,
        calls=calls,
        work=calls / max(len(standings) * available, 1),
        stopped=race.stopped,
        groups=None,
        suggested_tolerance=_suggest_tolerance(race, survivors, estimates),
        notes=_notes(race),
        history=History([entrant.name for entrant in race.entrants], race.history),
        settings=race.settings,
        copies=tuple(race.entrants[i].name for i in tied if _are_copies(race, survivors[0], i)),
        unit="row",
    )


def span(race: Controller, *ids: int) -> tuple[int, int]:
    """The first row that all of ``ids`` saw, and the one after their last."""
    entrants = [race.entrants[index] for index in ids]
    left = (race.rows if entrant.left is None else entrant.left for entrant in entrants)
    return max(entrant.joined for entrant in entrants), min(left)


def _are_copies(race: Controller, *pair: int) -> bool:
    start, stop = span(race, *pair)
    first, second = race.ledger.read(sorted(pair), start, stop)[1]
    return len(first) == stop - start and np.array_equal(first, second)


def _status(race: Controller, entrant: Entrant) -> str:
    if entrant.left is not None:
        return "dropped"
    return (
        "winner" if race.winner is not None and entrant is race.entrants[race.winner] else "alive"
    )


def _exact(race: Controller, index: int, start: int, stop: int) -> float:
    y, (values,) = race.ledger.read([index], start, stop)
    if race.measure.pairwise:
        return exact_auc(y, values)
    return float(values.astype(np.float64).mean()) if len(values) else math.nan


def _estimates(race: Controller, running: list[float]) -> list[float]:
    """Exact where the rows were kept; else the rule's, or until it has one, the open block's."""
    return [
        _exact(race, index, *span(race, index)) if race.ledger.keep or math.isnan(mean) else mean
        for index, mean in enumerate(running)
    ]


def _badness(race: Controller, estimate: float) -> float:
    """A sort key that puts the best first, and in which rounding does not break a tie."""
    if math.isnan(estimate):
        return math.inf
    low, high = race.measure.bounds
    return round((-estimate if race.measure.greater_is_better else estimate) / (high - low), 14)


def _order_survivors(race: Controller, estimates: list[float]) -> tuple[list[int], list[int]]:
    """The survivors, best first by the rows that they share, and those who tie with the first."""
    shared = {index: estimates[index] for index in race.live.tolist()}
    judged = [index for index, estimate in shared.items() if not math.isnan(estimate)]
    if judged and race.ledger.keep:
        start, stop = span(race, *judged)
        for index in judged:
            if race.entrants[index].joined < start:
                shared[index] = _exact(race, index, start, stop)
    badness = {index: _badness(race, estimate) for index, estimate in shared.items()}
    order = sorted(shared, key=lambda index: (index != race.winner, badness[index]))
    level = badness[order[0]]
    return order, [index for index in order[1:] if badness[index] == level < math.inf]


def _suggest_tolerance(
    race: Controller, survivors: list[int], estimates: list[float]
) -> float | None:
    """Roughly the least tolerance at which as many rows would certify the leader."""
    ids = [index for index in survivors[: _NEAREST_RIVALS + 1] if not math.isnan(estimates[index])]
    if race.winner is not None or race.settings.rule != "betting" or len(ids) < 2:
        return None
    start, stop = span(race, *ids)
    y, values = race.ledger.read(ids, max(start, stop - _TAIL_ROWS), stop)
    positives = np.count_nonzero(y)
    units = min(positives, len(y) - positives) if race.measure.pairwise else len(y)
    if units < 8:
        return None
    effects = influences(y, values, race.measure.pairwise)
    errors = (effects[1:] - effects[0]).std(axis=1) / math.sqrt(stop - start)
    gaps = np.abs(np.array(estimates)[ids[1:]] - estimates[ids[0]])
    # Wealth must reach the threshold, and a little more pays for learning the bet. With no
    # variance at all, the largest stake still takes `level` / tolerance units to get there.
    level = math.log(2 * (len(race.entrants) - 1) / race.settings.delta) + 2
    width = race.measure.bounds[1] - race.measure.bounds[0]
    floor = level * width * len(y) / (units * (stop - start))
    needed = max(float((math.sqrt(2 * level) * errors - gaps).max()), 0.0) + floor
    step = 10.0 ** math.floor(math.log10(needed))
    rounded = float(f"{math.ceil(needed / step) * step:.1g}")
    return rounded if race.settings.tolerance < rounded < width / 2 else None


def _notes(race: Controller) -> tuple[str, ...]:
    notes = []
    if race.measure.clip is not None:
        clip = race.measure.clip
        notes.append(f"For the log loss, probabilities are clipped to [{clip:g}, {1 - clip:.12g}].")
    if not race.ledger.keep:
        notes.append("With bounded memory, an estimate is a mean over closed blocks.")
    return tuple(notes)
