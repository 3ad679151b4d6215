"""The verdict of a race whose goal is not the single best, and the headline of its picture."""

from functools import singledispatch
from typing import Any, NamedTuple

from urace.display import words as say
from urace.race.goals._cheapest import Cheapest
from urace.race.goals._gate import Gate
from urace.race.goals._top import Top


class Phrases(NamedTuple):
    """The parts that all verdicts share.

    ``level`` is as in "with 95% confidence", ``measure`` as in "mean AUC", and ``assumed`` as in
    ", assuming independent rows". ``so_far`` is "" for a proved rule, and else flags it.
    """

    level: str
    measure: str
    assumed: str
    so_far: str


class Answer(NamedTuple):
    """A few words for a picture, and the verdict without its advice."""

    headline: str
    verdict: str


@singledispatch
def answer(goal: Any, result: Any, words: Phrases) -> Answer:
    """What ``result`` says to the question that ``goal`` asks."""
    if result.selected is None:
        return Answer("Not settled", f"Not settled yet{words.so_far}{words.assumed}.")
    chosen = say.listed(result.selected) or "nobody"
    return Answer("Settled", f"The goal is met by {chosen}, {words.level}{words.assumed}.")


@answer.register
def _top(goal: Top, result: Any, words: Phrases) -> Answer:
    tolerance = result.settings.tolerance
    if result.selected is None:
        safe = [entry.name for entry in result.standings if entry.status == "selected"]
        left = f"{len(result.survivors) - len(safe):,} compete for "
        left += say.counted(goal.k - len(safe), "place")
        sure = f"{say.listed(safe)} {'is' if len(safe) == 1 else 'are'} in, and " if safe else ""
        return Answer(
            f"The top {goal.k} is not settled",
            f"The top {goal.k} is not settled yet{words.so_far}: {sure}{left}{words.assumed}.",
        )
    near = f"within {tolerance:g} of being " if tolerance else ""
    return Answer(
        f"The top {goal.k} is settled",
        f"The top {goal.k} by {words.measure}: {say.listed(result.selected, 10)}; {words.level}, "
        f"each is {near}among the best {goal.k}{words.assumed}.",
    )


@answer.register
def _gate(goal: Gate, result: Any, words: Phrases) -> Answer:
    passing = goal.margin - result.settings.tolerance
    meanings = {
        "fail": ("fails", "fail", f"below {goal.margin:+g}"),
        "pass": ("passes", "pass", f"at least {passing:+g}"),
        "open": ("is still open", "are still open", "not yet known well enough"),
    }
    parts, counts = [], []
    for decision, (one, many, gain) in meanings.items():
        if names := [name for name, made in result.decisions.items() if made == decision]:
            parts.append(f"{say.listed(names)} {one if len(names) == 1 else many} (gain {gain})")
            counts.append(f"{len(names):,} {one if len(names) == 1 else many}")
    gain = "a rise" if result.settings.greater_is_better else "a fall"
    return Answer(
        ", ".join(counts),
        f"Against {say.quoted(goal.baseline)}, {words.level}: {'; '.join(parts)}. A gain is "
        f"{gain} in {words.measure}{words.assumed}.",
    )


@answer.register
def _cheapest(goal: Cheapest, result: Any, words: Phrases) -> Answer:
    name = f"{say.quoted(result.leader)}, at a price of {goal.prices[result.leader]:g},"
    if result.winner is None:
        return Answer(
            "The cheapest that is good enough is not settled",
            f"No winner yet{words.so_far}: {name} looks the cheapest within {goal.within:g} of "
            f"the best {words.measure}, but that is not shown{words.assumed}.",
        )
    return Answer(
        f"The cheapest within {goal.within:g} of the best is settled",
        f"{name} wins: {words.level}, its {words.measure} is within "
        f"{goal.within + result.settings.tolerance:g} of the best, and any cheaper candidate's is "
        f"more than {goal.within:g} behind{words.assumed}.",
    )
