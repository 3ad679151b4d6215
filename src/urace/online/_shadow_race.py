"""``ShadowRace`` has a package of its own, and is public here."""

from urace.shadow import ShadowRace, ShadowResult

__all__ = ["ShadowRace", "ShadowResult"]
