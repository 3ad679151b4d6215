"""Labels as the user gives them, checked and coded.

A row's *code* is the index of its class, or ``NO_LABEL``, or ``UNTOLD``.
"""

import zlib
from collections.abc import Hashable, Mapping
from numbers import Integral
from typing import Any

import numpy as np

from urace._validation.arrays import as_column, is_missing
from urace._validation.tables import is_pandas
from urace.labelling._outcomes import NO_LABEL, UNTOLD
from urace.labelling._predictions import Predictions, describe
from urace.labelling._source import LabelSource
from urace.metrics import clearly_more


def known_codes(known: Any, classes: list[Any], size: int) -> np.ndarray:
    """The code of each of ``size`` rows, given the argument ``known``."""
    codes = np.full(size, UNTOLD, np.int32)
    if known is None:
        return codes
    if not isinstance(known, Mapping):
        known = dict(enumerate(_listed(known)))
        if len(known) != size:
            raise ValueError(
                f"known has {len(known):,} entries, but the pool has {size:,} rows. Give an "
                "entry for each row, or a dict from a row's position to its label."
            )
    code_of = {label: code for code, label in enumerate(classes)}
    for position, label in known.items():
        row = _row(position, size)
        if not is_missing(label):
            codes[row] = _code(label, code_of, row)
    return codes


def told_codes(
    source: LabelSource, rows: Any, labels: Any, index: np.ndarray, may_replace: bool
) -> np.ndarray:
    """A copy of the source's codes, with ``labels`` put in. ``index`` is the pool's checksums."""
    positions = [rows] if np.ndim(rows) == 0 else as_column(rows, "rows").tolist()
    given, classes = _listed(labels), source.pool.predictions.classes
    if len(given) != len(positions):
        raise ValueError(f"There are {len(positions):,} rows, but {len(given):,} labels.")
    positions = [_row(position, len(source.labels)) for position in positions]
    check_index(labels, index, positions)
    codes, may_tell = source.labels.copy(), source.labels != UNTOLD
    may_tell[source.asked] = True
    code_of = {label: code for code, label in enumerate(classes)} | {None: NO_LABEL}
    seen = set()
    for row, label in zip(positions, given, strict=True):
        if not may_tell[row]:
            raise ValueError(
                f"Row {row} was not asked for. The guarantee needs the race to choose the "
                "rows; labels that you had before it began go in known=."
            )
        code = _code(label, code_of, row)
        if codes[row] not in (UNTOLD, code) and (row in seen or not may_replace):
            advice = "Give each row once." if row in seen else "To change it, use correct()."
            raise ValueError(
                f"Row {row} already has the label {label_of(codes[row], classes)!r}, so it cannot "
                f"have {label!r}. {advice}"
            )
        codes[row] = code
        seen.add(row)
    return codes


def _listed(labels: Any) -> list[Any]:
    if isinstance(labels, Mapping | set):
        raise TypeError(f"Give the labels as a list, in the rows' order; got {labels!r}.")
    if isinstance(labels, str) or not hasattr(labels, "__iter__"):
        labels = [labels]
    return [label.item() if isinstance(label, np.generic) else label for label in labels]


def _row(position: Any, size: int) -> int:
    if not isinstance(position, Integral) or isinstance(position, bool):
        raise TypeError(f"A row is given by its position in the pool; got {position!r}.")
    if not 0 <= int(position) < size:
        raise ValueError(f"There is no row {position}: positions run from 0 to {size - 1}.")
    return int(position)


def label_of(code: int, classes: list[Any]) -> Any:
    """The class with this code; None for a row that cannot be labelled."""
    return None if code == NO_LABEL else classes[code]


def _code(label: Any, code_of: dict[Any, int], row: int) -> int:
    if isinstance(label, Hashable) and label in code_of:
        return code_of[label]
    if is_missing(label):
        raise ValueError(
            f"The label of row {row} is missing ({label!r}). Leave the row out until it has one, "
            "or tell None if it never will."
        )
    classes = describe([each for each in code_of if each is not None])
    raise ValueError(
        f"Row {row} has the label {label!r}, which is none of the classes: {classes}. If it is a "
        "real class, start a new race with every class as classes=, and known=race.labels."
    )


def check_column_numbers(predictions: Predictions, rows: np.ndarray, labels: np.ndarray) -> None:
    """Refuse to take labels for column numbers from 0, if those of ``rows`` seem to count from 1.

    The rows are no random sample: they may all be mistakes of one candidate, and lack a class. So
    each reading is judged by the rows that no candidate then gets right, with a sign test. Two
    columns need no check, since labels from 1 soon bring a 2.
    """
    rows = rows[labels[rows] >= 0]
    tables = [column for column in predictions.columns.values() if column.ndim == 2]
    if not tables or len(predictions.classes) == 2 or (labels == 0).any():
        return
    predicted = np.array([table[rows].argmax(axis=1) for table in tables])
    from_0, from_1 = ((predicted != labels[rows] - first).all(axis=0).sum() for first in (0, 1))
    if clearly_more(from_0, from_1):
        raise ValueError(
            f"The labels would be the numbers of the predictions' columns from 0, but no label is "
            f"0, and every candidate would be wrong on {from_0:,} of {len(rows):,} rows (on "
            f"{from_1:,}, if they count from 1). Start a race with the class of each column, in "
            "order, as classes=. After a refused tell, known=race.labels | dict(zip(rows, labels)) "
            "gives it every label."
        )


def index_checksums(*columns: Any) -> np.ndarray:
    """A checksum of each entry of the first pandas index among ``columns``, if any has one."""
    index = next((column.index for column in columns if is_pandas(column)), ())
    return np.array([zlib.crc32(str(entry).encode()) for entry in index], np.uint32)


def check_index(labels: Any, index: np.ndarray, rows: Any) -> None:
    """Refuse a Series of labels whose index says that it is about other rows than ``rows``."""
    if not (len(index) and is_pandas(labels)):
        return
    is_range = type(labels.index).__name__ == "RangeIndex"
    is_default = is_range and list(labels.index) == [*range(len(labels))]
    if not (is_default or np.array_equal(index_checksums(labels), index[rows])):
        raise ValueError(
            "The labels' pandas index is not that of these rows in the predictions. Rows are "
            "positions: take labels.iloc[rows], not labels[rows]. If the labels are right, pass "
            "them .to_numpy()."
        )
