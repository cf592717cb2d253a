"""Exponentially weighted windows, and the seasons of a series."""
