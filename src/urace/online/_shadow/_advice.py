"""From each period's gap to a decision. docs/shadow.md states the claim and its conditions.

A *gap* is a challenger's advantage over the champion in one period. A *test* looks at the gaps
from its first period up to now, and their mean is the *gain*. Tests start again and again, each
with its own share of δ, so that a challenger that improves late is still found.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from urace.bounds._student import student_mixture_radius

RESTART = 10  # periods from the start of one test to the next
FEWEST = 5  # periods in a test, under rule "normal"
_SHARPEST = 10.0  # n₀ of Student's mixture. A smaller one trusts the first few skewed gaps too much
_MOST_CORRELATION = 0.95
_CONTRADICTS = 2.0  # standard errors by which the latest periods must fall short
_BISECTIONS = 50


class Schedule(NamedTuple):
    """The first period of each test, and at [challenger, test] its share of δ."""

    starts: np.ndarray
    shares: np.ndarray


class Advice(NamedTuple):
    """After each of some periods: the decision, and the test that it rests on.

    ``side`` is 1 for promote, -1 for behind and 0 for hold. ``stale`` marks a hold where a test
    shows a gain that the latest periods contradict. ``first`` is the position of the test's first
    gap, ``periods`` its number of gaps, and ``radius`` the half-width of the gain's interval.
    """

    side: np.ndarray
    stale: np.ndarray
    first: np.ndarray
    periods: np.ndarray
    gain: np.ndarray
    radius: np.ndarray


def schedule(present: np.ndarray) -> Schedule:
    """The tests, from a mask of which challengers were scored in which periods.

    One starts every ``RESTART`` periods, and when a challenger first appears. The k-th has the
    share 6/((2k + 3)(2k + 5)), split among the challengers present at its start. So the shares
    sum to at most 1 however many join later.
    """
    joins, starts = set(present.argmax(axis=1)[present.any(axis=1)].tolist()), [0]
    for period in range(1, present.shape[1]):
        if period in joins or period == starts[-1] + RESTART:
            starts.append(period)
    members, k = present[:, starts], np.arange(len(starts))
    return Schedule(
        np.array(starts), members / members.sum(axis=0) * 6 / ((2 * k + 3) * (2 * k + 5))
    )


def advise(
    gaps: np.ndarray,
    starts: np.ndarray,
    alphas: np.ndarray,
    ends: np.ndarray,
    margin: float,
    reach: float | None,
) -> Advice:
    """The advice after ``gaps[:end]``, for each of ``ends``.

    Test j takes the gaps from ``starts[j]`` on, and errs on each side with chance ``alphas[j]``.
    ``reach`` is the largest possible gap, for rule "betting"; None means rule "normal".
    """
    sums = _Sums(gaps)
    first, last = np.broadcast_arrays(np.minimum(starts, ends[:, None]), ends[:, None])
    count, gain = last - first, sums.mean(first, last)
    with np.errstate(all="ignore"):
        if reach is None:
            radii = _normal_radius(sums, first, last, alphas)
            strength = abs(gain - margin) / radii
        else:
            errors = _squared_errors(gaps, reach)
            errors = errors[last] - errors[first]
            lead = count * abs(gain - margin) / (2 * reach)
            strength = _log_wealth(lead, errors) / -np.log(alphas)
    shown = strength > 1
    side = np.where(shown, np.sign(gain - margin), 0).astype(int)
    fresh = shown.copy()
    fresh[shown] = ~_contradicted(sums, first[shown], last[shown], margin, side[shown])

    # Where tests disagree, the one that started last decides the side.
    rows, numbers = np.arange(len(ends)), np.arange(len(starts))
    decided = (side * fresh)[rows, (numbers * fresh).argmax(axis=1)]
    stale = (decided == 0) & (side == 1).any(axis=1)
    wanted = (decided + stale)[:, None]
    eligible = shown & (side == wanted) & (fresh | stale[:, None])
    best = rows, np.where(eligible, strength, 0).argmax(axis=1)  # the first test, if none is
    if reach is None:
        radius = radii[best]
    else:
        lead = _lead_needed(errors[best], alphas[best[1]])
        with np.errstate(divide="ignore"):
            radius = 2 * reach * lead / count[best]
    return Advice(decided, stale, first[best], count[best], gain[best], radius)


def autocorrelation(gaps: np.ndarray) -> float:
    """The correlation between each gap and the next; NaN if they do not vary."""
    return float(_Sums(gaps).autocorrelation(np.array(0), np.array(len(gaps))))


class _Sums:
    """Running sums, from which any stretch ``gaps[first:last]`` gets its moments in O(1)."""

    def __init__(self, gaps: np.ndarray) -> None:
        self._origin = gaps[0]  # so that a steady gap loses no digits
        centred = gaps - self._origin
        self._gaps = np.append(centred, 0.0)
        terms = centred, centred**2, centred * self._gaps[1:]
        self._totals, self._squares, self._products = (np.append(0, t.cumsum()) for t in terms)

    def mean(self, first: np.ndarray, last: np.ndarray) -> np.ndarray:
        return np.asarray(self._origin + self._centre(first, last))

    def scatter(self, first: np.ndarray, last: np.ndarray) -> np.ndarray:
        """The sum of squared deviations; NaN where it is no more than rounding."""
        centre = self._centre(first, last)
        scatter = self._squares[last] - self._squares[first] - (last - first) * centre**2
        noise = 1e-13 * self._squares[last] + (1e-12 * (self._origin + centre)) ** 2
        return np.where(scatter > noise, scatter, np.nan)

    def autocorrelation(self, first: np.ndarray, last: np.ndarray) -> np.ndarray:
        centre, ends = self._centre(first, last), self._gaps[first] + self._gaps[last - 1]
        products = self._products[last - 1] - self._products[first]
        cross = products + centre * ends - (last - first + 1) * centre**2
        return np.asarray(cross / self.scatter(first, last))

    @np.errstate(invalid="ignore")
    def _centre(self, first: np.ndarray, last: np.ndarray) -> np.ndarray:
        return np.asarray((self._totals[last] - self._totals[first]) / (last - first))


def _normal_radius(
    sums: _Sums, first: np.ndarray, last: np.ndarray, alphas: np.ndarray
) -> np.ndarray:
    """Student's mixture, with the gaps counted for less the more each follows the one before."""
    n, r = last - first, sums.autocorrelation(first, last)
    rho = np.clip(r + (1 + 3 * r) / n, 0, _MOST_CORRELATION)  # r alone is biased low
    worth = (1 - rho) / (1 + rho)
    t = student_mixture_radius((n - 1) * worth, 1 + n / _SHARPEST, 2 * alphas)
    radius = t * np.sqrt(sums.scatter(first, last) / ((n - 1) * n * worth))
    return np.where((n >= FEWEST) & (radius > 0), radius, np.inf)


