from ._estimators import (
    RaceSearchCV as RaceSearchCV,
    RandomizedRaceSearchCV as RandomizedRaceSearchCV,
)
from ._gaps import (
    CAUTION as CAUTION,
    TRUSTED_ROWS as TRUSTED_ROWS,
    FoldGaps as FoldGaps,
    check_caution as check_caution,
)
from ._ladder import Rounds as Rounds
from ._result import SearchResult as SearchResult
from ._tune import tune as tune
