"""The asv suite. `workloads` is the table that it shares with ``ratios.py``."""
