"""promptfoo: what ``promptfoo eval --output`` writes as JSON, JSON Lines or CSV.

A candidate is a prompt with a provider, and an item is a test, known by its description and
variables, and by its assertions where those leave a doubt. Nothing else marks the runs of one
test: each has a ``testIdx`` of its own.
"""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import polars as pl

from urace.display.words import counted, listed
from urace.tables._table import FileError, Table
from urace.tables.logs._log import Attempt, Log, digest, number, plain

_CELL = re.compile(r"\[(PASS|FAIL|ERROR)\](?: \(([^\n]*)\)(?:\s|$))?")
_NAMED = re.compile(r", (.+?): (-?[\d.]+)(?=, |$)")
_LONGEST_NAME = 60
_OBJECT = "[object Object]"  # all that some versions' CSV keeps of a variable with parts

_Test = tuple[tuple[str, str], ...]  # the name and text of each field that is not empty


class _Result(NamedTuple):
    """``column`` tells apart candidates of one name."""

    column: tuple[Any, str]
    test: _Test
    status: str
    scores: dict[str, float | None]
    cost: float | None = None
    assertions: str = ""


def is_result(record: Any) -> bool:
    """Whether a record is one of promptfoo's results."""
    if not isinstance(record, dict) or not {"success", "score", "prompt"} <= record.keys():
        return False
    return isinstance(record["prompt"], dict) and "provider" in record


def results_in(document: Any) -> list[Any] | None:
    """The results in promptfoo's JSON; None for any other document."""
    summary = document.get("results") if isinstance(document, dict) else None
    summary = summary if isinstance(summary, dict) else document
    results = summary.get("results") if isinstance(summary, dict) else None
    if not isinstance(results, list):
        return None
    return results if (is_result(results[0]) if results else "evalId" in document) else None


def read(records: Iterable[Any]) -> Log:
    """The log of results as JSON has them."""
    placed = [((r.get("testIdx", 0), r.get("promptIdx", 0)), _from_json(r)) for r in records]
    results = [result for _, result in sorted(placed, key=lambda pair: pair[0])]
    versions = Counter(test for test, _ in {(each.test, each.assertions) for each in results})
    for at, result in enumerate(results):
        # Other tests keep the names by which they pair with a CSV's, which has no assertions.
        if versions[result.test] > 1 or not result.test:
            results[at] = result._replace(test=(*result.test, ("assert", result.assertions)))
    return _log(results)


def _from_json(record: dict[str, Any]) -> _Result:
    provider, prompt, test = record["provider"], record["prompt"], record.get("testCase") or record
    label = prompt.get("label") or prompt.get("display") or prompt["raw"]
    name = f"[{provider.get('label') or provider['id']}] {label}"
    fields = [("Description", test.get("description") or "")] + [
        (key, value if isinstance(value, str) else json.dumps(value))
        for key, value in sorted((test.get("vars") or {}).items())
        if not key.startswith(("__", "_conversation"))  # promptfoo's own
    ]
    status = "PASS" if record["success"] else "FAIL"
    status = "ERROR" if record.get("failureReason") == 2 else status
    named = {**(record.get("namedScores") or {}), "score": record["score"]}
    return _Result(
        (record.get("promptIdx"), name),
        _filled(fields),
        status,
        {key: number(value) for key, value in named.items()},
        _cost(record, status),
        json.dumps(test.get("assert"), sort_keys=True),
    )


def _filled(fields: Iterable[tuple[str, str]]) -> _Test:
    return tuple((name, text) for name, text in fields if text)


def _cost(record: dict[str, Any], status: str) -> float | None:
    """A call's price. The 0 of one that failed, or was read from the cache, is not its price."""
    cost, response = number(record.get("cost")), record.get("response") or {}
    tokens = response.get("tokenUsage") or {}
    # Some providers mark a cached answer only by counting all of its tokens as cached.
    is_cached = response.get("cached") or tokens.get("cached") == (tokens.get("total") or -1)
    return None if cost == 0 and (is_cached or status == "ERROR") else cost


