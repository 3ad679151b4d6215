"""What every result can do: be data, and show itself."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from types import ModuleType
from typing import Any

import numpy as np

from urace._version import __version__


def _report() -> ModuleType:
    """The one upward import of the package; late, so that a result costs nothing to make."""
    import urace.display._show as report

    return report


def plain(value: Any) -> Any:
    """``value`` in the types of strict JSON, with None for NaN and the infinities."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if dataclasses.is_dataclass(value):
        shown = (field.name for field in dataclasses.fields(value) if field.name[0] != "_")
        return {name: plain(getattr(value, name)) for name in shown}
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, Sequence) and not isinstance(value, bytes):
        return [plain(item) for item in value]
    return str(value)


class Result:
    """Base of the frozen result dataclasses, which are declared with ``repr=False``."""

    @property
    def verdict(self) -> str:
        """The answer, and what it assumes, in plain words."""
        return str(_report().verdict(self))

    def to_dict(self) -> dict[str, Any]:
        """Every fact of the result, ready for ``json.dumps``: NaN becomes None."""
        return {**plain(self), "verdict": self.verdict, "version": __version__}

    def to_frame(self, backend: str | None = None) -> Any:
        """The standings as a DataFrame of "pandas" (the default where installed) or "polars"."""
        return _report().frame(self, backend)

    def plot(self, ax: Any = None) -> Any:
        """Draw the result on matplotlib axes, and return them. Needs the ``plot`` extra."""
        return _report().plot(self, ax)

    def __repr__(self) -> str:
        return str(_report().text(self))

    def _repr_html_(self) -> str:
        return str(_report().html(self))
