from . import bounds as bounds, integrations as integrations, online as online
from ._saving import load as load, save as save
from ._validation import DependenceWarning as DependenceWarning, ScorerError as ScorerError
from ._version import __version__ as __version__
from .calls import (
    Scored as Scored,
    Scorer as Scorer,
    race_items as race_items,
    race_items_async as race_items_async,
)
from .labelling import LabelRace as LabelRace, LabelResult as LabelResult
from .metrics import Metric as Metric
from .race import (
    Cheapest as Cheapest,
    Gate as Gate,
    Race as Race,
    RaceResult as RaceResult,
    Top as Top,
    run_race as run_race,
)
from .samples import (
    AUCResult as AUCResult,
    Comparison as Comparison,
    Plan as Plan,
    Ranking as Ranking,
    UStatistic as UStatistic,
    auc as auc,
    compare as compare,
    plan as plan,
    rank as rank,
    u_statistic as u_statistic,
)
from .search import (
    RaceSearchCV as RaceSearchCV,
    RandomizedRaceSearchCV as RandomizedRaceSearchCV,
    Rounds as Rounds,
    SearchResult as SearchResult,
    tune as tune,
)
from .stats import RunningAUC as RunningAUC
from .tables import Scores as Scores, read_scores as read_scores
