"""From a file to labels and candidates, saying what was taken and never of_classes in silence."""

import re
import shlex
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from urace.metrics import resolve_metric
from urace.report._words import counted, listed, quoted
from urace.tables import _labels as labels
from urace.tables import _numbers as numbers
from urace.tables._labels import GAP, ClassColumn, as_classes, class_key
from urace.tables._long import has_model_name, keep_models, seems_long, widen
from urace.tables._read import read_table
from urace.tables._table import FileError, Table, find_name, first, sample

_BOOKKEEPING = re.compile(
    r"(?i:(.*[\W_])?(id|idx|no|nr|number|key|fold|date|timestamp)|index|ids|row|n°|#|patient|case"
    r"|subject|item|question|seed|split|year|(row|item|sample)[\W_]index|row[\W_]?names?"
    r"|unnamed: \d+|__index_level_\d+__|(\.\.\.|_c)\d)"
    r"|.*[a-z](Id|ID)"
)


@dataclass(frozen=True)
class Request:
    """What the user said about a file. ``metric`` is None for items, which have no label."""

    file: str
    metric: str | None = "roc_auc"
    label: str | None = None
    positive: str | None = None
    columns: Sequence[str] = ()
    ignore: Sequence[str] = ()
    lower_is_positive: Sequence[str] = ()
    long: Sequence[str] = ()
    group: str | None = None
    bounds: tuple[float, float] | None = None
    drop_missing: bool = False
    sheet: str | None = None
    encoding: str | None = None
    decimal: str | None = None
    separator: str | None = None

    @property
    def needs(self) -> str:
        """What a candidate must give: a "score", "probability", "prediction" or ready "value"."""
        return "value" if self.metric is None else resolve_metric(self.metric).response


@dataclass(frozen=True)
class Scores:
    """A file made ready to race. ``y`` is boolean, or class codes where candidates name classes.

    ``notes`` says what was taken, left out and assumed.
    """

    y: np.ndarray | None
    candidates: dict[str, np.ndarray]
    groups: np.ndarray | None
    notes: list[str]


def load_scores(request: Request) -> Scores:
    """Read a file. A FileError says what is wrong, where, and which flag would settle it."""
    keys = [*request.long[:2], *filter(None, [request.group])]
    table = read_table(
        request.file,
        sheet=request.sheet,
        encoding=request.encoding,
        separator=request.separator,
        as_text=keys,
    )
    group = request.group and table.find(request.group)
    label = _label(table, request, group)
    roles = list(dict.fromkeys(filter(None, [label, group])))
    if request.long:
        table = _widened(table, request, roles)
    elif not (request.columns or group):
        _refuse_long_form(table, label, _find_all(table.columns, request.ignore))
    classes = as_classes(table.columns[label]) if label else None
    predicted = classes if request.needs == "prediction" else None
    names = _candidates(table, request, roles, predicted)
    flipped = _find_all(table.columns, request.lower_is_positive)
    of_classes = {name: _predicts(table.columns[name], predicted) for name in names}
    if stray := [name for name in flipped if of_classes.get(name, True)]:
        raise FileError(f"--lower-is-positive names {listed(stray)}, not a column of scores.")

    values = {
        name: _predictions(table.columns[name], predicted)
        if predicted is not None and of_classes[name]
        else numbers.as_numbers(table, name, request.decimal)
        for name in names
    }
    if label and classes is not None:
        values[label] = pl.Series(classes.codes).replace(GAP, None)
    if group:
        values[group] = values.get(group, labels.as_keys(table.columns[group]))
    table.columns = values
    _settle_gaps(table, request.drop_missing)

    y: np.ndarray | None = None
    about_label: list[str] = []
    if label and classes is not None:
        y, about_label = _targets(table, label, classes, request.positive, of_classes)
    for name in names:
        _check_range(table, name, request, is_score=not of_classes[name])
    candidates = {name: table.columns[name].to_numpy() for name in names}
    for name in flipped:
        candidates[name] = _flip(candidates[name], request.needs)
    size = f"{counted(len(names), 'candidate')} on {counted(len(table.rows), 'row')}"
    taken = [f"{size}: {listed(names, 12 if len(names) <= 12 else 4)}."]
    if flipped:
        taken.append(f"Turned round, so that low values point to the positive: {listed(flipped)}.")
    groups = None
    if group:
        groups = labels.key_codes(table.columns[group])
        taken.append(f"{counted(int(groups.max()) + 1, 'group')} by {quoted(group)}.")
    return Scores(y, candidates, groups, [*about_label, *taken, *table.notes])


