"""Where a race's rows come from: columns, models or paid calls; and the order of reading."""
