"""Exports of a search, whose rows are settings: read as folds by settings, or else refused."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence

import numpy as np
import polars as pl

from urace.display.words import counted, listed, quoted
from urace.tables._numbers import as_numbers
from urace.tables._table import FileError, Table, find_name, folded, tidy
from urace.tables.arguments import Request

_HEADINGS = [  # of a setting and of a result, as scikit-learn and Optuna write them
    (re.compile(r"params|param_.+"), re.compile(r"(mean|rank|split\d+)_test_.+")),
    (re.compile(r"params_.+"), re.compile(r"value|values_.+")),
]
_SPLIT = re.compile(r"split[\W_]?(\d+)[\W_]test[\W_](.+)")
_ONE_FOLD = re.compile(r"(fold|split|cv)[\W_]?\d+")
_PARAMETER = re.compile(r"param[\W_]")
_GIVE_FOLDS = (
    "give --folds K to `urace rank` or `compare`, where K is 5 for 5-fold, repeated or not"
)


def refuse_settings(table: Table) -> None:
    """Refuse scikit-learn's ``cv_results_`` and Optuna's ``trials_dataframe()``."""
    for patterns in _HEADINGS:
        setting, result = (next(filter(each.fullmatch, table.columns), None) for each in patterns)
        if setting and result:
            remedy = "save a column for each, with a row for each case"
            raise FileError(
                f"its rows are a search's settings, as {quoted(setting)} and {quoted(result)} "
                "show, and its columns are no candidates. To compare settings, "
                f"{_GIVE_FOLDS if splits_of(table) else remedy}. To take the rows as they stand, "
                "name the candidates with --columns."
            )


def splits_of(table: Table) -> dict[str, dict[int, str]]:
    """For each metric of a ``cv_results_``, the heading of each split's test scores."""
    splits: dict[str, dict[int, str]] = defaultdict(dict)
    for heading in table.columns:
        if match := _SPLIT.fullmatch(folded(heading)):
            splits[match[2]][int(match[1])] = heading
    return splits


def by_folds(table: Table, request: Request) -> Table:
    """A ``cv_results_`` turned round: a row for each split, and a column for each setting."""
    splits = splits_of(table)
    if request.score is None and len(splits) > 1:
        raise FileError(f"it has the metrics {listed([*splits], 12)}. Choose one with --score.")
    metric = find_name(request.score or next(iter(splits)), splits, "metric")
    numbers, headings = zip(*sorted(splits[metric].items()), strict=True)
    scores = np.array([as_numbers(table, name, request.decimal) for name in headings], float)
    names, rows = _setting_names(table), {}
    is_halving = {"iter", "n_resources"} <= table.columns.keys()
    rounds = np.zeros(len(names))
    if is_halving:  # its earlier rounds had fewer rows or trees, so they do not compare
        rounds = as_numbers(table, "iter").to_numpy()
        scores[:, rounds != rounds.max()] = np.nan
        table.notes.append("It is of a halving search, so only its last round is compared.")
    for row in np.argsort(rounds, kind="stable").tolist():  # a setting's last round stays
        name = names[row]
        rows[f"{name} (row {table.rows[row]})" if name in rows and not is_halving else name] = row
    table.notes.append(
        f"A search's results: {counted(len(rows), 'setting')}, by {quoted(headings[0])} and "
        f"{counted(len(headings) - 1, 'more split')}."
    )
    if np.nanmax(scores, initial=-1) < 0:
        table.notes.append("Its scores are below 0. A search's are better when higher, even so.")
    columns = {name: pl.Series(scores[:, row], nan_to_null=True) for name, row in rows.items()}
    turned = Table(columns, range(len(headings)), notes=table.notes)
    turned.keys, turned.key_name = pl.Series(numbers).cast(pl.String), "their splits"
    turned.place = lambda split, name: table.where(rows.get(name or "", 0), headings[split])
    return turned


def is_of_cross_validate(headings: Collection[str]) -> bool:
    """Whether a file has just what ``cross_validate`` returns, and so nothing names its folds."""
    others = {name for name in headings if not name.startswith(("test_", "train_"))}
    return others == {"fit_time", "score_time"}


def refuse_unlike_columns(names: Sequence[str], headings: Collection[str]) -> None:
    """Refuse, as candidates by their fold scores, columns that look like metrics or like folds."""
    metrics = {name for name in names if name.startswith("test_")}
    if len(metrics) > 1 and "fit_time" not in headings:  # test_forest and test_svm are models
        from sklearn.metrics import get_scorer_names

        metrics &= {f"test_{name}" for name in get_scorer_names()}
    if len(metrics) > 1:
        raise FileError(
            f"{listed(sorted(metrics))} look like several metrics, which do not compare. Name the "
            "columns of one metric, or of the candidates, with --columns."
        )
    if len(folds := [name for name in names if _ONE_FOLD.fullmatch(folded(name))]) > 1:
        raise FileError(
            f"its columns {listed(folds)} look like folds. Save a row for each fold and a column "
            "for each candidate; or if these are the candidates, name them with --columns."
        )


def _setting_names(table: Table) -> list[str]:
    """Such as "C=1, kernel=rbf", from the column of dicts or else from each parameter's own."""
    columns = {folded(heading): heading for heading in table.columns}
    dicts = table.columns.get(columns.get("params", ""))
    if dicts is not None and dicts.dtype == pl.String and not dicts.has_nulls():
        bare = dicts.str.replace_all(r"np\.\w+\(([^()]*)\)", "$1")
        bare = bare.str.replace_all(r"""['"]([^'"]*)['"]: ?""", "$1=")
        names = bare.str.replace_all(r"""^\s*\{|\}\s*$|['"]""", "").to_list()
    else:
        own = {h[6:]: table.columns[h] for key, h in columns.items() if _PARAMETER.match(key)}
        names = [
            ", ".join(f"{key}={cells[row]}" for key, cells in own.items() if cells[row] is not None)
            for row in range(len(table.rows))
        ]
    return [tidy(name) or f"row {row}" for name, row in zip(names, table.rows, strict=True)]
