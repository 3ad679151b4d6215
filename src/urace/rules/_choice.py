"""From a rule's name to the rule, or to the reason why it cannot run this race."""

from urace._validation import check_choice
from urace.results._race import Settings
from urace.rules._protocol import Rule, Terms

RULES = ("betting", "bernstein", "hoeffding", "rejects")


def certifies(rule: str) -> bool:
    """Whether the last candidate left under this rule is a certified winner."""
    return rule != "rejects"


def make_rule(settings: Settings, starters: int, pairwise: bool) -> Rule:
    """A rule that nobody has entered. Each is imported, and so compiled, only when chosen."""
    name = check_choice("rule", settings.rule, RULES)
    low, high = settings.bounds
    terms = Terms(
        delta=settings.delta,
        tolerance=min(settings.tolerance / (high - low), 1.0),
        starters=starters,
        late_entrants=settings.late_entrants,
        horizon=settings.n,
        budget=settings.budget,
    )
    if name == "betting":
        from urace.rules._betting import AUCBetting, MeanBetting, SetBetting

        if pairwise:
            return AUCBetting(terms)
        return SetBetting(terms) if settings.scope == "this_set" else MeanBetting(terms)
    if name == "rejects":
        from urace.rules._rejects import RejectsRule

        if settings.budget is None:
            raise ValueError("Rule 'rejects' spends a fixed budget: call race_items with budget=.")
        if settings.tolerance:
            raise ValueError("Rule 'rejects' certifies nothing, so it takes no tolerance.")
        return RejectsRule(terms)
    if not pairwise:
        raise ValueError(
            f"Rule {name!r} races the AUC over single rows. For a mean metric, items or groups, "
            "use rule='betting'."
        )
    if settings.bounded_memory:
        raise ValueError(f"Rule {name!r} keeps every score: bounded_memory needs rule='betting'.")
    from urace.rules._paper import BernsteinRule, HoeffdingRule

    return BernsteinRule(terms) if name == "bernstein" else HoeffdingRule(terms)
