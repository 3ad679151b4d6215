"""From a rule's name to the rule, or to the reason why it cannot run this race."""

from typing import NamedTuple

from urace._validation import check_choice
from urace.metrics import AUCBlock, Measure
from urace.results._race import Settings
from urace.rules._protocol import Rule


class Traits(NamedTuple):
    """What may be said of a rule's outcome.

    ``certifies`` is whether the last candidate left is a winner, and not just a guess. ``paired``
    is whether it weighs the gaps between candidates on the same rows, which takes far fewer.
    """

    certifies: bool = True
    paired: bool = True


RULES = {
    "betting": Traits(),
    "bernstein": Traits(paired=False),
    "hoeffding": Traits(paired=False),
    "rejects": Traits(certifies=False, paired=False),
}
FOR_ITEMS = ("betting", "rejects")


def make_rule(settings: Settings, measure: Measure, starters: int) -> Rule:
    """A rule that nobody has entered. Each is imported, and so compiled, only when chosen."""
    name = check_choice("rule", settings.rule, RULES)
    if name == "betting":
        from urace.rules._betting import BettingRule, SetBettingRule

        if settings.scope == "this_set" and settings.n:
            return SetBettingRule(measure, settings.n)
        return BettingRule(measure)
    if name == "rejects":
        from urace.rules._rejects import RejectsRule

        if settings.budget is None or settings.n is None:
            raise ValueError("Rule 'rejects' spends a fixed budget: call race_items with budget=.")
        if settings.tolerance:
            raise ValueError("Rule 'rejects' certifies nothing, so it takes no tolerance.")
        return RejectsRule(measure, starters, settings.budget, settings.n)
    if measure.block_kind is not AUCBlock:
        raise ValueError(
            f"Rule {name!r} races the AUC over single rows. For a mean metric, items or groups, "
            "use rule='betting'."
        )
    if settings.bounded_memory:
        raise ValueError(f"Rule {name!r} keeps every score: bounded_memory needs rule='betting'.")
    from urace.rules._paper import BernsteinRule, HoeffdingRule

    return (BernsteinRule if name == "bernstein" else HoeffdingRule)(settings, starters)
