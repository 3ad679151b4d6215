"""Warnings that point at the user's own line."""

import inspect
import warnings


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn, from the nearest caller outside urace and the wrapper of a search's ``fit``."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith(("urace.", "sklearn.callback.")):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
