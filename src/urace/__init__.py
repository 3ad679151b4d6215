"""Find the best model on as few rows, calls and fits as the evidence allows.

The public names are those of ``__all__`` here, in ``urace.bounds``, in ``urace.online`` and in the
modules of ``urace.integrations``. Everything else may change.
"""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING

from urace._version import __version__

if _TYPE_CHECKING:
    from urace import bounds, integrations, online
    from urace._validation import DependenceWarning, ScorerError
    from urace.evaluation._items import race_items
    from urace.evaluation._run import run_race
    from urace.io._state import load, save
    from urace.race import Race
    from urace.results._race import RaceResult
    from urace.search._estimators import RaceSearchCV, RandomizedRaceSearchCV
    from urace.stats._fixed import auc, compare
    from urace.stats._metrics import Metric
    from urace.stats._rank import rank
    from urace.stats._running import RunningAUC
    from urace.stats._ustatistic import u_statistic

__all__ = [
    "DependenceWarning",
    "Metric",
    "Race",
    "RaceResult",
    "RaceSearchCV",
    "RandomizedRaceSearchCV",
    "RunningAUC",
    "ScorerError",
    "__version__",
    "auc",
    "bounds",
    "compare",
    "integrations",
    "load",
    "online",
    "race_items",
    "rank",
    "run_race",
    "save",
    "u_statistic",
]

# Each name is imported on first use, so that `import urace` loads neither numba nor scikit-learn.
_HOMES = {
    "DependenceWarning": "_validation",
    "Metric": "stats._metrics",
    "Race": "race",
    "RaceResult": "results._race",
    "RaceSearchCV": "search._estimators",
    "RandomizedRaceSearchCV": "search._estimators",
    "RunningAUC": "stats._running",
    "ScorerError": "_validation",
    "auc": "stats._fixed",
    "compare": "stats._fixed",
    "load": "io._state",
    "race_items": "evaluation._items",
    "rank": "stats._rank",
    "run_race": "evaluation._run",
    "save": "io._state",
    "u_statistic": "stats._ustatistic",
}

if not _TYPE_CHECKING:  # a type checker should still catch a misspelt name

    def __getattr__(name: str) -> object:
        if name in _HOMES:
            globals()[name] = getattr(_import_module(f"urace.{_HOMES[name]}"), name)
            return globals()[name]
        if name in __all__:
            return _import_module(f"urace.{name}")
        raise AttributeError(f"module 'urace' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
