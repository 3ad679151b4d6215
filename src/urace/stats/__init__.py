"""AUC, U-statistics and intervals, as functions that know nothing of races."""
