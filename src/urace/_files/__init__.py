"""urace's own saved files: locks, replacement in one step, archives of arrays, and journals."""

from urace._files._archive import read_state, write_state
from urace._files._journal import Entry, JournalFile, parse_line, read_lines
from urace._files._lock import lock_beside
