from ._controller import Controller as Controller, uninterrupted as uninterrupted
from ._result import RaceResult as RaceResult, Settings as Settings
from ._settings import make_settings as make_settings
from ._snapshot import (
    Snapshot as Snapshot,
    measure_of as measure_of,
    revive as revive,
    snapshot as snapshot,
)
from ._standings import Account as Account, Places as Places
from ._stream import Race as Race, restore as restore
from .goals._cheapest import Cheapest as Cheapest
from .goals._gate import Gate as Gate
from .goals._protocol import Goal as Goal, Phrases as Phrases, Verdict as Verdict
from .goals._top import Best as Best, Top as Top
from .rules._betting import BettingRule as BettingRule
from .rules._choice import FOR_ITEMS as FOR_ITEMS, LAST_ROW as LAST_ROW, NO_END as NO_END
from .rules._protocol import (
    Ahead as Ahead,
    Claim as Claim,
    Held as Held,
    Progress as Progress,
    Shown as Shown,
    pairs as pairs,
)
from .rules._state import nest as nest, part_of as part_of
from .sources._models import (
    indexable as indexable,
    is_model as is_model,
    predictor as predictor,
    take_rows as take_rows,
)
from .sources._order import make_seed as make_seed
from .sources._protocol import Reading as Reading, Source as Source, Stop as Stop
from .sources._rows import RowSource as RowSource
from .sources._run import run as run, run_race as run_race, start as start
