from ._kernel_ranker import KernelPairwiseLeastSquares as KernelPairwiseLeastSquares
from ._least_squares import PairwiseLeastSquares as PairwiseLeastSquares
from ._monitor import RiskMonitor as RiskMonitor
from ._pegasos import Pegasos as Pegasos
from ._result import Selection as Selection
from ._selector import RaceRanker as RaceRanker
from ._shadow_race import ShadowRace as ShadowRace, ShadowResult as ShadowResult
from ._snapshots import SnapshotRace as SnapshotRace
