"""``race_items``: the best of some scorers, when every call costs."""

import inspect
import math
import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np

from urace._validation import check_choice, check_count, named_candidates
from urace._validation.warn import warn
from urace.goals._protocol import Goal
from urace.metrics import Mean, Metric
from urace.race._account import Account
from urace.report import _words as say
from urace.results._race import RaceResult
from urace.rules._choice import FOR_ITEMS
from urace.sources._calls import CallSource
from urace.sources._feed import run, start
from urace.sources._order import make_seed
from urace.sources._protocol import Reading, Source
from urace.sources._rows import RowSource
from urace.storage._journal import Journal, kept_seed

_ASYNC_CALLS = 8


def race_items(
    items: Any,
    scorers: Any,
    *,
    bounds: tuple[float, float] | None = (0, 1),
    greater_is_better: bool = True,
    scope: str = "population",
    goal: Goal | None = None,
    rule: str = "auto",
    delta: float = 0.05,
    tolerance: float = 0.0,
    budget: int | None = None,
    groups: Any = None,
    journal: str | os.PathLike[str] | None = None,
    retries: int = 0,
    on_error: str = "raise",
    random_state: Any = 0,
    max_seconds: float | None = None,
    n_jobs: int | None = None,
    progress: bool | Literal["auto"] = "auto",
) -> RaceResult:
    """Find the scorer with the best mean over items, in as few calls as the evidence allows.

    Items are read in random order. With probability at least 1 - ``delta``, no scorer beats the
    winner by more than ``tolerance``. No scorer may have been written or mended on the items that
    this seed reads first. Ctrl-C returns the result so far.

    Parameters
    ----------
    items : sequence, DataFrame or None
        What the scorers are called on; a DataFrame's rows are given as dicts. None if ``scorers``
        is a table of values already computed.
    scorers : mapping, or a table with a column each
        By name, functions from an item to a number. They may be ``async``.
    bounds : (low, high)
        The range of the values. One outside it is an error.
    greater_is_better : bool
    scope : {"population", "this_set"}
        The best on the population that the items are independent draws from, or on these very
        items. The second assumes nothing about them, and always ends with a winner.
    rule : {"betting", "rejects"}
        "rejects" spends a fixed ``budget`` by successive rejects. It names a leader and certifies
        nothing.
    delta : float
        The chance of a wrong winner.
    tolerance : float
        A gap in the mean that does not matter.
    budget : int, optional
        The most calls, retries and those read from the journal included.
    groups : array-like, optional
        Each item's conversation, user or document. The race is then about the mean over groups.
    journal : path, optional
        A file that keeps every paid call, so that a rerun pays for none twice. It knows scorers
        by name: rename one whose behaviour you change.
    retries : int
        Further attempts after a call raises. They follow at once: wait inside the scorer.
    on_error : {"raise", "worst"}
        What becomes of a call that fails every attempt. An item is never skipped. "worst" is for
        failures that are the scorer's own fault, not for an outage, and then nothing is certified.
    random_state : int, generator or None
        The seed of the order. The result states it. With None, a journal keeps its last seed.
    max_seconds : float, optional
        Start no block after this long.
    n_jobs : int, optional
        Calls in flight at once, on threads. The default is 1, or 8 if all scorers are ``async``.
        The answer does not depend on it.
    progress : bool or "auto"
        "auto" shows progress on long work in a terminal or a notebook.

    Examples
    --------
    >>> import urace
    >>> rules = {"odd": lambda n: n % 2, "not a tenth": lambda n: n % 10 > 0}
    >>> result = urace.race_items(range(1000), rules, scope="this_set")
    >>> result.winner, result.calls < 200
    ('not a tenth', True)
    """
    measure = Mean(
        Metric(None, bounds or (-math.inf, math.inf), greater_is_better=greater_is_better)
    )
    check_choice("rule", rule, FOR_ITEMS)
    check_choice("on_error", on_error, ("raise", "worst"))
    retries = check_count("retries", retries, least=0)
    budget = None if budget is None else check_count("budget", budget)
    seed = make_seed(random_state)
    named = named_candidates(scorers)
    _check_kinds(items, named, journal)
    if journal is not None and random_state is None:
        seed = kept_seed(journal, seed)
    reading = Reading(seed, groups, budget=budget)
    source: Source
    if items is None:
        source = RowSource(None, named, measure, reading)
    else:
        listed = _as_sequence(items)
        given = items if hasattr(items, "iloc") and not hasattr(items, "compute") else listed
        source = calls = CallSource(
            named,
            listed,
            measure,
            reading,
            parts={"items": given},
            worst=measure.bounds[not greater_is_better] if on_error == "worst" else None,
            retries=retries,
            threads=_threads(n_jobs, named),
        )
    first_round = len(named) * source.order.rows_before(1)
    if budget is not None and budget < first_round:
        raise ValueError(
            f"A budget of {budget:,} calls is too small: it takes {first_round:,} to give each of "
            f"the {len(named)} scorers one {'item' if groups is None else 'group'}."
        )
    race = start(source, goal, rule=rule, delta=delta, tolerance=tolerance, scope=scope)
    advice = "Pass groups= to make each such group one item, or ask for scope='this_set'."
    account = Account(None if scope == "this_set" else advice, unit="item")
    if journal is None:
        return run(race, source, account, progress, max_seconds)
    with Journal(journal, listed) as calls.journal:
        notes = _keep_seed(calls.journal, list(named), seed)
        return run(race, source, account._replace(notes=notes), progress, max_seconds)


