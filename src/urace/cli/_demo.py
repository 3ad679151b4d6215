"""``urace demo``: a race that needs no file."""

from argparse import Namespace
from typing import Any

from urace.cli._flags import DELTA, RACING, add_command
from urace.cli._output import Answer
from urace.cli._race import PICTURE


def add_to(commands: Any) -> None:
    """Add ``demo``."""
    purpose = "fit twenty ordinary models on a real table, and race them"
    parser = add_command(commands, "demo", purpose, _demo, PICTURE, DELTA | RACING)
    parser.set_defaults(tolerance=0.01)


def _demo(options: Namespace) -> Answer:
    from urace.cli._digits import run_demo

    return Answer(run_demo(options.delta, options.tolerance, options.seed))
