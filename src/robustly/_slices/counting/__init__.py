"""Integers of 8 or 16 bits, whose ranks are found by counting, where they lie."""
