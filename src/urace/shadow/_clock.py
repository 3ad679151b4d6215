"""Moving the store's clock, which one mistyped time must not do.

The clock says whose wait is over, and a period closes for good. So a time that is far after the
clock is stored, but moves it only once later times confirm it. Three facts hold the state:
``latest`` is the clock, ``step`` its last move in periods, and ``far_off`` the periods beyond it.
"""

import numpy as np

from urace.shadow._calendar import DAY, Calendar, length
from urace.shadow._facts import NEVER, Facts
from urace.shadow._store import Tables

_NEAR = 10  # periods by which the clock may move at once, or twice its last step if that is more
_FEW = 10  # a period with this many times fewer rows than is usual in its call may be a slip

# How far a period beyond the clock is believed. The numbers are saved.
_REFUTED = 0  # it was doubted, and periods have closed since: it never moves the clock
_DOUBTED = 1  # it has few rows, or the stream went on without it: it moves the clock by one step
_SOUND = 2

_Periods = dict[int, tuple[float, int]]  # each one's latest time, and how far it is believed


def advance(facts: Facts, times: np.ndarray, is_new: np.ndarray | bool = True) -> None:
    """Move the clock by one call's times. Rows that came before confirm nothing."""
    before = facts.latest
    known = {period: (time, trust) for period, time, trust in facts.far_off}
    fed = _periods_fed(facts.calendar, times, is_new)
    if not fed:
        return
    seen = known | fed
    if before is not None:
        present = facts.present
        seen[present] = max(before, seen.get(present, (before,))[0]), _SOUND
    sound = sorted(period for period, (_, trust) in seen.items() if trust == _SOUND)
    if facts.step is None and facts.closed is None:  # the first time may be the slip
        present = min(sound or seen)
    confirms_short = sound[-2] if len(sound) > 1 else present
    confirms_long = _last_confirmed(facts, known, fed)
    is_dated = isinstance(facts.calendar.period, str)
    long_jump = _NEAR * max(1, DAY / length(facts.calendar.period)) if is_dated else _NEAR
    for period in sorted(each for each in seen if each > present):
        step = facts.step or 1
        reach = {_REFUTED: 0, _DOUBTED: step, _SOUND: max(_NEAR, 2 * step)}[seen[period][1]]
        confirmed = confirms_long if period - present > long_jump else confirms_short
        if period <= confirmed or period - present <= reach:
            facts.step, present = period - present, period
    facts.latest = seen[present][0]
    went_on = before is not None and facts.latest > before
    facts.far_off = [
        [period, time, min(trust, _DOUBTED) if went_on and period not in fed else trust]
        for period, (time, trust) in sorted(seen.items())
        if period > present
    ]


def _last_confirmed(facts: Facts, known: _Periods, fed: _Periods) -> int:
    """The last period to which this call confirms a long jump, such as a mistyped year would make.

    The period must come from an earlier call, and the stream must have gone on from there for
    longer than the wait. Then the periods before the jump are due even if it is a slip.
    """
    new = [period for period, (_, trust) in fed.items() if trust == _SOUND and period not in known]
    earlier = [period for period, (_, trust) in known.items() if trust == _SOUND]
    if facts.latest is None:  # the first call may hold a whole history
        earlier += new
    elif any(time > facts.latest and p <= facts.present + _NEAR for p, (time, _) in fed.items()):
        return NEVER  # the stream goes on where it was
    until = max(new, default=NEVER) - max(1, facts.wait_periods)
    return max((period for period in earlier if period < until), default=NEVER)


def doubt_start(tables: Tables, times: np.ndarray) -> None:
    """Set the clock back if these times are far before the first few nights, which are in doubt."""
    facts, first = tables.facts, tables.first_period("open")
    if facts.closed is not None or first is None:
        return
    if facts.present - first > max(1, facts.wait_periods):
        return
    if facts.calendar.periods(times.max()) < min(first, facts.present) - _NEAR:
        stored = np.unique(tables.rows("open", ["period"])["period"].to_numpy())
        stored = stored[stored < facts.present]
        latest = [*facts.calendar.times(stored).tolist(), facts.latest]
        doubted = zip([*stored.tolist(), facts.present], latest, strict=True)
        facts.far_off[:0] = [[period, time, _SOUND] for period, time in doubted]
        facts.latest = facts.step = None


def far_off(facts: Facts) -> list[int]:
    """The periods that have been fed, but are beyond the clock."""
    return [period for period, _, _ in facts.far_off]


def forget(facts: Facts, emptied: list[int]) -> None:
    """Drop the periods whose rows have all been given other times."""
    facts.far_off = [each for each in facts.far_off if each[0] not in emptied]


def after_closing(facts: Facts) -> None:
    """Bring the clock up to any far-off period that the user's ``now`` has closed."""
    passed = [time for period, time, _ in facts.far_off if period <= facts.last_closed]
    facts.latest = max([facts.latest, *passed])
    facts.far_off = [
        [period, time, _SOUND if trust == _SOUND else _REFUTED]
        for period, time, trust in facts.far_off[len(passed) :]
    ]


def notes(facts: Facts) -> list[str]:
    """A note that names the far-off periods, if there are any."""
    if not (starts := [str(facts.calendar.start(period)) for period in far_off(facts)]):
        return []
    more = f" and {len(starts) - 5:,} more" if len(starts) > 5 else ""
    return [
        f"Far after the other times, which end in the period "
        f"{facts.calendar.start(facts.present)}: {', '.join(starts[:5])}{more}. What "
        "was fed for such a time is stored, but closes no period until later times confirm it. If "
        "it is a slip, feed the same again with the right time."
    ]


def _periods_fed(calendar: Calendar, times: np.ndarray, is_new: np.ndarray | bool) -> _Periods:
    """The periods that have a new row."""
    order = np.argsort(times, kind="stable")
    of_row, is_new = calendar.periods(times[order]), np.broadcast_to(is_new, len(times))[order]
    firsts = np.append(0, np.flatnonzero(np.diff(of_row)) + 1)
    rows = np.diff(firsts, append=len(times))
    trust = np.where(rows * _FEW >= np.median(rows.repeat(rows)), _SOUND, _DOUBTED)
    columns = of_row[firsts], times[order][firsts + rows - 1], trust
    has_new = np.logical_or.reduceat(is_new, firsts)
    each_period = zip(*(column[has_new].tolist() for column in columns), strict=True)
    return {period: (time, trust) for period, time, trust in each_period}
