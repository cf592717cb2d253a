"""Compiled loops that hand samples to formulas. `shards` has the only ``prange``."""
