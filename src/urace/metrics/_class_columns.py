"""Predictions with a column for each class, and which column is which."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from urace._validation import Classes, as_reals, named_candidates, warn
from urace._validation.arrays import as_array
from urace._validation.headings import ClassHeadings, are_counted, class_headings

_ASK = "Give the class of each column, in order, as classes= (or --classes)."
_are_counted = lru_cache(are_counted)  # each batch of a stream has the same headings


class ClassColumns(NamedTuple):
    """A number for each row and class, each row's own column, and each column's label."""

    matrix: np.ndarray
    truth: np.ndarray
    labels: list[Any]


def class_columns(
    targets: np.ndarray,
    prediction: Any,
    classes: Classes,
    what: str,
    rows: np.ndarray | None,
    *,
    numbered: bool = False,
) -> ClassColumns | None:
    """A prediction with a column for each class, checked; None if it is one value a row.

    Columns go by their headings, where those name the classes. Otherwise they follow the user's
    ``classes=``, or the sorted labels as in scikit-learn, or the labels are their numbers from 0.
    ``numbered`` allows the last even if the label 0 has not come.
    """
    if isinstance(prediction, Mapping):
        names, columns = list(prediction), list(prediction.values())
    elif hasattr(prediction, "columns"):
        names, columns = list(prediction.columns), list(named_candidates(prediction).values())
    elif (array := as_array(prediction, what)).dtype.names:
        names, columns = list(array.dtype.names), [array[name] for name in array.dtype.names]
    elif array.ndim == 2:
        names, columns = [], list(array.T)
    else:
        return None
    if len(columns) < 2:
        return None
    matrix = np.column_stack([as_reals(column, what, rows) for column in columns])
    if len(matrix) != len(targets):
        raise ValueError(f"The lengths differ: {len(targets):,} labels, {len(matrix):,} {what}.")
    here = targets.tolist()
    seen = {*(classes.labels or ()), *here}
    has_order = not names or hasattr(prediction, "columns")  # a mapping goes by its keys alone
    headings, labels = tuple(map(str, names)), None
    if names and not (has_order and classes.order and _are_counted(headings)):
        labels = _by_heading(names, seen)
    if labels is not None and has_order and len(seen) < len(names):
        truth = np.fromiter(map(labels.index, here), np.intp, len(here))
        if are_shifted(headings, matrix, truth, labels[0] in seen, what):
            labels = None
    if labels is None and has_order:
        labels = _by_position(matrix, targets, seen, classes, numbered, what)
        if labels is not None and names:
            _check_headings(names, labels, classes, what)
            if classes.order and (headed := _by_heading(names, seen)):
                _check_overruled(headed, labels, matrix, here, what)
    if labels is None:
        raise ValueError(
            f"The {what} have {len(columns)} columns, which do not match the {len(seen)} classes "
            f"of the labels. Name the columns by their classes. {_ASK if has_order else ''}".strip()
        )
    column = {label: index for index, label in enumerate(labels)}
    return ClassColumns(matrix, np.fromiter(map(column.get, here), np.intp), labels)


def _by_heading(names: list[Any], seen: set[Any]) -> list[Any] | None:
    """Each column's label, if the headings name all the labels that have come."""
    as_text = {str(label): label for label in seen}
    labels = [as_text.get(name, name) if isinstance(name, str) else name for name in names]
    if seen == set(labels):
        return labels
    found = _naming(tuple(map(str, names)), *seen)
    if found is None or len(found.known) < len(seen):
        return None
    label_of = {heading: label for label, heading in found.known.items()}
    label_of |= {heading: _spelt_like(part, found) for part, heading in found.others.items()}
    return [label_of[str(name)] for name in names]


@lru_cache(typed=True)  # the labels 1, 1.0 and True are equal, and are spelt differently
def _naming(headings: tuple[str, ...], *labels: Any) -> ClassHeadings | None:
    """The reading of all the headings, as one model's, that names the most labels."""
    sets = class_headings(headings, labels)
    return next((s for s in sets if len(s.known) + len(s.others) == len(headings)), None)


def _spelt_like(part: str, found: ClassHeadings) -> Any:
    """The label that a heading's part stands for, where no row has had that class yet."""
    label, heading = next(iter(found.known.items()))
    if not isinstance(label, str):
        with suppress(ValueError):
            return float(part)
    elif label not in heading:
        for spell in (str.lower, str.upper, str.title):
            if all(spell(each) == each for each in map(str, found.known)):
                return spell(part)
    return part


