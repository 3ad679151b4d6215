"""A file of predictions with no labels: which columns are candidates, and what the classes are."""

from argparse import Namespace
from collections.abc import Collection
from dataclasses import replace
from itertools import chain
from types import SimpleNamespace
from typing import Any

import numpy as np
import polars as pl

from urace.cli import _goals as goals
from urace.cli._output import UsageError, tell
from urace.display.words import listed, quoted
from urace.labelling import LabelRace, check_metric, check_predictions
from urace.tables import (
    GAP,
    ClassNames,
    FileError,
    Table,
    are_apart,
    arguments,
    as_numbers,
    class_key,
    find_all,
    first,
    folded,
    gather_classes,
    has_twins,
    is_per_class,
    kind,
    label_choices,
    left_out,
    matches,
    only_label,
    other_use,
    plain_pair,
    spelling_doubt,
    spellings,
    why_no_models_unlabelled,
)

_MOST_FOOTER_ROWS = 8  # that version 0.2 may have taken for totals when it began a race


def new_race(table: Table, options: Namespace) -> LabelRace:
    """The race that the file and the flags describe."""
    metric = check_metric(options.metric or "accuracy").name
    shown, given = _shown(table, options, {}), _given(options)
    label = table.find(options.label) if options.label else _label(table, options)
    taken = {label, *shown["columns"]}
    table = table if given is None else _gathered(table, taken, given, options, label=label)
    seen = given or ClassNames.met(spellings(table.columns[label]) if label else (), exact=False)
    if not (names := find_all(table.columns, options.columns)):
        taken |= {*find_all(table.columns, options.ignore)}
        free = [name for name in table.columns if name not in taken]
        names = _candidates(table, free, metric, seen, options)
    _refuse_to_show(shown, names)
    numbers = {name: _scores(table, name, metric, seen, options) for name in names}
    guesses = [name for name in names if numbers[name] is None]
    dimensions = {each.ndim for each in numbers.values() if each is not None}
    is_scored = metric == "roc_auc" or 1 in dimensions
    classes = given or _inferred(table, guesses, label, is_scored, options)
    if 2 not in dimensions:  # or else the order is that of the columns
        classes = ClassNames(sorted(classes.names), classes.exact, classes.is_given)
    predictions = {
        name: _labels(table, name, classes) if scores is None else scores
        for name, scores in numbers.items()
    }
    positive = _positive(classes, options.positive) if is_scored else None
    known = _labels(table, label, classes, may_be_blank=True) if label else None
    tell(
        f"note: The candidates are {listed(names, 8)}; the classes are {listed(classes.names, 8)}."
    )
    for note in classes.notes():
        tell(f"note: {note}")
    settings = _settings(options, list(predictions))
    race = LabelRace(
        predictions, classes=classes.names, pos_label=positive, known=known, **settings
    )
    race._sheet = shown
    return race


def _settings(options: Namespace, names: list[str]) -> dict[str, Any]:
    """The arguments of a ``LabelRace`` that were given as flags."""
    given = {
        "metric": options.metric,
        "delta": options.delta,
        "tolerance": options.tolerance,
        "random_state": options.seed,
        "goal": goals.goal(options, SimpleNamespace(candidates=names, costs={}, _of_file={})),
    }
    return {key: value for key, value in given.items() if value is not None}


