"""urace's own saved files: races and journals."""
