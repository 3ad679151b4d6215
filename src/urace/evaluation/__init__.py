"""Feeding a race from tables, models and costly scorers."""
