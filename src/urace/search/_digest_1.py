"""The digest of journals of format 1, kept so that they go on. It must never change.

It misses a frame's index and a dict's order, and it hashes bytecode. ``_digest.py`` is today's.
"""

import dis
import functools
import hashlib
import json
from collections.abc import Mapping, Set
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import joblib
import narwhals as nw
import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator

# Parameters that change no score, so that a search may go on with more threads or fewer words.
_INCIDENTAL = {"n_jobs", "thread_count", "verbose", "verbosity", "memory"}
_LIBRARIES = ("sklearn.", "numpy.", "scipy.")


def digest(value: Any) -> str:
    """A hash of the contents of ``value``."""
    return _hash(json.dumps(_contents(value, ())).encode())


def _hash(content: Any) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def _contents(value: Any, within: tuple[int, ...]) -> Any:
    """``value`` in the types of JSON. ``within`` has the ids of the objects that hold it."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if id(value) in within:
        return "itself"
    inner = functools.partial(_contents, within=(*within, id(value)))
    if isinstance(value, Mapping | Set):
        items = value.items() if isinstance(value, Mapping) else value
        return {"unordered": sorted(json.dumps(inner(item)) for item in items)}
    if isinstance(value, list | tuple):
        return [inner(item) for item in value]
    if isinstance(value, np.ndarray) and value.dtype.kind in "biufcmM":
        return [value.dtype.str, value.shape, _hash(np.ascontiguousarray(value).view(np.uint8))]
    parts = _of_data(value) or _of_code(value) or _of_object(value)
    return inner(parts)


def _of_data(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return ["array", value.tolist()]
    if sparse.issparse(value):
        rows = value.tocsr().sorted_indices()
        return [rows.shape, rows.data, rows.indices.astype(np.int64), rows.indptr.astype(np.int64)]
    table = nw.from_native(value, eager_only=True, allow_series=True, pass_through=True)
    if isinstance(table, nw.DataFrame):
        return [[column.name, column.to_native()] for column in table.iter_columns()]
    if isinstance(table, nw.Series):
        # Of a pandas column, the order of its categories and those it lacks change the codes.
        is_pandas = table.implementation.is_pandas_like()
        return [list(getattr(value.dtype, "categories", ())) if is_pandas else [], table.to_numpy()]
    return None


def _of_code(value: Any) -> Any:
    """A function by its code and the values that it encloses or reads; a library's, by its name."""
    if isinstance(value, functools.partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, CodeType):
        return [value.co_code.hex(), value.co_consts, value.co_names]
    if isinstance(value, FunctionType) and not str(value.__module__).startswith(_LIBRARIES):
        enclosed = [cell.cell_contents for cell in value.__closure__ or ()]
        enclosed += _global_constants(value.__code__, value.__globals__)
        return [value.__code__, value.__defaults__, value.__kwdefaults__, enclosed]
    if isinstance(value, FunctionType | type | ModuleType):
        return [value.__name__]
    return None


def _global_constants(code: CodeType, names: dict[str, Any]) -> list[Any]:
    """The numbers, texts and tuples that ``code`` reads from its module, and does not set."""
    steps = list(dis.get_instructions(code))
    read = [step.argval for step in steps if step.opname == "LOAD_GLOBAL"]
    counters = {step.argval for step in steps if step.opname == "STORE_GLOBAL"}
    found = [names.get(name) for name in read if name not in counters]
    found = [value for value in found if isinstance(value, int | float | str | tuple | np.generic)]
    for inner in code.co_consts:
        found += _global_constants(inner, names) if isinstance(inner, CodeType) else []
    return found


def _of_object(value: Any) -> Any:
    kind, usual = type(value), BaseEstimator.__sklearn_clone__
    if getattr(kind, "__sklearn_clone__", usual) is not usual:  # a frozen one stays fitted
        return [joblib.hash(value)]
    if hasattr(value, "get_params"):
        params = value.get_params(deep=False)
        kept = {name: params[name] for name in params if name not in _INCIDENTAL}
        return [kind.__name__, kept, getattr(value, "_sklearn_output_config", None)]
    if callable(value) and getattr(value, "__dict__", None):  # such as a scorer
        return [kind.__name__, vars(value)]
    return [joblib.hash(value)]
