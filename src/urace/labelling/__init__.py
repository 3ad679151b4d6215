"""``LabelRace``: which rows of a pool to have labelled, and what the labels show."""

from urace.labelling import _view
from urace.labelling._predictions import check_metric, check_predictions
from urace.labelling._race import LabelRace, restore
from urace.labelling._result import LabelResult
from urace.labelling._saved import keep_if_lost
