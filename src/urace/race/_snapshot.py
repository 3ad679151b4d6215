"""A race as plain facts and numeric arrays, and back. Their keys are a saved format."""

import math
from itertools import groupby
from typing import Any

import numpy as np

from urace.display import plain
from urace.metrics import (
    Batch,
    MeanOverGroups,
    Measure,
    Metric,
    measure_from_facts,
    metric_facts,
    resolve_metric,
)
from urace.race._controller import Controller, Entrant
from urace.race._ledger import Page
from urace.race._result import BlockRecord, Settings
from urace.race._settings import goal_from_facts
from urace.race.goals._top import Best
from urace.race.rules._protocol import Rule
from urace.race.rules._state import from_format_1, nest, part_of

Snapshot = tuple[dict[str, Any], dict[str, np.ndarray]]

_ENTRANT_KEYS = ("name", "joined", "left", "dropped_by", "accepted")
_PAGE_KEYS = ("ids", "y", "values", "weights", "groups")
_HISTORY_KEYS = {"ids": np.int64, "estimate": np.float64, "evidence": np.float64}


def users_metric(race: Controller) -> Measure:
    """The metric as its user gave it, also where the race is about its mean over groups."""
    return race.measure.inner if isinstance(race.measure, MeanOverGroups) else race.measure


def snapshot(race: Controller) -> Snapshot:
    """The facts, which JSON can hold, and the arrays. Later rows change neither."""
    pages = race.ledger.pages()
    if any(page.batch.y is not None and page.batch.y.dtype == object for page in pages):
        pages = [page._replace(batch=_without_objects(page.batch)) for page in pages]
    facts = {
        "settings": plain(race.settings),  # its fields are public, so their names stay
        "metric": metric_facts(users_metric(race)),
        "by_group": isinstance(race.measure, MeanOverGroups),
        "starters": race.starters,
        "entrants": [dict(zip(_ENTRANT_KEYS, entrant, strict=True)) for entrant in race.entrants],
        "waiting": list(race.waiting),
        "rows": race.rows,
        "chosen": race.chosen,
        "checkpoints": race.checkpoints,
        "history_stride": race.history_stride,
        "page_starts": [page.start for page in pages],
        "closed_pages": len(race.ledger.closed),
        "history_rows": [record.rows for record in race.history],
        "history_sizes": [len(record.ids) for record in race.history],
    }
    history = {
        key: np.concatenate([np.empty(0, kind), *(record[place] for record in race.history)])
        for place, (key, kind) in enumerate(_HISTORY_KEYS.items(), 1)
    }
    kept = {
        f"page{number}/{key}": part
        for number, page in enumerate(pages)
        for key, part in zip(_PAGE_KEYS, page.batch, strict=True)
        if part is not None
    }
    rule = {key: np.array(array) for key, array in race.rule.state().items()}
    return facts, nest(rule=rule, history=history) | kept


def _without_objects(batch: Batch) -> Batch:
    """Text that came as Python objects, in a form that is saved without a pickle."""
    assert batch.y is not None
    return batch._replace(y=np.array(batch.y.tolist()), values=np.array(batch.values.tolist()))


def measure_of(facts: dict[str, Any], metric: Metric | Measure | None) -> Measure:
    """The measure of a saved race. A user's function is never saved, so it must be given again."""
    name, bounds, greater = (
        facts["settings"][key] for key in ("metric", "bounds", "greater_is_better")
    )
    low, high = bounds  # JSON has None for an infinity
    bounds = -math.inf if low is None else low, math.inf if high is None else high
    if metric is not None:
        given = resolve_metric(metric)
        if (given.name, given.bounds, given.greater_is_better) != (name, bounds, greater):
            raise ValueError(
                f"The race was saved with the metric {name!r}, bounds {bounds} and "
                f"greater_is_better={greater}, which the one given does not match."
            )
        return given
    if measure := measure_from_facts(facts["metric"], name, bounds, greater):
        return measure
    raise ValueError(
        f"The race uses your own metric {name!r}, and a saved race holds no code. "
        "Give it again: urace.load(path, metric=...)."
    )


def revive(
    facts: dict[str, Any], arrays: dict[str, np.ndarray], measure: Measure, rule: Rule | None = None
) -> Controller:
    """The inverse of ``snapshot``. ``rule`` is a new one, where the settings do not make it."""
    if "winner" in facts:
        facts, arrays = _from_format_1(facts, arrays, measure)
    goal = goal_from_facts(facts["settings"].get("goal"))
    settings = Settings(**{**facts["settings"], "bounds": measure.bounds, "goal": goal})
    measure = MeanOverGroups(measure) if facts.get("by_group") else measure
    entrants = [Entrant(*map(entrant.get, _ENTRANT_KEYS)) for entrant in facts["entrants"]]
    starters, late = entrants[: facts["starters"]], entrants[facts["starters"] :]
    race = Controller(
        [entrant.name for entrant in starters], settings, measure, goal or Best(), rule
    )
    for _, cohort in groupby(late, lambda entrant: entrant.joined):
        race.waiting = [entrant.name for entrant in cohort]
        race.admit()
    race.rule.restore(part_of(arrays, "rule"))
    race.entrants, race.waiting = entrants, list(facts["waiting"])
    race.update_lineup()
    race.ledger.closed_rows, race.chosen = facts["rows"], facts["chosen"] and tuple(facts["chosen"])
    race.checkpoints, race.history_stride = facts["checkpoints"], facts["history_stride"]
    for number, start in enumerate(facts["page_starts"]):
        parts: list[Any] = [arrays.get(f"page{number}/{key}") for key in _PAGE_KEYS]
        if number < facts["closed_pages"]:
            race.ledger.closed.append(Page(start, Batch(*parts)))
        else:
            race.ledger.closed_rows = start
            race.ledger.hold(Batch(*parts))
    cuts = np.cumsum(facts["history_sizes"], dtype=np.int64)
    columns = [np.split(arrays[f"history/{key}"], cuts)[:-1] for key in _HISTORY_KEYS]
    race.history = list(map(BlockRecord, facts["history_rows"], *columns))
    return race


def _from_format_1(facts: dict[str, Any], old: dict[str, np.ndarray], measure: Measure) -> Snapshot:
    """Format 1 knew one goal, and kept blank labels for a mean."""
    rule = part_of(old, "rule")
    arrays = old | nest(rule=from_format_1(rule)) if "book/wealth" in rule else old
    if not measure.keeps_labels:
        arrays = {key: array for key, array in arrays.items() if not key.endswith("/y")}
    return {**facts, "chosen": None if facts["winner"] is None else [facts["winner"]]}, arrays
