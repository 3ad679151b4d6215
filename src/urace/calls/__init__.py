"""``race_items``: paid calls, within limits, tried again, journalled, and never made twice."""

from urace.calls._race_items import race_items, race_items_async
from urace.calls._scorer import Scored, Scorer
