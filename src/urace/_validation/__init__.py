"""Input is checked once, here, at the edge."""

from urace._validation.arrays import as_numbers, as_reals, as_scores
from urace._validation.errors import DependenceWarning, ScorerError, require, warn
from urace._validation.labels import (
    NO_CLASSES,
    Classes,
    as_labels,
    as_targets,
    check_classes,
    declared,
    require_both_classes,
)
from urace._validation.settings import (
    check_bounds,
    check_choice,
    check_count,
    check_delta,
    check_margin,
    check_number,
)
from urace._validation.tables import (
    as_weights,
    by_candidate,
    check_aligned,
    check_names,
    group_codes,
    named_candidates,
)
