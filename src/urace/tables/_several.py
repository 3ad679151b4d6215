"""What each of several files brings: its labels, its identifier and its candidates."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import polars as pl

from urace.display.words import listed, quoted
from urace.tables import _numbers as numbers
from urace.tables._candidates import refuse_decorated_numbers
from urace.tables._classes import ClassNames
from urace.tables._join import Part, join, set_keys
from urace.tables._labels import class_key
from urace.tables._per_class import sum_to_one
from urace.tables._request import Request, matches
from urace.tables._roles import (
    Roles,
    could_be_labels,
    find_classes,
    find_weights,
    free_columns,
    gather,
    label_of,
    named_roles,
    row_costs,
    widened,
)
from urace.tables._table import FileError, Table, about_file, folded
from urace.tables.columns import (
    find_identifier,
    has_label_name,
    is_per_class,
    left_out,
    only_label,
    other_use,
    predicts,
    why_no_model,
)


def joined(
    files: Sequence[str], names: Sequence[str], tables: Sequence[Table], request: Request
) -> tuple[Table, Roles, Request, ClassNames | None]:
    """The files as one table, its roles, what is still to do of the request, and any classes."""
    parts = [
        Part(file, name, table, [], named_roles(table, request, must_have=False))
        for file, name, table in zip(files, names, tables, strict=True)
    ]
    plain = [part.table for part in parts if not part.table.is_log]
    keys = request.id.split(",") if request.id else []
    if plain and not keys and not request.long:
        taken = [*filter(None, [request.label]), *request.columns]
        keys = [*filter(None, [find_identifier(plain, taken)])]
    if request.metric is not None:
        _find_labels(parts, request, keys)
    # A name in --columns or --ignore is a heading within the files, or else a candidate's.
    headings = {folded(name) for table in plain for name in table.columns}
    headings -= {folded(name) for name in names}
    picked, ignored = ([*_parts(typed, headings)] for typed in (request.columns, request.ignore))
    within = replace(request, columns=[], ignore=[])
    if not request.long:
        within = replace(request, columns=[name for name in picked if folded(name) in headings])
    free = []
    for part in parts:
        with about_file(part.file):
            free.append(_prepare(part, within, keys))
    classes = None
    if request.has_classes:
        labelled = next(part for part in parts if "label" in part.roles)
        models = [(part.table, names) for part, names in zip(parts, free, strict=True)]
        with about_file(labelled.file):
            classes = find_classes(labelled.table, labelled.roles["label"], models, request)
    for part, its in zip(parts, free, strict=True):
        with about_file(part.file):
            _find_models(part, its, within, classes)
    if not within.columns:
        _keep_likeliest(parts, request, classes)
    for part in parts:
        if not (part.candidates or part.roles):
            with about_file(part.file):
                texts = [name for name, reason in part.reasons.items() if reason == "text"]
                refuse_decorated_numbers(part.table, texts)
                raise FileError(" ".join(["it has no column of scores.", *part.table.notes]))
        if request.cost and not (request.long or part.table.is_log) and part.candidates:
            with about_file(part.file):
                cost = row_costs(part.table, request)
            part.table.costs = dict.fromkeys(part.candidates, _mean(cost))
    table = join(parts, request.drop_missing, classes)
    table.like_weights = list(dict.fromkeys(n for part in parts for n in part.table.like_weights))
    roles = {role: name for part in reversed(parts) for role, name in part.roles.items()}
    for role, name in {"group": request.group, "weight": request.weight}.items():
        if name and role not in roles:
            raise FileError(f"no file has the column {quoted(name)}.")
    if not request.long:
        picked, ignored = (
            [n for n in some if folded(n) not in headings] for some in (picked, ignored)
        )
    return table, roles, replace(request, columns=picked, ignore=ignored), classes


def _parts(typed: Sequence[str], headings: Collection[str]) -> Iterator[str]:
    """The names in "a,b", one by one, where any of them is a heading."""
    for text in typed:
        is_list = folded(text) not in headings and any(
            folded(p) in headings for p in text.split(",")
        )
        yield from text.split(",") if is_list else [text]


def _mean(costs: pl.Series | None) -> float:
    return (
        float("nan") if costs is None or not costs.count() else float(costs.sum()) / costs.count()
    )


def _find_labels(parts: Sequence[Part], request: Request, keys: Sequence[str]) -> None:
    """Give each file that holds labels that role. A file of predictions alone holds none."""

    def names_label(part: Part) -> bool:
        if request.label:
            return bool(matches(part.table.columns, [request.label]))
        return any(map(has_label_name, part.table.columns))

    named = list(filter(names_label, parts))
    for part in named or (parts[:1] if request.label else []):
        with about_file(part.file):
            part.roles["label"] = label_of(
                part.table, request, part.roles, matches(part.table.columns, keys)
            )
    heading = named[0].roles["label"] if named else _unnamed_label(parts, request, keys)
    for part in parts:
        if "label" not in part.roles and (found := matches(part.table.columns, [heading])):
            part.roles["label"] = found[0]


def _unnamed_label(parts: Sequence[Part], request: Request, keys: Sequence[str]) -> str:
    """The heading of the label, where no file has one of the usual names.

    Of several columns of two values, it is the one that every file has, or the one that has the
    first file to itself.
    """
    found, others = [], []
    for part in parts:
        table = part.table
        taken = [*matches(table.columns, keys), *part.roles.values()]
        with about_file(part.file):
            found.append(could_be_labels(table, request, part.roles, taken))
        others.append([n for n in table.columns if n not in taken and not other_use(table, n)])
    alone = found[0] if found[0] == others[0] else []
    choices = list({folded(name): name for names in found for name in names}.values())
    shared = [name for name in choices if all(matches(names, [name]) for names in found)]
    headings = list(dict.fromkeys(name for part in parts for name in part.table.columns))
    likeliest = next((names for names in (shared, alone) if len(names) == 1), choices)
    return only_label(likeliest, headings, request.has_two_classes)


def _prepare(part: Part, request: Request, keys: Sequence[str]) -> list[str]:
    """Give a part its keys, and return the columns that could be candidates."""
    table = part.table
    find_weights(table, request, part.roles)
    if request.long:
        part.table = table = widened(table, request, part.roles)
    if request.long or table.is_log:
        return [name for name in table.columns if name not in part.roles.values()]
    keys = [table.find(key) for key in keys]
    if keys:
        set_keys(table, keys)
        table.key_name = listed(keys)
    taken = {*keys, *part.roles.values(), *matches(table.columns, [request.cost or ""])}
    part.reasons = dict.fromkeys(matches(table.columns.keys() - taken, request.ignore), "ignored")
    return free_columns(table, request, taken)


def _find_models(part: Part, free: list[str], request: Request, classes: ClassNames | None) -> None:
    """Say of each of a part's free columns why it is no candidate, if it is none."""
    table, asked = part.table, matches(free, request.columns) if request.columns else free
    made = gather(table, asked, classes, request) if classes else {}
    part.models = [name for name, stem in made.items() if stem]
    free = [*(name for name in free if name in table.columns and name not in made), *made]
    if request.long or table.is_log:
        part.candidates = free
    elif request.columns:
        part.reasons |= {n: "" if n in (*asked, *made) else "not asked for" for n in free}
        _settle(part)
    else:  # whether a column predicts classes is judged later
        part.reasons |= {n: why_no_model(table, n, None, request.metric is None) for n in free}
        part.reasons |= dict.fromkeys(table.columns.keys() & table.like_weights, "weights")


