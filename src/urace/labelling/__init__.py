"""``LabelRace``: which rows of a pool to have labelled, and what the labels show."""

from urace.labelling import _view
from urace.labelling._backup import keep_if_lost
from urace.labelling._predictions import check_predictions, served
from urace.labelling._race import LabelRace, restore
from urace.labelling._result import LabelResult
