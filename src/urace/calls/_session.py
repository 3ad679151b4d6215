"""What the calls of one race share: its arguments, what it has spent, and the limits on that."""

import math
import threading
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from urace._validation import check_number
from urace.calls._journal import Journal
from urace.calls._workers import Loop, Threads
from urace.display import words as say
from urace.race import Stop

GRACE = 1.0  # seconds that calls in flight get to finish, once the time is up or the user stops


def _exact(amount: float) -> Decimal:
    """The amount as it was typed, so that thirty calls at 0.1 cost 3 and not a little more."""
    return Decimal(repr(float(amount)))


class Spending:
    """Counts each attempt on an item as a call, whether made now or read from the journal.

    An attempt is charged its stated price before it starts, and a cost that it returns then takes
    the place of that price. Safe from any thread.
    """

    def __init__(self, names: list[str], budget: int | None, costs: Any, max_cost: Any) -> None:
        self.calls = 0
        self._budget = math.inf if budget is None else budget
        self._prices = {} if costs is None else _checked_prices(costs, names)
        self._limit = None
        if max_cost is not None:
            self._limit = _exact(check_number("max_cost", max_cost, positive=True))
        self._is_priced = costs is not None or max_cost is not None
        self._total = Decimal(0)
        self._paid = dict.fromkeys(names, Decimal(0))
        self._returned = dict.fromkeys(names, Decimal(0))
        self._returns: Counter[str] = Counter()
        self._lock = threading.Lock()

    def affordable(self, names: Iterable[str]) -> int | None:
        """On how many more items all of ``names`` can be called, at their stated prices."""
        price = sum(self._prices.get(name, 0) for name in names)
        if self._limit is None or not price:
            return None
        return max(int((self._limit - self._total) / price), 0)

    def charge(self, name: str, count: int) -> None:
        """Pay for an attempt on ``count`` items, or raise ``Stop`` and pay nothing."""
        price = count * self._prices.get(name, Decimal(0))
        with self._lock:
            if self.calls + count > self._budget:
                raise Stop("budget")
            if self._limit is not None:
                is_used_up = not self._prices and self._total >= self._limit
                if is_used_up or self._total + price > self._limit:
                    raise Stop("cost")
            self.calls += count
            self._paid[name] += price
            self._total += price

    def correct(self, name: str, cost: float) -> None:
        """Put the ``cost`` that a call returned in the place of the price that it was charged."""
        change = _exact(cost) - self._prices.get(name, 0)
        with self._lock:
            self._is_priced = True
            self._paid[name] += change
            self._total += change
            self._returned[name] += _exact(cost)
            self._returns[name] += 1

    @property
    def needs_returned_costs(self) -> bool:
        """Whether there is a limit on the cost, and no stated price to count against it."""
        return self._limit is not None and not self._prices

    @property
    def is_overdrawn(self) -> bool:
        """Whether returned costs have passed the limit."""
        return self._limit is not None and self._total > self._limit

    def figures(self, items: int) -> dict[str, Any]:
        """The result's fields on money, for a set of this many ``items``."""
        if not self._is_priced:
            return {}
        with self._lock:
            each = [
                self._returned[name] / count
                if (count := self._returns[name])
                else self._prices.get(name, Decimal(0))
                for name in self._paid
            ]
            return {
                "cost": float(self._total),
                "costs": {name: float(paid) for name, paid in self._paid.items()},
                "full_cost": float(sum(each) * items),
            }


def _checked_prices(costs: Any, names: list[str]) -> dict[str, Decimal]:
    if not hasattr(costs, "items"):
        raise TypeError(f"costs must map each scorer's name to the price of a call; got {costs!r}.")
    given = {str(name): price for name, price in costs.items()}
    if missing := [name for name in names if name not in given]:
        raise ValueError(f"costs has no price for {say.listed(missing)}. Give 0 for a free scorer.")
    return {name: _exact(check_number(f"costs[{name!r}]", given[name])) for name in names}


@dataclass
class Session:
    """The user's arguments, and the means of making calls and of stopping them.

    Attributes
    ----------
    attempts : how many an item gets
    worst : the value of an item whose attempts all raise, if that is not to stop the race
    is_inline : whether calls are made one at a time, on the thread of the race itself
    slowest : the most seconds that a call has taken to answer
    halted : set once no more calls may start
    cancelled : set it, from any thread, to stop the race as Ctrl-C would
    abandoned : done once nobody waits for the calls in flight
    """

    items: Sequence[Any]
    bounds: tuple[float, float]
    spending: Spending
    attempts: int
    worst: float | None
    timeout: float | None
    loop: Loop
    cancelled: threading.Event
    journal: Journal | None = None
    deadline: float = math.inf
    is_inline: bool = False
    slowest: float = 0.0
    threads: Threads = field(default_factory=Threads)
    halted: threading.Event = field(default_factory=threading.Event)
    abandoned: Future[None] = field(default_factory=Future)

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()
