"""``run_race``, ``Race`` and the one controller, with its goals, rules and sources of rows."""

import lazy_loader

from urace.race import _view

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
