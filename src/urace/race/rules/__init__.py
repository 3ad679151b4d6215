"""The rules of a race, each owning its schedule and its evidence."""
