"""How often clean data raises an alarm."""

import numpy as np
from benchmarks.data import SMALL
from benchmarks.report import header, row

import robustly as rb


def report():
    """The share of clean normal data that is flagged, over the share that was asked for."""
    rates, values = (0.05, 0.005, 2e-4, 1e-5), 10_000 if SMALL else 30_000_000
    header("Values", *[f"{where}, {rate:g}" for where in ("Sample", "Past") for rate in rates])
    for size in (5, 6, 7, 10, 11, 23, 24, 60, 301):
        x = np.random.default_rng([1, size]).standard_normal(values // size * size)
        scopes = rb.blocks(x, size), rb.rolling(x, size, closed="left")
        row(size, *[s.outliers(false_alarm_rate=r).mask.mean() / r for s in scopes for r in rates])
