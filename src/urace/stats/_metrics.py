"""Pickles of urace 0.1 look for these names here."""

from urace.metrics._metric import Metric, _ClippedLogLoss

__all__ = ["Metric", "_ClippedLogLoss"]
