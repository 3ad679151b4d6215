"""The AUC and its variances, of a sample or of a stream. Nothing here knows of races."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
