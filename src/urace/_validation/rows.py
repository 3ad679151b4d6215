"""What users say of their rows: each one's weight, and its group."""

from typing import Any

import numpy as np

from urace._validation.labels import as_targets
from urace._validation.scores import as_reals
from urace._validation.settings import check_number


def as_weights(
    sample_weight: Any, max_weight: float | None = None, *, whole: bool = True
) -> np.ndarray | None:
    """Finite weights of at least 0, or None. Only part of a stream may have them all 0."""
    if sample_weight is None:
        if whole and max_weight is not None:
            raise ValueError("max_weight is the largest sample_weight, but no weights were given.")
        return None
    if isinstance(sample_weight, str):
        raise TypeError(f"sample_weight must be the column itself, not its name {sample_weight!r}.")
    weights = as_reals(sample_weight, "weights (sample_weight)")
    if (wrong := (weights < 0) | np.isinf(weights)).any():
        raise ValueError(
            f"The weights (sample_weight) must be finite and not negative, but row "
            f"{wrong.argmax()} has {weights[wrong][0]:g}. Give 0 to a row that should not count."
        )
    if max_weight is not None:
        limit = check_number("max_weight", max_weight, positive=True)
        # A verdict shows the largest weight to six digits, and that figure must be accepted.
        if (wrong := weights > limit * (1 + 1e-5)).any():
            raise ValueError(
                f"max_weight={limit:g} must be the largest weight that any row can have, but row "
                f"{wrong.argmax()} has a weight of {weights[wrong][0]:g}."
            )
    if whole and len(weights) and not weights.any():
        raise ValueError(
            "The weights (sample_weight) are all 0, so no row counts. Leave them out to count "
            "every row alike."
        )
    return weights


def group_codes(groups: Any) -> np.ndarray:
    """Each row's group as a number from 0, in the order of their first rows."""
    if isinstance(groups, str):
        raise TypeError(f"groups must be the column itself, not its name {groups!r}.")
    keys = as_targets(groups, "groups")
    if keys.dtype.kind == "O":  # which may hold keys that cannot be sorted together
        numbers: dict[Any, int] = {}
        return np.array([numbers.setdefault(key, len(numbers)) for key in keys.tolist()], np.intp)
    _, first, codes = np.unique(keys, return_index=True, return_inverse=True)
    return np.asarray(first.argsort().argsort()[codes])
