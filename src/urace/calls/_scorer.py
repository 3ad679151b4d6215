"""``Scorer`` and ``Scored``: what a user can tell a race about a scorer and its calls."""

import inspect
import uuid
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from urace._validation import check_count, check_number


@dataclass(frozen=True)
class Scored:
    """What a scorer returns to say what its call cost.

    Parameters
    ----------
    value : float
        The item's score.
    cost : float
        What the call cost, in any one currency. It replaces the price stated in ``costs=``.

    Examples
    --------
    >>> import urace
    >>> scorers = {"long": lambda n: urace.Scored(1, 0.25), "short": lambda n: urace.Scored(0, 0.5)}
    >>> result = urace.race_items(range(100), scorers)
    >>> result.cost == 0.75 * result.rows
    True
    """

    value: Any
    cost: float

    def __post_init__(self) -> None:
        object.__setattr__(self, "cost", check_number("cost", self.cost))


@dataclass(frozen=True, eq=False)
class Scorer:
    """A scorer for ``race_items`` that takes items in batches, or has limits of its own.

    Parameters
    ----------
    function : callable
        From an item to a number or a ``Scored``. It may be ``async``.
    batch_size : int, optional
        Call ``function`` on a list of at most this many items. It returns a value for each.
        Batches end where the race's blocks do, unless the race has ``run_ahead=True``.
    concurrency : int, optional
        The most calls of ``function`` in flight at once.
    per_minute : int, optional
        The most calls of ``function`` that start in any minute, retries included. The count
        carries over from one race to the next.

    Examples
    --------
    >>> import urace
    >>> odd = urace.Scorer(lambda numbers: [n % 2 for n in numbers], batch_size=32)
    >>> urace.race_items(range(1000), {"odd": odd, "a tenth": lambda n: n % 10 == 0}).winner
    'odd'
    """

    function: Callable[[Any], Any]
    _: KW_ONLY
    batch_size: int | None = None
    concurrency: int | None = None
    per_minute: int | None = None
    _rate_key: str = field(default_factory=lambda: uuid.uuid4().hex, init=False, repr=False)

    def __post_init__(self) -> None:
        if not callable(self.function) or isinstance(self.function, Scorer):
            raise TypeError(f"Scorer takes a function of an item; got {self.function!r}.")
        for name in ("batch_size", "concurrency", "per_minute"):
            if getattr(self, name) is not None:
                object.__setattr__(self, name, check_count(name, getattr(self, name)))

    def __call__(self, items: Any) -> Any:
        """Call ``function``, with no limits: those hold within a race."""
        return self.function(items)


def is_async(scorer: Scorer) -> bool:
    """Whether its function is declared ``async``."""
    function = scorer.function
    return any(map(inspect.iscoroutinefunction, (function, type(function).__call__)))
