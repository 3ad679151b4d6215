"""The 2010 paper's race among the hypotheses f_1, f_2, … of one online learner."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from urace._validation import ScorerError, check_count
from urace.online._learner import Learner, untrained
from urace.online._rows import Rows, check_row
from urace.online._served import Served
from urace.race import Race, RaceResult

_FIRST = 64  # rows before the first snapshot
_LOOK_AHEAD = 512  # rows that a snapshot scores in one call
_STALE = 1.05  # the leader is looked up again once the rows have grown by this factor


class SnapshotRace(Served):
    """Freeze a learner as it goes, and race the frozen copies on the rows that follow.

    A snapshot enters a `Race` late, is tested only on rows that it never learned from, and is
    freed when it drops. On independent rows from one population, with probability at least
    1 - ``delta`` the snapshot with the best AUC so far is never dropped. The guarantee is about
    the snapshots: not the live learner, and not a stream that drifts.

    Parameters
    ----------
    learner
        Anything with ``learn_one`` and ``predict_proba_one``, or with ``partial_fit`` and
        ``predict_proba`` or ``decision_function``. It is trained in place.
    every : int, optional
        Rows between snapshots. By default they are taken after 64, 128, 256, … rows, so that few
        are ever alive. Each live one scores each row.
    rule : {"betting", "bernstein", "hoeffding"}
        "bernstein" with ``n`` tests pair by pair with the bound (17) of Peel, Anthoine and
        Ralaivola (2010). With ``every=2`` too it is their procedure to the letter, at a cost of
        O(n²) scores.
    delta, tolerance, n, pos_label, bounded_memory
        As for `Race`. A new snapshot voids the certificate of a winner.

    Examples
    --------
    >>> import numpy as np
    >>> from urace.online import PairwiseLeastSquares
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(2000, 50))
    >>> y = X.sum(axis=1) + 5 * rng.normal(size=2000) > 0
    >>> race = SnapshotRace(PairwiseLeastSquares()).partial_fit(X, y)
    >>> race.result().leader
    'after 1024'
    >>> "after 64" in race.snapshots
    False
    """

    def __init__(
        self,
        learner: Any,
        *,
        every: int | None = None,
        rule: str = "betting",
        delta: float = 0.05,
        tolerance: float = 0.0,
        n: int | None = None,
        pos_label: Any = None,
        bounded_memory: bool = False,
    ) -> None:
        super().__init__(pos_label)
        self.learner = learner
        self.every = None if every is None else check_count("every", every)
        self.rule, self.delta, self.tolerance = rule, delta, tolerance
        self.n = None if n is None else check_count("n", n)
        self.bounded_memory = bounded_memory
        self._live = Learner("learner", learner, pos_label)
        self._frozen: dict[str, Learner] = {}
        self._rows = 0
        self._due = first = self.every or _FIRST
        self._leader, self._leader_until = "", 0.0
        later = None
        if self.n is not None:
            if self.n <= first:
                raise ValueError(
                    f"n={self.n} leaves no row to test the first snapshot, taken after {first}. "
                    "Raise n, or lower every."
                )
            periods = (self.n - 1) // first
            later = (periods if self.every else periods.bit_length()) - 1
        self._race = Race(
            [f"after {first}"],
            rule=rule,
            delta=delta,
            tolerance=tolerance,
            n=None if self.n is None else self.n - first,
            late_entrants=later,
            bounded_memory=bounded_memory,
        )

    @property
    def rows(self) -> int:
        """The rows learned so far."""
        return self._rows

    @property
    def snapshots(self) -> dict[str, Any]:
        """The frozen models still in the race, oldest first. "after 64" had learned 64 rows.

        Unless the learner came fitted, they know the labels as False and True.
        """
        return {name: snapshot.model for name, snapshot in self._frozen.items()}

    def result(self) -> RaceResult:
        """The standings of the snapshots. Its rows count from the first snapshot.

        The rows that survivors share can be as few as two. So while the youngest has had under a
        quarter of the oldest's, the leader is the best on its own rows of those who have had more.
        """
        result = self._race.result()
        if not self._frozen:  # the race knows the first snapshot's name before it is taken
            waiting = replace(result.standings[0], status="waiting")
            return replace(result, winner=None, stopped="running", standings=(waiting,))
        alive = result.standings[: len(result.survivors)]
        enough = max(entry.rows for entry in alive) / 4
        judged = [entry for entry in alive if not math.isnan(entry.estimate)]
        if result.winner or all(entry.rows >= enough for entry in judged):
            return result
        order = sorted(alive, key=lambda e: (e.rows < enough, -np.nan_to_num(e.estimate, nan=-1)))
        return replace(
            result,
            leader=order[0].name,
            survivors=tuple(entry.name for entry in order),
            tied=(),
            suggested_tolerance=None,
            standings=(*order, *result.standings[len(alive) :]),
        )

    def _untrained(self) -> dict[str, Any]:
        return {"learner": untrained(self.learner)}

    def _serving(self) -> Learner:
        """The leader, looked up again as snapshots leave or the rows grow: it costs a sort."""
        if not self._frozen:
            return self._live
        if self._rows > self._leader_until:
            self._leader, self._leader_until = self.result().leader, self._rows * _STALE
        return self._frozen[self._leader]

    def _learn_one(self, x: Any, positive: bool) -> None:
        check_row(x)
        self._check_room(1)
        self._freeze_if_due()
        scores = {name: each.chance_one(x, self._columns) for name, each in self._tested().items()}
        self._live.learn_one(x, positive, self._columns)
        self._advance(np.array([positive]), scores)

    def _learn(self, batch: Rows, positive: np.ndarray) -> None:
        self._check_room(len(batch))
        first = self._rows
        ahead: dict[str, np.ndarray] = {}  # each snapshot's scores for the coming rows
        try:
            while (start := self._rows - first) < len(batch):
                self._freeze_if_due()
                count = min(self._due - self._rows, len(batch) - start)
                tested = self._tested()
                if short := [name for name in tested if len(ahead.get(name, ())) < count]:
                    coming = batch.part(start, start + max(count, _LOOK_AHEAD))
                    ahead |= {name: tested[name].chances(coming) for name in short}
                labels = positive[start : start + count]
                self._live.learn(batch.part(start, start + count), labels)
                self._advance(labels, {name: ahead[name][:count] for name in tested})
                ahead = {name: ahead[name][count:] for name in tested}
        except (ScorerError, ValueError) as error:
            error.add_note(f"The race took the first {self._rows - first:,} rows of this batch.")
            raise

    def _check_room(self, count: int) -> None:
        if self.n is not None and self._rows + count > self.n:
            raise ValueError(
                f"This race was made for n={self.n:,} rows and has room for "
                f"{self.n - self._rows:,} more, but was given {count:,}."
            )

    def _tested(self) -> dict[str, Learner]:
        return {} if self._race.done else self._frozen

    def _advance(self, positive: np.ndarray, scores: dict[str, Any]) -> None:
        if scores:
            self._race.update(positive, scores)
            if len(alive := self._race.alive) < len(self._frozen) or self._race.done:
                self._frozen = {name: self._frozen[name] for name in alive}
                self._leader_until = 0.0
        self._rows += len(positive)

    def _freeze_if_due(self) -> None:
        """Called as a row arrives, so that no snapshot enters with nothing to be tested on."""
        if self._rows < self._due:
            return
        snapshot = self._live.frozen(f"after {self._rows}")
        if self._frozen:
            self._race.add(snapshot.name)
        self._frozen[snapshot.name] = snapshot
        self._due += self.every or self._due

    def __repr__(self) -> str:
        return (
            f"<SnapshotRace of a {type(self.learner).__name__}, rule {self.rule}: "
            f"{len(self._frozen)} snapshots alive after {self._rows:,} rows>"
        )
