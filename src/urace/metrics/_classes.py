"""Labels of any number of classes."""

from contextlib import suppress
from hashlib import blake2b
from numbers import Real
from typing import Any

import numpy as np

from urace._validation import Classes, as_labels, as_targets
from urace._validation.labels import NOT_CLASSES
from urace.metrics._batch import Batch
from urace.metrics._protocol import Assessed

_MOST_CLASSES = 50_000  # past this many, labels are taken for free text and not for classes


def class_targets(y: Any, known: Classes) -> tuple[np.ndarray, Classes]:
    """The labels as given, and the classes with ``labels`` set by the first rows."""
    targets = as_targets(y)
    if known.labels is None and len(targets):
        labels: list[Any] = []
        with suppress(TypeError):  # labels that cannot be sorted give columns no order
            distinct = targets if targets.dtype.kind == "O" else np.unique(targets)
            labels = sorted(set(distinct.tolist()))
        is_plain = len(labels) <= _MOST_CLASSES and all(
            type(label) in (str, int, float, bool) for label in labels
        )
        known = known._replace(labels=tuple(labels) if is_plain else ())
    elif known.order:
        if strangers := set(targets.tolist()).difference(known.order):
            raise ValueError(
                f"The label {min(strangers, key=str)!r} is not among classes={list(known.order)!r}."
            )
    elif known.labels and 0 not in known.labels and targets.dtype.kind in "iuf" and 0 in targets:
        # The label 0 shows that labels can be column numbers, so it is remembered.
        known = known._replace(labels=tuple(sorted([0, *known.labels])))
    return targets, known


def require_classes(targets: np.ndarray, metric: str) -> None:
    """Refuse labels that are measurements."""
    if targets.dtype.kind == "f" and (targets != np.round(targets)).any():
        raise ValueError(f"{metric} needs classes. {NOT_CLASSES}")


def positives(targets: np.ndarray, classes: Classes, what: str) -> np.ndarray:
    """Which rows are positive, for predictions that give one number a row."""
    if len(classes.labels or ()) > 2:
        raise ValueError(
            f"The labels hold {len(classes.labels or ())} classes, but the {what} are one number a "
            "row, which serves two. Give a column for each class, as predict_proba does."
        )
    return as_labels(targets, classes)[0]


def given_labels(is_positive: np.ndarray, classes: Classes) -> np.ndarray:
    """Two-class labels as the user gave them: the inverse of ``as_labels``."""
    positive = 1 if classes.positive is None else classes.positive
    negative = classes.negative
    if negative is None:
        negative = positive if is_positive.all() else 0
    both = np.array([negative, positive], None if type(negative) is type(positive) else object)
    return np.asarray(both[is_positive.astype(np.intp)])


def class_codes(labels: np.ndarray) -> np.ndarray:
    """A float for each label that depends on that label alone, so that batches agree.

    Numbers stand for themselves, and anything else for 52 bits of a hash of its text.
    """
    if labels.dtype.kind in "biuf" and np.abs(labels.astype(float)).max(initial=0) < 2**53:
        return labels.astype(np.float64)
    listed = labels.tolist()
    codes = {label: _code(label) for label in set(listed)}
    return np.fromiter(map(codes.get, listed), np.float64, len(listed))


def _code(label: Any) -> float:
    if isinstance(label, Real) and abs(float(label)) < 2**53:
        return float(label)
    return float(int.from_bytes(blake2b(str(label).encode(), digest_size=7).digest()) >> 4)


class OfClasses(Assessed):
    """A mean over any number of classes. A batch's labels are ``class_codes``."""

    many_classes = True

    def targets(self, y: Any, classes: Classes) -> tuple[np.ndarray, Classes]:
        targets, classes = class_targets(self.given(y), classes)
        require_classes(targets, f"The metric {self.name!r}")
        with suppress(ValueError):  # with two classes, one number a row will do: see `positives`
            classes = as_labels(targets, classes)[1]
        return targets, classes

    def batch(
        self, ids: np.ndarray, targets: Any, values: Any, weights: Any = None, groups: Any = None
    ) -> Batch:
        return Batch(ids, class_codes(targets), values, weights, groups)

    def usable_groups(self, targets: Any, weights: Any, codes: np.ndarray) -> np.ndarray:
        return self.varies_within(class_codes(targets), weights, codes)

    def support(self, batch: Batch) -> np.ndarray:
        assert batch.y is not None
        y = batch.y if batch.weights is None else batch.y[batch.weights > 0]
        counts = np.unique(y, return_counts=True)[1]
        return np.full(len(batch.ids), counts.min() if len(counts) > 1 else 0)
