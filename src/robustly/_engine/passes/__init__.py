"""Exact statistics of large data, from a few read-only passes."""
