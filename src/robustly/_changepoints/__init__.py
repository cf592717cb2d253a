"""Shifts in the level of a series."""
