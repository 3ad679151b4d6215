"""Compiled code: arrays in, arrays out, no validation. Only this package imports numba."""
