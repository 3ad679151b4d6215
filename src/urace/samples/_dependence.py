"""The warning that the rows of a fixed sample, taken for independent, seem not to be."""

from collections.abc import Mapping
from typing import Any

from urace._validation import DependenceWarning
from urace._validation.arrays import as_array
from urace._validation.warn import warn
from urace.metrics import Batch, Measure
from urace.metrics._dependence import dependence_note, error_terms, is_sorted, middle_rows


def dependence_notes(
    measure: Measure, pair: Batch, targets: Any, columns: Mapping[str, Any]
) -> tuple[str, ...]:
    """A note, also given as a warning, if the gap between a ``pair`` of candidates is dependent.

    Rows sorted by the targets or by one of the ``columns`` of predictions say nothing against
    the rows themselves, and nor do blocks of one label.
    """
    given = [targets, *(columns.values() if measure.needs_labels else [])]
    if any(is_sorted(as_array(column, "scores")) for column in given):
        return ()
    middle = middle_rows(pair.rows)
    terms = error_terms(measure, pair.take(middle), None if targets is None else targets[middle])
    first, second = (list(columns)[index] for index in pair.ids)
    advice = "Give run_race groups= (or urace race --group) to make each such group one item."
    if notes := dependence_note(first, second, terms, advice):
        warn(notes[0], DependenceWarning)
    return notes
