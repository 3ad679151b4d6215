"""Frozen result records."""
