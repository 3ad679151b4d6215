"""The commands and their flags. Nothing heavy is imported here, so that --help is quick."""

import argparse
import codecs
import math
import sys
from collections.abc import Callable, Sequence
from typing import Any

from urace._version import __version__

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
    parser = _parser()
    words = list(sys.argv[1:] if argv is None else argv)
    for at in reversed(range(len(words) - 1)):
        if words[at] == "--bounds":  # argparse would take -1,1 for a flag
            words[at : at + 2] = [f"--bounds={words[at + 1]}"]
    return parser.parse_args(words or ["--help"])


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="urace",
        description="Find the best model on as few rows as the evidence allows.",
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"urace {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)

    def command(name: str, purpose: str) -> argparse.ArgumentParser:
        about = f"{purpose[0].upper()}{purpose[1:]}."
        return commands.add_parser(name, help=purpose, description=about, allow_abbrev=False)

    race = command("race", "race columns of scores, dropping each once it is beaten")
    _racing(race, ["betting", "bernstein", "hoeffding"])
    race.add_argument("--keep-order", action="store_true", help="do not shuffle the rows")
    _labelled(race, "the race, with who left when")

    rank = command("rank", "rank columns of scores on every row, with their gaps")
    rank.add_argument("--baseline", metavar="COL", help="give gaps to this column, not the leader")
    _method(rank, ["betting", "delong"])
    _require_winner(rank)
    _labelled(rank, "the gaps with their intervals")

    auc = command("auc", "give each column's AUC with an interval")
    _method(auc, ["betting", "delong", "bernstein", "hoeffding"])
    _labelled(auc, "the ROC curves", metrics=["roc_auc"])

    compare = command("compare", "compare two columns on the same rows")
    _method(compare, ["betting", "delong"])
    _labelled(compare, "the difference with its interval")
    compare.add_argument("first", metavar="A", help="a column of scores")
    compare.add_argument("second", metavar="B", help="the column to compare it with")

    items = command("items", "race columns of per-item values, such as right or wrong")
    _items(items)

    demo = command("demo", "fit twenty ordinary models on a real table, and race them")
    _tolerance_and_seed(demo, tolerance=0.01)
    _output(demo, "the race, with who left when")
    return parser


def _tolerance_and_seed(parser: argparse.ArgumentParser, tolerance: float = 0.0) -> None:
    parser.add_argument(
        "--tolerance",
        type=_number(lambda value: 0 <= value < math.inf, "a number of at least 0"),
        default=tolerance,
        metavar="E",
        help="a gap that does not matter; above 0, near-ties end (default: %(default)g)",
    )
    parser.add_argument(
        "--seed", type=_whole(0), default=0, metavar="N", help="of the shuffle (default: 0)"
    )


def _racing(parser: argparse.ArgumentParser, rules: Sequence[str]) -> None:
    parser.add_argument("--rule", choices=rules, default="betting", help="(default: betting)")
    _tolerance_and_seed(parser)
    parser.add_argument(
        "--group", metavar="COL", help="count each day, user or patient in this column once"
    )
    _require_winner(parser)


