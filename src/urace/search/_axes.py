"""A space's parameters as Optuna's distributions, so that its samplers can propose settings."""

from typing import Any, NamedTuple

import numpy as np
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from urace.search._values import identity, is_number

QUANTILES = 1024  # stand for a distribution that Optuna lacks


class Axis(NamedTuple):
    """One parameter. Where there are ``values``, the distribution is over their positions."""

    distribution: Any
    values: list[Any] | None = None

    @classmethod
    def of(cls, name: str, given: Any) -> "Axis":
        """From a list, or a distribution of SciPy or Optuna."""
        if isinstance(given, BaseDistribution):
            return cls(given)
        if isinstance(given, list):
            if len(given) > 2 and all(map(is_number, given)):
                return cls(IntDistribution(0, len(given) - 1), sorted(given))
            return cls(CategoricalDistribution(range(len(given))), given)
        kind = getattr(getattr(given, "dist", None), "name", None)
        if kind in ("uniform", "loguniform", "reciprocal", "randint"):
            low, high = given.support()
            if kind == "randint":
                return cls(IntDistribution(int(low), int(high)))
            is_shifted = len(given.args) > 2 or "loc" in given.kwds
            if np.isfinite(high - low) and (kind == "uniform" or not is_shifted):
                return cls(FloatDistribution(float(low), float(high), log=kind != "uniform"))
        random = np.random.RandomState(0)
        drawn = [given.rvs(random_state=random) for _ in range(QUANTILES)]
        if not all(map(is_number, drawn)):
            raise TypeError(
                f"A sampler needs the distribution for {name!r} to draw numbers, and it drew "
                f"{drawn[0]!r}. Give a list of values instead."
            )
        return cls.of(name, drawn)

    @property
    def size(self) -> float:
        """How many values there are."""
        if self.values is not None:
            return len({*map(identity, self.values)})
        low, high, step = self.distribution.low, self.distribution.high, self.distribution.step
        return 1 if low == high else np.inf if step is None else round((high - low) / step) + 1

    def suggest(self, trial: Any, name: str) -> None:
        """Have the trial's sampler choose this parameter."""
        own = self.distribution
        if isinstance(own, CategoricalDistribution):
            trial.suggest_categorical(name, own.choices)
        else:
            suggest = trial.suggest_int if isinstance(own, IntDistribution) else trial.suggest_float
            suggest(name, own.low, own.high, step=own.step, log=own.log)

    def value_at(self, place: Any) -> Any:
        """The parameter's value, given the sampler's."""
        return place if self.values is None else self.values[place]

    def place_of(self, value: Any) -> Any:
        """The sampler's value, given the parameter's; None if the axis lacks it."""
        if self.values is None:
            own = self.distribution
            if not (is_number(value) and own.low <= value <= own.high):
                return None
            steps = (value - own.low) / own.step if own.step else 0
            return value if abs(steps - round(steps)) < 1e-8 else None
        same = (at for at, each in enumerate(self.values) if identity(each) == identity(value))
        equal = (at for at, each in enumerate(self.values) if is_number(each) and each == value)
        return next(same, next(equal, None) if is_number(value) else None)
