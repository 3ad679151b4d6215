"""Hyperparameter search: settings race over cross-validation folds.

The schedule of fits knows nothing of scikit-learn. ``_gaps`` is the rule. For settings that are all
known at the start, ``_state`` says which runs which fold next, and ``_run`` hands those to workers.
For settings that are proposed as it goes, ``_challenge`` and ``_proposal_run`` do. ``_record``
makes the result. ``_plan`` and ``_base`` set them to work on an estimator, which ``_workers`` and
``_fitting`` fit, and ``_tune`` on a function.
"""

import lazy_loader

from urace.search import _view

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
