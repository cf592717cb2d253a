"""Repeats a random event."""

import numpy as np
from benchmarks.data import SMALL


def share(event, trials):
    """In percent. Each trial has its own seed."""
    trials = 2 if SMALL else trials
    return 100 * np.mean([event(np.random.default_rng(seed)) for seed in range(trials)], axis=0)
