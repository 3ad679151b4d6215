"""The one loop that feeds a race from a source."""

import math
import time
from fractions import Fraction
from typing import Any

from urace._validation import check_number
from urace.display import progress_bar
from urace.race._account import Account
from urace.race._controller import Controller
from urace.race._result import RaceResult
from urace.race._settings import make_settings
from urace.race._standings import result_of
from urace.race.goals._best import Best
from urace.race.goals._protocol import Goal
from urace.race.sources._protocol import Source, Stop


def start(source: Source, goal: Goal | None = None, **given: Any) -> Controller:
    """A race for ``source``, with the settings that the user has ``given``."""
    order, reading, weights = source.order, source.reading, source.weights
    settings = make_settings(
        source.measure,
        goal=goal,
        n=len(order),
        budget=reading.budget,
        shuffle=reading.seed is not None,
        random_state=reading.seed,
        weighted=weights is not None,
        max_weight=source.max_weight,
        pooled=bool(reading.pooled),
        class_ratio=reading.class_ratio,
        **given,
    )
    is_free = order.ends is None and len(source.columns) == len(source.names)
    reread = source.read if is_free else None
    item_size = Fraction(len(order.rows), len(order))
    return Controller(
        source.names, settings, source.measure, goal or Best(), None, reread, item_size
    )


def run(
    race: Controller, source: Source, account: Account, progress: Any, max_seconds: Any
) -> RaceResult:
    """Feed the race one block at a time, until it is done, or the source, time or user stops it."""
    seconds = math.inf if max_seconds is None else check_number("max_seconds", max_seconds)
    deadline, stopped = time.monotonic() + seconds, None
    try:
        with (
            source.running(),
            progress_bar(progress, len(source.order.rows), f"{account.unit}s") as bar,
        ):
            while not race.done:
                if time.monotonic() >= deadline:
                    raise Stop("time")
                race.feed(source.next(race.live, race.rows_wanted(source.ahead())))
                bar.update(source.order.rows_before(race.rows), len(race.live))
    except Stop as stop:
        stopped = stop.args[0]
    except KeyboardInterrupt:
        stopped = None if race.done else "interrupted"
    # A lone candidate wins at once. Read its column to report an estimate.
    if len(source.columns) == len(source.names) == 1:
        race.ledger.hold(source.next(race.live, len(source.order)))
    return result_of(race, source.account(account._replace(stopped=stopped)))
