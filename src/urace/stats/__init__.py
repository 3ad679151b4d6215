"""AUC, U-statistics and intervals, as functions that know nothing of races."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
