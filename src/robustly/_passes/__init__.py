"""Samples too large to copy, which are read in a few passes."""
