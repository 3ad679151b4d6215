"""A running bound on the mean risk of an online learner's hypotheses."""

import math
from typing import Any, Self

import numpy as np

from urace import bounds as inequalities
from urace._validation import as_reals, check_aligned, check_bounds, check_choice, check_delta
from urace.bounds import anytime_radius

_PAPER_FORMS = ("printed", "corrected")
_METHODS = ("proved", "cesa_bianchi_gentile", *_PAPER_FORMS)


class RiskMonitor:
    """An upper bound on the mean risk of any online learner's hypotheses, in O(1) a loss.

    Score each row, give its loss to `update`, and only then learn from it. If the rows are
    independent draws from one distribution, then with probability at least 1 − δ, **at all n at
    once**, `upper` is at least

        (R(h_0) + … + R(h_(n−1))) / n,

    which is (19) of the 2013 paper. That is the risk of a hypothesis picked at random from those
    so far and, for a convex loss, at least that of their average. It is not the latest one's risk.
    On any other stream, the default bounds the mean of each loss's expectation given the past.

    Parameters
    ----------
    delta : float
        δ, the chance that the bound fails.
    method : {"proved", "cesa_bianchi_gentile", "corrected", "printed"}
        "proved" is `urace.bounds.anytime_bernstein`. "cesa_bianchi_gentile" is (21), for one n
        fixed beforehand. "printed" and "corrected" are the forms of (24), which are **not
        proved**: both can fail more often than δ.
    bounds : (float, float)
        The range of the loss, known beforehand.

    Attributes
    ----------
    n : int
        The number of losses so far.

    Examples
    --------
    >>> monitor = RiskMonitor().update(np.random.default_rng(0).random(10_000) < 0.1)
    >>> 0.1 < monitor.update(0.0).upper < 0.12
    True
    """

    def __init__(
        self, *, delta: float = 0.05, method: str = "proved", bounds: tuple[float, float] = (0, 1)
    ) -> None:
        self.delta = check_delta(delta)
        self.method = check_choice("method", method, _METHODS)
        self.bounds = check_bounds(bounds)
        self.n = 0
        # All three are of the losses rescaled to [0, 1]. `_squares` sums the squared errors of
        # `_guess`, or for the paper's forms the terms of (22).
        self._total = self._squares = self._last = 0.0

    def update(self, loss: Any, previous_loss: Any = None) -> Self:
        """Take one loss, or an array of them in order. A refused update changes nothing.

        Parameters
        ----------
        loss : float or array_like
            The present hypothesis's loss on a row that it has not learned from.
        previous_loss : float or array_like, optional
            The loss of the hypothesis before it, on the same row, for (22). Only the paper's
            forms read it, and not on the stream's first row.
        """
        if type(loss) not in (float, int, bool, np.float64) or self.method in _PAPER_FORMS:
            return self._update_many(loss, previous_loss)
        least, most = self.bounds
        if not least <= loss <= most:
            raise self._outside("loss", loss)
        unit = (float(loss) - least) / (most - least)
        error = unit - _guess(self._total, self.n)
        self._squares += error * error
        self._total += unit
        self.n += 1
        return self

    @property
    def mean(self) -> float:
        """The mean loss so far, R̂ of (20); NaN before the first."""
        least, most = self.bounds
        return least + (most - least) * self._total / self.n if self.n else math.nan

    @property
    def upper(self) -> float:
        """The bound on the mean risk, cut to the top of the range."""
        least, most = self.bounds
        return min(self.mean + (most - least) * self._radius(), most) if self.n else most

    @property
    def vacuous(self) -> bool:
        """Whether the bound says nothing yet."""
        return self.upper == self.bounds[1]

    @property
    def guaranteed(self) -> bool:
        """Whether the method is a theorem. The two forms of (24) are not."""
        return self.method not in _PAPER_FORMS

    def __repr__(self) -> str:
        claim = "no bound yet" if self.vacuous else f"mean risk ≤ {self.upper:.4g}"
        status = self.method if self.guaranteed else f"{self.method}, not proved"
        return f"<RiskMonitor: {claim} after {self.n:,} losses (δ = {self.delta:g}, {status})>"

    def _radius(self) -> float:
        n, delta = self.n, self.delta
        if self.method == "proved":
            return float(anytime_radius(self._squares, n, delta))
        if self.method == "cesa_bianchi_gentile":
            return float(inequalities.cesa_bianchi_gentile(self._total / n, n, delta=delta))
        variance = self._squares / (2 * max(n - 1, 1))
        return float(inequalities.online_bernstein(variance, n, form=self.method, delta=delta))

    def _update_many(self, loss: Any, previous_loss: Any) -> Self:
        unit = self._rescaled("loss", loss)
        if not len(unit):
            return self
        # Sums run in order from the present totals, so that batching changes no digit.
        totals = np.cumsum(np.append(self._total, unit))
        if self.method in _PAPER_FORMS:
            errors = self._paper_errors(loss, unit, previous_loss)
        else:
            errors = unit - _guess(totals[:-1], self.n + np.arange(len(unit)))
        self._squares = float(np.cumsum(np.append(self._squares, errors * errors))[-1])
        self._total, self._last = float(totals[-1]), float(unit[-1])
        self.n += len(unit)
        return self

    def _paper_errors(self, loss: Any, unit: np.ndarray, previous_loss: Any) -> np.ndarray:
        first = 0 if self.n else 1  # the stream's first row has no hypothesis before it
        if len(unit) == first:
            return np.zeros(0)
        if previous_loss is None:
            raise ValueError(
                f"method={self.method!r} needs update(loss, previous_loss), where previous_loss "
                "is the loss of the hypothesis before, on the same row."
            )
        check_aligned({"losses": loss, "previous losses": previous_loss})
        previous = np.atleast_1d(previous_loss)[first:]
        return np.append(self._last, unit[:-1])[first:] - self._rescaled("previous_loss", previous)

    def _rescaled(self, name: str, losses: Any) -> np.ndarray:
        least, most = self.bounds
        values = as_reals(losses, f"values of {name}")
        outside = (values < least) | (values > most)
        if outside.any():
            raise self._outside(name, values[outside][0])
        return (values - least) / (most - least)

    def _outside(self, name: str, value: Any) -> ValueError:
        return ValueError(
            f"{name} must be a number within bounds={self.bounds}; got {value}. "
            "State the loss's whole range, or cut the loss to it."
        )


def _guess(total: Any, n: Any) -> Any:
    """The prediction of the next loss: the running mean, started at one half."""
    return (total + 0.5) / (n + 1)
