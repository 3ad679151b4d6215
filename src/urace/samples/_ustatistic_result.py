"""The result of `u_statistic`, and how it is shown."""

from dataclasses import dataclass

from urace.display import Result, View, view, words as say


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


@view.register
def _view(result: UStatistic) -> View:
    places = say.decimals([result.estimate, result.low, result.high])
    estimate, low, high = (
        say.number(x, places) for x in (result.estimate, result.low, result.high)
    )
    columns = {
        "estimate": [estimate],
        f"{say.confidence(result.delta)} interval": [
            say.interval(result.low, result.high, places, limits=result.bounds)
        ],
        "kernel variance": [f"{result.kernel_variance:.4g}"],
        "conditional variance": [f"{result.conditional_variance:.4g}"],
    }
    title = (
        f"U-statistic of order {result.order} on {say.counted(result.rows, 'row')}, "
        f"method {say.quoted(result.method)}"
    )
    if result.vacuous:
        verdict = f"The estimate is {estimate}, but on so few rows the bound says nothing."
    else:
        verdict = (
            f"The estimate is {estimate}; {say.level(result.delta, result.guaranteed)} the "
            f"kernel's mean lies between {low} and {high}, assuming independent rows."
        )
    sampled = f"The sums are over {result.samples or 0:,} random draws; the interval pays for that."
    details = [] if result.samples is None else [sampled]
    if result.kernel == "kendall":
        details.append(
            "This is Kendall's τ-a, in which a tied pair counts 0. SciPy's kendalltau gives τ-b, "
            "which is further from 0 where there are ties."
        )
    return View(title, columns, [], verdict, details)
