"""Dropping learners that keep learning, by the betting rule. They change, so no δ is claimed.

A learner must lose twice. Losing on the scores that it gave while learning makes it a *suspect*.
That is not enough, since a learner that changes inside a block is misjudged there. So a suspect is
also put on *trial*: it plays the leader on blocks at whose start both are frozen. A trial costs a
second score for each row, so it pauses for longer and longer while it finds nothing.
"""

from collections import Counter
from typing import Any

import numpy as np

from urace.metrics import Batch, resolve_metric
from urace.online._learner import Learner
from urace.race import Ahead, BettingRule, Claim, Held

_LEVEL = 0.05
_PATIENCE = 4  # blocks without evidence, for each block of pause
_PAIR = np.arange(2)


class _Case(BettingRule):
    """For each of ``count`` learners, the e-value that another has the better AUC."""

    def __init__(self, count: int, state: dict[str, np.ndarray] | None = None) -> None:
        super().__init__(resolve_metric("roc_auc"))
        self.enter(count, _LEVEL)
        self.watch({"beaten": Claim(None, np.arange(count), 0.0, np.full(count, _LEVEL))})
        if state:
            self.restore(state)

    def behind(self, block: Batch) -> list[int]:
        """Take a block, and return those whose e-value is now at least 1/level, but never all."""
        has_both_classes = block.y is not None and block.y.any() and not block.y.all()
        self.observe(block)
        estimate, evidence = (figures[block.ids] for figures in self.estimates())
        is_behind = (evidence == 1) & has_both_classes
        is_behind[estimate.argmax()] &= not is_behind.all()
        return list(block.ids[is_behind])

    def __reduce__(self) -> tuple[Any, ...]:
        return _Case, (len(self._bettor.units), self.state())


class Culling:
    """Who is to be dropped. During a trial ``frozen`` holds copies of the leader and suspects."""

    def __init__(self, learners: list[Learner]) -> None:
        self.frozen: list[Learner] = []
        self._ids = {learner.name: index for index, learner in enumerate(learners)}
        self._screen = _Case(len(learners))
        self._trials: dict[str, _Case] = {}
        self._fruitless: Counter[str] = Counter()
        self._resumes: Counter[str] = Counter()  # the block at which each one's trial goes on
        self._blocks = 0
        self._block: list[tuple[np.ndarray, np.ndarray]] = []
        self._held, self._full = Held(0, 0), False

    def __setstate__(self, state: dict[str, Any]) -> None:
        def case(rule: Any) -> _Case:
            return rule if isinstance(rule, _Case) else _Case(*rule.count_and_state())

        trials = {name: case(trial) for name, trial in state["_trials"].items()}
        vars(self).update(state, _screen=case(state["_screen"]), _trials=trials)

    def record(self, y: np.ndarray, scores: np.ndarray) -> None:
        """Take rows, with the scores of each live learner, then of each of ``frozen``."""
        self._full = self._full or self._screen.block_end(self._held, Ahead(len(y), y)) is not None
        self._block.append((y, scores))
        self._held = Held(self._held.rows + len(y), self._held.positives + int(y.sum()))

    def beaten(self, learners: list[Learner], leader: Learner) -> list[str]:
        """Close the block if it is full, and name the suspects that lost their trial."""
        if not self._full:
            return []
        y, scores = (np.concatenate(part, axis=-1) for part in zip(*self._block, strict=True))
        tried = self.frozen[1:]
        self._block, self._held, self._full, self.frozen = [], Held(0, 0), False, []

        ids = np.array([self._ids[learner.name] for learner in learners])
        behind = self._screen.behind(Batch(ids, y, scores[: len(ids)]))
        suspects = [
            each for each in learners if self._ids[each.name] in behind and each is not leader
        ]
        beaten = set()
        self._blocks += 1
        for position, suspect in enumerate(tried, len(ids) + 1):
            trial = self._trials.get(suspect.name) or _Case(2)
            self._trials[suspect.name] = trial
            if 1 in trial.behind(Batch(_PAIR, y, scores[[len(ids), position]])):
                beaten.add(suspect.name)
            elif trial.estimates()[1][1] <= 0:
                self._fruitless[suspect.name] += 1
                pause = self._fruitless[suspect.name] // _PATIENCE
                self._resumes[suspect.name] = self._blocks + pause
        due = [each for each in suspects if self._resumes[each.name] <= self._blocks]
        if staying := [each for each in due if each.name not in beaten]:
            self.frozen = [each.frozen(each.name) for each in (leader, *staying)]
        return [each.name for each in suspects if each.name in beaten]
