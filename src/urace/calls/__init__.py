"""Paid calls: within limits, tried again, journalled, and never made twice."""
