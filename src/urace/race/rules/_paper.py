"""Rules ``bernstein`` and ``hoeffding``: the race of Peel, Anthoine and Ralaivola (2010).

After each pair of rows every candidate has an interval on its misranking risk, and one whose lower
end passes another's upper end is dropped. A union bound makes all the intervals hold at once:

- with a horizon n and at most (n + 1)²/4 intervals, each has level 4δ/(n + 1)², as in (17);
- otherwise the e-th entrant's interval after k ≥ 2 pairs has level δ/(e(e + 1)·k(k + 1)).

Neither spends all of δ. (17) as printed fails with chance at most δ², the printed (5) with at most
half its level, and the second series sums to δ/2. What is left pays for the intervals on the
positive rate, through which a risk becomes an AUC and a tolerance is applied.
"""

import math
from typing import ClassVar

import numpy as np

from urace._kernels.dominance import first_change
from urace.bounds import empirical_bernstein, hoeffding, ranking_online
from urace.metrics import Batch
from urace.race._result import Settings
from urace.race.rules._protocol import Ahead, Claim, Held, Progress, Shown, pairs as as_shown
from urace.race.rules._state import Arrays, nest, part_of
from urace.stats import Forest, auc_ends, mixed_share

_GROWTH = 0.1  # the pairs between checkpoints, as a share of all before
_LEAST_PAIRS = 8
_MOST_SCORES = 2**18  # in one block, since the rest of the block is copied at every drop


class _Book(Arrays):
    """Each candidate's latest interval, and the race's counts when it joined and last ran."""

    PER_CANDIDATE: ClassVar = {
        "joined": ("joined", np.zeros(2, np.int64)),
        "reached": ("reached", np.zeros(2, np.int64)),
        "risk": ("risk", 0.0),
        "radius": ("radius", math.inf),
        "evidence": ("evidence", 0.0),
        "certified": ("certified", False),
    }
    SCALARS: ClassVar = {"pairs": "pairs", "positives": "positives", "checkpoint": "checkpoint"}

    joined: np.ndarray  # (pairs, positives), as is `reached`
    reached: np.ndarray
    risk: np.ndarray
    radius: np.ndarray
    evidence: np.ndarray
    certified: np.ndarray
    pairs: int
    positives: int
    checkpoint: int


