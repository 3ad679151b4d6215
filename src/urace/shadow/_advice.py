"""From each period's gap to a decision. docs/shadow.md has the claim, guarantees.md the proof.

A *gap* is a challenger's advantage over the champion in one period. A *test* looks at the gaps
from its first period up to now, and their mean is the *gain*. Tests start again and again, each
with its own share of δ, so that a challenger that improves late is still found.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from urace.bounds import student_mixture_radius

Array = np.ndarray

RESTART = 10  # periods from the start of one test to the next
FEWEST = 5  # periods in a test, under rule "normal"
_SHARPEST = 10.0  # n₀ of Student's mixture. A smaller one trusts the first few skewed gaps too much
_MOST_CORRELATION = 0.95
_CONTRADICTS = 2.0  # standard errors by which the latest periods must fall short
_BISECTIONS = 32


class Schedule(NamedTuple):
    """The first period of each test, and at [challenger, test] its share of δ."""

    starts: Array
    shares: Array


class Advice(NamedTuple):
    """After each of some periods: the decision, and the test that it rests on.

    ``side`` is 1 for promote, -1 for behind and 0 for hold. ``stale`` marks a hold where a test
    shows a gain that the latest periods contradict. ``first`` is the position of the test's first
    gap, ``periods`` its number of gaps, and ``low`` and ``high`` the ends of the gain's interval.
    """

    side: Array
    stale: Array
    first: Array
    periods: Array
    gain: Array
    low: Array
    high: Array


class Rule(NamedTuple):
    """How gaps are tested: by "betting" if there is a ``reach``, and else by "normal".

    ``reach`` is the largest size of a gap: a larger one is clipped to it.
    """

    reach: float | None = None
    allows_for_skew: bool = True

    def clipped(self, gaps: Array) -> Array:
        """The gaps as they are tested."""
        return np.clip(gaps, -self.reach, self.reach) if self.reach else gaps


def schedule(present: Array) -> Schedule:
    """The tests, from a mask of which challengers were scored in which periods.

    One starts every ``RESTART`` periods, and when a challenger first appears. The k-th has the
    share 6/((2k + 3)(2k + 5)), split among the challengers present at its start. So the shares
    sum to at most 1 however many join later.
    """
    joins = {int(each.argmax()) for each in present if each.any()}
    starts: list[int] = []
    for period in range(present.shape[1]):
        if not starts or period in joins or period == starts[-1] + RESTART:
            starts.append(period)
    members, k = present[:, starts], np.arange(len(starts))
    split = members / members.sum(axis=0)
    return Schedule(np.array(starts, int), split * 6 / ((2 * k + 3) * (2 * k + 5)))


def advise(
    gaps: Array,
    starts: Array,
    alphas: Array,
    ends: Array,
    margin: float,
    rule: Rule,
) -> Advice:
    """The advice after ``gaps[:end]``, for each of ``ends``.

    Test j takes the gaps from ``starts[j]`` on, and errs on each side with chance ``alphas[j]``.
    The first test starts at 0.
    """
    gaps = rule.clipped(gaps)
    sums = _Sums(gaps)
    tests = _Betting(gaps, rule.reach) if rule.reach else _Normal(sums, rule.allows_for_skew)
    excess = sums.mean(starts, ends[:, None]) - margin
    with np.errstate(all="ignore"):
        # Most tests are far from showing anything, which a cheap bound says.
        hopeful = tests.may_show(starts, ends[:, None], excess, alphas) & (starts < ends[:, None])
        at, test = np.nonzero(hopeful)
        strength = np.zeros(excess.shape)
        strength[hopeful] = tests.strength(starts[test], ends[at], excess[hopeful], alphas[test])
    shown = strength > 1
    side = np.where(shown, np.sign(excess), 0).astype(int)
    fresh, (at, test) = shown.copy(), np.nonzero(shown)
    fresh[shown] = ~_contradicted(sums, starts[test], ends[at], margin, side[shown])

    # Where tests disagree, the one that started last decides the side.
    rows, numbers = np.arange(len(ends)), np.arange(len(starts))
    decided = (side * fresh)[rows, (numbers * fresh).argmax(axis=1)]
    stale = (decided == 0) & (side == 1).any(axis=1)
    wanted = (decided + stale)[:, None]
    eligible = shown & (side == wanted) & (fresh | stale[:, None])
    best = np.where(eligible, strength, 0).argmax(axis=1)  # the first test, if none is eligible
    first = starts[best]
    with np.errstate(all="ignore"):
        below, above = tests.radius(first, ends, alphas[best], np.array([[1], [-1]]))
    gain = sums.mean(first, ends)
    return Advice(decided, stale, first, ends - first, gain, gain - below, gain + above)


def autocorrelation(gaps: Array) -> float:
    """The correlation between each gap and the next; NaN if they do not vary."""
    return float(_Sums(gaps).autocorrelation(np.array(0), np.array(len(gaps))))


def streaks_hold_back(gaps: Array, alpha: float, margin: float, rule: Rule) -> float | None:
    """How many independent periods these gaps count as, if that alone keeps their test open."""
    tests, excess = _Normal(_Sums(gaps), rule.allows_for_skew), gaps.mean() - margin
    first, last, alphas, side = map(np.array, (0, len(gaps), alpha, np.sign(excess)))
    with np.errstate(all="ignore"):
        worth = tests.worth(first, last)
        plain, allowed = (tests.radius_at(w, first, last, alphas, side) for w in (1.0, worth))
    return float(worth * last) if plain < abs(excess) <= allowed else None


class _Sums:
    """Running sums, from which any stretch ``gaps[first:last]`` gets its moments in O(1)."""

    def __init__(self, gaps: Array) -> None:
        self._origin = gaps[0]  # so that a steady gap loses no digits
        centred = gaps - self._origin
        self._gaps = np.append(centred, 0.0)
        terms = centred, centred**2, centred * self._gaps[1:]
        self._totals, self._squares, self._products = (np.append(0, t.cumsum()) for t in terms)
        self._cubes = np.append(0, (centred**3).cumsum())

    def mean(self, first: Array, last: Array) -> Array:
        return np.asarray(self._origin + self._centre(first, last))

    def scatter(self, first: Array, last: Array) -> Array:
        """The sum of squared deviations; NaN where it is no more than rounding."""
        centre = self._centre(first, last)
        scatter = self._squares[last] - self._squares[first] - (last - first) * centre**2
        noise = 1e-13 * self._squares[last] + (1e-12 * (self._origin + centre)) ** 2
        return np.where(scatter > noise, scatter, np.nan)

    def skewness(self, first: Array, last: Array) -> Array:
        n, centre, scatter = last - first, self._centre(first, last), self.scatter(first, last)
        cubes = self._cubes[last] - self._cubes[first] - centre * (3 * scatter + n * centre**2)
        skewness = np.asarray(np.sqrt(n / scatter) * cubes / scatter)
        # After a huge gap, rounding swamps the running cubes. Such stretches are summed afresh.
        swamped = (first > 0) & (self._squares[last] > 1e6 * scatter)
        for start in set(first[swamped]):
            at = swamped & (first == start)
            skewness[at] = _Sums(self._gaps[start:-1]).skewness(first[at] - start, n[at])
        return skewness

    def autocorrelation(self, first: Array, last: Array) -> Array:
        centre, ends = self._centre(first, last), self._gaps[first] + self._gaps[last - 1]
        products = self._products[last - 1] - self._products[first]
        cross = products + centre * ends - (last - first + 1) * centre**2
        return np.asarray(cross / self.scatter(first, last))

    @np.errstate(invalid="ignore", divide="ignore")
    def _centre(self, first: Array, last: Array) -> Array:
        return np.asarray((self._totals[last] - self._totals[first]) / (last - first))


class _Normal:
    """A sequential t-test (Student's mixture), with the sample size cut for autocorrelation.

    Each method is about the tests of ``gaps[first:last]``. ``excess`` is the gain less the margin,
    and a ``strength`` above 1 shows that the two differ. A ``radius`` reaches from the gain down to
    its interval's end where ``side`` is 1, and up where it is -1.
    """

    def __init__(self, sums: _Sums, allows_for_skew: bool) -> None:
        self._sums, self._allows_for_skew = sums, allows_for_skew

    def may_show(self, first: Array, last: Array, excess: Array, alphas: Array) -> Array:
        log_e_bound = ((last - first) * excess) ** 2 / (2 * self._sums.scatter(first, last))
        return np.asarray(log_e_bound > -np.log(2 * alphas))

    def strength(self, first: Array, last: Array, excess: Array, alphas: Array) -> Array:
        return np.asarray(abs(excess) / self.radius(first, last, alphas, np.sign(excess)))

    def radius(self, first: Array, last: Array, alphas: Array, side: Array) -> Array:
        return self.radius_at(self.worth(first, last), first, last, alphas, side)

    def worth(self, first: Array, last: Array) -> Array:
        """The effective sample size of one gap, (1 − ρ)/(1 + ρ), as in an AR(1) process."""
        n, r = last - first, self._sums.autocorrelation(first, last)
        rho = np.clip(r + (1 + 3 * r) / n, 0, _MOST_CORRELATION)  # r alone is biased low
        return np.asarray((1 - rho) / (1 + rho))

    def radius_at(
        self, worth: Array | float, first: Array, last: Array, alphas: Array, side: Array
    ) -> Array:
        n = last - first
        t = student_mixture_radius((n - 1) * worth, 1 + n / _SHARPEST, 2 * alphas)
        skew = side * self._sums.skewness(first, last) / np.sqrt(n)
        t = _allow_for_skew(t, skew * self._allows_for_skew)
        radius = t * np.sqrt(self._sums.scatter(first, last) / ((n - 1) * n * worth))
        return np.where((n >= FEWEST) & (radius > 0), radius, np.inf)


def _allow_for_skew(t: Array, skew: Array) -> Array:
    """The least statistic x at which both x and Hall's (1992) transformation of it reach ``t``.

    The transformation is x + a·x²/3 + a²·x³/27 + a/6, or ((1 + a·x/3)³ − 1)/a + a/6, which rises
    with x. ``skew`` is the skewness of the mean, and a is its negative part: a tail of losses
    raises the bar for a gain, and a tail of gains never lowers it.
    """
    a = np.clip(skew, -1, 0)  # only rounding can take it below -1
    root = np.cbrt(1 + a * (t - a / 6))
    return np.maximum(t, (t - a / 6) * (3 / (root**2 + root + 1)))


class _Betting:
    """The proved bound, with the methods of ``_Normal``. It scales the gaps to a range of 1.

    A test's *lead* is the sum of its gaps' excess. Its *errors* are the sum of squared errors in
    predicting each gap by the mean of the earlier gaps and one 0.
    """

    def __init__(self, gaps: Array, reach: float) -> None:
        self._range = 2 * reach
        guesses = (gaps.cumsum() - gaps) / np.arange(1, len(gaps) + 1)
        self._errors = np.append(0, (((gaps - guesses) / self._range) ** 2).cumsum())

    def may_show(self, first: Array, last: Array, excess: Array, alphas: Array) -> Array:
        lead, errors = (last - first) * excess / self._range, self._between(first, last)
        return np.asarray(lead**2 > -2 * errors * np.log(alphas))  # since ψ(λ) ≥ λ²/2

    def strength(self, first: Array, last: Array, excess: Array, alphas: Array) -> Array:
        lead = (last - first) * abs(excess) / self._range
        return np.asarray(_log_e_value(lead, self._between(first, last)) / -np.log(alphas))

    def radius(self, first: Array, last: Array, alphas: Array, side: Array) -> Array:
        lead = _lead_needed(self._between(first, last), alphas)
        return np.asarray(abs(side) * self._range * lead / (last - first))  # alike on both sides

    def _between(self, first: Array, last: Array) -> Array:
        return np.asarray(self._errors[last] - self._errors[first])


def _log_e_value(lead: Array, errors: Array) -> Array:
    """The log e-value: ln of the mean of exp(λ·lead − ψ(λ)·errors) over all bets λ in [0, 1].

    For each λ this is the supermartingale of `urace.bounds.anytime_bernstein`, so their mean is one
    too. The mean is narrower than that function's union over 16 bets.
    """
    total, shape = np.maximum(lead + errors, 1e-9), errors + 1
    log_integral = special.gammaln(shape) + np.log(special.gammainc(shape, total))
    return np.asarray(total - shape * np.log(total) + log_integral)


def _lead_needed(errors: Array, alphas: Array) -> Array:
    """The lead at which the e-value reaches 1/α, by bisection and from above."""
    threshold = -np.log(alphas)
    low, high = np.zeros(len(errors)), 4 * (threshold + 2 + np.log1p(errors)) * np.sqrt(errors + 1)
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        enough = _log_e_value(middle, errors) >= threshold
        low, high = np.where(enough, low, middle), np.where(enough, middle, high)
    return high


@np.errstate(all="ignore")
def _contradicted(sums: _Sums, first: Array, last: Array, margin: float, side: Array) -> Array:
    """Whether the latest gaps of each test speak against the side of the margin that it shows.

    They do if the later half is on the other side, or the last 1, 2, 4, … gaps clearly are, by the
    spread of the gaps before them. Withholding a decision can only lower the chance of error.
    """
    half = (last - first) // 2
    against = side * (sums.mean(last - half, last) - margin) <= 0
    for power in range(int(half.max(initial=0)).bit_length()):
        span = np.minimum(1 << power, half)
        variance = sums.scatter(first, last - span) / (last - span - first - 1)
        error = np.sqrt(np.nan_to_num(variance) / span)
        against |= side * (sums.mean(last - span, last) - margin) < -_CONTRADICTS * error
    return np.asarray(against)
