"""What each of several files brings: its labels, its identifier and its candidates."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import polars as pl

from urace.display.words import quoted
from urace.tables._classes import class_key
from urace.tables._join import join
from urace.tables._keys import set_keys
from urace.tables._long import row_costs
from urace.tables._numbers import as_numbers
from urace.tables._per_class import sum_to_one
from urace.tables._request import Request
from urace.tables._score_table import ScoreTable, find_classes
from urace.tables._table import FileError, about_file, folded, matches
from urace.tables.columns import (
    could_be_label,
    find_identifier,
    has_label_name,
    is_class_weighted_model,
    is_per_class,
    left_out,
    only_label,
    other_use,
    predicts,
    repeats,
    why_no_model,
)


def joined(parts: Sequence[ScoreTable], request: Request) -> ScoreTable:
    """The files as one table, with its roles and classes."""
    plain = [part.table for part in parts if not part.table.is_log]
    keys = request.id.split(",") if request.id else []
    if plain and not keys and not request.long:
        taken = [*filter(None, [request.label]), *request.columns]
        keys = [*filter(None, [find_identifier(plain, taken)])]
    for part in parts:
        part.take_named_roles(must_have=False)
    if request.metric is not None:
        _find_labels(parts, request, keys)
    headings = {folded(name) for table in plain for name in table.columns}
    within, after = _split_request(request, headings - {folded(part.name) for part in parts})
    free = []
    for part in parts:
        part.request = within
        with about_file(part.file):
            free.append(_prepare(part, keys))
    classes = None
    if request.has_classes:
        labelled = next(part for part in parts if "label" in part.roles)
        with about_file(labelled.file):
            models = [(part.table, names) for part, names in zip(parts, free, strict=True)]
            classes = find_classes(labelled, models)
    for part, names in zip(parts, free, strict=True):
        part.classes = classes
        with about_file(part.file):
            _find_models(part, names)
    for part in parts:
        if not within.columns:
            _drop_shared(part, [other for other in parts if other is not part])
        with about_file(part.file):
            if not (part.candidates or part.roles):
                raise part.no_scores(part.table.notes)
            if part.candidates and request.cost and not (request.long or part.table.is_log):
                part.table.costs = dict.fromkeys(part.candidates, _mean_cost(part))
    table = join(parts, request.drop_missing, classes)
    roles = {role: name for part in reversed(parts) for role, name in part.roles.items()}
    for role, name in {"group": request.group, "weight": request.weight}.items():
        if name and role not in roles:
            raise FileError(f"no file has the column {quoted(name)}.")
    return ScoreTable(table, after, roles=roles, classes=classes)


def _split_request(request: Request, headings: Collection[str]) -> tuple[Request, Request]:
    """What to ask of each file, and what of the joined table.

    A name in --columns or --ignore is one of the files' ``headings``, or else a candidate's.
    """

    def names(typed: Sequence[str]) -> Iterator[str]:
        for text in typed:
            has_heading = any(folded(part) in headings for part in text.split(","))
            yield from text.split(",") if has_heading and folded(text) not in headings else [text]

    picked, ignored = list(names(request.columns)), list(names(request.ignore))
    if request.long:
        after = replace(request, columns=picked, ignore=ignored)
        return replace(request, columns=[], ignore=[]), after
    within = replace(request, columns=[name for name in picked if folded(name) in headings])
    picked, ignored = ([n for n in some if folded(n) not in headings] for some in (picked, ignored))
    return within, replace(request, columns=picked, ignore=ignored)


def _mean_cost(part: ScoreTable) -> float:
    costs = row_costs(part.table, part.request)
    return float(costs.sum()) / costs.count() if costs is not None and costs.count() else math.nan


def _find_labels(parts: Sequence[ScoreTable], request: Request, keys: Sequence[str]) -> None:
    """Give each file that holds labels that role. A file of predictions alone holds none."""
    if request.label:
        named = [part for part in parts if matches(part.table.columns, [request.label])]
    else:
        named = [part for part in parts if any(map(has_label_name, part.table.columns))]
    for part in named or (parts[:1] if request.label else []):
        with about_file(part.file):
            part.take_label(keys)
    heading = named[0].roles["label"] if named else _unnamed_label(parts, request, keys)
    for part in parts:
        if "label" not in part.roles and (found := matches(part.table.columns, [heading])):
            part.roles["label"] = found[0]


def _unnamed_label(parts: Sequence[ScoreTable], request: Request, keys: Sequence[str]) -> str:
    """The heading of the label, where no file has one of the usual names.

    Of several columns of two values, it is the one that every file has, or the one that has the
    first file to itself.
    """
    found = []
    for part in parts:
        with about_file(part.file):
            found.append(part.label_choices(keys))
    table = parts[0].table
    taken = [*matches(table.columns, keys), *parts[0].roles.values()]
    others = [n for n in table.columns if n not in taken and not other_use(table, n)]
    alone = found[0] if found[0] == others else []
    choices = list({folded(name): name for names in found for name in names}.values())
    shared = [name for name in choices if all(matches(names, [name]) for names in found)]
    headings = list(dict.fromkeys(name for part in parts for name in part.table.columns))
    likeliest = next((names for names in (shared, alone) if len(names) == 1), choices)
    return only_label(likeliest, headings, request.has_two_classes)


def _prepare(part: ScoreTable, keys: Sequence[str]) -> list[str]:
    """Give a file its keys, and return the columns that could be candidates."""
    part.make_wide()
    table, request = part.table, part.request
    if request.long or table.is_log:
        return [name for name in table.columns if name not in part.roles.values()]
    if keys := [table.find(key) for key in keys]:
        set_keys(table, keys)
    taken = {*keys, *part.roles.values(), *matches(table.columns, [request.cost or ""])}
    part.reasons = dict.fromkeys(matches(table.columns.keys() - taken, request.ignore), "ignored")
    return [name for name in part.free_columns() if name not in taken]


def _find_models(part: ScoreTable, free: list[str]) -> None:
    """Choose a file's candidates among its free columns, with a note on what is left out."""
    table, request = part.table, part.request
    asked = matches(free, request.columns) if request.columns else free
    made = part.gather(asked)
    part.models = [name for name, stem in made.items() if stem]
    free = [*(name for name in free if name in table.columns and name not in made), *made]
    if request.long or table.is_log:
        part.candidates = free
        return
    if request.columns:
        part.reasons |= {n: "" if n in (*asked, *made) else "not asked for" for n in free}
    else:
        part.reasons |= {n: why_no_model(table, n, None, request.metric is None) for n in free}
        weights = table.columns.keys() & table.like_weights
        part.reasons |= {n: "weights" for n in weights if not is_class_weighted_model(table, n)}
        _keep_one_kind(part)
    part.candidates = [name for name, reason in part.reasons.items() if not reason]
    table.notes += left_out(part.reasons)


