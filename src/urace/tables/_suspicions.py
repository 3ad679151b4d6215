"""What looks like a mistake in a file, though it may be meant. Nothing here changes the data."""

import math
import re
import shlex
from collections.abc import Iterator, Mapping

import numpy as np

from urace.report._words import listed
from urace.stats._auc import exact_auc
from urace.tables._labels import has_label_name
from urace.tables._scores import Scores

SAMPLE_ROWS = 10_000  # of each class: looking must cost little beside the race
_WEIGHTS = re.compile(r"(sample|row|case|survey)[\W_]?weights?|weights", re.IGNORECASE)
# About 2000 to 2040, as a spreadsheet's days, as 20240131, and as Unix seconds and milliseconds.
_ERAS = [(36_526, 51_136), (20_000_000, 20_400_000), (0.94e9, 2.2e9), (0.94e12, 2.2e12)]


def suspicions(scores: Scores, needs: str, keep_order: bool = False) -> list[str]:
    """Warnings about the candidates and, if the rows are to keep their order, about that."""
    found = list(_copies(scores.candidates))
    found += _about_names(list(scores.candidates), needs)
    y = scores.y
    if y is not None and y.dtype == bool:
        found += _about_scores(y, scores.candidates, needs)
    elif y is not None:
        same = [name for name, column in scores.candidates.items() if np.array_equal(column, y)]
        found += [_seems_the_label(same)] if same else []
    if y is not None and keep_order and _is_sorted(y):
        found.append(
            "The rows seem sorted by label, so their order is no random one and the guarantee "
            "may not hold. Leave out --keep-order, and they are shuffled."
        )
    return found


def _copies(candidates: Mapping[str, np.ndarray]) -> Iterator[str]:
    alike: dict[bytes, list[list[str]]] = {}
    for name, column in candidates.items():
        glance = (column[:: len(column) // 1000 + 1] + 0.0).astype(float).tobytes()
        sets = alike.setdefault(glance, [])
        same = next((names for names in sets if np.array_equal(candidates[names[0]], column)), None)
        if same is None:
            sets.append([name])
        else:
            same.append(name)
    for sets in alike.values():
        for names in sets:
            if len(names) > 1:
                yield f"{listed(names)} are copies of one column, so none can beat the others."


def _about_names(names: list[str], needs: str) -> Iterator[str]:
    if weights := list(filter(_WEIGHTS.fullmatch, names)):
        yield (
            f"Rows are not weighted, so {listed(weights)} would be judged as a score. "
            f"To leave that out, give --ignore {_flag(weights)}."
        )
    if needs == "value" and (labels := list(filter(has_label_name, names))):
        yield (
            f"{listed(labels)} {_verb(labels, 'sound')} like a label, which items do not have. "
            f"Give --ignore {_flag(labels)}, or judge scores against it with `urace race`."
        )


def _about_scores(y: np.ndarray, candidates: Mapping[str, np.ndarray], needs: str) -> Iterator[str]:
    classes = [np.flatnonzero(side) for side in (y, ~y)]
    rows = np.concatenate([side[:: len(side) // SAMPLE_ROWS + 1] for side in classes])
    rarer = min(int(y[rows].sum()), int((~y[rows]).sum()))
    # Below chance by three standard errors at most; on few rows, by enough to catch the eye.
    too_low = 0.5 - min(3 * math.sqrt(1 / (6 * rarer)), 0.15)
    perfect, counters, dates, backward, hard = [], [], [], [], []
    for name, column in candidates.items():
        auc = exact_auc(y[rows], column[rows])
        if auc in (0, 1) and exact_auc(y, column) == auc:
            perfect.append(name)
        if _counts_rows(column):
            counters.append(name)
        elif _could_be_dates(column[rows]):
            dates.append(name)
        elif auc < too_low:
            backward.append(name)
        elif needs == "score" and _has_two_values(column[rows]) and _has_two_values(column):
            hard.append(name)
    if perfect:
        yield _seems_the_label(perfect)
    if counters:
        yield (
            f"{listed(counters)} only {_verb(counters, 'count')} the rows, as an identifier does. "
            f"To leave that out, give --ignore {_flag(counters)}."
        )
    if dates:
        yield (
            f"{listed(dates)} could be dates, saved as numbers. "
            f"If so, give --ignore {_flag(dates)}."
        )
    if backward:
        check = "Check --positive, or" if len(backward) == len(candidates) > 1 else "If so,"
        yield (
            f"{listed(backward)} {_verb(backward, 'seem')} reversed: low values go with the "
            f"positive label. {check} give --lower-is-positive {_flag(backward)}."
        )
    if hard:
        yield (
            f"{listed(hard)} {_verb(hard, 'take')} two values only. The AUC undersells hard "
            "predictions: use the scores behind them, or --metric accuracy."
        )


def _seems_the_label(names: list[str]) -> str:
    return (
        f"{listed(names)} {_verb(names, 'tell')} the classes apart without one mistake. If that is "
        f"the label again, or was made from it, give --ignore {_flag(names)}."
    )


def _verb(names: list[str], verb: str) -> str:
    return f"{verb}s" if len(names) == 1 else verb


def _flag(names: list[str]) -> str:
    return shlex.quote(",".join(names)) if len(names) <= 4 else "and their names"


def _has_two_values(column: np.ndarray) -> bool:
    low, high = column.min(), column.max()
    return bool(low != high and ((column == low) | (column == high)).all())


def _could_be_dates(column: np.ndarray) -> bool:
    return len(column) >= 10 and any(
        low < column.min() <= column.max() < high for low, high in _ERAS
    )


def _counts_rows(column: np.ndarray) -> bool:
    """Whether it is whole numbers that only rise, or each of a run of them once."""
    head = column[:1000]
    if len(column) < 10 or not (np.isfinite(head).all() and (head == np.round(head)).all()):
        return False
    if (column[1:] > column[:-1]).all():
        return True
    is_run = float(column.max()) - float(column.min()) == len(column) - 1
    return is_run and len(np.unique(column)) == len(column)


def _is_sorted(y: np.ndarray) -> bool:
    """Whether the label changes from row to row far less often than in a random order."""
    shares = np.bincount(y) / len(y)
    expected = len(y) * (1 - shares @ shares)
    return bool(expected >= 4 and np.count_nonzero(y[1:] != y[:-1]) <= expected / 4)
