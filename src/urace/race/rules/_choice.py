"""From a rule's name to the rule, or to the reason why it cannot run this race."""

from fractions import Fraction
from typing import NamedTuple

from urace._validation import check_choice
from urace.metrics import AUCBlock, MeanOverGroups, Measure, is_proved
from urace.race._result import Settings
from urace.race.rules._protocol import Past, Rule


class Traits(NamedTuple):
    """What may be said of a rule's outcome.

    Attributes
    ----------
    certifies : whether the last candidate left is a winner, and not just a guess
    paired : whether it weighs gaps on the same rows, which takes far fewer and serves any goal
    proved : whether its chance of error is proved to be at most δ, and not just near it
    remeasures : whether its estimates are the metric on all closed rows, not a mean over blocks
    """

    certifies: bool = True
    paired: bool = True
    proved: bool = True
    remeasures: bool = False


RULES = {
    "betting": Traits(),
    "normal": Traits(proved=False, remeasures=True),
    "bernstein": Traits(paired=False),
    "hoeffding": Traits(paired=False),
    "rejects": Traits(certifies=False, paired=False, proved=False),
}
ON = [True]
FOR_ITEMS = ("auto", "betting", "normal", "rejects")


def choose_rule(settings: Settings, measure: Measure) -> str:
    """The rule that will run: for "auto", ``betting`` wherever it is proved, or else ``normal``."""
    name = check_choice("rule", settings.rule, ("auto", *RULES))
    obstacle = _obstacle_to_proof(settings, measure)
    if name == "auto":
        name = "normal" if obstacle else "betting"
    if obstacle and name != "normal":
        raise ValueError(
            f"Rule {name!r} has no proof {obstacle}. Use rule='normal', which is approximate."
        )
    if not RULES[name].paired and (settings.goal or settings.class_ratio):
        what = f"the goal {type(settings.goal).__name__}" if settings.goal else "class_ratio"
        raise ValueError(f"Rule {name!r} does not support {what}: use rule='betting'.")
    if settings.bounded_memory and name in ("normal", "bernstein", "hoeffding"):
        because = f", which has no proof {obstacle}" if obstacle else ""
        raise ValueError(
            f"Rule {name!r} keeps every score: bounded_memory needs rule='betting'{because}."
        )
    return name


def _obstacle_to_proof(settings: Settings, measure: Measure) -> str | None:
    if settings.pooled:
        return "for pooled groups"
    if measure.block_kind is None:
        return f"for {measure.name!r}" if measure.is_bounded else "for values with no bounds"
    if isinstance(measure, MeanOverGroups):  # weights act only within a group
        return None
    if not is_proved(measure, settings.weighted, pooled=False):
        return f"for {measure.name!r} with weights that may differ within a class"
    if settings.weighted and settings.scope == "this_set":
        return "for weights under scope='this_set'"
    if settings.weighted and settings.max_weight is None:
        return "for weights on a stream, unless max_weight= states the largest"
    return None


def make_rule(
    settings: Settings, measure: Measure, starters: int, past: Past, item_size: Fraction | int
) -> Rule:
    """A rule that nobody has entered. Each is imported, and so compiled, only when chosen."""
    name, size = settings.rule, settings.n if settings.scope == "this_set" else None
    if name == "normal":
        from urace.race.rules._normal import NormalRule

        return NormalRule(measure, past, size)
    if name == "betting":
        from urace.race.rules._betting import BettingRule, SetBettingRule
        from urace.race.rules._weighted import WeightedBettingRule

        if settings.weighted and settings.max_weight and not isinstance(measure, MeanOverGroups):
            return WeightedBettingRule(measure, settings.max_weight)
        return SetBettingRule(measure, size) if size else BettingRule(measure, None, settings.n if ON[0] else None)
    if name == "rejects":
        from urace.race.rules._rejects import RejectsRule

        if settings.budget is None or settings.n is None:
            raise ValueError("Rule 'rejects' spends a fixed budget: call race_items with budget=.")
        if settings.tolerance:
            raise ValueError("Rule 'rejects' certifies nothing, so it takes no tolerance.")
        return RejectsRule(
            measure, starters, max(int(settings.budget / item_size), starters), settings.n
        )
    if measure.block_kind is not AUCBlock:
        raise ValueError(
            f"Rule {name!r} races the AUC over single rows. For a mean metric, items or groups, "
            "use rule='betting'."
        )
    from urace.race.rules._paper import PaperRule

    return PaperRule(name, settings, starters)
