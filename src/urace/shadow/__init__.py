"""A champion and its challengers on a stream with late labels.

``_race`` is the public class. ``_intake`` stores what arrives, ``_closing`` turns each finished
period into one gap a challenger, ``_advice`` tests those gaps, and ``_summary`` makes the result.
``_far_off``, ``_missing_labels`` and ``_class_order`` keep periods from closing on a slip.
"""

from urace.shadow import _view
from urace.shadow._race import ShadowRace
from urace.shadow._result import ShadowResult
from urace.shadow._store import Store