def _require_winner(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--require-winner", action="store_true", help="exit 1 with no winner")


def _method(parser: argparse.ArgumentParser, methods: Sequence[str]) -> None:
    about = "delong is approximate; the rest hold at any size (default: betting)"
    parser.add_argument("--method", choices=methods, default="betting", help=about)


def _items(parser: argparse.ArgumentParser) -> None:
    _racing(parser, ["betting", "rejects"])
    parser.add_argument(
        "--scope",
        choices=["population", "this_set"],
        default="population",
        help="the best on items like these, or on these very items (default: population)",
    )
    parser.add_argument(
        "--bounds",
        type=_bounds,
        default=(0.0, 1.0),
        metavar="LOW,HIGH",
        help="the range that a value could take (default: 0,1)",
    )
    parser.add_argument("--lower-is-better", action="store_true", help="the values are losses")
    parser.add_argument("--budget", type=_whole(1), metavar="N", help="read at most N values")
    _columns(parser.add_argument_group("columns"))
    _file(parser)
    _output(parser, "the race, with who left when")


def _labelled(
    parser: argparse.ArgumentParser,
    picture: str,
    metrics: Sequence[str] = ("roc_auc", "accuracy", "brier", "log_loss"),
) -> None:
    parser.add_argument(
        "--metric",
        type=lambda name: "roc_auc" if name.lower() == "auc" else name.lower(),
        choices=metrics,
        default="roc_auc",
        help="(default: roc_auc)",
    )
    columns = parser.add_argument_group("columns")
    columns.add_argument("--label", metavar="COL", help="the column of outcomes")
    columns.add_argument("--positive", metavar="VALUE", help="the label that high scores point to")
    _names(columns, "--lower-is-positive", "columns in which low scores point to it")
    _columns(columns)
    _file(parser)
    _output(parser, picture)


def _names(group: Any, flag: str, about: str) -> None:
    group.add_argument(flag, action="append", default=[], metavar="A,B", help=about)


def _columns(group: Any) -> None:
    _names(group, "--columns", "the candidates (default: every column of scores)")
    _names(group, "--ignore", "columns to leave out")
    group.add_argument(
        "--long",
        type=_three_names,
        default=(),
        metavar="ID,MODEL,SCORE",
        help="the file has a row for each case and model, in these columns",
    )


def _file(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", metavar="FILE", help="CSV, TSV, Parquet, xlsx or JSON Lines; - for standard input"
    )
    group = parser.add_argument_group("reading")
    group.add_argument(
        "--drop-missing", action="store_true", help="drop rows with gaps, for every candidate"
    )
    group.add_argument("--sheet", metavar="NAME", help="the sheet of a workbook")
    group.add_argument("--encoding", type=_encoding, metavar="NAME", help="such as cp1251")
    group.add_argument(
        "--separator", type=_separator, metavar="CHAR", help="between cells, such as ';' or tab"
    )
    group.add_argument("--decimal", choices=["point", "comma"], help="how to read 1,234 or 1.234")


def _output(parser: argparse.ArgumentParser, picture: str) -> None:
    parser.add_argument(
        "--delta",
        type=_number(lambda value: 0 < value < 1, "between 0 and 1, such as 0.05"),
        default=0.05,
        metavar="D",
        help="the chance of a wrong answer (default: 0.05)",
    )
    group = parser.add_argument_group("output")
    forms = group.add_mutually_exclusive_group()
    forms.add_argument(
        "--json", dest="format", action="store_const", const="json", help="print strict JSON only"
    )
    forms.add_argument(
        "--format", choices=["text", "csv", "markdown", "latex", "json"], help="(default: text)"
    )
    group.add_argument("--plot", metavar="FILE", help=f"draw {picture}: .png, .svg or .pdf")


def _number(is_allowed: Callable[[float], bool], expected: str) -> Callable[[str], float]:
    def convert(text: str) -> float:
        try:
            value = float(text)
        except ValueError:
            value = math.nan
        if not is_allowed(value):
            raise argparse.ArgumentTypeError(f"must be {expected}; got {text!r}")
        return value

    return convert


def _whole(least: int) -> Callable[[str], int]:
    def convert(text: str) -> int:
        if not (text.isdecimal() and int(text) >= least):
            raise argparse.ArgumentTypeError(f"must be a whole number from {least}; got {text!r}")
        return int(text)

    return convert


def _bounds(text: str) -> tuple[float, float]:
    ends = [_number(math.isfinite, "a finite number")(part) for part in text.split(",")]
    if len(ends) != 2 or ends[0] >= ends[1]:
        raise argparse.ArgumentTypeError(f"must be LOW,HIGH, such as 1,5; got {text!r}")
    return ends[0], ends[1]


def _three_names(text: str) -> list[str]:
    if len(names := text.split(",")) != 3:
        raise argparse.ArgumentTypeError(f"must name three columns, ID,MODEL,SCORE; got {text!r}")
    return names


def _separator(text: str) -> str:
    names = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "bar": "|"}
    mark = names.get(text.lower(), text)
    if len(mark) != 1 or mark in '"\r\n':
        raise argparse.ArgumentTypeError(f"must be one character, or tab or space; got {text!r}")
    return mark


def _encoding(name: str) -> str:
    try:
        "0".encode(name)
    except LookupError:
        raise argparse.ArgumentTypeError(f"{name!r} is no text encoding") from None
    return codecs.lookup(name).name