def from_table(table: Table) -> Log | None:
    """The log that a table is; None if it is not promptfoo's CSV, of either kind."""
    names = [re.sub(r" \(column \d+\)$", "", name) for name in table.columns]
    columns = list(table.columns.values())
    split = [at for at in range(len(names)) if names[at + 1 : at + 4] == _SPLIT_HEADINGS]
    starts = split or [at for at, column in enumerate(columns) if _holds_results(column)]
    if not starts:
        return None
    # The description comes first, and then the variables by name, as in `_from_json`.
    order = sorted(range(starts[0]), key=lambda at: (names[at] != "Description", names[at]))
    results, seen = [], set()
    for row in zip(*(column.cast(pl.String).fill_null("") for column in columns), strict=True):
        test = _filled((names[at], row[at]) for at in order)
        if test in seen and (not test or any(_OBJECT in text for _, text in test)):
            cause = f"writes a variable as {_OBJECT}" if test else "has tests with no variables"
            raise FileError(
                f"this CSV of promptfoo {cause}, so different tests cannot be told from repeats "
                "of one. Give the JSON instead, from `promptfoo eval --output results.json`."
            )
        seen.add(test)
        for at in starts:
            for status, scores in (_from_cells if split else _from_cell)(*row[at : at + 4]):
                results.append(_Result((at, names[at]), test, status, scores))
    return _log(results)


_SPLIT_HEADINGS = ["Status", "Score", "Named Scores"]  # after each candidate, in newer versions


def _holds_results(column: pl.Series) -> bool:
    if column.dtype != pl.String:
        return False
    cells = column.head(100).drop_nulls()
    return len(cells) > 0 and all(map(_CELL.match, cells))


def _from_cell(cell: str, *_: str) -> Iterator[tuple[str, dict[str, float | None]]]:
    """A cell such as "[PASS] (1.00, style: 0.50)", followed by the output."""
    if found := _CELL.match(cell):
        figures = found[2] or ""
        named = {name: _figure(value) for name, value in _NAMED.findall(figures)}
        yield found[1], named | {"score": _figure(figures.partition(",")[0])}


def _from_cells(
    _: str, status: str, score: str, named: str
) -> Iterator[tuple[str, dict[str, float | None]]]:
    if status in ("PASS", "FAIL", "ERROR"):
        pairs = re.findall(r'"([^"]+)":\s*"?(-?[\d.]+)', named)
        yield status, {name: _figure(value) for name, value in [*pairs, ("score", score)]}


def _figure(text: str) -> float | None:
    return float(text) if re.fullmatch(r"-?\d{1,15}(\.\d+)?", text) else None


def _log(results: list[_Result]) -> Log:
    names: dict[tuple[Any, str], str] = {}
    for column in dict.fromkeys(result.column for result in results):
        name = " ".join(plain(column[1]).split())
        name = name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 3]}..."
        names[column] = f"{name} #{len(names) + 1}" if name in names.values() else name
    items = _item_names(result.test for result in results)
    attempts = [
        Attempt(names[column], items[test], "", scores | {"pass": float(status == "PASS")}, cost)
        for column, test, status, scores, cost, _ in results
    ]
    log = Log("promptfoo", attempts, usual="pass")
    if errors := sum(result.status == "ERROR" for result in results):
        log.notes.append(f"{counted(errors, 'call')} ended in an error, which counts as a failure.")
    paid = {attempt.model for attempt in attempts if attempt.cost}
    if paid and (free := {attempt.model for attempt in attempts if attempt.cost == 0} - paid):
        log.notes.append(
            f"The cost of {listed(sorted(free))} is 0, which promptfoo also writes for a price "
            "that it does not know."
        )
    return log


def _item_names(tests: Iterable[_Test]) -> dict[_Test, str]:
    """A short name for each test, by which it is paired with the same test in another log."""
    texts = {test: plain(" | ".join(text for _, text in test)) for test in tests}
    counts = Counter(texts.values())
    for test, text in texts.items():
        if counts[text] > 1 or len(text) > _LONGEST_NAME:
            texts[test] = f"{text[:_LONGEST_NAME]}... {digest(test if counts[text] > 1 else text)}"
    return texts
