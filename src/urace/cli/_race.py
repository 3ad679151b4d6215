"""``urace race`` and ``urace items``: candidates leave as they are beaten."""

from argparse import Namespace
from collections.abc import Callable
from typing import Any

import urace
from urace.cli import _converters as to
from urace.cli import _flags as flags
from urace.cli._flags import COLUMNS, READING, add_command, choice, flag, switch
from urace.cli._input import read_scores
from urace.cli._output import Answer

PICTURE = "the race, with who left when"


def add_to(commands: Any) -> None:
    """Add ``race`` and ``items``."""
    shared = flags.FILE | flags.DELTA | flags.RACING | flags.REQUIRE_WINNER
    shared["--group"] = flag("COL", "count each day, user or patient in this column once")
    purpose = "race columns of scores, dropping each once it is beaten"
    own = {
        "--rule": choice("how a candidate is beaten", "betting", "bernstein", "hoeffding"),
        "--keep-order": switch("do not shuffle the rows"),
    }
    sections = {"columns": flags.LABEL | COLUMNS, "reading": READING}
    add_command(commands, "race", purpose, _race, PICTURE, flags.METRIC | own | shared, **sections)

    purpose = "race columns of per-item values, such as right or wrong"
    own = {
        "--rule": choice("how a candidate is beaten", "betting", "rejects"),
        "--scope": choice("the best on items like these, or on these", "population", "this_set"),
        "--bounds": flag("LOW,HIGH", "the range that a value could take", to.bounds, (0.0, 1.0)),
        "--lower-is-better": switch("the values are losses"),
        "--budget": flag("N", "read at most N values", to.whole(1)),
    }
    sections["columns"] = COLUMNS
    add_command(commands, "items", purpose, _items, PICTURE, own | shared, **sections)


def _raced(race: Callable[..., Any], scores: Any, options: Namespace, **own: Any) -> Answer:
    own |= {"rule": options.rule, "delta": options.delta, "tolerance": options.tolerance}
    own |= {"groups": scores.groups, "random_state": options.seed}
    return Answer(race(scores.y, scores.candidates, **own))


def _race(options: Namespace) -> Answer:
    own = {"metric": options.metric, "shuffle": not options.keep_order}
    return _raced(urace.run_race, read_scores(options), options, **own)


def _items(options: Namespace) -> Answer:
    own = {"bounds": options.bounds, "greater_is_better": not options.lower_is_better}
    own |= {"scope": options.scope, "budget": options.budget}
    return _raced(urace.race_items, read_scores(options, metric=None), options, **own)
