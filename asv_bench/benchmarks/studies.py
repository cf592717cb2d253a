"""Workloads for benchmark studies."""

from pkgutil import resolve_name

import numpy as np

import robustly as rb

from . import data
from .workload import Workload


def _suites(order="random"):
    rng, shape = np.random.default_rng(0), (2, 4 if data.SMALL else 200, 20)
    runs = rng.lognormal(0, 0.05, (*shape, 1)) * rng.lognormal(0, 0.1, (*shape, 30))
    return [{f"case {k}": list(processes) for k, processes in enumerate(side)} for side in runs]


def _intervals(suites):
    return [(c.low, c.high) for c in rb.compare_suites(*suites).comparisons.values()]


def _scipy_intervals(suites):
    def ratio(old, new, axis):
        return np.median(new, axis) / np.median(old, axis)

    def interval(name):
        medians = [np.median(suite[name], axis=1) for suite in suites]
        return bootstrap(medians, ratio, method="percentile", rng=0).confidence_interval

    bootstrap = resolve_name("scipy.stats.bootstrap")
    return lambda: list(map(interval, suites[0]))


# fmt: off
STUDIES = {
    "suite of 200 benchmarks, 20 processes of 30": Workload(
        _suites, _intervals, {"SciPy": _scipy_intervals}, 3, 20, 0.1, orders=False),
}
# fmt: on
