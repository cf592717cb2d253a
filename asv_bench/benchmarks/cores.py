"""Large calls that must gain from more threads, and how much of their time threads cannot share."""

import statistics
import time
from functools import partial
from unittest import mock

import numpy as np

import robustly as rb
from robustly._core.drivers import shards
from robustly._jit import threads
from robustly._passes import compiled

from . import data, measure
from .workload import Workload

SIZE = 4_000_000
MANY_CORES = 16
_PERCENTILES = np.linspace(0, 1, 101)
_values = partial(data.sample, SIZE)


class _Stopwatch:
    """Stands in for the pool: it runs shards on one thread, and notes how long they take."""

    def __init__(self):
        self.launches = []  # The ticks of each, and how many threads it could keep busy.
        self.seconds = self.ticks = 0.0

    def __call__(self, work, workers, even, *args):
        start = time.perf_counter()
        status, _, ticks = work(0, *args)
        self.launches.append((ticks, workers))
        if args:  # Only a single launch, with no steering, and so it tells the length of a tick.
            self.seconds += time.perf_counter() - start
            self.ticks += ticks
        return status


def _watched(call):
    """With its work divided as for many cores."""
    watch = _Stopwatch()
    with (
        mock.patch.object(shards, "in_pool", watch),
        mock.patch.object(compiled, "in_pool", watch),
        mock.patch.object(threads, "most", lambda: MANY_CORES),
        mock.patch.object(threads, "ledger", threads.Ledger()),
        threads.limited(MANY_CORES),
    ):
        return measure.seconds(call), watch


def _tick_seconds():
    x = np.random.default_rng(0).random(1 << 18)
    rb.qn(x)
    _, watch = _watched(partial(rb.qn, x))
    return watch.seconds / watch.ticks


def serial_share(call):
    """The share of its time that is outside shards which threads would share, and the speed-up
    that this and the number of shards allow on many cores, if memory keeps up.
    """
    tick, found = _tick_seconds(), []
    for _ in range(measure.ROUNDS):
        total, watch = _watched(call)
        shared = [(ticks * tick, workers) for ticks, workers in watch.launches if workers > 1]
        serial = total - sum(seconds for seconds, _ in shared)
        found.append((serial / total, total / (serial + sum(s / count for s, count in shared))))
        if total > measure.LONG_SECONDS:
            break
    return map(statistics.median, zip(*found, strict=True))


def _gaining(make, ours, orders=True):
    one = {"one thread": lambda x: measure.OnOneThread(ours, x)}
    return Workload(make, ours, one, 1.4, 1.9, orders=orders, race=on_two_threads)


def on_two_threads(calls):
    with rb.threads(2):
        return measure.race(calls, min(measure.ROUNDS, 3))


def _weighted(order="random"):
    x = _values(order)
    return x, np.random.default_rng(5).random(len(x))


def _points():
    design, y = data.regression(SIZE, 1)
    return design[:, 0], y


def _fitted(pair):
    return rb.regress(*pair, rng=0).coef


CORES = {
    f"two threads over one: {name}": workload
    for name, workload in {
        "qn": _gaining(_values, rb.qn),
        "hodges_lehmann": _gaining(_values, rb.hodges_lehmann),
        "sigma_clip": _gaining(_values, lambda x: rb.sigma_clip(x).mean),
        "biweight_scale": _gaining(_values, rb.biweight_scale),
        "theil_sen": _gaining(_points, lambda pair: rb.theil_sen(*pair), False),
        "101 weighted quantiles": _gaining(
            _weighted, lambda pair: rb.quantile(pair[0], _PERCENTILES, weights=pair[1])
        ),
        "RelativeSketch": _gaining(_values, lambda x: rb.RelativeSketch().update_many(x).median),
        "MM regression, 4e5x10": _gaining(partial(data.regression, SIZE // 10, 10), _fitted, False),
        "MM regression, 4e6x1": _gaining(partial(data.regression, SIZE, 1), _fitted, False),
    }.items()
}


def _stack():
    return data.stack(400)


def _grouped():
    return data.grouped(SIZE, 1000)


# The other large calls, as what makes their input and what is called on it.
OTHERS = {
    **{
        function.__name__: (_values, function)
        for function in (rb.median, rb.mad, rb.trimmed_mean, rb.huber_location, rb.var, rb.sn)
    },
    "robust_zscores": (_values, rb.robust_zscores),
    "101 quantiles": (_values, partial(rb.quantile, q=_PERCENTILES)),
    "weighted median": (_weighted, lambda pair: rb.median(pair[0], weights=pair[1])),
    "stack median": (_stack, partial(rb.median, axis=0)),
    "stack sigma_clip": (_stack, partial(rb.sigma_clip, axis=0)),
    "group median": (_grouped, lambda pair: rb.groupby(*pair).median()),
    "rolling median, window 101": (_values, lambda x: rb.rolling(x, 101).median()),
    "rolling median, window 10,001": (_values, lambda x: rb.rolling(x, 10_001).median()),
    "median filter, 5x5": (partial(data.sample, (2000, 2000)), partial(rb.median_filter, size=5)),
    "QuantileSketch": (_values, lambda x: rb.QuantileSketch(rng=0).update_many(x)),
    "Huber regression, 4e5x10": (
        partial(data.regression, SIZE // 10, 10),
        lambda pair: rb.regress(*pair, method="huber"),
    ),
    "MCD, 4e5x10": (partial(data.cloud, SIZE // 10, 10), partial(rb.mcd, rng=0)),
}
