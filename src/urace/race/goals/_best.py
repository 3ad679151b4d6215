"""The default goal: the single best."""

import numpy as np

from urace.race.goals._protocol import Decision, Goal, Lineup, Prefer, ahead_of_all
from urace.race.rules._protocol import Claim, Shown


class Best(Goal):
    """Drop each candidate that some rival is shown to beat, until one is left, or is shown to be
    within the tolerance of all the rest.

    A wrong winner needs the best to be dropped, or else one of the K - 1 claims against the best
    to be shown falsely. With a tolerance, each of these two has half of δ.
    """

    def claims(self, lineup: Lineup) -> dict[str, Claim]:
        _, alive, delta, entered, tolerance, *_ = lineup
        to_certify = delta / (2 * np.maximum(entered - 1, 1)) if tolerance else 0 * delta
        return {
            "beaten": Claim(None, alive, 0.0, delta / 2 if tolerance else delta),
            "within": Claim(alive, alive, tolerance, to_certify, strict=False, leaders=2),
        }

    def decide(self, lineup: Lineup, shown: Shown, prefer: Prefer) -> Decision:
        leaving = {g: f for f, g in shown["beaten"].tolist()}
        if len(leaving) == len(lineup.alive):
            del leaving[prefer(lineup.alive)[0]]
        staying = np.setdiff1d(lineup.alive, list(leaving)) if leaving else lineup.alive
        certified = ahead_of_all(shown["within"], staying)
        return Decision(leaving, (prefer(certified)[0],) if len(certified) else None)
