"""Reading tables, and saving and loading races."""
