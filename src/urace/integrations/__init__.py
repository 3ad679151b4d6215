"""urace inside other frameworks: ``integrations.optuna`` and ``integrations.river``."""

from importlib import import_module as _import_module


def __getattr__(name: str) -> object:
    if name in ("optuna", "river"):
        return _import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
