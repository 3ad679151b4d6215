"""The candidates of a table of scores: those that the user named, or all its models."""

from collections.abc import Collection, Iterable

from urace.display.words import listed, quoted
from urace.tables._classes import ClassNames
from urace.tables._layout import DECORATED
from urace.tables._long import has_model_name
from urace.tables._per_class import advice as about_classes
from urace.tables._request import Request, find_all
from urace.tables._table import FileError, Table, first
from urace.tables.columns import is_per_class, left_out, predicts, why_no_model


def choose_candidates(
    table: Table, request: Request, roles: Collection[str], predicted: ClassNames | None
) -> list[str]:
    """The candidates, with a note on what is left out. ``roles`` are the label and the like.

    ``predicted`` are the classes, where a candidate may name them.
    """
    ignored = find_all(table.columns, request.ignore)
    if request.columns:
        names = [name for name in find_all(table.columns, request.columns) if name not in ignored]
        if clash := [name for name in names if name in roles]:
            raise FileError(f"{listed(clash)} cannot be a candidate and the label or group too.")
        reasons = dict.fromkeys(table.columns, "not asked for") | dict.fromkeys(names, "")
    else:
        is_settled = request.long or table.place is not None  # as in a log, or joined files
        reasons = {
            name: "" if is_settled else why_no_model(table, name, predicted, request.metric is None)
            for name in table.columns
            if name not in (*roles, *ignored)
        }
        models = {name: table.columns[name] for name, reason in reasons.items() if not reason}
        if not is_settled and any(predicts(column, predicted) for column in models.values()):
            reasons |= {n: "no class labels" for n, cells in models.items() if is_per_class(cells)}
        names = [name for name, reason in reasons.items() if not reason]
    reasons |= dict.fromkeys(ignored, "ignored")
    summary = left_out({name: reason for name, reason in reasons.items() if name not in roles})
    texts = [name for name, reason in reasons.items() if reason == "text"]
    if not names:
        advice = "Name the candidates with --columns"
        if request.needs in ("score", "probability") and texts:
            advice += ", or if they hold predicted classes, give --metric accuracy"
        if predicted is not None and {"no class labels", "lists"} & set(reasons.values()):
            summary.append(about_classes(predicted))
        refuse_decorated_numbers(table, texts)
        raise FileError(" ".join(["it has no column of scores.", *summary, f"{advice}."]))
    table.notes += summary
    if len(names) == 1 and (model := next(filter(has_model_name, texts), None)):
        table.notes.append(
            f"All rows are pooled, whatever their {quoted(model)}. To compare those, give "
            "--long ID,MODEL,SCORE, with a column that says which rows are the same case."
        )
    return names


def refuse_decorated_numbers(table: Table, names: Iterable[str]) -> None:
    """Name the first cell such as 68.4(7.1), 68.4 ± 7.1 or 68.4* in these columns of text."""
    for name in names:
        cells = table.columns[name].head(100)
        if (found := cells.str.contains(DECORATED).fill_null(False)).any():
            problem = f"{quoted(cells[first(found)].strip()[:60])} is not a number."
            raise table.error(first(found), name, f"{problem} Keep one number alone in each cell.")