def _by_position(
    matrix: np.ndarray, y: np.ndarray, seen: set[Any], classes: Classes, numbered: bool, what: str
) -> list[Any] | None:
    """Each column's label, where headings do not say."""
    count, known = matrix.shape[1], list(classes.order or classes.labels or ())
    if len(known) == count and seen <= set(known):
        return known
    may_be_numbers = not classes.order and (numbered or 0 in known or len(known) < 2)
    if not (may_be_numbers and seen <= set(range(count))):
        return None
    if 0 not in seen:
        _check_numbers_from_zero(matrix, y.astype(np.intp), what)
    return list(range(count))


def are_shifted(
    headings: Sequence[str], matrix: np.ndarray, truth: np.ndarray, has_first: bool, what: str
) -> bool:
    """Whether headings that count their columns belie the predictions if read as classes.

    That can be only while some class has no label. ``truth`` is each row's column by the headings,
    and ``has_first`` whether any label so far is the first column's. Headings from 0 over labels
    from 1 are refused here. For ``V1, V2, ...`` over labels from 0, the answer is True.
    """
    if not _are_counted(tuple(headings)):
        return False
    if not has_first:
        _check_numbers_from_zero(matrix, truth, what)
    return _fits_better(matrix.argmax(axis=1), truth + 1, truth)


def _fits_better(leader: np.ndarray, other: np.ndarray, truth: np.ndarray) -> bool:
    """Whether the leading column is clearly more often ``other`` than ``truth``."""
    return clearly_more(np.count_nonzero(leader == other), np.count_nonzero(leader == truth))


def clearly_more(wins: Any, losses: Any) -> bool:
    """A sign test, at three standard errors."""
    return bool(wins - losses > 3 * math.sqrt(wins + losses))


def _check_numbers_from_zero(matrix: np.ndarray, y: np.ndarray, what: str) -> None:
    """No label is 0: refuse to take labels for column numbers if the predictions contradict it."""
    leads = matrix[:, 0] > matrix[:, 1:].max(axis=1)
    leader = np.where(leads, 0, matrix[:, 1:].argmax(axis=1) + 1)
    fits_from_one = leads.any() and _fits_better(leader, y - 1, y)
    doubt = f"The {what} have {matrix.shape[1]} columns, and the labels would be their numbers"
    often_leads = leads.sum() >= max(10, len(y) / 20) and not _fits_better(leader, y, y - 1)
    # With two columns, a run of 1s is common, and labels from 1 would soon bring a 2.
    if matrix.shape[1] > 2 and (fits_from_one or often_leads):
        raise ValueError(
            f"{doubt} from 0, but no label is 0, although column 0 leads in {leads.sum():,} of "
            f"{len(y):,} rows. {_ASK}"
        )
    if leads.any():
        warn(f"{doubt} from 0, although no label has been 0 yet. That reading is used. {_ASK}")


def _check_overruled(
    headed: list[Any], given: list[Any], matrix: np.ndarray, y: list[Any], what: str
) -> None:
    """Refuse a ``classes=`` that overrules the headings, if the predictions side with those."""
    by_heading, by_classes = (np.array([*map(order.index, y)]) for order in (headed, given))
    if _fits_better(matrix.argmax(axis=1), by_heading, by_classes):
        raise ValueError(
            f"classes={given!r} puts the columns of the {what} in another order than their "
            f"headings, {headed!r}, and the predictions fit the headings. List the classes so."
        )


def _check_headings(names: list[Any], labels: list[Any], classes: Classes, what: str) -> None:
    """Columns were taken in order: refuse headings that say otherwise, or warn if they are mute."""
    headings = tuple(map(str, names))
    if not _are_counted(headings) and (found := _naming(headings, *labels)):
        for label, heading in found.known.items():
            if labels[headings.index(heading)] != label:
                raise ValueError(
                    f"The {what} have a column {heading!r} for the class {label!r}, but the "
                    "others' headings do not name the other classes. Head each by its class."
                )
    if not classes.order and names != [*range(len(names))]:
        warn(
            f"The headings of the {what} do not name the classes, so the columns are taken to be "
            f"those of {', '.join(map(repr, labels[:6]))}{', ...' * (len(labels) > 6)}. {_ASK}"
        )