def _find_all(known: Collection[str], typed: Sequence[str]) -> list[str]:
    """The columns that flags name, as "a,b" or one by one. A name may hold a comma itself."""
    names = []
    for text in typed:
        try:
            names.append(find_name(text, known))
        except FileError:
            names += [find_name(part, known) for part in text.split(",") if part.strip()]
    return list(dict.fromkeys(names))


def _label(table: Table, request: Request, group: str | None) -> str | None:
    if request.metric is None:
        return None
    if request.label is not None:
        return table.find(request.label)
    named = request.long or _find_all(table.columns, [*request.columns, *request.ignore])
    taken = {*map(table.find, named), *filter(None, [group])}
    binary = request.needs != "prediction" or request.positive is not None
    return labels.find_label(table, taken, request.positive, binary)


def _widened(table: Table, request: Request, roles: Sequence[str]) -> Table:
    case, model, value = map(table.find, request.long)
    if len({case, model, value}) < 3 or {model, value} & set(roles):
        raise FileError("--long needs three different columns, apart from the label and group.")

    def choose(models: list[str]) -> set[str]:
        chosen = set(_find_all(models, request.columns) or models)
        chosen -= set(_find_all(models, request.ignore))
        if models and not chosen:
            raise FileError("--ignore leaves out every model.")
        return chosen

    others = keep_models(table, model, choose)
    if request.needs != "prediction" or numbers.kind(table.columns[value]) == "numbers":
        table.columns[value] = numbers.as_numbers(table, value, request.decimal)
        # Here, while each value still has its own row to be pointed at.
        _check_range(table, value, request, is_score=request.needs != "prediction")
    wide = widen(table, case, model, value, roles, request.drop_missing)
    unread = pl.Series(dtype=pl.Null).extend_constant(None, len(wide.rows))
    wide.columns = dict.fromkeys(others, unread) | wide.columns
    return wide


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


def _candidates(
    table: Table, request: Request, roles: Sequence[str], predicted: ClassColumn | None
) -> list[str]:
    ignored = _find_all(table.columns, request.ignore)
    if request.columns:
        names = [name for name in _find_all(table.columns, request.columns) if name not in ignored]
        if clash := [name for name in names if name in roles]:
            raise FileError(f"{listed(clash)} cannot be a candidate and the label or group too.")
        reasons = dict.fromkeys(table.columns, "not asked for") | dict.fromkeys(names, "")
    else:
        reasons = {
            name: "" if request.long else _why_no_candidate(table, name, request, predicted)
            for name in table.columns
            if name not in (*roles, *ignored)
        }
        names = [name for name, reason in reasons.items() if not reason]
    left_out = defaultdict(list)
    for name, reason in (reasons | dict.fromkeys(ignored, "ignored")).items():
        if reason and name not in roles:
            left_out[reason].append(name)
    summary = "; ".join(f"{listed(some, 12)} ({reason})" for reason, some in left_out.items())
    summary = summary and f"Left out: {summary}."
    if not names:
        advice = "Name the candidates with --columns"
        if request.needs in ("score", "probability") and left_out["text"]:
            advice += ", or if they hold predicted classes, give --metric accuracy"
        raise FileError(f"it has no column of scores.{summary and ' '}{summary} {advice}.")
    if summary:
        table.notes.append(summary)
    if len(names) == 1 and (model := next(filter(has_model_name, left_out["text"]), None)):
        table.notes.append(
            f"All rows are pooled, whatever their {quoted(model)}. To compare those, give "
            "--long ID,MODEL,SCORE, with a column that says which rows are the same case."
        )
    return names


def _why_no_candidate(
    table: Table, name: str, request: Request, predicted: ClassColumn | None
) -> str:
    column = table.columns[name]
    kind = numbers.kind(column)
    is_index = name in table.unnamed and name == next(iter(table.columns))
    if kind == "numbers" and (is_index or _BOOKKEEPING.fullmatch(name)) and _could_identify(column):
        return "an index or identifier"
    if _predicts(column, predicted) or (request.metric is None and numbers.is_yes_no(column)):
        return ""
    if kind != "numbers":
        return "empty" if kind == "nothing" else kind
    return "no class labels" if predicted is not None and len(predicted.keys) > 2 else ""


