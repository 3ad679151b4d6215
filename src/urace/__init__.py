"""Find the best model on as few rows, calls and fits as the evidence allows.

The public names are those of ``__all__`` here, in ``urace.bounds``, in ``urace.online`` and in the
modules of ``urace.integrations``. Everything else may change.

A package with an ``__init__.pyi`` offers the names listed there, and imports each on first use. So
``import urace`` loads neither numba nor scikit-learn.
"""

import lazy_loader as _lazy_loader

from urace import _moved

__getattr__, __dir__, __all__ = _lazy_loader.attach_stub(__name__, __file__)
