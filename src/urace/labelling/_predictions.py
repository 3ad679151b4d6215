"""A pool's predictions as the user gives them, checked and put in one form."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import rankdata

from urace._validation import (
    Classes,
    as_labels,
    as_scores,
    as_targets,
    check_aligned,
    check_classes,
    named_candidates,
    warn,
)
from urace._validation.headings import are_counted
from urace.metrics import (
    AUC,
    Accuracy,
    Measure,
    OfProbabilities,
    as_probabilities,
    class_columns,
    resolve_metric,
)


class Predictions(NamedTuple):
    """Every candidate's predictions on the pool. A class is coded by its index in ``classes``.

    Attributes
    ----------
    columns : for each name, whole numbers (the classes predicted), a probability for each row and
        class, or one number from 0 to 1 a row, which is higher for the class ``positive``
    """

    columns: dict[str, np.ndarray]
    classes: list[Any]
    positive: int


def check_metric(metric: Any) -> Measure:
    """The metric's measure. Its gaps must be sums with one term for each row's label."""
    measure = resolve_metric(metric)
    if not isinstance(measure, Accuracy | OfProbabilities) and type(measure) is not AUC:
        raise ValueError(
            f"LabelRace cannot race by {measure.name!r}. It serves 'accuracy', 'brier', 'log_loss' "
            "and 'roc_auc', for which a row's label moves a gap by an amount known beforehand."
        )
    return measure


def check_predictions(given: Any, measure: Measure, classes: Any, pos_label: Any) -> Predictions:
    """Copies of the predictions, with the classes that were given, or else inferred."""
    named = named_candidates(given)
    listed = None if classes is None else check_classes(classes)
    tables, columns = {}, {}
    for name, prediction in named.items():
        if callable(prediction) or hasattr(prediction, "predict"):
            raise TypeError(f"{name!r} is a model. Give its predictions on the pool instead.")
        shape = np.shape(prediction)
        if isinstance(prediction, Mapping) or (len(shape) == 2 and shape[1] > 1):
            tables[name] = prediction
        else:
            columns[name] = _as_column(prediction, measure, name, listed)
    check_aligned({f"predictions of {k!r}": v for k, v in named.items() if np.ndim(v)})
    guesses = {name: column for name, column in columns.items() if column.dtype == object}
    is_scored = len(guesses) < len(columns) or isinstance(measure, AUC)
    listed = listed or _infer_classes(tables, guesses, is_scored)
    positive = _positive(listed, pos_label) if is_scored else 1

    for name, guess in guesses.items():
        columns[name] = _codes(guess, listed, name)
    for name, table in tables.items():
        columns[name] = _in_order(table, listed, name, is_given=classes is not None)
        if isinstance(measure, AUC):
            columns[name] = _as_column(columns[name][:, positive], measure, name, listed)
    check_aligned({f"predictions of {name!r}": columns[name] for name in named})
    if not len(columns[next(iter(named))]):
        raise ValueError("The pool has no rows.")
    return Predictions({name: columns[name] for name in named}, listed, positive)


def _as_column(prediction: Any, measure: Measure, name: str, classes: list | None) -> np.ndarray:
    """Predicted labels as objects, or else numbers from 0 to 1."""
    if isinstance(measure, AUC):
        scores = as_scores(prediction, f"scores of {name!r}")
        if scores.dtype == np.float64 and ((scores >= 0) & (scores <= 1)).all():
            return scores.copy()
        return np.asarray(rankdata(scores) / (len(scores) + 1))
    if isinstance(measure, Accuracy):
        guess = as_targets(prediction, f"predictions of {name!r}")
        distinct = set(guess.tolist())
        is_fraction = any(isinstance(each, float) and not each.is_integer() for each in distinct)
        if not is_fraction or distinct <= set(classes or ()):
            return guess.astype(object)
    return np.array(as_probabilities(prediction, name, None), np.float64)


def _headings(table: Any) -> list[Any]:
    return list(table if isinstance(table, Mapping) else getattr(table, "columns", ()))


def _infer_classes(tables: dict[str, Any], guesses: dict[str, Any], is_scored: bool) -> list[Any]:
    if tables:
        first = next(iter(tables.values()))
        classes = check_classes(_headings(first) or range(np.shape(first)[1]))
        is_sorted = classes == sorted(classes, key=lambda each: (isinstance(each, str), each))
        for name, table in tables.items():
            if not (is_sorted or _headings(table)):
                warn(
                    f"The columns of {name!r} have no headings, and are taken to be in the order "
                    f"{describe(classes)}, which is not scikit-learn's. Give theirs as classes=."
                )
        return classes
    found = list(dict.fromkeys(label for guess in guesses.values() for label in guess.tolist()))
    if is_scored and set(found) <= {0, 1}:
        return [0, 1]
    with suppress(TypeError):  # classes of several types have no order
        found = sorted(found)
    return check_classes(found or [0, 1])


def _positive(classes: list[Any], pos_label: Any) -> int:
    if len(classes) != 2:
        raise ValueError(
            f"The AUC, or one probability a row, needs two classes, but there are {len(classes)}. "
            "For more, race by 'accuracy', 'brier' or 'log_loss' with a column for each class."
        )
    if pos_label is not None and pos_label not in classes:
        raise ValueError(
            f"pos_label is {pos_label!r}, but the classes are {classes!r}. Give both labels as "
            "classes=."
        )
    return int(as_labels(np.array(classes, object), Classes(pos_label))[0].argmax())


def _codes(guess: np.ndarray, classes: list[Any], name: str) -> np.ndarray:
    code_of = {label: index for index, label in enumerate(classes)}
    try:
        return np.array([code_of[label] for label in guess.tolist()], np.int32)
    except KeyError as error:
        raise ValueError(
            f"{name!r} predicts {error.args[0]!r}, which is none of the classes: "
            f"{describe(classes)}. List every class as classes=."
        ) from None


def _in_order(table: Any, classes: list[Any], name: str, is_given: bool) -> np.ndarray:
    """A table of probabilities as an array, with its columns in the order of ``classes``."""
    rows = len(next(iter(table.values()))) if isinstance(table, Mapping) else len(table)
    headings, texts = list(map(str, _headings(table))), list(map(str, classes))
    is_named = sorted(headings) == sorted(texts)
    if is_named and headings != texts and hasattr(table, "columns") and are_counted(headings):
        warn(
            f"The columns of {name!r} go by their headings, {describe(headings)}, and not by the "
            "order of classes=. If the headings only count the columns, pass an array."
        )
    known = Classes(labels=classes, order=classes if is_given and not is_named else None)
    targets = np.full(rows, classes[0], object)
    found = class_columns(targets, table, known, f"predictions of {name!r}", None)
    if found is None or set(found.labels) != set(classes):
        raise ValueError(f"{name!r} needs a column for each of the classes: {describe(classes)}.")
    return np.array(found.matrix[:, list(map(found.labels.index, classes))], np.float64)


def describe(classes: list[Any]) -> str:
    """The first few classes, for an error."""
    return ", ".join(map(repr, classes[:12])) + (", ..." if len(classes) > 12 else "")
