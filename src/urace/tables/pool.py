"""A file of predictions on a pool, with few labels or none: its candidates and its classes."""

from collections.abc import Callable, Collection
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from urace.display.words import listed, quoted
from urace.metrics import Measure
from urace.tables._classes import (
    GAP,
    ClassNames,
    are_apart,
    class_key,
    has_twins,
    plain_pair,
    spelling_doubt,
    spellings,
)
from urace.tables._numbers import as_numbers, kind
from urace.tables._per_class import gather_classes
from urace.tables._table import FileError, Table, find_all, first, matches
from urace.tables.arguments import Request
from urace.tables.columns import (
    is_per_class,
    label_choices,
    left_out,
    only_label,
    other_use,
    why_no_models_unlabelled,
)


class PoolContents(NamedTuple):
    """What a pool's file holds, as the arguments of ``LabelRace`` that have these names."""

    predictions: dict[str, np.ndarray]
    classes: list[str]
    pos_label: str | None
    known: np.ndarray | None


class PoolReader:
    """Reads a table's columns as predictions. ``note`` is told what was taken and assumed.

    Attributes
    ----------
    given : the classes that the user listed, or None
    """

    def __init__(
        self, table: Table, request: Request, measure: Measure, note: Callable[[str], None]
    ) -> None:
        self.table, self.request, self.measure, self.note = table, request, measure, note
        names = list(dict.fromkeys(filter(str.strip, request.classes)))
        self.given = ClassNames.given(names, request.exact_labels) if names else None

    def read(self, shown: Collection[str]) -> PoolContents:
        """The whole pool. The columns ``shown`` are for the sheets, and hold no predictions."""
        request, given = self.request, self.given
        label = self.table.find(request.label) if request.label else self._label()
        taken = {label, *shown}
        if given is not None:
            self.gather(taken, given, label=label)
        columns = self.table.columns
        seen = given or ClassNames.met(spellings(columns[label]) if label else (), exact=False)
        if not (names := find_all(columns, request.columns)):
            taken |= {*find_all(columns, request.ignore)}
            names = self._candidates([name for name in columns if name not in taken], seen)
        refuse_to_show(shown, names)
        numbers = {name: self.scores(name, seen) for name in names}
        guesses = [name for name in names if numbers[name] is None]
        dimensions = {each.ndim for each in numbers.values() if each is not None}
        is_scored = self.measure.name == "roc_auc" or 1 in dimensions
        classes = given or self._inferred(guesses, label, is_scored)
        if 2 not in dimensions:  # or else the order is that of the columns
            classes = ClassNames(sorted(classes.names), classes.exact, classes.is_given)
        predictions = {
            name: self._labels(name, classes) if scores is None else scores
            for name, scores in numbers.items()
        }
        positive = _positive(classes, request.positive) if is_scored else None
        known = self._labels(label, classes, may_be_blank=True) if label else None
        self.note(
            f"The candidates are {listed(names, 8)}; the classes are {listed(classes.names, 8)}."
        )
        for note in classes.notes():
            self.note(note)
        return PoolContents(predictions, classes.names, positive, known)

    def gather(self, taken: Collection[Any], classes: ClassNames, **how: Any) -> None:
        """Go on with a copy of the table, in which a candidate's columns for classes are one."""
        request = self.request
        table = self.table = replace(self.table, columns=dict(self.table.columns), notes=[])
        passed = {*taken, *matches(table.columns, [*request.columns, *request.ignore])}
        lists = [name for name in table.columns if kind(table.columns[name]) in ("lists", "text")]
        free = [name for name in table.columns if name in lists or name not in passed]
        gather_classes(table, free, classes, request.decimal, request.columns, **how)
        for note in table.notes:
            self.note(note)

    def scores(self, name: str, classes: ClassNames) -> np.ndarray | None:
        """A candidate's probabilities or scores; None if it predicts classes."""
        column = self.table.columns[name]
        if not is_per_class(column):
            if self.measure.name == "accuracy" and not self._has_fractions(name, classes):
                if not _is_hard_probability(column, classes):
                    return None
                # The race would take whole numbers for classes, and accuracy only cuts at 0.5.
                column = self._numbers(name).cast(pl.Float64).clip(0.001, 0.999)
            else:
                column = self._numbers(name)
        if column.has_nulls():
            raise self.table.error(first(column.is_null()), name, "the prediction is missing.")
        return column.to_numpy()

    def codes(self, name: str, classes: ClassNames, may_be_blank: bool = False) -> np.ndarray:
        """The class in each of a column's cells, by its place among ``classes``."""
        codes = classes.codes(self.table.columns[name])
        if (strange := codes >= len(classes.names)).any():
            row = int(strange.argmax())
            problem = f"is none of the classes {listed(classes.names, 12)}."
            raise self.table.error(row, name, f"{quoted(self.table.columns[name][row])} {problem}")
        if not may_be_blank and (codes == GAP).any():
            raise self.table.error(int(codes.argmin()), name, "the prediction is missing.")
        return codes

    def _labels(self, name: str, classes: ClassNames, may_be_blank: bool = False) -> np.ndarray:
        return np.array([*classes.names, None], object)[self.codes(name, classes, may_be_blank)]

    def _label(self) -> str | None:
        """The column of the labels that are known already, if there is one."""
        taken = matches(self.table.columns, [*self.request.columns, *self.request.ignore])
        choices = label_choices(self.table, taken, None, binary=False)
        choices = matches(choices, ["label"]) or choices
        return only_label(choices, [], binary=False) if choices else None

    def _candidates(self, names: list[str], classes: ClassNames) -> list[str]:
        scores = {
            name: self._numbers(name)
            for name in names
            if not other_use(self.table, name) and self._has_fractions(name, classes)
        }
        reasons = why_no_models_unlabelled(
            self.table, names, scores, self.measure.response, classes
        )
        for note in left_out(reasons):
            self.note(f"{note} See --columns and --show.")
        if all(reasons.values()):
            advice = " If such numbers as 1.1 are classes, list them by --classes." * bool(scores)
            raise FileError(
                f"no column plainly holds predictions. Name them with --columns.{advice}"
            )
        return [name for name in names if not reasons[name]]

    def _inferred(self, guesses: list[str], label: str | None, is_scored: bool) -> ClassNames:
        """The classes that the file shows. Beside scores, one such as "yes" implies the other."""
        exact = self.request.exact_labels
        used = [spellings(self.table.columns[name], gaps=True) for name in guesses]
        texts = [*chain(*used), *(spellings(self.table.columns[label]) if label else ())]
        if is_scored and (pair := plain_pair(texts)) and not exact:
            implied = [each for each in pair if each not in map(class_key, texts)]
            texts = list(pair) if pair == ("1", "0") else texts + implied
        merged = ClassNames.met(texts, exact)
        if is_scored or exact or plain_pair(texts) or not any(map(has_twins, used)):
            return merged
        if label is None:
            raise spelling_doubt(dict.fromkeys(texts))
        labels, columns = self.table.columns[label], [self.table.columns[name] for name in guesses]
        if are_apart(own := spellings(labels), [(labels, column) for column in columns]):
            find = ClassNames(own).find
            return ClassNames.met([*own, *(t for t in texts if find(t) is None)], False, apart=True)
        # The rows that have no label yet could bring the twin, unless the others have shown both.
        is_known = pl.Series(ClassNames(own).codes(labels) != GAP)
        counts = (column.filter(is_known).alias("cell").value_counts() for column in columns)
        common = (spellings(each.filter(each["count"] >= 10)["cell"]) for each in counts)
        if not (is_known.all() or any(map(has_twins, common))):
            raise spelling_doubt(dict.fromkeys(texts))
        return merged

    def _numbers(self, name: str) -> pl.Series:
        return as_numbers(self.table, name, self.request.decimal)

    def _has_fractions(self, name: str, classes: ClassNames) -> bool:
        column = self.table.columns[name]
        if kind(column) != "numbers":
            return False
        if column.n_unique() < 50:  # few enough to be classes, which may be words too
            texts = spellings(column)
            if not any("." in (class_key(text) or "") for text in texts):
                return False
            if None not in map(classes.find, texts):
                return False
        return bool((self._numbers(name) % 1 > 0).any())


def refuse_to_show(shown: Collection[str], candidates: Collection[str]) -> None:
    """Refuse to put a candidate's predictions on a sheet."""
    if both := [name for name in shown if name in candidates]:
        raise FileError(
            f"{quoted(both[0])} is a candidate, so it stays off the sheet: whoever labels would "
            "be swayed by it."
        )


def _positive(classes: ClassNames, typed: str | None) -> str:
    if len(classes.names) != 2 or (positive := classes.positive(typed)) is None:
        raise FileError(
            f"scores need two classes, one of them positive, but the classes are "
            f"{listed(classes.names, 8)}. Give them as in --classes ham,spam --positive spam. If "
            "a candidate has a column for each class, list the classes by --classes."
        )
    return classes.names[positive]


def _is_hard_probability(column: pl.Series, classes: ClassNames) -> bool:
    """Whether it holds probabilities of just 0 and 1, for classes with other names."""
    if not 0 < len(classes.names) <= 2 or set(map(class_key, classes.names)) <= {"0", "1"}:
        return False
    texts = spellings(column)
    return set(map(class_key, texts)) <= {"0", "1"} and None in map(classes.find, texts)
