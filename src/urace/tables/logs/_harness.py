"""lm-evaluation-harness: the ``samples_*.jsonl`` that ``--log_samples`` writes.

There is a record for each document and filter. A score is named "metric,filter", as in the
harness's own results.
"""

import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from urace.report._words import quoted
from urace.tables._table import FileError
from urace.tables.logs._log import Attempt, Log, digest, number, plain


def is_record(record: Any) -> bool:
    """Whether a record is one of the harness's."""
    return isinstance(record, dict) and {"doc_id", "doc", "filtered_resps"} <= record.keys()


def read(records: Iterable[Any], path: Path) -> Log:
    """The log of these records."""
    model, attempts, seen = _model(path), [], set()
    for record in records:
        item, filter_name = plain(record["doc_id"]), record.get("filter", "none")
        if (item, filter_name) in seen:
            raise FileError(f"item {quoted(item)} comes twice, under one filter.")
        seen.add((item, filter_name))
        # Before it listed them, the harness put its metrics after all else.
        names = record.get("metrics") or list(record)[list(record).index("filtered_resps") :]
        suffix = "" if filter_name == "none" else f",{filter_name}"
        scores = {name + suffix: number(record[name]) for name in names}
        attempts.append(Attempt(model, item, digest(record["doc"]), scores))
    return Log("lm-evaluation-harness", attempts)


def _model(path: Path) -> str:
    """The model's name, from the results that the harness saves beside its samples; or ""."""
    results = path.with_name(f"results_{path.stem.rpartition('_')[2]}.json")
    with suppress(OSError, ValueError, LookupError, TypeError, RecursionError):
        return plain(json.loads(results.read_bytes())["model_name"] or "")
    return ""
