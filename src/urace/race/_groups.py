"""The groups that a stream has brought. Each must come whole, in one update."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from urace._validation import as_targets, group_codes
from urace.metrics import Batch, Measure, rows_by_group


@dataclass
class GroupLog:
    """Their ``keys`` as text, how many rows came before each, and how many were ``skipped``."""

    keys: set[str] = field(default_factory=set)
    ends: list[int] = field(default_factory=lambda: [0])
    skipped: int = 0

    def arrange(
        self, groups: Any, measure: Measure | None, batch: Batch
    ) -> tuple[np.ndarray, np.ndarray, "GroupLog"]:
        """The rows in order of group, each one's group number, and a log of just these groups.

        Groups on which ``measure`` is undefined are left out. This log is not changed.
        """
        codes = group_codes(groups)
        firsts = np.unique(codes, return_index=True)[1]
        keys = {_text(key) for key in as_targets(groups, "groups")[firsts].tolist()}
        if again := keys & self.keys:
            raise ValueError(
                f"The group {min(again)!r} came in an earlier update. A group counts as one "
                "independent draw, so give all of its rows in one update."
            )
        sizes = np.bincount(codes)
        usable = sizes > 0
        if measure is not None:
            # A skip for one candidate alone would change the population when that one is dropped.
            usable = measure.usable_groups(batch.y, batch.weights, codes)
            usable &= ~measure.undefined_groups(batch, codes).all(axis=0)
        rows, places = rows_by_group(codes, np.flatnonzero(usable))
        ends = (self.ends[-1] + np.cumsum(sizes[usable])).tolist()
        return rows, len(self.ends) - 1 + places, GroupLog(keys, ends, int((~usable).sum()))

    def extend(self, later: "GroupLog") -> None:
        """Add what ``arrange`` gave."""
        self.keys |= later.keys
        self.ends += later.ends
        self.skipped += later.skipped

    def facts(self) -> dict[str, Any]:
        """What is saved: the arguments that make this log again, with its keys as a list."""
        return {"keys": sorted(self.keys), "ends": list(self.ends), "skipped": self.skipped}


def _text(key: Any) -> str:
    return str(int(key) if isinstance(key, float) and key.is_integer() else key)


def skipped_note(skipped: int, measure: Measure) -> tuple[str, ...]:
    """A note on the groups that have no value of the metric."""
    why = "with one class have no AUC" if measure.name == "roc_auc" else f"have no {measure.name}"
    return (f"{skipped:,} groups {why}, and were skipped.",) if skipped else ()