def _keep_seed(journal: Journal, names: list[str], seed: int) -> tuple[str, ...]:
    """Keep the seed. Warn of scorers that may have been mended on the items that it reads first."""
    new = journal.newcomers(names, seed)
    journal.keep_seed(seed, names)
    if not new:
        return ()
    note = (
        f"The journal has read the items in this order before, without {say.listed(new)}. A scorer "
        "that was written or mended on the items read first has a head start, which voids the "
        "guarantee. If so, give a new random_state, and for scope='population' leave out the "
        "items that you looked at."
    )
    warn(note)
    return (note,)


def _check_kinds(items: Any, scorers: dict[str, Any], journal: Any) -> None:
    for name, scorer in scorers.items():
        if callable(scorer) and items is None:
            raise TypeError(f"{name!r} is a function, so race_items needs items to call it on.")
        if not callable(scorer) and items is not None:
            raise TypeError(
                f"{name!r} is not a function of an item. For values already computed, pass "
                "items=None."
            )
    if items is None and journal is not None:
        raise ValueError("A journal keeps paid calls, but with items=None there are none.")


def _as_sequence(items: Any) -> Sequence[Any]:
    if isinstance(items, str | bytes | Mapping | set | frozenset):
        raise TypeError(
            f"items must be a list, or something else with an order; got a {type(items).__name__}."
        )
    if hasattr(items, "__dask_graph__"):
        items = items.compute()
    if not isinstance(items, Sequence | np.ndarray):
        import narwhals

        frame = narwhals.from_native(items, pass_through=True)
        if isinstance(frame, narwhals.LazyFrame):
            frame = frame.collect()
        items = frame.rows(named=True) if isinstance(frame, narwhals.DataFrame) else list(items)
    if not len(items):
        raise ValueError("There are no items.")
    return items  # type: ignore[no-any-return]


def _threads(n_jobs: Any, scorers: dict[str, Any]) -> int:
    if n_jobs is None:
        return _ASYNC_CALLS if all(map(inspect.iscoroutinefunction, scorers.values())) else 1
    if isinstance(n_jobs, int) and n_jobs < 0:  # joblib's convention: -1 is one for each core
        return max((os.cpu_count() or 1) + 1 + n_jobs, 1)
    return check_count("n_jobs", n_jobs)
