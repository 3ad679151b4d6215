"""A race as plain facts and numeric arrays, and back. Together they are a saved format."""

import threading
from dataclasses import asdict
from typing import Any

import numpy as np

from urace._validation import Classes
from urace.race._controller import Controller, Entrant
from urace.race._ledger import Page
from urace.race._race import Race
from urace.results._race import BlockRecord, Settings
from urace.rules._state import nest, part_of
from urace.stats._metrics import Measure, Metric, built_in_name, resolve_metric

_COUNTERS = ("rows", "winner", "checkpoints", "history_stride")


def snapshot(race: Race) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The facts, which JSON can hold, and the arrays. Later rows change neither."""
    with race._lock:
        return _snapshot(race)


def _snapshot(race: Race) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    state = race._controller
    for label in race._classes:
        if not isinstance(label, str | int | float | None):
            raise TypeError(f"Only text, number and boolean labels can be saved; got {label!r}.")
    pages = [*state.ledger.closed, *state.ledger.open_pages()]
    facts = {
        "settings": asdict(state.settings),
        "metric": {
            "built_in": built_in_name(state.measure),
            "clip": state.measure.clip,
            "ready_made": state.measure.ready_made,
        },
        "classes": race._classes._asdict(),
        "starters": state.starters,
        "entrants": [asdict(entrant) for entrant in state.entrants],
        "waiting": list(state.waiting),
        **{name: getattr(state, name) for name in _COUNTERS},
        "page_starts": [page.start for page in pages],
        "closed_pages": len(state.ledger.closed),
        "history_rows": [record.rows for record in state.history],
        "history_sizes": [len(record.ids) for record in state.history],
    }
    history = {
        field: np.concatenate([np.empty(0, kind), *(getattr(r, field) for r in state.history)])
        for field, kind in (("ids", np.int64), ("estimate", float), ("evidence", float))
    }
    kept = {
        f"page{number}": {"ids": page.ids, "y": page.y, "values": page.values}
        for number, page in enumerate(pages)
    }
    rule = {name: np.array(array) for name, array in state.rule.state().items()}
    return facts, nest(rule=rule, history=history, **kept)


def measure_of(facts: dict[str, Any], metric: Metric | None) -> Measure:
    """The measure of a saved race. A user's function is never saved, so it must be given again."""
    told, settings = facts["metric"], facts["settings"]
    name, bounds, greater = (settings[key] for key in ("metric", "bounds", "greater_is_better"))
    if metric is not None:
        measure = resolve_metric(metric)
        if (measure.name, list(measure.bounds), measure.greater_is_better) != (
            name,
            list(bounds),
            greater,
        ):
            raise ValueError(
                f"The race was saved with the metric {name!r}, bounds {tuple(bounds)} and "
                f"greater_is_better={greater}, which the one given does not match."
            )
        return measure
    if told["clip"] is not None:
        return resolve_metric(Metric.log_loss(told["clip"]))
    if told["built_in"] is not None:
        return resolve_metric(told["built_in"])
    if told["ready_made"]:
        return Measure(Metric(None, bounds, greater_is_better=greater, name=name))
    raise ValueError(
        f"The race uses your own metric {name!r}, and a saved race holds no code. "
        "Give it again: urace.load(path, metric=...)."
    )


def revive(facts: dict[str, Any], arrays: dict[str, np.ndarray], measure: Measure) -> Race:
    """The inverse of ``snapshot``."""
    settings = Settings(**{**facts["settings"], "bounds": tuple(facts["settings"]["bounds"])})
    state = Controller(facts["starters"], settings, measure)
    state.rule.restore(part_of(arrays, "rule"))
    state.entrants = [Entrant(**entrant) for entrant in facts["entrants"]]
    state.waiting = list(facts["waiting"])
    state.live = np.flatnonzero([entrant.left is None for entrant in state.entrants])
    for name in _COUNTERS:
        setattr(state, name, facts[name])
    for number, start in enumerate(facts["page_starts"]):
        page = Page(start, *(arrays[f"page{number}/{field}"] for field in Page._fields[1:]))
        if number < facts["closed_pages"]:
            state.ledger.closed.append(page)
        else:
            state.ledger.hold(page)
    cuts = np.cumsum(facts["history_sizes"], dtype=np.int64)
    columns = [np.split(arrays[f"history/{field}"], cuts)[:-1] for field in BlockRecord._fields[1:]]
    state.history = [
        BlockRecord(*parts) for parts in zip(facts["history_rows"], *columns, strict=True)
    ]
    race = Race.__new__(Race)
    race._controller, race._classes = state, Classes(**facts["classes"])
    race._lock = threading.RLock()
    return race