def _keep_likeliest(parts: Sequence[Part], request: Request, classes: ClassNames | None) -> None:
    """Of each file's columns, keep those that are its model's answers."""
    for part in parts:
        columns, reasons = part.table.columns, part.reasons
        hard = [n for n in reasons if reasons[n] in ("", "text") and predicts(columns[n], classes)]
        soft = [name for name in reasons if not reasons[name] and name not in hard]
        if request.needs == "prediction" and hard:
            reasons |= dict.fromkeys(soft, "no class labels") | dict.fromkeys(hard, "")
        elif soft:
            reasons |= dict.fromkeys(hard, "predicted classes")
            if classes is not None and set(map(class_key, classes.names)) == {"0", "1"}:
                other = [pair[request.positive == "0"] for pair in _pairs(part, soft, request)]
                reasons |= dict.fromkeys(other, "the other class")
        _settle(part)
    for part in parts:  # a column that is the same in every file, such as a feature, is no answer
        others = [other.table.columns for other in parts if other is not part]
        same = [
            n
            for n in part.candidates
            if n in part.reasons
            and all(_is_same(part.table.columns[n], of.get(n)) for of in others)
        ]
        if len(same) < len(part.candidates):
            part.candidates = [name for name in part.candidates if name not in same]
            part.table.notes += left_out(dict.fromkeys(same, "the same in every file"))


def _pairs(part: Part, names: Sequence[str], request: Request) -> Iterator[tuple[str, str]]:
    """The probabilities of both classes, in columns such as p_0 and p_1."""
    for pair in ((name, f"{name[:-1]}1") for name in names if name.endswith("0")):
        if pair[1] in names:
            with about_file(part.file):
                both = [numbers.as_numbers(part.table, name, request.decimal) for name in pair]
            if sum_to_one(both):
                yield pair


def _is_same(one: pl.Series, other: pl.Series | None) -> bool:
    """Whether two columns of more than two values hold the same cells, in whatever order."""
    if other is None or is_per_class(one) or one.dtype != other.dtype or one.n_unique() <= 2:
        return False
    return one.sort().equals(other.sort())


def _settle(part: Part) -> None:
    part.candidates += [name for name, reason in part.reasons.items() if not reason]
    part.table.notes += left_out(part.reasons)
