"""Rule ``betting``: a claim is shown once bets on it have multiplied a wealth by 1/α."""

from collections.abc import Mapping

import numpy as np

from urace.metrics import AUCBlock, Batch, Block, MeanBlock, Measure
from urace.race.rules._bettor import Bettor
from urace.race.rules._games import AUCGame, MeanGame, SetGame
from urace.race.rules._intervals import RunningIntervals
from urace.race.rules._protocol import Ahead, Claim, Held, Progress, Shown
from urace.race.rules._state import Saved, nest, part_of
from urace.race.rules._wealths import AnyRivalWealths, PairWealths

_GAMES: dict[object, type[MeanGame]] = {AUCBlock: AUCGame, MeanBlock: MeanGame}


class BettingRule:
    """Betting on the metric of a population. Given a ``last_row``, the stakes allow for it."""

    def __init__(
        self, measure: Measure, kind: type[MeanGame] | None = None, last_row: int | None = None
    ) -> None:
        self._measure, self._last_row = measure, last_row
        self._kind = kind or _GAMES[measure.block_kind]
        self._bettor = Bettor(*self._kind.PRIOR)
        self._intervals = RunningIntervals()
        self._wealths: dict[str, AnyRivalWealths | PairWealths] = {}
        self._units = self._rows = 0

    def enter(self, count: int, delta: float) -> None:
        self._bettor.grow(count)
        self._intervals.enter(count, delta)

    def watch(self, claims: dict[str, Claim]) -> None:
        low, high = self._measure.bounds
        for name, claim in claims.items():
            kind = AnyRivalWealths if claim.better is None else PairWealths
            scaled = claim._replace(slack=min(claim.slack / (high - low), 1.0))
            self._wealths.setdefault(name, kind()).watch(scaled)

    def block_end(self, held: Held, ahead: Ahead) -> int | None:
        return self._kind.block_end(self._units, held, ahead)

    def _units_left(self) -> float | None:
        """The rows that are left, times the share of rows that have been units."""
        if self._last_row is None:
            return None
        return max((self._last_row - self._rows) * (self._units + 1) / (self._rows + 1), 1.0)

    def _block(self, batch: Batch) -> Block | None:
        return self._measure.block(batch)

    def _game(self, ids: np.ndarray, block: Block) -> MeanGame:
        return self._kind(block)

    def observe(self, block: Batch) -> Progress:
        self._bet_on(block)
        self._rows += block.rows
        return Progress(block.rows)

    def _bet_on(self, block: Batch) -> None:
        if (rows := self._block(block)) is not None:
            game = self._game(block.ids, rows)
            self._intervals.update(block.ids, game, self._bettor)
            self._play(block.ids, rows, dict.fromkeys(self._wealths, game))

    def _play(self, ids: np.ndarray, block: Block, games: Mapping[str, MeanGame]) -> None:
        """Each claim's bets are settled before the bettor learns anything of the block."""
        for name, game in games.items():
            game.units_left = self._units_left()
            self._wealths[name].update(ids, game, self._bettor)
        self._bettor.learn(ids, block)
        self._units += block.units

    def shown(self) -> Shown:
        return {name: wealths.shown() for name, wealths in self._wealths.items()}

    def estimates(self) -> tuple[np.ndarray, np.ndarray]:
        estimate = self._measure.from_unit(self._bettor.estimate())
        for wealths in self._wealths.values():
            if isinstance(wealths, AnyRivalWealths):
                return estimate, np.minimum(wealths.wealth / wealths.threshold, 1.0)
        return estimate, np.full(len(estimate), np.nan)

    def intervals(self) -> np.ndarray:
        return self._measure.from_unit(self._intervals.ends())

    def _parts(self) -> dict[str, Saved]:
        return {"bettor": self._bettor, "intervals": self._intervals, **self._wealths}

    def state(self) -> dict[str, np.ndarray]:
        parts = {name: part.state() for name, part in self._parts().items()}
        return {"units": np.array(self._units), "rows": np.array(self._rows), **nest(**parts)}

    def restore(self, state: dict[str, np.ndarray]) -> None:
        # Formats 1 and 2 lack the rows, which only a race with a `last_row` needs.
        self._units, self._rows = int(state["units"]), int(state.get("rows", 0))
        for name, part in self._parts().items():
            part.restore(part_of(state, name))


class SetBettingRule(BettingRule):
    """Betting on the mean of a set of ``size`` items, read in random order, with no late entrants.

    What is unread is bounded, so some claims become certain, and need no luck at all.
    """

    def __init__(self, measure: Measure, size: int) -> None:
        super().__init__(measure, SetGame)
        self._size = size

    def _game(self, ids: np.ndarray, block: Block) -> MeanGame:
        return SetGame(block, self._size, self._units, self._bettor.totals[ids])

    def _ceilings(self) -> np.ndarray:
        """The most that each candidate's total can come to."""
        return np.asarray(self._bettor.totals + (self._size - self._bettor.units))

    def _reach(self, claim: Claim) -> np.ndarray:
        """For each f, the totals of g below which the claim is certain, rounding allowed for."""
        rounding = -1e-12 if claim.strict else 1e-12
        return np.asarray(self._bettor.totals + (claim.slack + rounding) * self._size)

    def observe(self, block: Batch) -> Progress:
        progress, ids = super().observe(block), block.ids
        leader = int(ids[self._bettor.totals[ids].argmax()])
        for wealths in self._wealths.values():
            if isinstance(wealths, AnyRivalWealths):
                is_certain = self._ceilings()[ids] < self._reach(wealths.claim)[leader]
                wealths.concede(ids[is_certain], leader)
        return progress

    def shown(self) -> Shown:
        shown, ceilings = super().shown(), self._ceilings()
        for name, wealths in self._wealths.items():
            if (better := wealths.claim.better) is not None:
                reach, worse = self._reach(wealths.claim), wealths.claim.worse
                better = better[reach[better] > ceilings[worse].min(initial=np.inf)]
                if len(better):
                    is_shown = np.zeros((len(reach), len(reach)), bool)
                    is_shown[np.ix_(better, worse)] = ceilings[worse] < reach[better, None]
                    is_shown[tuple(shown[name].T)] = True
                    np.fill_diagonal(is_shown, False)
                    shown[name] = np.argwhere(is_shown)
        return shown

    def intervals(self) -> np.ndarray:
        least = self._bettor.totals / self._size
        most = least + (self._size - self._bettor.units) / self._size
        return self._measure.from_unit(np.clip(self._intervals.ends(), least, most))
