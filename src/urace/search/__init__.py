"""Hyperparameter search: settings race over cross-validation folds.

The schedule of fits knows nothing of scikit-learn: ``_gaps`` is the rule, ``_state`` says which
setting runs which fold next, ``_run`` hands those to workers in time, and ``_record`` makes the
result. ``_base`` sets them to work on an estimator, which ``_workers`` and ``_fitting`` fit.
"""

import lazy_loader

from urace.search import _view

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
