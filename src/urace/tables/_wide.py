"""From the user's files to one table, with a row for each case and a column for each model."""

import re
import shlex
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from urace.display.words import listed, quoted
from urace.tables import _numbers as numbers
from urace.tables._classes import ClassNames
from urace.tables._files import expand, short_names
from urace.tables._long import seems_long
from urace.tables._read import read_file
from urace.tables._request import Request, find_all, matches
from urace.tables._roles import (
    Roles,
    find_classes,
    find_weights,
    free_columns,
    gather,
    label_of,
    named_roles,
    widened,
)
from urace.tables._several import joined
from urace.tables._table import FileError, Table, about_file
from urace.tables.logs import Log

_SEARCH_HEADINGS = [  # of a setting and of a result, as scikit-learn and Optuna write them
    (re.compile(r"params|param_.+"), re.compile(r"(mean|rank|split\d+)_test_.+")),
    (re.compile(r"params_.+"), re.compile(r"value|values_.+")),
]


def wide_table(request: Request) -> tuple[Table, Roles, Request, ClassNames | None]:
    """The table, the columns with a role, what is still to do of the request, and any classes."""
    files = expand([request.files] if isinstance(request.files, str) else request.files)
    names, tables = short_names(files), []
    for file, name in zip(files, names, strict=True):
        with about_file(file if len(files) > 1 else None):
            tables.append(_read(file, name, request, is_alone=len(files) == 1))
    if any(table.is_log for table in tables):
        if request.metric not in (None, "roc_auc"):
            raise FileError("a log holds scores and no labels, so --metric does not apply.")
        request = replace(request, metric=None)
    elif request.score is not None:
        raise FileError("--score picks one of a log's scores. For a table, give --columns.")
    if (request.classes or request.exact_labels) and not request.has_classes:
        raise FileError("there are no classes here, so --classes and --exact-labels do not apply.")
    if len(files) > 1:
        return joined(files, names, tables, request)
    table, roles = tables[0], named_roles(tables[0], request, must_have=True)
    if request.metric is not None:
        roles["label"] = label_of(table, request, roles)
    find_weights(table, request, roles)
    if request.long:
        table = widened(table, request, roles)
    elif request.cost and not table.is_log:
        raise FileError(
            "--cost COL needs long form, or a file for each model. Otherwise give each "
            "candidate's price, as in --cost small=0.2,big=3."
        )
    elif not (request.columns or request.group or table.is_log):
        _refuse_long_form(table, roles.get("label"), matches(table.columns, request.ignore))
    if not request.has_classes:
        return table, roles, request, None
    free = free_columns(table, request, roles.values())
    classes = find_classes(table, roles["label"], [(table, free)], request)
    gather(table, free, classes, request)
    return table, roles, request, classes


def _read(file: str, name: str, request: Request, is_alone: bool) -> Table:
    keys = [*request.long[:-1], request.group or "", *(request.id or "").split(",")]
    settings: dict[str, Any] = {"sheet": request.sheet, "encoding": request.encoding}
    settings["separator"] = request.separator
    settings["spelt"] = request.needs == "prediction" or request.exact_labels
    # Whoever names a log's own fields is reading it as a plain table.
    found = read_file(file, keys, logs=not (request.long or request.label), **settings)
    if not isinstance(found, Log):
        if not (request.columns or request.long):
            _refuse_settings(found)
        return found
    found.attempts = [each._replace(model=each.model or name) for each in found.attempts]
    if is_alone and file != "-" and (request.columns or request.ignore or request.group):
        models = {each.model for each in found.attempts}
        named = [*request.columns, *request.ignore, *filter(None, [request.group])]
        if not matches(models, named):
            with suppress(FileError):
                plain = read_file(file, keys, logs=False, **settings)
                if isinstance(plain, Table) and find_all(plain.columns, named):
                    return plain
    return found.table(request.score, request.lower_is_better)


def _refuse_settings(table: Table) -> None:
    """Refuse scikit-learn's ``cv_results_`` and Optuna's ``trials_dataframe()``."""
    for patterns in _SEARCH_HEADINGS:
        setting, result = (next(filter(each.fullmatch, table.columns), None) for each in patterns)
        if setting and result:
            raise FileError(
                f"its rows are a search's settings, as {quoted(setting)} and {quoted(result)} "
                "show, and its columns are no candidates. To compare settings, save a column for "
                "each, with a row for each case. To take the rows as they stand, name the "
                "candidates with --columns."
            )


def _refuse_long_form(table: Table, label: str | None, ignored: Sequence[str]) -> None:
    if found := seems_long(table, label, [*ignored, label or ""]):
        scores = [
            name
            for name, cells in table.columns.items()
            if name not in (*found, label) and numbers.kind(cells) == "numbers"
        ]
        flag = shlex.quote(",".join([*found, scores[0] if len(scores) == 1 else "SCORE"]))
        choices = f", where SCORE is one of {listed(scores, 12)}" if len(scores) > 1 else ""
        raise FileError(
            f"it seems to be in long form, with a row for each {quoted(found[0])} and "
            f"{quoted(found[1])}. Give --long {flag}{choices}. "
            "To take the rows as they stand, name the candidates with --columns."
        )
