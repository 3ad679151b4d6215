"""The table and the verdict of a U-statistic."""

from urace.display import View, view, words as say
from urace.samples._ustatistic_result import UStatistic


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