def _could_identify(column: pl.Series) -> bool:
    """Whether it holds whole numbers, and not just 0 and 1."""
    cells = sample(column).drop_nulls().cast(pl.String).str.strip_chars()
    whole = cells.str.contains(r"^\d+([\s.,']\d{3})*([.,]0*)?$|^[1-9](\.\d+)?[eE]\+?\d+$")
    if 2 * whole.sum() <= len(cells) or cells.str.contains(r"^0[.,]0*[1-9]").any():
        return False
    return len(cells) <= 2 or not set(map(class_key, cells.unique())) <= {"0", "1"}


def _predicts(column: pl.Series, classes: ClassColumn | None) -> bool:
    """Whether a column names the label's classes, rather than scoring one of them."""
    if classes is None or column.dtype.is_nested():
        return False
    keys = [key for key in map(class_key, sample(column)) if key is not None]
    hits = sum(map(set(classes.keys).__contains__, keys))
    if len(classes.keys) <= 2 and numbers.kind(column) == "numbers":
        everything = hits == len(keys) and column.n_unique() < 20
        return everything and set(as_classes(column).keys) <= set(classes.keys)
    return 2 * hits > len(keys)


def _predictions(column: pl.Series, classes: ClassColumn) -> pl.Series:
    """Predicted classes in the label's codes. One that the label never takes is simply wrong."""
    own = as_classes(column)
    code = {key: position for position, key in enumerate(classes.keys)}
    recoded = np.array([*(code.get(key, len(code)) for key in own.keys), GAP], np.int32)
    return pl.Series(recoded[own.codes]).replace(GAP, None)


def _settle_gaps(table: Table, drop: bool) -> None:
    gaps = np.zeros(len(table.rows), bool)
    for name, column in table.columns.items():
        if column.has_nulls():
            gaps |= column.is_null().to_numpy()
            if not drop:
                labels.refuse_gap(table, name, gaps)
    if gaps.all():
        raise FileError("every row has a gap. Leave out the sparse columns with --ignore.")
    if gaps.any():
        table.notes.append(
            f"Dropped {int(gaps.sum()):,} of {counted(len(gaps), 'row')} for a gap, "
            f"for every candidate; the first is row {table.rows[gaps.argmax()]}."
        )
        table.keep(~gaps)


def _targets(
    table: Table, label: str, classes: ClassColumn, typed: str | None, of_classes: dict[str, bool]
) -> tuple[np.ndarray, list[str]]:
    """The labels, and a note on them. ``of_classes`` says which candidates name classes."""
    classes = classes._replace(codes=table.columns[label].to_numpy())
    if all(of_classes.values()):
        kinds = f"{len(classes.keys):,} classes"
        return classes.codes, [f"Label {quoted(label)}, with {kinds}; the candidates predict them."]
    positive = labels.positive_class(table, label, classes, typed)
    y = classes.codes == positive
    for name in filter(
        of_classes.get, of_classes
    ):  # beside probabilities, a predicted class is one of 0 or 1
        codes = table.columns[name]
        if (unknown := codes == len(classes.keys)).any():
            raise table.error(first(unknown), name, "the prediction is neither of the labels.")
        table.columns[name] = (codes == positive).cast(pl.Float64)
    note = f"{quoted(classes.spellings[positive])} is positive, in {counted(int(y.sum()), 'row')}"
    return y, [f"Label {quoted(label)}: {note}."]


def _check_range(table: Table, name: str, request: Request, is_score: bool) -> None:
    if request.needs == "score" or not is_score:
        return
    low, high = request.bounds or (0, 1)
    outside = ~table.columns[name].is_between(low, high).fill_null(True)
    if outside.any():
        advice = f"Metric {request.metric} needs probabilities: mend it"
        if request.metric is None:
            advice = "Give the range of the values with --bounds LOW,HIGH"
        problem = f"{table.columns[name][first(outside)]:g} is outside {low:g} to {high:g}."
        problem += f" {advice}, or leave the column out with --ignore."
        raise table.error(first(outside), name, problem)


def _flip(scores: np.ndarray, needs: str) -> np.ndarray:
    if needs != "score":
        return 1 - scores.astype(np.float64)
    return -scores if scores.dtype.kind == "f" else ~scores  # ~ cannot overflow
