"""Where a race's rows come from: columns or models; and the order of reading."""
