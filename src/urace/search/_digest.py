"""A digest of data, estimators and scorers, the same under any version of Python or of a library.

Journals of format 2 store it, so it must never change.
"""

import copy
import copyreg
import functools
import hashlib
import inspect
import json
import pickle
import sys
import sysconfig
from collections.abc import Mapping, Set
from pathlib import Path, PurePath
from types import FunctionType, MethodType, ModuleType
from typing import Any

import narwhals as nw
import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator

from urace.search._source import globals_read, syntax, terms

# Parameters that change no score, so that a search may go on with more threads or fewer words.
# The first two mean the same everywhere. The others may mean anything outside their library.
_INCIDENTAL = {"n_jobs", "verbose"}
_INCIDENTAL_IN = {
    "sklearn": "memory",
    "imblearn": "memory",
    "lightgbm": "verbosity",
    "xgboost": "verbosity",
    "catboost": "thread_count",
}
# What a fitted model holds that differs between two runs of the same fit.
_VOLATILE = {"_sklearn_version", "_stop_words_id", "refit_time_", "race_"}
_VOLATILE_IN_CATBOOST = {"model_guid", "train_finish_time", "training"}
_STANDARD = sysconfig.get_path("stdlib")
_CORE = ("numpy", "scipy", "sklearn")
# Their version vouches for their code. Any other package may be the user's own, installed again
# with changes under the same version.
_LIBRARIES = {*_CORE, *_INCIDENTAL_IN, "pandas", "polars", "pyarrow", "joblib", "numba"}
_CONSTANT = int | float | str | tuple | np.generic  # other globals may be caches, or counters


class Digest:
    """Call it for a hash of a value's contents. It also notes what a hash cannot vouch for.

    Attributes
    ----------
    versions : of the libraries that the values came from
    unread : the names of the user's functions whose source was not found
    """

    def __init__(self) -> None:
        self.versions = {name: sys.modules[name].__version__ for name in _CORE}
        self.unread: set[str] = set()

    def __call__(self, value: Any) -> str:
        return _hash(json.dumps(self._contents(value, (), cloned=True)).encode())

    def _contents(self, value: Any, within: tuple[int, ...], cloned: bool) -> Any:
        """``value`` in the types of JSON. ``within`` has the ids of the objects that hold it.

        An estimator that is ``cloned`` before its use is known by its parameters alone.
        """
        if isinstance(value, np.generic):
            value = value.item()
        if value is None or isinstance(value, str | int | float):
            return value
        if isinstance(value, bytes | bytearray):
            return {"bytes": _hash(value)}
        if id(value) in within:
            return {"within": within.index(id(value))}
        inner = functools.partial(self._contents, within=(*within, id(value)), cloned=cloned)
        if isinstance(value, Set):
            return {"set": sorted(json.dumps(inner(item)) for item in value)}
        if isinstance(value, Mapping):
            return {"dict": [[inner(key), inner(item)] for key, item in value.items()]}
        if isinstance(value, list | tuple):
            return [inner(item) for item in value]
        if parts := _of_data(value):
            self._library(type(value).__module__)
            return {"data": inner(parts)}
        if parts := self._of_estimator(value, cloned):
            return {"estimator": inner(parts)}
        return {"object": inner(self._of_code(value) or _of_object(value), cloned=False)}

    def _library(self, module: Any) -> str | None:
        """The library that a module is part of; None for what may be the user's own code."""
        name = str(module).partition(".")[0]
        package = getattr(sys.modules.get(name), "__dict__", {})
        file = Path(package.get("__file__") or _STANDARD)
        if name in sys.stdlib_module_names:
            return name if file.is_relative_to(_STANDARD) else None
        if name == "__main__" or "__version__" not in package:
            return None
        self.versions[name] = str(package["__version__"])
        return name if name in _LIBRARIES else None

    def _of_estimator(self, value: Any, cloned: bool) -> Any:
        kind, usual = type(value), BaseEstimator.__sklearn_clone__
        if not hasattr(kind, "get_params"):
            return None
        if not cloned and _is_fitted(value):
            return None
        if getattr(kind, "__sklearn_clone__", usual) is not usual:  # a frozen one stays fitted
            return None
        params = dict(value.get_params(deep=False))
        library = self._library(getattr(kind.__init__, "__module__", None))
        if library:  # defaults are left out, since a new version adds some and changes others
            declared = inspect.signature(kind.__init__).parameters
            for name in list(params):
                default = declared[name].default if name in declared else None
                if type(params[name]) is type(default) and repr(params[name]) == repr(default):
                    del params[name]
        kept = params.keys() - _INCIDENTAL - {_INCIDENTAL_IN.get(library or "")}
        output = getattr(value, "_sklearn_output_config", None)
        return [kind, by_name({name: params[name] for name in kept}), output, _requests(value)]

    def _of_code(self, value: Any) -> Any:
        """A library's function by its name; the user's by its source and the values it uses."""
        if isinstance(value, functools.partial):
            return [value.func, value.args, by_name(value.keywords)]
        if isinstance(value, MethodType):
            return [value.__func__, value.__self__]
        if isinstance(value, np.ufunc):
            pickle.dumps(value)  # raises unless its name leads to it, as after np.frompyfunc
            return [value.__name__]
        if isinstance(value, ModuleType):
            return [self._library(value.__name__), value.__name__]
        module, name = getattr(value, "__module__", ""), getattr(value, "__name__", None)
        library = self._library(module)
        is_named = isinstance(name, str) and getattr(sys.modules.get(module), name, None) is value
        if isinstance(value, type) and not library:
            return [module, value.__qualname__]
        if isinstance(value, type) or (library and is_named):
            return [library, name]
        if library == "sklearn" and hasattr(value, "_score_func"):
            options = [value._sign, by_name(value._kwargs), value._response_method]
            return [value._score_func, *options, _requests(value)]
        if not isinstance(value, FunctionType):
            # A library's cache or compiler around a function. The user's own may hold anything.
            is_wrapper = hasattr(value, "__wrapped__") and self._library(type(value).__module__)
            return [type(value), value.__wrapped__] if is_wrapper else None
        code, names = value.__code__, value.__globals__
        enclosed = [cell.cell_contents for cell in value.__closure__ or ()]
        given = [value.__defaults__, value.__kwdefaults__, enclosed]
        if self._library(names.get("__name__")):
            return [code.co_name, *given]
        read = {name: names[name] for name in sorted(globals_read(code) & names.keys())}
        for each in read.values():  # only to note their versions
            self._library(getattr(inspect.getmodule(each), "__name__", None))
        constants = {name: each for name, each in read.items() if isinstance(each, _CONSTANT)}
        if (source := syntax(code)) is None:
            self.unread.add(value.__name__)
        return [source or sorted({*terms(code)}), *given, constants]


