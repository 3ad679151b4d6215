"""Users' files: from their bytes to a table, and from a table to labels and candidates."""
