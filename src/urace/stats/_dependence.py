"""The warning that the rows of a fixed sample, taken for independent, seem not to be."""

import warnings
from collections.abc import Iterable, Sequence

import numpy as np

from urace._validation import DependenceWarning
from urace.stats._influence import clearly_dependent, influences

_MOST_ROWS = 50_000
_MOST_STRATA = 50


def dependence_notes(
    names: Sequence[str],
    y: np.ndarray,
    values: np.ndarray,
    columns: Iterable[np.ndarray],
    pairwise: bool,
) -> tuple[str, ...]:
    """A note, also given as a warning, if the gap between two candidates is dependent.

    Rows sorted by the targets or by one of the ``columns`` of predictions say nothing against
    the rows themselves, and nor do blocks of one label.
    """
    if len(y) < 100 or any(map(_is_sorted, [y, *columns])):
        return ()
    middle = slice(max((len(y) - _MOST_ROWS) // 2, 0), (len(y) + _MOST_ROWS) // 2)
    y = y[middle] if pairwise else _strata(y[middle])
    if pairwise and (y.all() or not y.any()):
        return ()
    first, second = influences(y, values[:, middle], pairwise)
    if not clearly_dependent(first - second):
        return ()
    note = (
        f"The difference between {names[0]!r} and {names[1]!r} is clearly dependent "
        "from row to row in the order given, as when rows come by day, user or patient, "
        "or are sorted. The guarantee needs independent rows. Give run_race groups= "
        "(or urace race --group) to make each such group one item."
    )
    warnings.warn(note, DependenceWarning, stacklevel=3)
    return (note,)


def _is_sorted(column: np.ndarray) -> bool:
    if column.ndim != 1 or column.dtype.kind not in "iuf":
        return False
    rises, falls = (column[1:] > column[:-1]).sum(), (column[1:] < column[:-1]).sum()
    return bool(not (rises and falls) and rises + falls > 1)


def _strata(targets: np.ndarray) -> np.ndarray:
    if targets.ndim == 1:
        classes, codes = np.unique(targets.astype(str), return_inverse=True)
        if len(classes) <= _MOST_STRATA:
            return codes
    return np.zeros(len(targets), bool)
