"""Hyperparameter search: settings race over cross-validation folds."""

import lazy_loader

from urace.search import _view

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