def _keep_one_kind(part: ScoreTable) -> None:
    """Of a model's predicted classes and its scores, keep those that the metric needs."""
    columns, reasons, classes = part.table.columns, part.reasons, part.classes
    hard = [n for n in reasons if reasons[n] in ("", "text") and predicts(columns[n], classes)]
    soft = [name for name in reasons if not reasons[name] and name not in hard]
    if part.request.needs == "prediction" and hard:
        is_one_model = not any(map(could_be_label, hard))  # its column is headed y_pred, say
        unused = [name for name in soft if is_one_model or not is_per_class(columns[name])]
        reasons |= repeats(part.table, hard + soft, classes)
        reasons |= dict.fromkeys(unused, "no class labels") | dict.fromkeys(hard, "")
    elif soft:
        reasons |= dict.fromkeys(hard, "predicted classes")
    if not (classes and set(map(class_key, classes.names)) == {"0", "1"}):
        return
    soft = [name for name in soft if not reasons[name]]
    for zero in [name for name in soft if name.endswith("0") and f"{name[:-1]}1" in soft]:
        pair = [zero, f"{zero[:-1]}1"]  # such as p_0 and p_1
        if sum_to_one([as_numbers(part.table, name, part.request.decimal) for name in pair]):
            reasons[pair[part.request.positive == "0"]] = "the other class"


def _drop_shared(part: ScoreTable, others: Sequence[ScoreTable]) -> None:
    """Leave out a column that is the same in every file, as a feature is, unless all are."""
    same = [
        name
        for name in part.candidates
        if name in part.reasons
        and all(_is_same(part.table.columns[name], each.table.columns.get(name)) for each in others)
    ]
    if len(same) < len(part.candidates):
        part.candidates = [name for name in part.candidates if name not in same]
        part.table.notes += left_out(dict.fromkeys(same, "the same in every file"))


def _is_same(one: pl.Series, other: pl.Series | None) -> bool:
    """Whether two columns of more than two values hold the same cells, in whatever order."""
    if other is None or is_per_class(one) or one.dtype != other.dtype or one.n_unique() <= 2:
        return False
    return one.sort().equals(other.sort())
