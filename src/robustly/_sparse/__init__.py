"""Samples of a sparse array: what is stored, and a count of zeros."""
