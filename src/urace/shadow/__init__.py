"""A champion and its challengers on a stream with late labels.

``_race`` is the public class. ``_intake`` stores what arrives, ``_closing`` turns each finished
period into a gap for each challenger, ``_advice`` tests those gaps, and ``_summary`` makes the
result. ``_clock``, ``_missing_labels``, ``_batches`` and ``_classes`` keep a period from closing on
a *slip*: a mistake in what was fed, such as a mistyped year.
"""

from urace.shadow import _page, _view
from urace.shadow._race import ShadowRace
from urace.shadow._result import ShadowResult
from urace.shadow._store import Store, StoreError
