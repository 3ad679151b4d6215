"""The rule of a race on a pool whose rows are drawn with unequal chances, and then labelled.

A claim says that a gap exceeds -s, its *slack*. It is shown once its wealth, an e-value, reaches
1/α, or once it would hold whatever the remaining labels are.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from urace.labelling._outcomes import Outcomes
from urace.labelling._pool_gaps import DrawEstimates, Draws, PoolGaps
from urace.metrics import Batch, Measure
from urace.race import Ahead, Claim, Held, Progress, Shown, nest, pairs, part_of

_BOLDNESS = 1.2  # times the Kelly stake, since a little more reaches a threshold more surely
_SMALLEST_BLOCK, _BLOCK_GROWTH = 10, 0.05
_TINY = 1e-12


class Evidence(NamedTuple):
    """``gain + s·stake`` is the log e-value against the null hypothesis gap ≤ -s.

    Each array has an entry for each pair (f, g), or for each g if any rival f will do. ``rival``
    is the f of a claim that has been shown, and otherwise -1.
    """

    gain: np.ndarray
    stake: np.ndarray
    rival: np.ndarray


class Prospects(NamedTuple):
    """How a claim stands, for each pair.

    Attributes
    ----------
    draws : about how many more it needs: 0 once it is shown, and infinite if it is not bet on
    to_win : how far the log e-value is below its threshold
    margin : the expected gap + slack, given that the claim is true
    """

    draws: np.ndarray
    to_win: np.ndarray
    margin: np.ndarray


class LabelRule:
    """Evidence from rows of a pool, which are put in ``queue`` as they are drawn.

    A block's ``y`` holds its rows' outcomes. ``known`` holds the outcome of each row whose label is
    given from the start (or ``NO_LABEL``), and else ``UNTOLD``.
    """

    def __init__(self, measure: Measure, outcomes: Outcomes, known: np.ndarray) -> None:
        self._measure, self._outcomes = measure, outcomes
        self.gaps = PoolGaps(outcomes, known, measure.bounds[1] - measure.bounds[0])
        self.queue: list[Draws] = []
        self.claims: dict[str, Claim] = {}
        self._evidence: dict[str, Evidence] = {}
        self._draws = 0

    def enter(self, count: int, delta: float) -> None:
        self._count = count
        self.gaps.split_delta(count, delta)

    def watch(self, claims: dict[str, Claim]) -> None:
        self.claims = claims
        for name, claim in claims.items():
            shape = (self._count,) if claim.better is None else (self._count, self._count)
            blank = Evidence(np.zeros(shape), np.zeros(shape), np.full(shape, -1))
            self._evidence.setdefault(name, blank)
        self._conclude()

    def block_end(self, held: Held, ahead: Ahead) -> int | None:
        if not self.queue:
            return None
        size = max(math.ceil(_BLOCK_GROWTH * self._draws), _SMALLEST_BLOCK)
        wanted = min(size, len(self.queue[0].rows)) - held.rows
        return wanted if wanted <= ahead.rows else None

    def observe(self, block: Batch) -> Progress:
        assert block.y is not None
        ids, first = block.ids, self.queue[0]
        later = first.part(slice(block.rows, None))
        self.queue[:1] = [later] if len(later.rows) else []
        columns = self._outcomes.columns(ids)
        drawn = self.gaps.estimates_of(first.part(slice(block.rows)), block.y, columns)
        of_live = DrawEstimates(*(part[:, : len(ids), : len(ids)] for part in drawn))
        # Every stake is chosen before anything is learnt of the block.
        estimate, error = self.gaps.shrunk(ids, of_live.variance[0])
        for name, claim in self.claims.items():
            self._bet(claim, self._evidence[name], ids, of_live, estimate, error)
        self.gaps.update(columns, drawn)
        self._draws += block.rows
        self._conclude()
        return Progress(block.rows, checkpoint=False)

    def _bet(
        self,
        claim: Claim,
        evidence: Evidence,
        ids: np.ndarray,
        block: DrawEstimates,
        estimate: np.ndarray,
        error: np.ndarray,
    ) -> None:
        square, slack = np.ix_(ids, ids), claim.slack * self.gaps.divisors().likely
        is_open = (self._covered(claim) & (evidence.rival < 0))[square]
        is_open &= np.isfinite(block.variance[0])
        # A bet matters only if its claim is true, so the stake is the one for that case.
        margin = _truncated_mean(estimate + slack, error, max(slack, 0.0) / 2)
        stake = _BOLDNESS * margin / (block.variance + margin**2) * is_open
        where: tuple[np.ndarray, ...] = square
        backed = ids[:, None]
        if claim.better is None:  # one wealth against each g, on its likeliest rival
            rivals = np.where(is_open, (estimate + slack) / error, -np.inf).argmax(axis=0)
            pick = (slice(None), rivals, np.arange(len(ids)))
            block, stake = DrawEstimates(*(part[pick] for part in block)), stake[pick]
            where, backed, is_open = (ids,), ids[rivals], is_open.any(axis=0)
        gain, total = block.bet(stake, -slack)
        if self.gaps.divisors().least:  # a wealth may reach its threshold and fall back in a block
            least = self._least_slack(claim)
            peak = (gain + least * total).max(axis=0)
            reached = is_open & (peak >= self._to_win(claim, evidence, least)[where])
            evidence.rival[where] = np.where(reached, backed, evidence.rival[where])
        evidence.gain[where] += gain[-1]
        evidence.stake[where] += total[-1]

    def _covered(self, claim: Claim) -> np.ndarray:
        """Whether the claim is about each pair (f, g)."""
        is_better, is_worse = np.zeros((2, self._count), bool)
        is_better[slice(None) if claim.better is None else claim.better] = True
        is_worse[claim.worse] = True
        return np.outer(is_better, is_worse) & ~np.eye(self._count, dtype=bool)

    def _least_slack(self, claim: Claim) -> float:
        """The slack as a total over the pool, at the divisor that is worst for the claim."""
        divisors = self.gaps.divisors()
        return claim.slack * (divisors.least if claim.slack > 0 else divisors.most)

    def _to_win(self, claim: Claim, evidence: Evidence, slack: float) -> np.ndarray:
        """How far the log e-value is below ln(1/α)."""
        with np.errstate(divide="ignore"):
            level = -np.log(self.gaps.share_of_delta * claim.alpha)
        return np.asarray(level - evidence.gain - slack * evidence.stake)

    def _conclude(self) -> None:
        """Mark the claims that their e-values, or the floors of their gaps, now show."""
        if not self.gaps.divisors().least:  # the AUC is undefined until both classes have come
            return
        floor = self.gaps.floor[: self._count, : self._count]
        for name, claim in self.claims.items():
            evidence, slack = self._evidence[name], self._least_slack(claim)
            rounding = (_TINY if claim.strict else -_TINY) * self._outcomes.rows
            is_open = self._covered(claim) & (evidence.rival < 0)
            certain = is_open & (floor + slack > rounding)
            reached = self._to_win(claim, evidence, slack) <= 0
            if claim.better is None:
                beaten = certain.any(axis=0) | (reached & is_open.any(axis=0))
                likeliest = np.where(is_open, self.gaps.estimate(self._count), -np.inf)
                rivals = np.where(certain, np.inf, likeliest).argmax(axis=0)
                evidence.rival[beaten] = rivals[beaten]
            else:
                f, g = (certain | (reached & is_open)).nonzero()
                evidence.rival[f, g] = f

    def shown(self) -> Shown:
        shown = {}
        for name, claim in self.claims.items():
            rival = self._evidence[name].rival
            if claim.better is None:
                beaten = claim.worse[rival[claim.worse] >= 0]
                shown[name] = pairs(rival[beaten], beaten)
            else:
                shown[name] = np.argwhere((rival >= 0) & self._covered(claim))
        return shown

    def prospects(self, ids: np.ndarray, variance: np.ndarray) -> dict[str, Prospects]:
        """How each claim stands for the pairs of ``ids``, given the variance of the next Z."""
        square, variance = np.ix_(ids, ids), variance + _TINY
        estimate, error = self.gaps.shrunk(ids, variance)
        prospects = {}
        for name, claim in self.claims.items():
            evidence = self._evidence[name]
            slack = (claim.slack * self.gaps.divisors().likely + self._least_slack(claim)) / 2
            to_win = np.maximum(self._to_win(claim, evidence, slack), 0.5)
            to_win = np.where(evidence.rival < 0, to_win, 0.0)
            to_win = np.where(self._covered(claim), to_win, np.inf)[square]
            margin = _truncated_mean(estimate + slack, error, 0.0)
            prospects[name] = Prospects(2 * to_win * variance / margin**2, to_win, margin)
        return prospects

    def estimates(self) -> tuple[np.ndarray, np.ndarray]:
        """Each candidate's least gap to a rival, in place of its metric, which is unknown."""
        worst = self.gaps.estimate(self._count).min(axis=1) / (self.gaps.divisors().likely or 1)
        return worst if self._measure.greater_is_better else -worst, np.full(self._count, np.nan)

    def intervals(self) -> np.ndarray:
        """The metric's bounds, since rows on which all agree are never labelled. See ``gaps``."""
        return np.repeat(np.array(self._measure.bounds)[:, None], self._count, axis=1)

    def state(self) -> dict[str, np.ndarray]:
        claims = nest(**{name: evidence._asdict() for name, evidence in self._evidence.items()})
        queue = nest(**{str(place): draws._asdict() for place, draws in enumerate(self.queue)})
        counts = {"draws": np.array(self._draws), "queued": np.array(len(self.queue))}
        return counts | nest(gaps=self.gaps.state(), claims=claims, queue=queue)

    def restore(self, state: dict[str, np.ndarray]) -> None:
        self._draws = int(state["draws"])
        self.gaps.restore(part_of(state, "gaps"))
        for name in self._evidence:
            saved = part_of(state, f"claims/{name}")
            self._evidence[name] = Evidence(*(saved[key].copy() for key in Evidence._fields))
        self.queue = [Draws(**part_of(state, f"queue/{i}")) for i in range(int(state["queued"]))]


def _truncated_mean(mean: np.ndarray, error: np.ndarray, least: float) -> np.ndarray:
    """The mean of a normal variable, given that it exceeds ``least``."""
    z = np.maximum((mean - least) / error, -30.0)
    mills = math.sqrt(2 / math.pi) / special.erfcx(-z / math.sqrt(2))
    return np.asarray(least + error * (z + mills))
