"""``CallSource``: a race's values, from calls of its scorers."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from urace._validation import ScorerError, warn
from urace.calls._caller import Caller
from urace.calls._dispatch import Dispatcher
from urace.calls._scorer import Scorer
from urace.calls._session import Session
from urace.calls._workers import can_set_alarm
from urace.display import words as say
from urace.metrics import Batch, Measure
from urace.race import Account, Reading, Source, Stop

# One slow call must not let the others run on to the last item. They stop this many times
# ``n_jobs`` calls past the block.
_ROUNDS_AHEAD = 4


class CallSource(Source):
    """Calls scorers on items.

    Attributes
    ----------
    outage : the ``ScorerError`` that stopped the race, if one did
    """

    def __init__(
        self,
        scorers: dict[str, Any],
        measure: Measure,
        reading: Reading,
        parts: dict[str, Any],
        session: Session,
        *,
        n_jobs: Any,
        run_ahead: bool,
        max_seconds: float | None,
    ) -> None:
        super().__init__(list(scorers), measure, reading, len(session.items), parts)
        self._session, self._runs_ahead = session, run_ahead
        self._seconds = math.inf if max_seconds is None else max_seconds
        self._callers = [
            Caller(name, scorer if isinstance(scorer, Scorer) else Scorer(scorer), session)
            for name, scorer in scorers.items()
        ]
        self._dispatcher = Dispatcher(self._callers, session, n_jobs)
        self._places = np.argsort(self.order.rows)
        self._given_worst: dict[tuple[str, int], str] = {}
        self.outage: ScorerError | None = None

    @contextmanager
    def running(self) -> Iterator[None]:
        session = self._session
        session.deadline = time.monotonic() + self._seconds
        # One call at a time stays on the user's thread, where its connections and debugger live,
        # unless a call that hangs could then not be left behind.
        session.is_inline = (
            self._dispatcher.jobs == 1
            and session.timeout is None
            and session.loop.given is None
            and (session.deadline == math.inf or can_set_alarm())
        )
        is_interrupted = False
        try:
            yield
        except KeyboardInterrupt:
            is_interrupted = True
            raise
        finally:
            self._dispatcher.close(is_interrupted)
            self.spent = session.spending.calls

    def next(self, alive: np.ndarray, wanted: int) -> Batch:
        needed = set(alive.tolist())
        for index, caller in enumerate(self._callers):
            caller.is_needed = index in needed
        affordable = self._session.spending.affordable(self.names[index] for index in needed)
        if affordable is not None:
            last = self.order.items_within(self.order.rows_before(self._read) + affordable)
            if not (wanted := min(wanted, last - self._read)):
                raise Stop("cost")
        return super().next(alive, wanted)

    def _count(self, values: int) -> None:
        self.spent = self._session.spending.calls

    def values(self, ids: np.ndarray, rows: np.ndarray) -> np.ndarray:
        callers, items = [self._callers[index] for index in ids.tolist()], rows.tolist()
        try:
            self._dispatcher.settle(callers, items, self._rows_ahead(callers, rows))
        except ScorerError as error:
            self.outage = error
            raise Stop("outage") from None
        # With fewer jobs this block might have stopped short, so it must not count with more.
        if self._session.spending.is_overdrawn:
            raise Stop("cost")
        return np.array([[self._value(caller, item) for item in items] for caller in callers])

    def _rows_ahead(self, callers: list[Caller], rows: np.ndarray) -> list[int]:
        if not self._runs_ahead:
            return []
        first = int(self._places[rows[-1]]) + 1
        batch = max(caller.scorer.batch_size or 1 for caller in callers)
        count = batch * math.ceil(_ROUNDS_AHEAD * self._dispatcher.jobs / len(callers))
        return self.order.rows[first : first + count].tolist()  # type: ignore[no-any-return]

    def _value(self, caller: Caller, item: int) -> float | None:
        if item in caller.answers:
            return caller.answers[item]
        self._given_worst[caller.name, item] = caller.raised[item]
        return self._session.worst

    def account(self, account: Account) -> Account:
        """With the money spent, and notes on the calls that failed or were left behind."""
        notes = list(account.notes)
        if self._given_worst:
            notes.append(self._about_worst())
            warn(f"Nothing is certified: {notes[-1]}")
        if self.outage is not None:
            notes.append(str(self.outage))
        if abandoned := self._dispatcher.abandoned:
            notes.append(
                f"The race left {say.counted(abandoned, 'call')} unanswered, which a rerun may "
                "make again."
            )
        account = account._replace(
            notes=tuple(notes),
            failed_calls=len(self._given_worst),
            calls_replayed=sum(caller.calls_replayed for caller in self._callers),
            **self._session.spending.figures(len(self._session.items)),
        )
        return super().account(account)

    def _about_worst(self) -> str:
        failed = self._given_worst
        note = (
            f"{len(failed):,} calls failed, and were given the worst value. They were of "
            f"{say.listed(sorted({name for name, _ in failed}))}; one raised {failed[min(failed)]}"
        ).rstrip(".")
        was_refused = any(caller.was_refused for caller in self._callers)
        means = "use on_error='stop'" if was_refused else "raise retries or use 'stop'"
        again = f" The journal keeps failures too: to try them again, {means}."
        return f"{note}.{again if self._session.journal else ''}"
