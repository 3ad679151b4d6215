"""``RaceRanker``: serve the best of several learners that keep learning."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from urace._validation import ScorerError, check_count, check_names
from urace.online._culling import Culling
from urace.online._learner import Learner, untrained
from urace.online._result import LearnerStanding, Selection
from urace.online._rows import Rows, check_row
from urace.online._scoreboard import WINDOW, Scoreboard
from urace.online._served import Served

_RECENT = 2048
_CHANGES_KEPT = 2048
_MOST_REMEMBERED = 1 << 22  # cells of a batch that is copied in order to be recognised
_NOT_TAKEN = "Every learner failed, and the standings are as they were."
_TAKEN = (
    "The other learners took this input and it counts in the standings, so do not give it "
    "again. To go on without a learner, call remove(name)."
)


class RaceRanker(Served):
    """Train several online learners side by side, and serve the one that ranks best.

    Each row is scored by every learner before they learn it. The leader is chosen for the AUC of
    what is served, and changes when the stream or a learner does; there is no window to set.
    Learners that keep changing cannot be certified, so **no δ is claimed**: see `SnapshotRace`.

    It is a river classifier where river is installed, and takes batches through ``partial_fit``.
    A refused row changes nothing. If a learner raises, a `ScorerError` names it and says whether
    the others took the row.

    Parameters
    ----------
    learners : mapping from names to learners, or a list of them
        Anything with ``learn_one`` and ``predict_proba_one``, or with ``partial_fit`` and
        ``predict_proba`` or ``decision_function``. They are trained in place.
    drop_after : int, optional
        After this many rows, stop training learners that are clearly behind. That can save work,
        but a slow starter or a later drift can make a drop a mistake. By default none is dropped.
    pos_label : optional
        The positive label. Booleans, 0/1 and -1/1 need none.

    Examples
    --------
    >>> import numpy as np
    >>> from urace.online import PairwiseLeastSquares
    >>> from sklearn.naive_bayes import GaussianNB
    >>> X = np.random.default_rng(0).normal(size=(1000, 2))
    >>> y = np.hypot(*X.T) > 1
    >>> ranker = RaceRanker({"linear": PairwiseLeastSquares(), "Bayes": GaussianNB()})
    >>> for rows in np.split(np.arange(1000), 20):
    ...     served = ranker.decision_function(X[rows])
    ...     _ = ranker.partial_fit(X[rows], y[rows])
    >>> ranker.leader
    'Bayes'
    """

    def __init__(
        self,
        learners: Mapping[str, Any] | Iterable[Any],
        *,
        drop_after: int | None = None,
        pos_label: Any = None,
    ) -> None:
        super().__init__(pos_label)
        self.learners = _named(learners)
        self.drop_after = (
            None if drop_after is None else check_count("drop_after", drop_after, least=0)
        )
        self._live = [Learner(name, model, pos_label) for name, model in self.learners.items()]
        self._leader = self._live[0]
        self._board = Scoreboard(len(self._live))
        self._culling: Culling | None = None
        self._pending: list[list[float]] = []  # each row's scores, then its label
        self._answer: tuple[Any, Any] = None, None  # the last rows served, and their scores
        self._served: Counter[str] = Counter()
        self._changes = deque([(0, self._leader.name)], _CHANGES_KEPT)
        self._dropped: list[LearnerStanding] = []
        self._calls = 0

    @property
    def rows(self) -> int:
        """The rows learned so far."""
        return self._board.rows + len(self._pending)

    @property
    def leader(self) -> str:
        """The name of the learner that is served now."""
        return self._leader.name

    @property
    def alive(self) -> list[str]:
        """The names of those that still learn."""
        return [learner.name for learner in self._live]

    def remove(self, name: str) -> None:
        """Stop scoring and training a learner, such as one that keeps raising."""
        if name not in self.alive:
            raise ValueError(f"{name!r} is not among the live learners, {self.alive}.")
        if len(self._live) == 1:
            raise ValueError(f"{name!r} is the last learner, and cannot be removed.")
        self._flush()
        self._drop(name)
        self._culling = None  # its open block has the removed learner in it

    def result(self) -> Selection:
        """The standings now. It changes nothing, and costs a sort of each learner's scores."""
        self._flush()
        live, served = self._standings()
        live.sort(key=lambda each: (each.status != "leader", -np.nan_to_num(each.recent)))
        return Selection(
            leader=self.leader,
            standings=(*live, *reversed(self._dropped)),
            served_auc=served,
            rows=self.rows,
            window=min(self.rows, WINDOW),
            recent_window=min(self.rows, _RECENT),
            work=self._calls / (2 * len(self.learners) * self.rows) if self.rows else 1.0,
            changes=tuple(self._changes),
        )

    def _standings(self) -> tuple[list[LearnerStanding], float]:
        *aucs, _, served = self._board.aucs(WINDOW)
        standings = [
            LearnerStanding(
                name=name,
                status="leader" if name == self.leader else "alive",
                estimate=auc,
                recent=recent,
                rows=self.rows,
                served=self._served[name],
            )
            for name, auc, recent in zip(self.alive, aucs, self._board.aucs(_RECENT), strict=False)
        ]
        return standings, served

    def _serving(self) -> Learner:
        return self._leader

    def _untrained(self) -> dict[str, Any]:
        return {"learners": {name: untrained(model) for name, model in self.learners.items()}}

    # The rows that were just served are usually the next to be learned. Caching their scores
    # spares the leader a second prediction, which can be most of the cost of selection.

    def _chance_one(self, x: Any) -> float:
        chance = super()._chance_one(x)
        self._answer = (x.copy(), chance) if type(x) is dict else (None, None)
        return chance

    def _chances(self, batch: Rows) -> np.ndarray:
        chances = super()._chances(batch)
        if batch.numbers is not None and batch.numbers.size <= _MOST_REMEMBERED:
            self._answer = (batch.own, batch.numbers.copy()), chances.copy()
        return chances

    def _learn_one(self, x: Any, positive: bool) -> None:
        last_input, cached = self._answer
        try:
            answered = self._leader if type(last_input) is dict and last_input == x else None
        except ValueError:  # a feature that is an array
            answered = None
        if answered is None:
            check_row(x)
        columns = self._columns
        scores = [
            cached if each is answered else each.chance_one(x, columns) for each in self._scorers()
        ]
        self._learn_all(
            lambda each: each.learn_one(x, positive, columns), self._buffer, positive, scores
        )

    def _learn(self, batch: Rows, positive: np.ndarray) -> None:
        self._flush()
        last_input, cached = self._answer
        answered = None
        if type(last_input) is tuple and last_input[0] == batch.own and batch.numbers is not None:
            answered = self._leader if np.array_equal(last_input[1], batch.numbers) else None
        scores = [cached if each is answered else each.chances(batch) for each in self._scorers()]
        self._learn_all(
            lambda each: each.learn(batch, positive), self._record, positive, np.array(scores)
        )

    def _learn_all(
        self, learn: Callable[[Learner], None], record: Callable[..., None], *rows: Any
    ) -> None:
        """Call ``learn`` on each learner, and then ``record(*rows)`` unless all of them failed."""
        self._answer, failures = (None, None), []
        for each in self._live:
            try:
                learn(each)
            except ScorerError as error:
                failures.append(error)
        if taken := len(failures) < len(self._live):
            record(*rows)
        if failures:
            message = "\n".join([*map(str, failures), _TAKEN if taken else _NOT_TAKEN])
            raise ScorerError(message) from failures[0].__cause__

    def _buffer(self, positive: bool, scores: list[float]) -> None:
        """Buffer a single row until the next choice of leader: a batch is cheaper to record."""
        self._pending.append([*scores, positive])
        if self.rows >= self._board.due:
            self._flush()

    def _scorers(self) -> list[Learner]:
        """Those who score each row: the live learners, then any frozen copies under test."""
        return self._live + self._culling.frozen if self._culling else self._live

    def _flush(self) -> None:
        if self._pending:
            table, self._pending = np.array(self._pending, float).T, []
            self._record(table[-1] > 0, table[:-1])

    def _record(self, y: np.ndarray, scores: np.ndarray) -> None:
        live = len(self._live)
        self._calls += (len(scores) + live) * len(y)
        self._served[self.leader] += len(y)
        choosing = self._board.rows + len(y) >= self._board.due
        self._board.record(y, scores[:live])
        self._update_leader()
        if self._culling:
            self._culling.record(y, scores)
            for name in self._culling.beaten(self._live, self._leader) if choosing else ():
                self._drop(name)
        elif choosing and self.drop_after is not None and self.rows >= self.drop_after and live > 1:
            self._culling = Culling(self._live)

    def _drop(self, name: str) -> None:
        index = self.alive.index(name)
        self._dropped.append(replace(self._standings()[0][index], status="dropped"))
        del self._live[index]
        self._board.remove(index)
        self._update_leader()
        self._answer = None, None
        if len(self._live) == 1:
            self._culling = None

    def _update_leader(self) -> None:
        if self._live[self._board.leader] is not self._leader:
            self._leader = self._live[self._board.leader]
            self._changes.append((self.rows, self.leader))

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_answer": (None, None)}

    def __repr__(self) -> str:
        return (
            f"<RaceRanker: {self.leader!r} leads {len(self._live)} live of {len(self.learners)} "
            f"learners after {self.rows:,} rows>"
        )


def _named(learners: Any) -> dict[str, Any]:
    if isinstance(learners, list | tuple):
        learners = {
            f"{type(model).__name__} {index}": model for index, model in enumerate(learners)
        }
    if not isinstance(learners, Mapping):
        raise TypeError(f"Give the learners as a mapping from names, or a list; got {learners!r}.")
    named = dict(zip(check_names(learners), learners.values(), strict=True))
    owners: dict[int, str] = {}
    for name, model in named.items():
        if owners.setdefault(id(model), name) != name:
            raise ValueError(
                f"{owners[id(model)]!r} and {name!r} are one object, which would learn each row "
                "twice. Give each its own copy."
            )
    return named