def _squared_errors(gaps: np.ndarray, reach: float) -> np.ndarray:
    """Running sums of each gap's squared distance from the mean before it, on a range of 1."""
    guesses = (gaps.cumsum() - gaps) / np.arange(1, len(gaps) + 1)
    return np.append(0, (((gaps - guesses) / (2 * reach)) ** 2).cumsum())


def _log_wealth(lead: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """ln of the mean of exp(λ·lead − ψ(λ)·errors) over all bets λ from 0 to 1.

    For each λ this is the supermartingale of `urace.bounds.anytime_bernstein`, so their mean is one
    too. The mean is narrower than that function's union over 16 bets.
    """
    total, shape = np.maximum(lead + errors, 1e-9), errors + 1
    log_integral = special.gammaln(shape) + np.log(special.gammainc(shape, total))
    return np.asarray(total - shape * np.log(total) + log_integral)


def _lead_needed(errors: np.ndarray, alphas: np.ndarray) -> np.ndarray:
    """The lead at which the wealth reaches 1/α, by bisection and from above."""
    price = -np.log(alphas)
    low, high = np.zeros(len(errors)), 4 * (price + 2 + np.log1p(errors)) * np.sqrt(errors + 1)
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        enough = _log_wealth(middle, errors) >= price
        low, high = np.where(enough, low, middle), np.where(enough, middle, high)
    return high


@np.errstate(all="ignore")
def _contradicted(
    sums: _Sums, first: np.ndarray, last: np.ndarray, margin: float, side: np.ndarray
) -> np.ndarray:
    """Whether the latest gaps of each test speak against the side of the margin that it shows.

    They do if the later half is on the other side, or the last 1, 2, 4, … gaps clearly are, by the
    spread of the gaps before them. Holding back costs no δ.
    """
    half = (last - first) // 2
    against = side * (sums.mean(last - half, last) - margin) <= 0
    for power in range(int(half.max(initial=0)).bit_length()):
        span = np.minimum(1 << power, half)
        variance = sums.scatter(first, last - span) / (last - span - first - 1)
        error = np.sqrt(np.nan_to_num(variance) / span)
        against |= side * (sums.mean(last - span, last) - margin) < -_CONTRADICTS * error
    return np.asarray(against)
