"""The flags that ask a race for something other than the single best."""

import math
from argparse import Namespace
from typing import Any

import urace
from urace.cli import _converters as to
from urace.cli._flags import AT_LEAST_ZERO, flag
from urace.cli._input import find_candidate
from urace.cli._output import UsageError, tell

FAILED, OPEN = 1, 3  # a gate's exit codes
GOALS = {
    "--top": flag("K", "find the best K", to.whole(1)),
    "--gate": flag("BASELINE", "pass or fail each other candidate: exit 0, 1, or 3 if one is open"),
    "--margin": flag(
        "M", "the gain that --gate asks for; below 0, a loss that it allows (default: 0)", to.finite
    ),
    "--cheapest-within": flag("E", "find the cheapest that is within E of the best", AT_LEAST_ZERO),
    "--cost": flag("COL", "the column of each row's cost, or prices such as small=0.2,big=3"),
}


def check(options: Namespace) -> None:
    """Refuse flags that do not go together, before any file is read."""
    goals = {"--top": options.top, "--gate": options.gate}
    goals["--cheapest-within"] = options.cheapest_within
    if len(given := [name for name, value in goals.items() if value is not None]) > 1:
        raise UsageError(f"{' and '.join(given)} ask different questions: give one of them.")
    if options.margin is not None and options.gate is None:
        raise UsageError("--margin needs --gate BASELINE.")
    if options.cost is not None and options.cheapest_within is None:
        raise UsageError("--cost needs --cheapest-within E.")
    if options.gate is not None and options.require_winner:
        raise UsageError("--gate has exit codes of its own: leave out --require-winner.")


def cost_column(options: Namespace) -> str | None:
    """The column that --cost names; None if it lists prices, or is not given."""
    return None if options.cost is None or _prices(options.cost) else options.cost


def _prices(text: str) -> dict[str, float]:
    pairs = (pair.rpartition("=") for pair in text.split(","))
    try:
        return {name: float(price) for name, _, price in pairs} if "=" in text else {}
    except ValueError:
        raise UsageError(f"--cost {text}: prices are written as small=0.2,big=3.") from None


def goal(options: Namespace, scores: Any) -> Any:
    """The goal that the flags ask for; None for the single best."""
    if options.top is not None:
        return urace.Top(options.top)
    if options.gate is not None:
        return urace.Gate(find_candidate(options.gate, scores), margin=options.margin or 0.0)
    if options.cheapest_within is None:
        return None
    typed = _prices(options.cost or "")
    prices = scores.costs | {find_candidate(name, scores): price for name, price in typed.items()}
    if unpriced := [name for name in scores.candidates if math.isnan(prices.get(name, math.nan))]:
        raise ValueError(
            f"no cost is known for {unpriced[0]!r}. Name the column of costs by --cost COL, or "
            "give prices, as in --cost small=0.2,big=3."
        )
    if not typed:
        tell("Each candidate's price is its mean cost for an item.")
    return urace.Cheapest(prices, within=options.cheapest_within)


def exit_code(result: Any) -> int:
    """For a gate: FAILED if any candidate fails, or else OPEN while any is open. Otherwise 0."""
    decisions = (result.decisions or {}).values()
    return FAILED if "fail" in decisions else OPEN if "open" in decisions else 0
