"""``auc``, ``compare`` and ``rank``: answers from one look at all the rows of a fixed sample."""
