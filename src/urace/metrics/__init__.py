"""What candidates are judged by: one ``Measure`` for each metric, and one file for each family."""

from urace.metrics._batch import Batch
from urace.metrics._blocks import AUCBlock, Bets, Block, MeanBlock
from urace.metrics._choice import resolve_metric
from urace.metrics._groups import MeanOverGroups
from urace.metrics._means import Mean
from urace.metrics._metric import Metric
from urace.metrics._protocol import Measure, is_proved, weighing

__all__ = [
    "AUCBlock",
    "Batch",
    "Bets",
    "Block",
    "Mean",
    "MeanBlock",
    "MeanOverGroups",
    "Measure",
    "Metric",
    "is_proved",
    "resolve_metric",
    "weighing",
]
