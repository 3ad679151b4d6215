"""What the user said about the files to be read."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from urace.metrics import Measure, Metric, resolve_metric
from urace.tables._table import FileError, find_name, folded


@dataclass(frozen=True)
class Request:
    """The command line's flags, by their own names. ``metric`` is None where there is no label."""

    files: str | Sequence[str]
    metric: str | Metric | None = "roc_auc"
    label: str | None = None
    positive: str | None = None
    columns: Sequence[str] = ()
    ignore: Sequence[str] = ()
    lower_is_positive: Sequence[str] = ()
    long: Sequence[str] = ()
    id: str | None = None
    score: str | None = None
    group: str | None = None
    weight: str | None = None
    cost: str | None = None
    bounds: tuple[float, float] | None = (0.0, 1.0)
    drop_missing: bool = False
    sheet: str | None = None
    encoding: str | None = None
    decimal: str | None = None
    separator: str | None = None
    lower_is_better: bool = False

    @property
    def measure(self) -> Measure:
        """The metric, which there must be."""
        assert self.metric is not None
        return resolve_metric(self.metric)

    @property
    def needs(self) -> str:
        """What a candidate must give.

        That is a "score", a "probability", a "prediction" of a class, an "estimate" of a number,
        or the "value" by which it is judged.
        """
        if self.metric is None:
            return "value"
        has_classes = self.measure.binary or self.measure.many_classes
        return self.measure.response if has_classes else "estimate"


def find_all(known: Collection[str], typed: Sequence[str]) -> list[str]:
    """The columns that flags name, as "a,b" or one by one. A name may hold a comma itself."""
    names = []
    for text in typed:
        try:
            names.append(find_name(text, known))
        except FileError:
            names += [find_name(part, known) for part in text.split(",") if part.strip()]
    return list(dict.fromkeys(names))


def matches(known: Collection[str], typed: Sequence[str]) -> list[str]:
    """Those of ``known`` that flags name. Unlike ``find_all``, it passes over other names."""
    wanted = {folded(part) for text in typed for part in [text, *text.split(",")]}
    return [name for name in known if folded(name) in wanted]
