"""Blocks of windows, and the methods that slide along a block."""
