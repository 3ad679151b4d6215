"""Which columns of a table are candidates, and why each other one is not."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

import polars as pl

from urace.report._words import listed, quoted
from urace.tables import _numbers as numbers
from urace.tables._labels import ClassColumn, as_classes, class_key
from urace.tables._layout import DECORATED
from urace.tables._long import has_model_name
from urace.tables._per_class import PER_CLASS
from urace.tables._request import Request, find_all
from urace.tables._table import FileError, Table, first, sample

_BOOKKEEPING = re.compile(
    r"(?i:(.*[\W_])?(id|idx|no|nr|number|key|fold|date|timestamp)|index|ids|row|n°|#|patient|case"
    r"|subject|item|question|seed|epoch|split|year|(row|item|sample)[\W_]index|row[\W_]?names?"
    r"|unnamed: \d+|__index_level_\d+__|(\.\.\.|_c)\d)"
    r"|.*[a-z](Id|ID)"
)


def choose_candidates(
    table: Table, request: Request, roles: Collection[str], predicted: ClassColumn | None
) -> list[str]:
    """The candidates, with a note on what is left out. ``roles`` are the label and the like.

    ``predicted`` is the label, where a candidate may name its classes.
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
            name: "" if is_settled else why_no_candidate(table, name, request, predicted)
            for name in table.columns
            if name not in (*roles, *ignored)
        }
        names = [name for name, reason in reasons.items() if not reason]
    reasons |= dict.fromkeys(ignored, "ignored")
    summary = left_out({name: reason for name, reason in reasons.items() if name not in roles})
    texts = [name for name, reason in reasons.items() if reason == "text"]
    if not names:
        advice = "Name the candidates with --columns"
        if request.needs in ("score", "probability") and texts:
            advice += ", or if they hold predicted classes, give --metric accuracy"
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


def left_out(reasons: Mapping[str, str]) -> list[str]:
    """A sentence on the columns that have a reason to be left out, if any has."""
    names = defaultdict(list)
    for name, reason in reasons.items():
        names[reason].append(name)
    parts = [f"{listed(some, 12)} ({reason})" for reason, some in names.items() if reason]
    return [f"Left out: {'; '.join(parts)}."] if parts else []


def why_no_candidate(
    table: Table, name: str, request: Request, predicted: ClassColumn | None
) -> str:
    """Why a column is no candidate; "" if it is one."""
    column = table.columns[name]
    if is_per_class(column):
        return ""
    kind = numbers.kind(column)
    is_index = name in table.unnamed and name == next(iter(table.columns))
    if kind == "numbers" and (is_index or _BOOKKEEPING.fullmatch(name)) and _could_identify(column):
        return "an index or identifier"
    if predicts(column, predicted) or (request.metric is None and numbers.is_yes_no(column)):
        return ""
    if kind != "numbers":
        return "empty" if kind == "nothing" else kind
    return "no class labels" if predicted is not None and len(predicted.keys) > 2 else ""


def is_per_class(column: pl.Series) -> bool:
    """Whether a column holds the arrays that ``gather_classes`` makes."""
    return column.name == PER_CLASS


def _could_identify(column: pl.Series) -> bool:
    """Whether it holds whole numbers, and not just 0 and 1."""
    cells = sample(column).drop_nulls().cast(pl.String).str.strip_chars()
    whole = cells.str.contains(r"^\d+([\s.,']\d{3})*([.,]0*)?$|^[1-9](\.\d+)?[eE]\+?\d+$")
    if 2 * whole.sum() <= len(cells) or cells.str.contains(r"^0[.,]0*[1-9]").any():
        return False
    return len(cells) <= 2 or not set(map(class_key, cells.unique())) <= {"0", "1"}


def predicts(column: pl.Series, classes: ClassColumn | None) -> bool:
    """Whether a column names the label's classes, rather than scoring one of them."""
    if classes is None or column.dtype.is_nested():
        return False
    keys = [key for key in map(class_key, sample(column)) if key is not None]
    hits = sum(map(set(classes.keys).__contains__, keys))
    if len(classes.keys) <= 2 and numbers.kind(column) == "numbers":
        everything = hits == len(keys) and column.n_unique() < 20
        return everything and set(as_classes(column).keys) <= set(classes.keys)
    return 2 * hits > len(keys)
