"""Resampling: the bootstrap, and comparisons of timings."""
