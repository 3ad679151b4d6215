"""The list of commands.

A command's module has ``add_to(commands)``, which names its flags and the function that runs it.
It imports what is heavy inside that function, so that --help is quick.
"""

import argparse
import sys
from collections.abc import Sequence

from urace._version import __version__
from urace.cli import _demo, _race, _sample

_MODULES = [_race, _sample, _demo]
_EPILOG = """\
examples:
  urace demo
  urace race scores.csv --tolerance 0.005
  urace rank study.xlsx --label outcome --positive Poor --plot gaps.png
  urace items answers.csv --scope this_set

Exit 0 for any answer, 1 for no winner under --require-winner, 2 for bad input.
`urace COMMAND --help` lists a command's flags."""


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    """The options; it exits with 2 if they are wrong, and with 0 after --help or --version."""
    parser = argparse.ArgumentParser(
        prog="urace",
        description="Find the best model on as few rows as the evidence allows.",
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"urace {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for module in _MODULES:
        module.add_to(commands)
    words = list(sys.argv[1:] if argv is None else argv)
    for at in reversed(range(len(words) - 1)):
        if words[at] == "--bounds":  # argparse would take -1,1 for a flag
            words[at : at + 2] = [f"--bounds={words[at + 1]}"]
    return parser.parse_args(words or ["--help"])
