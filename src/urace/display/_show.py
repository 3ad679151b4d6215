"""Showing a result: as words, tables and pictures. Results call these through their own methods."""

from importlib.util import find_spec
from typing import Any

from urace._validation import check_choice
from urace.display._formats import as_html, as_text
from urace.display._view import records, view
from urace.labelling import _view as _labels  # noqa: F401
from urace.online import _view as _online  # noqa: F401
from urace.race import _view as _race  # noqa: F401
from urace.samples import _ustatistic_view as _ustatistic  # noqa: F401
from urace.samples import _view as _sample  # noqa: F401
from urace.search import _view as _search  # noqa: F401
from urace.shadow import _page as _shadow_page  # noqa: F401
from urace.shadow import _view as _shadow  # noqa: F401


def verdict(result: Any) -> str:
    """The answer and what it assumes, in a sentence or two."""
    return view(result).verdict


def text(result: Any) -> str:
    """The standings, the verdict and the small print."""
    return as_text(view(result))


def html(result: Any) -> str:
    """The same for a notebook."""
    return as_html(view(result))


def frame(result: Any, backend: str | None = None) -> Any:
    """The standings as a DataFrame; a result without any is one row."""
    if backend is None:
        backend = "pandas" if find_spec("pandas") else "polars"
    if check_choice("backend", backend, ("pandas", "polars")) == "pandas":
        import pandas

        return pandas.DataFrame(records(result))
    import polars

    return polars.DataFrame(records(result), infer_schema_length=None, strict=False)


def plot(result: Any, ax: Any = None) -> Any:
    """Draw the result on ``ax``, or on new axes of a size that suits it, and return them."""
    from urace.display._plots import draw

    return draw(result, ax)
