"""A digest of items that is the same in every process. Journals store it: it must never change."""

import dataclasses
import enum
import hashlib
import json
from collections import Counter
from collections.abc import Mapping, Sequence, Set
from numbers import Integral
from pathlib import PurePath
from typing import Any

import numpy as np


def fingerprint(contents: Sequence[str]) -> str:
    """SHA-256 of the items' ``texts``, in their order."""
    digest = hashlib.sha256()
    for text in contents:
        digest.update(text.encode() + b"\n")
    return digest.hexdigest()


def item_keys(contents: Sequence[str]) -> list[str]:
    """A name for each item, from its text. Identical ones are told apart by a count from 0."""
    seen: Counter[str] = Counter()
    keys = []
    for text in contents:
        digest = hashlib.sha256(text.encode()).hexdigest()[:24]
        keys.append(f"{digest}-{seen[digest]}")
        seen[digest] += 1
    return keys


def texts(items: Sequence[Any]) -> list[str]:
    """Each item's contents, as a line of JSON."""
    lines = []
    for index, item in enumerate(items):
        try:
            lines.append(_text(item))
        except (TypeError, RecursionError) as error:
            raise TypeError(
                f"A journal must recognise its items in a later run, but item {index} (a "
                f"{type(item).__name__}) has no stable contents. Race over their names or numbers, "
                "and look each up in the scorer."
            ) from error
    return lines


def _text(item: Any) -> str:
    return json.dumps(_contents(item))


def _contents(item: Any) -> Any:
    if isinstance(item, enum.Enum):
        return {"enum": item.name}
    if item is None or isinstance(item, str | bool | float):
        return item
    if isinstance(item, Integral):
        return int(item)
    if isinstance(item, bytes | bytearray):
        return {"bytes": hashlib.sha256(item).hexdigest()}
    if isinstance(item, PurePath):
        return item.as_posix()
    if isinstance(item, Mapping):
        return {"map": sorted(map(_text, item.items()))}
    if isinstance(item, Set):
        return {"set": sorted(map(_text, item))}
    if isinstance(item, Sequence):
        return [_contents(part) for part in item]
    if hasattr(item, "__array__") or hasattr(item, "__array_interface__"):
        array = np.asarray(item)
        if array.ndim and array.dtype.kind in "biuf":
            return {"array": [array.dtype.str, array.shape, _contents(array.tobytes())]}
        if array.ndim or isinstance(item, np.generic | np.ndarray):
            return _contents(array.tolist())
    if dataclasses.is_dataclass(item):
        return _contents({f.name: getattr(item, f.name) for f in dataclasses.fields(item)})
    if getattr(item, "__dict__", None) and not callable(item):
        return _contents(vars(item))
    if " at 0x" in repr(item):
        raise TypeError("only an address tells this object from another")
    return {"text": str(item)}  # dates, decimals, identifiers