def by_name(keywords: Mapping[str, Any]) -> dict[str, Any]:
    """Keywords in one order. That of any other dict may matter."""
    return {name: keywords[name] for name in sorted(keywords)}


def _hash(content: Any) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def _is_fitted(estimator: Any) -> bool:
    if hasattr(estimator, "__sklearn_is_fitted__"):
        return bool(estimator.__sklearn_is_fitted__())
    return not isinstance(estimator, BaseEstimator) or any(n.endswith("_") for n in vars(estimator))


def _requests(value: Any) -> Any:
    """Which metadata an estimator or a scorer has asked for, and by what name."""
    requests = value._metadata_request._serialize() if hasattr(value, "_metadata_request") else {}
    return {
        (method, name, alias)
        for method, aliases in requests.items()
        for name, alias in aliases.items()
        if alias is not None
    }


def _of_data(value: Any) -> Any:
    if isinstance(value, np.ma.MaskedArray):
        return [value.data, np.ma.getmaskarray(value)]
    if isinstance(value, np.ndarray):
        if value.dtype.names:
            return [[name, value[name]] for name in value.dtype.names]
        if value.dtype.kind not in "biufcmM":
            return ["array", value.tolist()]
        return [value.dtype.str, value.shape, _hash(np.ascontiguousarray(value).view(np.uint8))]
    if sparse.issparse(value):
        rows = value.tocsr().sorted_indices()
        return [rows.shape, rows.data, rows.indices.astype(np.int64), rows.indptr.astype(np.int64)]
    table = nw.from_native(value, eager_only=True, allow_series=True, pass_through=True)
    if not isinstance(table, nw.DataFrame | nw.Series):
        return None
    columns = list(table.iter_columns()) if isinstance(table, nw.DataFrame) else [table]
    levels = []
    if (index := nw.maybe_get_index(table)) is not None:
        levels = [index.get_level_values(level).to_series() for level in range(index.nlevels)]
    return [
        type(table).__name__,
        [_of_column(column) for column in columns],
        [_of_column(nw.from_native(level, series_only=True)) for level in levels],
    ]


def _of_column(column: Any) -> Any:
    # The order of a column's categories, and those that it lacks, change its codes.
    dtype = getattr(column.to_native(), "dtype", None)
    is_coded = column.dtype in (nw.Categorical, nw.Enum)
    listed = dtype if column.implementation.is_pandas_like() else column.dtype
    kind = [is_coded, list(getattr(listed, "categories", ())), getattr(listed, "ordered", None)]
    return [column.name, *kind, getattr(column.dtype, "time_zone", None), column.to_numpy()]


def _of_object(value: Any) -> Any:
    """What pickle would save of it, but for timings, addresses and the like."""
    if isinstance(value, PurePath):
        return ["path", str(value)]
    if any(kind.__name__ == "CatBoost" for kind in type(value).__mro__):
        value = copy.deepcopy(value)
        for key in _VOLATILE_IN_CATBOOST & {*value.get_metadata()}:
            del value.get_metadata()[key]
    reduce = copyreg.dispatch_table.get(type(value))
    saved: Any = reduce(value) if reduce else value.__reduce_ex__(4)
    if isinstance(saved, str):
        pickle.dumps(value)  # raises unless that name leads to it
        return [saved, getattr(value, "__wrapped__", None)]
    arguments, state, items, pairs = [*saved, None, None, None][1:5]
    if isinstance(state, dict):
        state = {key: state[key] for key in sorted(state, key=str) if key not in _VOLATILE}
        if isinstance(results := state.get("cv_results_"), dict):
            timed = ("_fit_time", "_score_time")
            state["cv_results_"] = {key: results[key] for key in results if not key.endswith(timed)}
    return [type(value), arguments, state, list(items or ()), list(pairs or ())]
