"""Times of any kind as numbers, and the periods into which they fall."""

import re
from datetime import UTC, date, datetime, timedelta
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from urace._validation import check_number
from urace._validation.arrays import as_column, refuse_missing

DAY = 86_400.0
_UNITS = {"w": 7 * DAY, "d": DAY, "h": 3600.0, "min": 60.0, "s": 1.0}
_EPOCH = datetime(1970, 1, 1)
_FIRST_MONDAY = 4 * DAY  # periods are counted from it, so that weeks start on Mondays
_KINDS = {
    "number": "numbers",
    "naive": "dates, or timestamps with no time zone",
    "zoned": "timestamps with a time zone",
}


def as_span(name: str, span: Any) -> str | float:
    """A length of time, as a plain number or as text such as "1D" with one spelling for each."""
    if isinstance(span, np.timedelta64):
        span = span.astype("timedelta64[us]").item()
    if isinstance(span, timedelta):
        seconds = span.total_seconds()
    elif not isinstance(span, str):
        return check_number(name, span, positive=name == "period")
    elif match := re.fullmatch(r"(\d+\.?\d*)? *(w|d|h|min|s)", span.strip().lower()):
        seconds = float(match[1] or 1) * _UNITS[match[2]]
    else:
        raise ValueError(
            f"{name} must be a length such as '1D', '6h', '30min' or '1W', a timedelta, or a "
            f"number where times are numbers; got {span!r}. For months, number them."
        )
    check_number(name, seconds, positive=name == "period")
    unit = next((unit for unit in ("D", "h", "min") if seconds % _UNITS[unit.lower()] == 0), "s")
    return f"{seconds / _UNITS[unit.lower()]:.15g}{unit}"


def length(span: str | float) -> float:
    """What ``as_span`` gave, in seconds or in the times' own unit."""
    if not isinstance(span, str):
        return span
    amount = span.rstrip("Dhmins")
    return float(amount) * _UNITS[span[len(amount) :].lower()]


def span_text(span: str | float) -> str:
    """What ``as_span`` gave, for a sentence."""
    return span if isinstance(span, str) else f"{span:.15g}"


def as_times(times: Any) -> tuple[np.ndarray, str]:
    """Times as floats, in seconds since 1970 unless they are numbers; and their kind."""
    dtype = getattr(times, "dtype", None) or getattr(times, "type", None)
    zoned = getattr(dtype, "tz", None) or getattr(dtype, "time_zone", None)
    if zoned and hasattr(times, "to_series"):  # pandas would make an object of each
        times = times.tz_convert(None)
    elif zoned and hasattr(times, "iloc"):
        times = times.dt.tz_convert(None)
    array = as_column(times, "times")
    refuse_missing(array, "times")
    if array.dtype.kind == "M":
        seconds = array.astype("datetime64[us]").astype(np.int64) / 1e6
        return seconds, "zoned" if zoned else "naive"
    if array.dtype.kind in "iuf" and np.isfinite(array).all():
        return array.astype(float), "number"
    # When clocks go back, two times an hour apart compare equal, and differ only in their fold.
    keys = [(time, getattr(time, "fold", 0)) for time in array.tolist()]
    read = {key: _one_time(key[0]) for key in set(keys)}
    kinds = sorted({kind for _, kind in read.values()})
    if len(kinds) > 1:
        raise ValueError(f"The times mix {_KINDS[kinds[0]]} with {_KINDS[kinds[1]]}.")
    return np.array([read[key][0] for key in keys], float), kinds[0] if kinds else "number"


def _one_time(given: Any) -> tuple[float, str]:
    time = given.astype("datetime64[us]").item() if isinstance(given, np.datetime64) else given
    try:
        if isinstance(time, Real) and not isinstance(time, bool) and np.isfinite(float(time)):
            return float(time), "number"
        time = datetime.fromisoformat(time.strip()) if isinstance(time, str) else time
        if not isinstance(time, datetime):
            time = datetime.combine(time, datetime.min.time())
    except (TypeError, ValueError):
        raise ValueError(
            f"{given!r} is no time. Give dates, timestamps, numbers, or ISO text such as "
            "'2024-03-31' or '2024-03-31T08:00:00+02:00'."
        ) from None
    if time.tzinfo is None:
        return (time - _EPOCH).total_seconds(), "naive"
    return time.timestamp(), "zoned"


class Calendar(NamedTuple):
    """Numbered periods of one length. ``kind`` is a key of ``_KINDS``, or None before any time."""

    period: str | float
    kind: str | None

    @property
    def _origin(self) -> float:
        return _FIRST_MONDAY if isinstance(self.period, str) else 0.0

    def read(self, times: Any, *, any_zone: bool = False) -> tuple[np.ndarray, str]:
        """``as_times``, for times of the kind that came before.

        With ``any_zone``, a time without a zone is taken as UTC among times that have one.
        """
        numbers, kind = as_times(times)
        if (kind == "number") == isinstance(self.period, str):
            raise ValueError(
                f"The times are {_KINDS[kind]}, but period={self.period!r}. A period is a number "
                "where times are numbers, and otherwise a length such as '1D'. It is fixed when "
                "the store is made."
            )
        if self.kind not in (None, kind) and not (any_zone and kind == "naive"):
            raise ValueError(
                f"These times are {_KINDS[kind]}, but the earlier ones were "
                f"{_KINDS[str(self.kind)]}. Give all of them a time zone, or none."
            )
        return numbers, self.kind or kind

    def periods(self, times: Any) -> np.ndarray:
        """The number of each time's period."""
        periods = (np.asarray(times) - self._origin) / length(self.period)
        if (abs(periods) >= 2**52).any():
            raise ValueError(f"The times are too large for period={self.period!r}.")
        return np.asarray(np.floor(periods + abs(periods) * 4e-16), np.int64)  # 0.3 / 0.1 is 3

    def times(self, periods: np.ndarray) -> np.ndarray:
        """The middle of each period."""
        return self._origin + (periods + 0.5) * length(self.period)

    def start(self, period: int) -> date | float:
        """When a period starts, as its user would write it. Zoned times are in UTC."""
        start = period * length(self.period)
        if not isinstance(self.period, str):
            return int(start) if start.is_integer() else float(f"{start:.15g}")
        time = _EPOCH + timedelta(seconds=start + _FIRST_MONDAY)
        if length(self.period) % DAY == 0:
            return time.date()
        return time.replace(tzinfo=UTC) if self.kind == "zoned" else time
