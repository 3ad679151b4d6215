"""The one controller: names, who is alive, the open block and the history."""

from urace.race._race import Race

__all__ = ["Race"]
