"""Labels on request: which rows of a pool to ask for, and the book of what was asked and told."""
