"""Learn, certify and select on a stream. Everything here pickles, and goes on where it was."""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING

if _TYPE_CHECKING:
    from urace.online._kernel_ranker import KernelPairwiseLeastSquares
    from urace.online._least_squares import PairwiseLeastSquares
    from urace.online._monitor import RiskMonitor
    from urace.online._pegasos import Pegasos
    from urace.online._result import Selection
    from urace.online._selector import RaceRanker
    from urace.online._snapshots import SnapshotRace
    from urace.shadow import ShadowRace, ShadowResult

__all__ = [
    "KernelPairwiseLeastSquares",
    "PairwiseLeastSquares",
    "Pegasos",
    "RaceRanker",
    "RiskMonitor",
    "Selection",
    "ShadowRace",
    "ShadowResult",
    "SnapshotRace",
]

# Each name is imported on first use, so that only the estimators load scikit-learn.
_HOMES = {
    "KernelPairwiseLeastSquares": "_kernel_ranker",
    "PairwiseLeastSquares": "_least_squares",
    "Pegasos": "_pegasos",
    "RaceRanker": "_selector",
    "RiskMonitor": "_monitor",
    "Selection": "_selector",
    "ShadowRace": "_shadow",
    "ShadowResult": "_shadow",
    "SnapshotRace": "_snapshots",
}

if not _TYPE_CHECKING:  # a type checker should still catch a misspelt name

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'urace.online' has no attribute {name!r}")
        globals()[name] = getattr(_import_module(f"urace.online.{_HOMES[name]}"), name)
        return globals()[name]


def __dir__() -> list[str]:
    return sorted(__all__)
