"""One scorer's calls: made, paid for, journalled, and tried again."""

import inspect
import math
import sys
import threading
import time
from collections import Counter
from collections.abc import Mapping
from concurrent.futures import FIRST_COMPLETED, Future, wait
from decimal import Decimal
from functools import partial
from numbers import Real
from typing import Any

from urace._validation import ScorerError
from urace.calls import _pacing
from urace.calls._journal import Outcome
from urace.calls._pacing import LONGEST_WAIT, Reply, reply_behind
from urace.calls._scorer import Scored, Scorer
from urace.calls._session import GRACE, Session
from urace.calls._workers import alarm, wait_in_slices
from urace.display import words as say
from urace.metrics import is_outside
from urace.race import Stop


class NotNeeded(Exception):
    """The race has stopped, or has dropped this scorer, before an attempt began."""


class _NoAnswer(Outcome):
    """The scorer returned None or NaN, which is tried again."""


class _WrongBatch(Outcome):
    """The scorer did not return one value for each item of its batch."""


class Caller:
    """Calls one scorer. An item is *open* until it is *settled*: in ``answers`` or ``failures``.

    Items are known by their place in the user's list. Different ones may be settled at once.

    Attributes
    ----------
    failures : a ``ScorerError`` where the last attempt raised, or a ``ValueError`` where it
        returned what no race can use
    raised : the text of what each item last raised
    was_refused : whether an item failed in a way that no retry can cure
    """

    def __init__(self, name: str, scorer: Scorer, session: Session) -> None:
        self.name, self.scorer, self._session = name, scorer, session
        self.answers: dict[int, float] = {}
        self.failures: dict[int, Exception] = {}
        self.raised: dict[int, str] = {}
        self.is_needed = True
        self.was_refused = False
        self._attempts: Counter[int] = Counter()  # by item, those in the journal included
        self._recalled: set[int] = set()
        self.calls_replayed = 0
        self._pace = _pacing.Pace(scorer)
        self._turn = threading.Lock()

    def is_open(self, item: int) -> bool:
        return item not in self.answers and item not in self.failures

    def recall(self, item: int) -> None:
        """Replay the journal's calls on ``item``, once, and charge them as if made now."""
        session = self._session
        if session.journal is None or item in self._recalled:
            return
        self._recalled.add(item)
        past = session.journal.past(self.name, item)
        for outcome in past:
            if not outcome.late:
                session.spending.charge(self.name, 1)
                self.calls_replayed += 1
            if self._take(item, outcome):
                return
        # Unless failures count as the worst value, a rerun gives them all their attempts again.
        if session.worst is not None and past and past[-1].raised is not None:
            self._attempts[item] = sum(outcome.value is None for outcome in past) - 1
            self._judge(item, past[-1], None, 0.0)

    def settle(self, items: list[int]) -> None:
        """Make attempts on one batch until none of it is open. Raises ``Stop`` at a limit."""
        for seconds in _pacing.backoff():
            has_raised = self._attempt(items)
            if not any(map(self.is_open, items)):
                return
            # An answer of None says nothing against the service, so it needs no wait.
            self._sleep(seconds if has_raised else 0)

    def _attempt(self, batch: list[int]) -> bool:
        """Call the scorer once on what is open of ``batch``, and return whether it raised."""
        session = self._session
        self._wait_for_turn()
        if not (items := [item for item in batch if self.is_open(item)]):
            return False
        session.spending.charge(self.name, len(items))
        error, reply = None, Reply()
        began, older = time.monotonic(), sys.exception()
        try:
            answer = self._call(items)
        except (Stop, NotNeeded):
            raise
        except Exception as raised:
            error, reply = raised, reply_behind(raised, older)
            text = f"{type(error).__name__}: {error}"[:500]
            outcomes = [Outcome(raised=text, final=reply.is_final or None)] * len(items)
        else:
            session.slowest = max(session.slowest, time.monotonic() - began)
            outcomes = self._outcomes(answer, len(items))
        self._record(items, outcomes)
        if 0 < reply.wait <= LONGEST_WAIT:
            self._pace.pause(reply.wait)
        for item, outcome in zip(items, outcomes, strict=True):
            self._judge(item, outcome, error, reply.wait)
        return error is not None

    def _wait_for_turn(self) -> None:
        with self._turn:  # one waits for the rate, and the others queue behind it
            self._check_needed()
            while seconds := self._pace.claim_start():
                self._sleep(seconds)

    def _sleep(self, seconds: float) -> None:
        _pacing.sleep(min(seconds, self._session.seconds_left), self._session.halted)
        self._check_needed()

    def _check_needed(self) -> None:
        if self._session.halted.is_set() or not self.is_needed:
            raise NotNeeded
        if self._session.seconds_left <= 0:
            raise Stop("time")

    def _call(self, items: list[int]) -> Any:
        session = self._session
        given = [session.items[item] for item in items]
        call = partial(self.scorer.function, given if self.scorer.batch_size else given[0])
        if session.is_inline and session.deadline < math.inf:
            with alarm(session.seconds_left + GRACE):
                return self._awaited(call(), math.inf)
        if session.timeout is None:
            return self._awaited(call(), math.inf)
        due = time.monotonic() + session.timeout
        running = session.threads.submit(call)
        if not self._ends_by(running, due):
            running.add_done_callback(partial(self._keep_late_answer, items))
            raise self._timed_out()
        return self._awaited(running.result(), due)

    def _awaited(self, answer: Any, due: float) -> Any:
        if not inspect.isawaitable(answer):
            return answer
        running = self._session.loop.start(answer)
        try:
            if not self._ends_by(running, due):
                raise self._timed_out()
        finally:
            running.cancel()
        if isinstance(answer := running.result(), KeyboardInterrupt | SystemExit):
            raise answer
        return answer

    def _ends_by(self, running: Future[Any], due: float) -> bool:
        either = [running, self._session.abandoned]
        wait_in_slices(lambda s: wait(either, s, FIRST_COMPLETED).done, due - time.monotonic())
        return running.done()

    def _timed_out(self) -> Exception:
        if self._session.abandoned.done():
            return NotNeeded()
        return TimeoutError(f"no answer within timeout={self._session.timeout:g} seconds")

    def _keep_late_answer(self, items: list[int], running: Future[Any]) -> None:
        """A thread cannot be stopped, and what it returns after its timeout is still paid for."""
        if running.exception() is None and not inspect.isawaitable(running.result()):
            outcomes = [o._replace(late=True) for o in self._outcomes(running.result(), len(items))]
            self._record(items, outcomes)

    def _outcomes(self, answer: Any, count: int) -> list[Outcome]:
        if self.scorer.batch_size is None:
            return [_as_outcome(answer)]
        if answer is None:
            return [_as_outcome(None)] * count
        try:
            values = [] if isinstance(answer, str | bytes | Mapping) else list(answer)
        except TypeError:
            values = []
        if len(values) == count:
            return [_as_outcome(value) for value in values]
        return [_WrongBatch(returned=f"{answer!r:.200} for a batch of {count}")] * count

    def _record(self, items: list[int], outcomes: list[Outcome]) -> None:
        if self._session.journal is not None:
            self._session.journal.record(self.name, items, outcomes)
        for item, outcome in zip(items, outcomes, strict=True):
            self._take(item, outcome)

    def _take(self, item: int, outcome: Outcome) -> bool:
        """Charge an outcome's cost. If it has a valid value, settle ``item`` and return True."""
        spending, (low, high) = self._session.spending, self._session.bounds
        if outcome.cost is not None:
            spending.correct(self.name, outcome.cost)
        if outcome.value is None or is_outside(outcome.value, (low, high)):
            return False
        if outcome.cost is None and spending.needs_returned_costs:
            self.failures[item] = ValueError(
                f"max_cost needs to know what calls cost, but {self.name!r} gave no cost for item "
                f"{item}. State its price in costs=, or return urace.Scored(value, cost)."
            )
        else:  # clip a value that is outside by a rounding error
            self.answers.setdefault(item, min(max(float(outcome.value), low), high))
        return True

    def _judge(self, item: int, outcome: Outcome, error: Exception | None, asked: float) -> None:
        """Count an attempt, and fail ``item`` if it was the last. ``asked`` is ``Reply.wait``."""
        self._attempts[item] += 1
        if not self.is_open(item):
            return
        is_last = self._attempts[item] >= self._session.attempts or asked > LONGEST_WAIT
        if outcome.raised is not None:
            self.raised[item] = outcome.raised
            if outcome.final:
                self.was_refused = True
            if is_last or outcome.final:
                self.failures[item] = self._failure(item, outcome, error, asked)
        elif is_last or not isinstance(outcome, _NoAnswer):
            self.failures[item] = ValueError(self._complaint(item, outcome))

    def _complaint(self, item: int, outcome: Outcome) -> str:
        returned = f"{self.name!r} returned {outcome.returned or outcome.value}"
        if isinstance(outcome, _WrongBatch):
            return f"{returned}, but must return a list with one value for each item."
        low, high = self._session.bounds
        is_missing = isinstance(outcome, _NoAnswer)
        advice = "allow more retries=" if is_missing else "state its range with bounds="
        return (
            f"{returned} for item {item}, but must return a number in [{low:g}, {high:g}]. "
            f"Mend the scorer, or {advice}."
        )

    def _failure(
        self, item: int, outcome: Outcome, error: Exception | None, asked: float
    ) -> ScorerError:
        attempts = say.counted(self._attempts[item], "attempt")
        advice = "Allow more retries=, or run the race again when the cause is gone."
        if asked > LONGEST_WAIT:
            advice = (
                f"Its service asks for a wait of {asked:,.0f} seconds: run the race again then."
            )
        elif outcome.final:
            advice = (
                "Its service refuses the call, so a retry cannot help. Mend the cause, such as the "
                "key, the account or the request, and run the race again."
            )
        elif "event loop" in self.raised[item].lower():  # asyncio gives these errors no type
            advice = "For a client opened on your own loop, await urace.race_items_async."
        failure = ScorerError(
            f"{self.name!r} failed on item {item} after {attempts}: "
            f"{self.raised[item].rstrip('.: ')}. An item is never skipped. {advice}"
        )
        failure.__cause__ = error
        return failure


def _as_outcome(answer: Any) -> Outcome:
    answer, cost = (answer.value, answer.cost) if isinstance(answer, Scored) else (answer, None)
    if hasattr(answer, "item") and math.prod(getattr(answer, "shape", (0,))) == 1:
        answer = answer.item()  # a scalar of numpy or torch
    if answer is None:
        return _NoAnswer(returned="None", cost=cost)
    if not isinstance(answer, Real | Decimal):
        return Outcome(returned=repr(answer)[:200], cost=cost)
    if math.isfinite(answer):
        return Outcome(value=float(answer), cost=cost)
    return (_NoAnswer if math.isnan(answer) else Outcome)(returned=repr(float(answer)), cost=cost)
