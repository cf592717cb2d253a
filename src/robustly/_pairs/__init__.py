"""Ranks, and statistics of two variables: their declarations, plans and kernels."""
