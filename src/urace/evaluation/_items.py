"""``race_items``: the best of some scorers, when every call costs."""

import inspect
import os
import warnings
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from urace._validation import (
    check_aligned,
    check_choice,
    check_count,
    check_number,
    named_candidates,
)
from urace.evaluation._calls import Calls
from urace.evaluation._drive import Drive
from urace.evaluation._field import Field
from urace.evaluation._order import GroupOrder, Order, make_seed
from urace.io._journal import Journal, kept_seed
from urace.race._controller import Controller
from urace.race._dependence import check_dependence
from urace.race._settings import make_settings
from urace.report import _words as say
from urace.results._race import RaceResult
from urace.stats._metrics import Measure, Metric

_ASYNC_CALLS = 8


def race_items(
    items: Any,
    scorers: Any,
    *,
    bounds: tuple[float, float] = (0, 1),
    greater_is_better: bool = True,
    scope: str = "population",
    rule: str = "betting",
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
    measure = Measure(Metric(None, bounds, greater_is_better=greater_is_better))
    check_choice("rule", rule, ("betting", "rejects"))
    check_choice("on_error", on_error, ("raise", "worst"))
    retries = check_count("retries", retries, least=0)
    budget = None if budget is None else check_count("budget", budget)
    max_seconds = None if max_seconds is None else check_number("max_seconds", max_seconds)
    seed = make_seed(random_state)
    named = named_candidates(scorers)
    _check_kinds(items, named, journal)
    table = Field(None, named, None, measure, None) if items is None else None
    listed = _as_sequence(items) if table is None else range(len(table.targets))

    if journal is not None and random_state is None:
        seed = kept_seed(journal, seed)

    if groups is None:
        order = Order(len(listed), seed)
    else:
        given = items if hasattr(items, "iloc") and not hasattr(items, "compute") else listed
        check_aligned({**({"items": given} if table is None else table.parts), "groups": groups})
        order = GroupOrder(groups, seed)
    first_round = len(named) * order.rows_before(1)
    if budget is not None and budget < first_round:
        raise ValueError(
            f"A budget of {budget:,} calls is too small: it takes {first_round:,} to give each of "
            f"the {len(named)} scorers one {'item' if groups is None else 'group'}."
        )
    # A rule plans in items, of which a group is one.
    planned = budget and max(budget * len(order) // len(order.rows), len(named))
    settings = make_settings(
        measure,
        rule=rule,
        delta=delta,
        tolerance=tolerance,
        scope=scope,
        n=len(order),
        budget=planned,
    )
    race = Controller.started(list(named), settings, measure)
    drive = Drive(race, order, np.zeros(len(order), bool), budget)
    stated = {"shuffle": True, "random_state": seed, "budget": budget}
    if table is not None:
        drive.run(table.values, progress, "items", max_seconds)
        if len(named) == 1:
            drive.describe_alone(table.columns[0])
        result = replace(drive.result(**stated), unit="item")
    else:
        threads = _threads(n_jobs, named)
        with ExitStack() as stack:
            kept = None if journal is None else stack.enter_context(Journal(journal, listed))
            advice_on_seed = _start(kept, list(named), seed) if kept else []
            calls = Calls(
                named,
                listed,
                bounds=measure.bounds,
                worst=measure.bounds[not greater_is_better] if on_error == "worst" else None,
                retries=retries,
                budget=budget,
                journal=kept,
                threads=threads,
            )
            stack.enter_context(calls)
            drive.run(calls.values, progress, "items", max_seconds, lambda: calls.spent)
        result = drive.result(**stated)
        notes = (*result.notes, *advice_on_seed, *calls.notes())
        result = replace(result, notes=notes, failed_calls=calls.failed, unit="item")
        for note in calls.notes():
            warnings.warn(f"Nothing is certified: {note}", stacklevel=2)
    if groups is not None or scope == "this_set" or (table is not None and table.is_sorted):
        return result
    unlabelled, columns = np.zeros(len(listed), bool), table.columns if table else {}
    advice = "Pass groups= to make each such group one item, or ask for scope='this_set'."
    return check_dependence(
        race, result, lambda pair: drive.sample(pair, unlabelled, columns), advice
    )


def _start(journal: Journal, names: list[str], seed: int) -> list[str]:
    """Keep the seed. Warn of scorers that may have been mended on the items that it reads first."""
    new = journal.newcomers(names, seed)
    journal.keep_seed(seed, names)
    if not new:
        return []
    note = (
        f"The journal has read the items in this order before, without {say.listed(new)}. A scorer "
        "that was written or mended on the items read first has a head start, which voids the "
        "guarantee. If so, give a new random_state, and for scope='population' leave out the "
        "items that you looked at."
    )
    warnings.warn(note, stacklevel=3)
    return [note]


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
