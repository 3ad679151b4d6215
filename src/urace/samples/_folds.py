"""Scores of cross-validation, which are not independent rows: what ``cv=`` says of them."""

import warnings
from collections.abc import Iterable, Mapping
from copy import copy
from itertools import islice
from numbers import Real
from typing import Any

import numpy as np

from urace._validation import check_count
from urace._validation.arrays import as_array

_MADE_UP_ROWS = (1000, 2000)
_LIST_THEM = "Pass the splits themselves, as cv=list(cv.split(X, y, groups))."


def tested_per_trained(cv: Any, scores: int) -> float:
    """A fold's test rows over its training rows, if ``cv`` gives that many ``scores``."""
    if isinstance(cv, Real | str) or not (hasattr(cv, "split") or isinstance(cv, Iterable)):
        folds = check_count("cv, if no splitter,", cv, least=2)
        if scores % folds:
            raise ValueError(
                f"{scores:,} scores of each candidate are no whole number of repeats of {folds:,} "
                "folds. Give a row for each fold, and a column for each candidate."
            )
        return 1 / (folds - 1)
    count, ratio = _of_splitter(cv, scores) if hasattr(cv, "split") else _of_splits(cv)
    if count != scores:
        made = f"{count:,}" if count < scores or not hasattr(cv, "split") else "more"
        raise ValueError(
            f"Each candidate has {scores:,} scores, but cv makes {made} splits. Give a row for "
            f"each fold, and a column for each candidate. {_LIST_THEM * hasattr(cv, 'split')}"
        )
    return ratio


def _of_splits(splits: Iterable[Any]) -> tuple[int, float]:
    """Their number, and their test rows over their training rows."""
    try:
        sizes = [(_size(train), _size(test)) for train, test in splits]
    except (TypeError, ValueError):
        sizes = []
    if not (sizes and np.all(sizes)):
        raise ValueError(
            "cv must be a number of folds, a splitter, or (train, test) pairs of row numbers with "
            "none empty. A generator of them can be read only once."
        )
    trained, tested = np.sum(sizes, axis=0)
    return len(sizes), float(tested / trained)


def _size(rows: Any) -> int:
    rows = np.asarray(rows)
    return int(rows.sum()) if rows.dtype == bool else len(rows)


def _of_splitter(cv: Any, scores: int) -> tuple[int, float]:
    """The same, from made-up rows of two sizes, on which the splitter must agree."""
    cv, found = copy(cv), []
    if hasattr(cv, "random_state"):
        cv.random_state = 0  # the user's own generator must not advance
    for rows in map(np.arange, _MADE_UP_ROWS):
        with warnings.catch_warnings(action="ignore"):  # most splitters have no use for groups
            try:
                found.append(_of_splits(islice(cv.split(rows, rows % 2, rows), scores + 1)))
            except ValueError:
                break
    if len(found) < 2 or not np.allclose(found[0], found[1], rtol=0.05, atol=0):
        raise ValueError(f"The sizes of the folds of {cv!r} depend on the data. {_LIST_THEM}")
    return found[-1]


def unfinished(columns: Mapping[str, Any]) -> list[str]:
    """The candidates that lack a score on some fold, as where a fit failed or was spared."""
    if any(name.startswith("split0_test_") for name in columns):
        raise ValueError(
            "These are a search's cv_results_, with a row for each setting. Pass a column for each "
            "setting, as in pandas.DataFrame(cv_results_).filter(regex='split.*_test_score').T."
        )
    arrays = {name: as_array(column, f"values of {name!r}") for name, column in columns.items()}
    names = [n for n, array in arrays.items() if array.dtype.kind == "f" and np.isnan(array).any()]
    if len(names) == len(columns):
        raise ValueError("No candidate has a score on every fold.")
    return names
