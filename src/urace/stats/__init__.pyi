from ._auc import exact_auc as exact_auc
from ._capacity import RankedBlock as RankedBlock
from ._forest import Forest as Forest
from ._risk import auc_ends as auc_ends, mixed_share as mixed_share
from ._running import RunningAUC as RunningAUC
from ._ustatistic_named import NAMED as NAMED
from ._ustatistic_sums import (
    Moments as Moments,
    UnitKernel as UnitKernel,
    exact_moments as exact_moments,
    sampled_moments as sampled_moments,
)
