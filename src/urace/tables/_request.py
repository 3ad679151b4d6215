"""What the user said about the files to be read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

from urace.metrics import Measure, Metric, resolve_metric
from urace.tables import arguments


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
    classes: Sequence[str] = ()
    exact_labels: bool = False
    lower_is_better: bool = False

    @classmethod
    def of(cls, flags: Mapping[str, Any]) -> "Request":
        """The request in flags as the user typed them. Those of other names are passed over."""
        given = {field.name: flags[field.name] for field in fields(cls) if field.name in flags}
        for name in ("metric", "encoding", "separator", "decimal"):
            if given.get(name) is not None:
                given[name] = getattr(arguments, name)(given[name])
        return cls(**given)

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

    @property
    def has_classes(self) -> bool:
        """Whether there is a label, and it holds classes."""
        return self.needs not in ("value", "estimate")

    @property
    def has_two_classes(self) -> bool:
        """Whether the label can be told by its two values."""
        return self.needs in ("score", "probability") or self.positive is not None
