"""The range that a column's numbers must keep to."""

import math
import shlex

import polars as pl

from urace.metrics import is_outside
from urace.tables._request import Request
from urace.tables._table import Table, first


def check_range(table: Table, name: str, request: Request) -> None:
    """Refuse a candidate's first number that the metric cannot take."""
    if request.needs == "score":
        return
    if request.needs == "estimate" or (request.metric is None and request.bounds is None):
        return refuse_outside(table, name, -math.inf, math.inf, "Mend it.")
    low, high = request.bounds if request.metric is None and request.bounds else (0, 1)
    advice = "Give the range of the values with --bounds LOW,HIGH (or --bounds none)"
    if request.metric is not None:
        advice = f"Metric {request.measure.name} needs probabilities: mend it"
    advice += ", or leave the column out with --ignore."
    if name in table.like_weights:
        advice = f"If these are the rows' weights, give --weight {shlex.quote(name)}."
    refuse_outside(table, name, low, high, advice)


def refuse_outside(table: Table, name: str, low: float, high: float, advice: str) -> None:
    """Refuse a column's first number that is infinite, or out of range by more than rounding."""
    column = table.columns[name].cast(pl.Float64)
    outside = (is_outside(column, (low, high)) | ~column.is_finite()).fill_null(False)
    if outside.any():
        value = column[first(outside)]
        problem = "not finite" if low <= value <= high else f"outside {low:g} to {high:g}"
        raise table.error(first(outside), name, f"{value:g} is {problem}. {advice}")
