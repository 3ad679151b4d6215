"""Find the best model on as few rows, calls and fits as the evidence allows.

The public names are those of ``__all__`` here, in ``urace.bounds``, in ``urace.online`` and in the
modules of ``urace.integrations``. Everything else may change.
"""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING

from urace._version import __version__

if _TYPE_CHECKING:
    from urace import bounds, integrations, online
    from urace._saving import load, save
    from urace._validation import DependenceWarning, ScorerError
    from urace.calls._race_items import race_items, race_items_async
    from urace.calls._scorer import Scored, Scorer
    from urace.labelling._race import LabelRace
    from urace.labelling._result import LabelResult
    from urace.metrics import Metric
    from urace.race import Race
    from urace.race._result import RaceResult
    from urace.race.goals._cheapest import Cheapest
    from urace.race.goals._gate import Gate
    from urace.race.goals._top import Top
    from urace.race.sources._run import run_race
    from urace.samples._auc import auc
    from urace.samples._compare import compare
    from urace.samples._rank import rank
    from urace.samples._result import AUCResult, Comparison, Ranking
    from urace.samples._ustatistic import u_statistic
    from urace.samples._ustatistic_result import UStatistic
    from urace.search._estimators import RaceSearchCV, RandomizedRaceSearchCV
    from urace.search._result import SearchResult
    from urace.stats._running import RunningAUC
    from urace.tables._api import read_scores
    from urace.tables._scores import Scores

__all__ = [
    "AUCResult",
    "Cheapest",
    "Comparison",
    "DependenceWarning",
    "Gate",
    "LabelRace",
    "LabelResult",
    "Metric",
    "Race",
    "RaceResult",
    "RaceSearchCV",
    "RandomizedRaceSearchCV",
    "Ranking",
    "RunningAUC",
    "Scored",
    "Scorer",
    "ScorerError",
    "Scores",
    "SearchResult",
    "Top",
    "UStatistic",
    "__version__",
    "auc",
    "bounds",
    "compare",
    "integrations",
    "load",
    "online",
    "race_items",
    "race_items_async",
    "rank",
    "read_scores",
    "run_race",
    "save",
    "u_statistic",
]

# Each name is imported on first use, so that `import urace` loads neither numba nor scikit-learn.
_HOMES = {
    "_validation": ("DependenceWarning", "ScorerError"),
    "race.goals._cheapest": ("Cheapest",),
    "race.goals._gate": ("Gate",),
    "race.goals._top": ("Top",),
    "metrics": ("Metric",),
    "race": ("Race",),
    "labelling._result": ("LabelResult",),
    "race._result": ("RaceResult",),
    "samples._result": ("AUCResult", "Comparison", "Ranking"),
    "search._result": ("SearchResult",),
    "samples._ustatistic_result": ("UStatistic",),
    "samples._auc": ("auc",),
    "samples._compare": ("compare",),
    "samples._rank": ("rank",),
    "search._estimators": ("RaceSearchCV", "RandomizedRaceSearchCV"),
    "calls._race_items": ("race_items", "race_items_async"),
    "calls._scorer": ("Scored", "Scorer"),
    "labelling._race": ("LabelRace",),
    "race.sources._run": ("run_race",),
    "stats._running": ("RunningAUC",),
    "samples._ustatistic": ("u_statistic",),
    "tables._api": ("read_scores",),
    "tables._scores": ("Scores",),
    "_saving": ("load", "save"),
}

if not _TYPE_CHECKING:  # a type checker should still catch a misspelt name

    def __getattr__(name: str) -> object:
        for home, names in _HOMES.items():
            if name in names:
                globals()[name] = getattr(_import_module(f"urace.{home}"), name)
                return globals()[name]
        if name in __all__:
            return _import_module(f"urace.{name}")
        raise AttributeError(f"module 'urace' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