class PaperRule:
    """The race on the ``inequality`` "bernstein" or "hoeffding". It finds the best only."""

    def __init__(self, inequality: str, settings: Settings, starters: int) -> None:
        self._inequality, self._settings = inequality, settings
        self._beaten = np.empty((0, 2), np.int64)  # (leader, dropped) of the last block
        self._book = _Book()
        self._book.checkpoint = _LEAST_PAIRS
        self._forest = Forest()
        n, late = settings.n, settings.late_entrants
        covered = n and late is not None and 2 * (starters + late) * n <= (n + 1) ** 2
        self._horizon = max(n, 4) if n and covered else None

    def _radius(self, ids: np.ndarray, pairs: np.ndarray, variance: np.ndarray) -> np.ndarray:
        """The radius for each candidate (a row) after each count of its own ``pairs``, from 2.

        It is Hoeffding's bound (5), which ignores the variance, or the empirical Bernstein bound:
        (17), or (12) where (17) does not cover the race.
        """
        if self._inequality == "hoeffding":
            return hoeffding(2 * pairs, delta=self._level(ids, pairs))
        if self._horizon:
            return ranking_online(variance, pairs, self._horizon, delta=self._settings.delta)
        return empirical_bernstein(variance, 2 * pairs, delta=self._level(ids, pairs))

    def _level(self, ids: np.ndarray, pairs: np.ndarray) -> np.ndarray | float:
        if self._horizon:
            return 4 * self._settings.delta / (self._horizon + 1) ** 2
        entry = ids[:, None] + 1.0
        return self._settings.delta / (entry * (entry + 1)) / (pairs * (pairs + 1.0))

    def _mixed_share(
        self, pairs: np.ndarray, positives: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        unspent = self._settings.delta * min(0.5, 1 - self._settings.delta)
        return mixed_share(positives, 2 * pairs, unspent / (pairs * (pairs + 1.0)))

    def enter(self, count: int, delta: float) -> None:
        book = self._book
        for index in range(len(book.risk), len(book.risk) + count):
            self._forest.plant(index)
        book.grow(count)
        book.joined[-count:] = book.reached[-count:] = book.pairs, book.positives
        book.certified[:] = False

    def watch(self, claims: dict[str, Claim]) -> None:
        self._claims, self._beaten = claims, self._beaten[:0]

    def block_end(self, held: Held, ahead: Ahead) -> int | None:
        pairs = min(
            (held.rows + ahead.rows) // 2,
            self._book.checkpoint - self._book.pairs,
            max(_MOST_SCORES // (2 * len(self._forest)), _LEAST_PAIRS),
        )
        return 2 * pairs - held.rows if pairs else None

    def observe(self, block: Batch) -> Progress:
        ids, y, values = block[:3]
        assert y is not None
        if len(y) == 1:  # the odd row at the horizon
            return Progress(1)
        book = self._book
        risk, variance = self._forest.preview(ids, y, values)
        pairs = book.pairs + np.arange(1, risk.shape[1] + 1)
        positives = book.positives + np.cumsum(y[: 2 * len(pairs)])[1::2]
        radius = self._radii(ids, pairs, variance)
        allowance = np.full(len(pairs), math.nan)
        if self._settings.tolerance:
            allowance = min(self._settings.tolerance, 1.0) * self._mixed_share(pairs, positives)[0]
        dropped, certified = np.zeros(len(ids), bool), book.certified[ids]
        last, leader = first_change(risk.copy(), radius, allowance, dropped, certified)
        self._forest.accept(last + 1, ~dropped)

        changed = dropped.any() or (certified != book.certified[ids]).any()
        risk, radius = risk[:, last], radius[:, last]
        book.reached[ids] = book.pairs, book.positives = int(pairs[last]), int(positives[last])
        book.risk[ids], book.radius[ids], book.certified[ids] = risk, radius, certified
        book.evidence[ids] = np.clip((risk - risk[leader]) / (radius + radius[leader]), 0, 1)
        due = book.pairs == book.checkpoint
        if due:
            book.checkpoint += max(int(_GROWTH * book.pairs), _LEAST_PAIRS)
        self._beaten = as_shown(ids[leader], ids[dropped])
        return Progress(2 * (last + 1), bool(changed or due or 2 * book.pairs == self._settings.n))

    def _radii(self, ids: np.ndarray, pairs: np.ndarray, variance: np.ndarray) -> np.ndarray:
        """A radius for each candidate and pair; infinite at its first pair, which has no Σ̂²."""
        joined = self._book.joined[ids, :1]
        # Candidates that all joined together share one row of counts, which broadcasts.
        own = pairs - (joined if joined[0] != joined[-1] else joined[:1])
        radius = np.empty(variance.shape)
        radius[:] = self._radius(ids, np.maximum(own, 2), np.fmax(variance, 0.0))
        radius[:, 0] = np.where(own[:, 0] < 2, math.inf, radius[:, 0])
        return radius

    def shown(self) -> Shown:
        shown = dict.fromkeys(self._claims, self._beaten)
        for name, (better, worse, *_) in self._claims.items():
            if better is not None:
                each = (
                    as_shown(f, worse[worse != f]) for f in better[self._book.certified[better]]
                )
                shown[name] = np.vstack([self._beaten[:0], *each])
        return shown

    def estimates(self) -> tuple[np.ndarray, np.ndarray]:
        book = self._book
        pairs, positives = (book.reached - book.joined).T.astype(np.float64)
        mixed = positives * (2 * pairs - positives)
        misranked = book.risk * pairs * (2 * pairs - 1)
        estimate = np.clip(1 - misranked / np.where(mixed > 0, mixed, math.nan), 0, 1)
        return estimate, book.evidence.copy()

    def intervals(self) -> np.ndarray:
        book = self._book
        share = self._mixed_share(np.maximum(book.reached[:, 0], 1), book.reached[:, 1])
        return np.stack(auc_ends(book.risk, book.radius, share))

    def state(self) -> dict[str, np.ndarray]:
        trees = self._forest.states()
        saved = nest(book=self._book.state(), **{f"tree{k}": tree for k, tree in trees.items()})
        return {"live": np.array(list(trees), np.int64), **saved}

    def restore(self, state: dict[str, np.ndarray]) -> None:
        self._book.restore(part_of(state, "book"))
        for index in state["live"].tolist():
            self._forest.plant(index, part_of(state, f"tree{index}"))