def check_same_race(race: LabelRace, table: Table, options: Namespace) -> None:
    """Refuse a file or flags that are not the race's own. The columns of its sheets may change."""
    measure, size = race._source.race.measure, len(race._source.labels)
    kept, labels, positive = race._source.pool.predictions
    for key, value in _settings(options, list(kept)).items():
        if value != (before := getattr(race._source.race.settings, key)):
            raise UsageError(
                f"this race's {key.replace('random_state', 'seed')} is {before}, and cannot change "
                f"to {value} once its rows are drawn. Leave the flag out."
            )
    if 0 < len(table.rows) - size <= _MOST_FOOTER_ROWS:
        tell(
            f"warning: The race's pool ends at row {table.rows[size - 1]}. Later rows are left out."
        )
        table.keep(np.arange(len(table.rows)) < size)
    classes = ClassNames(map(str, labels), options.exact_labels, is_given=True)
    given = _given(options)
    if any(column.ndim == 2 for column in kept.values()):
        table = _gathered(table, race._sheet.get("columns", ()), classes, options, check=False)
    differences = {
        "--columns": set(find_all(table.columns, options.columns)) not in (set(), set(kept)),
        "--ignore": not kept.keys().isdisjoint(find_all(table.columns, options.ignore)),
        "--classes": given and set(map(classes.find, given.names)) != set(range(len(labels))),
        "--positive": options.positive and classes.find(options.positive) != positive,
    }
    for flag in filter(differences.get, differences):
        raise FileError(f"{flag} differs from the first run, and cannot change. Leave it out.")
    if len(table.rows) != size:
        raise FileError(
            f"it has {len(table.rows):,} rows, but the race's pool has {size:,}. Give the file "
            "that the race began with."
        )
    for name, before in kept.items():
        found = table.find(name)
        cells = _scores(table, found, measure.name, classes, options)
        if cells is None:
            cells = np.array(labels, object)[_codes(table, found, classes)]
        now = check_predictions({name: cells}, measure, labels, labels[positive % len(labels)])
        if not np.array_equal(now.columns[name], before):
            raise FileError(
                f"the predictions of {quoted(name)}, or the rows' order, have changed since the "
                "race began. Give the file that it began with, or start a new race."
            )
    race._sheet = _shown(table, options, race._sheet)
    _refuse_to_show(race._sheet, list(kept))


def _shown(table: Table, options: Namespace, before: dict[str, Any]) -> dict[str, Any]:
    """The id and all the columns that sheets show: by the flags, or else as ``before``."""
    usual = [name for name in table.columns if folded(name) == "id"]
    key = options.id or before.get("id") or next(iter(usual), None)
    others = options.show or [n for n in before.get("columns", ()) if n != before["id"]]
    key = key and table.find(key)
    return {"id": key, "columns": find_all(table.columns, [key, *others] if key else others)}


def _refuse_to_show(shown: dict[str, Any], candidates: list[str]) -> None:
    if both := [name for name in shown["columns"] if name in candidates]:
        raise FileError(
            f"{quoted(both[0])} is a candidate, so it stays off the sheet: whoever labels would "
            "be swayed by it."
        )


def _label(table: Table, options: Namespace) -> str | None:
    """The column of the labels that are known already, if there is one."""
    taken = matches(table.columns, [*options.columns, *options.ignore])
    choices = label_choices(table, taken, None, binary=False)
    choices = matches(choices, ["label"]) or choices
    return only_label(choices, [], binary=False) if choices else None


def _given(options: Namespace) -> ClassNames | None:
    names = list(dict.fromkeys(filter(str.strip, arguments.classes(options.classes))))
    return ClassNames.given(names, options.exact_labels) if names else None


def _inferred(
    table: Table, guesses: list[str], label: str | None, is_scored: bool, options: Namespace
) -> ClassNames:
    """The classes that the file shows. Beside scores, one such as "yes" implies the other."""
    used = [spellings(table.columns[name], gaps=True) for name in guesses]
    texts = [*chain(*used), *(spellings(table.columns[label]) if label else ())]
    if is_scored and (pair := plain_pair(texts)) and not options.exact_labels:
        implied = [each for each in pair if each not in map(class_key, texts)]
        texts = list(pair) if pair == ("1", "0") else texts + implied
    merged = ClassNames.met(texts, options.exact_labels)
    if is_scored or options.exact_labels or plain_pair(texts) or not any(map(has_twins, used)):
        return merged
    if label is None:
        raise spelling_doubt(dict.fromkeys(texts))
    labels, columns = table.columns[label], [table.columns[name] for name in guesses]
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


