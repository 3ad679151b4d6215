"""urace's own saved files: locks, replacement in one step, and archives of arrays."""

from urace._files._archive import read_state, write_state
from urace._files._lock import lock_beside, replacing
