"""The errors and warnings that are urace's own."""

import inspect
import warnings
from importlib import import_module
from types import ModuleType
from typing import Any


class ScorerError(RuntimeError):
    """A candidate's own code raised. The message names it; ``__cause__`` is what it raised.

    From ``race_items``, ``result`` is the race up to the failure. Otherwise it is None.
    """

    result: Any = None


class DependenceWarning(UserWarning):
    """Neighbouring rows look dependent, which voids the guarantee of a race over rows."""


def require(module: str, extra: str) -> ModuleType:
    """Import an optional package, or say which extra brings it."""
    try:
        return import_module(module)
    except ImportError as error:
        package = module.partition(".")[0]
        raise ImportError(
            f"This needs {package}, which comes with urace's '{extra}' extra. Run "
            f'`pip install ".[{extra}]"` in a checkout of urace, or `pip install {package}`.'
        ) from error


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn, from the nearest caller outside urace and the wrapper of a search's ``fit``."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith(("urace.", "sklearn.callback.")):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