def _gathered(
    table: Table, taken: Collection[Any], classes: ClassNames, options: Namespace, **how: Any
) -> Table:
    """A copy of the table, with each candidate's columns for the classes as one."""
    table = replace(table, columns=dict(table.columns), notes=[])
    passed = {*taken, *matches(table.columns, [*options.columns, *options.ignore])}
    lists = [name for name in table.columns if kind(table.columns[name]) in ("lists", "text")]
    free = [name for name in table.columns if name in lists or name not in passed]
    gather_classes(table, free, classes, arguments.decimal(options.decimal), options.columns, **how)
    for note in table.notes:
        tell(f"note: {note}")
    return table


def _positive(classes: ClassNames, typed: str | None) -> str:
    if len(classes.names) != 2 or (positive := classes.positive(typed)) is None:
        raise FileError(
            f"scores need two classes, one of them positive, but the classes are "
            f"{listed(classes.names, 8)}. Give them as in --classes ham,spam --positive spam. If "
            "a candidate has a column for each class, list the classes by --classes."
        )
    return classes.names[positive]


def _numbers(table: Table, name: str, options: Namespace) -> pl.Series:
    return as_numbers(table, name, arguments.decimal(options.decimal))


def _scores(
    table: Table, name: str, metric: str, classes: ClassNames, options: Namespace
) -> np.ndarray | None:
    """A candidate's probabilities or scores; None if it predicts classes."""
    column = table.columns[name]
    if not is_per_class(column):
        if metric == "accuracy" and not _has_fractions(table, name, classes, options):
            if not _is_hard_probability(column, classes):
                return None
            # The race would take whole numbers for classes, and accuracy only cuts at 0.5.
            column = _numbers(table, name, options).cast(pl.Float64).clip(0.001, 0.999)
        else:
            column = _numbers(table, name, options)
    if column.has_nulls():
        raise table.error(first(column.is_null()), name, "the prediction is missing.")
    return column.to_numpy()


def _is_hard_probability(column: pl.Series, classes: ClassNames) -> bool:
    """Whether it holds probabilities of just 0 and 1, for classes with other names."""
    if not 0 < len(classes.names) <= 2 or set(map(class_key, classes.names)) <= {"0", "1"}:
        return False
    texts = spellings(column)
    return set(map(class_key, texts)) <= {"0", "1"} and None in map(classes.find, texts)


def _has_fractions(table: Table, name: str, classes: ClassNames, options: Namespace) -> bool:
    column = table.columns[name]
    if kind(column) != "numbers":
        return False
    if column.n_unique() < 50:  # few enough to be classes, which may be words too
        texts = spellings(column)
        if not any("." in (class_key(text) or "") for text in texts):
            return False
        if None not in map(classes.find, texts):
            return False
    return bool((_numbers(table, name, options) % 1 > 0).any())


def _codes(table: Table, name: str, classes: ClassNames, may_be_blank: bool = False) -> np.ndarray:
    codes = classes.codes(table.columns[name])
    if (strange := codes >= len(classes.names)).any():
        row = int(strange.argmax())
        problem = f"is none of the classes {listed(classes.names, 12)}."
        raise table.error(row, name, f"{quoted(table.columns[name][row])} {problem}")
    if not may_be_blank and (codes == GAP).any():
        raise table.error(int(codes.argmin()), name, "the prediction is missing.")
    return codes


def _labels(table: Table, name: str, classes: ClassNames, may_be_blank: bool = False) -> np.ndarray:
    return np.array([*classes.names, None], object)[_codes(table, name, classes, may_be_blank)]


def _candidates(
    table: Table, names: list[str], metric: str, classes: ClassNames, options: Namespace
) -> list[str]:
    scores = {
        name: _numbers(table, name, options)
        for name in names
        if not other_use(table, name) and _has_fractions(table, name, classes, options)
    }
    reasons = why_no_models_unlabelled(table, names, scores, check_metric(metric).response, classes)
    for note in left_out(reasons):
        tell(f"note: {note} See --columns and --show.")
    if all(reasons.values()):
        advice = " If such numbers as 1.1 are classes, list them by --classes." * bool(scores)
        raise FileError(f"no column plainly holds predictions. Name them with --columns.{advice}")
    return [name for name in names if not reasons[name]]
