"""The record of a U-statistic."""

from dataclasses import dataclass

from urace.display import Result


@dataclass(frozen=True, repr=False)
class UStatistic(Result):
    """The ``estimate`` of a kernel's mean, and an interval that holds with probability 1 - δ.

    The interval is ``vacuous`` if it is the whole of ``bounds``. ``kernel_variance`` is Σ̂² of (10)
    and ``conditional_variance`` is σ̂² of (11), both in the kernel's own units. ``samples`` is None
    where the sums are exact; otherwise all three figures are means over that many random draws.
    ``kernel`` is the name of a built-in kernel, and None for a function.
    """

    estimate: float
    low: float
    high: float
    vacuous: bool
    kernel_variance: float
    conditional_variance: float
    method: str
    guaranteed: bool
    delta: float
    order: int
    bounds: tuple[float, float]
    rows: int
    samples: int | None
    kernel: str | None = None
