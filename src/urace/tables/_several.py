"""What each of several files brings: its labels, its identifier and its candidates."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import polars as pl

from urace.report._words import listed, quoted
from urace.tables import _numbers as numbers
from urace.tables._candidates import left_out, predicts, refuse_decorated_numbers, why_no_candidate
from urace.tables._join import Part, find_identifier, join, set_keys
from urace.tables._labels import as_classes, has_label_name
from urace.tables._per_class import per_class_columns, sum_to_one
from urace.tables._request import Request, matches
from urace.tables._roles import Roles, find_weights, label_of, named_roles, row_costs, widened
from urace.tables._table import FileError, Table, about_file, folded


def joined(
    files: Sequence[str], names: Sequence[str], tables: Sequence[Table], request: Request
) -> tuple[Table, Roles, Request]:
    """The files as one table, its roles, and what is still to do of the request."""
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
    for part in parts:
        with about_file(part.file):
            _prepare(part, within, keys)
    if not within.columns:
        _keep_likeliest(parts, request)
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
    table = join(parts, request.drop_missing)
    table.like_weights = list(dict.fromkeys(n for part in parts for n in part.table.like_weights))
    roles = {role: name for part in reversed(parts) for role, name in part.roles.items()}
    for role, name in {"group": request.group, "weight": request.weight}.items():
        if name and role not in roles:
            raise FileError(f"no file has the column {quoted(name)}.")
    if not request.long:
        picked, ignored = (
            [n for n in some if folded(n) not in headings] for some in (picked, ignored)
        )
    return table, roles, replace(request, columns=picked, ignore=ignored)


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
    for part in named or parts[:1]:
        with about_file(part.file):
            part.roles["label"] = label_of(
                part.table, request, part.roles, matches(part.table.columns, keys)
            )
    heading = (named or parts)[0].roles["label"]
    for part in parts:
        if "label" not in part.roles and (found := matches(part.table.columns, [heading])):
            part.roles["label"] = found[0]


def _prepare(part: Part, request: Request, keys: Sequence[str]) -> None:
    """Give a part its keys and the columns that could be candidates."""
    table = part.table
    find_weights(table, request, part.roles)
    if request.long:
        part.table = table = widened(table, request, part.roles)
    if request.long or table.is_log:
        part.candidates = [name for name in table.columns if name not in part.roles.values()]
        return
    keys = [table.find(key) for key in keys]
    if keys:
        set_keys(table, keys)
        table.key_name = listed(keys)
    taken = {*keys, *part.roles.values(), *matches(table.columns, [request.cost or ""])}
    free = [name for name in table.columns if name not in taken]
    reasons = dict.fromkeys(free, "not asked for") | dict.fromkeys(
        matches(free, request.columns), ""
    )
    if not request.columns:
        # Whether a column predicts classes is judged later, with the labels of any file.
        reasons = {name: why_no_candidate(table, name, request, None) for name in free}
        reasons |= dict.fromkeys(table.like_weights, "weights")
    part.reasons = reasons | dict.fromkeys(matches(free, request.ignore), "ignored")
    if request.columns:
        _settle(part)


def _keep_likeliest(parts: Sequence[Part], request: Request) -> None:
    """Of each file's columns, keep those that are its model's answers."""
    labels = next((p.table.columns[p.roles["label"]] for p in parts if "label" in p.roles), None)
    classes = None if labels is None or request.needs == "estimate" else as_classes(labels)
    for part in parts:
        columns, reasons = part.table.columns, part.reasons
        hard = [n for n in reasons if reasons[n] in ("", "text") and predicts(columns[n], classes)]
        if classes is not None and len(classes.keys) > 2 and request.measure.many_classes:
            by_class = per_class_columns(part.table, classes, part.roles.values())
            hard = [name for name in hard if name not in by_class]
            reasons |= {name: "" for name in by_class if reasons.get(name) in ("lists", "text")}
        soft = [name for name in reasons if not reasons[name] and name not in hard]
        if request.needs == "prediction" and hard:
            reasons |= dict.fromkeys(soft, "no class labels") | dict.fromkeys(hard, "")
        elif soft:
            reasons |= dict.fromkeys(hard, "predicted classes")
            if classes is not None and set(classes.keys) == {"0", "1"}:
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
    if other is None or one.dtype != other.dtype or one.n_unique() <= 2:
        return False
    return one.sort().equals(other.sort())


def _settle(part: Part) -> None:
    part.candidates += [name for name, reason in part.reasons.items() if not reason]
    part.table.notes += left_out(part.reasons)
