"""Workloads where the cost of a call itself shows: short series and small tables."""

from functools import partial
from pkgutil import resolve_name

import numpy as np

import robustly as rb

from . import data
from .peers import NORMAL_MAD, calling, polars
from .workload import Workload

_thousand = partial(data.sample, 1000)


def _bottleneck_scores(x):
    median = resolve_name("bottleneck.median")

    def scores():
        gaps = x - median(x)
        return gaps / (median(np.abs(gaps)) * NORMAL_MAD)

    return scores


def _rolling(method, length, must, goal):
    def ours(x):
        return getattr(rb.rolling(x, 11), method)()

    rivals = {"bottleneck": calling(f"bottleneck.move_{method}", 11)}
    return Workload(partial(data.sample, length), ours, rivals, must, goal, orders=False)


def _texts(keys):
    return np.array([f"host {key}" for key in range(20)], object)[keys].tolist()


def _objects(keys):
    return resolve_name("pandas.Series")(_texts(keys), dtype=object)


def _table(library, rows, held):
    values, keys = data.grouped(rows, 20)
    return resolve_name(f"{library}.DataFrame")({"key": held(keys), "value": values})


def _by_pandas(frame):
    return lambda: frame.groupby("key").median()


def _by_polars(frame):
    return lambda: frame.group_by("key").median()


def _keyed(library, rows, rival, must, goal, held=np.asarray):
    def ours(frame):
        return rb.groupby(frame, by="key").median()

    tolerance = 1e-9 if library == "pandas" else None  # polars gives its groups in any order.
    make = partial(_table, library, rows, held)
    return Workload(make, ours, {library: rival}, must, goal, tolerance, orders=False)


def _one_at_a_time(sketch, values):
    update = sketch.update
    for value in values:
        update(value)


def _kll_updates(values):
    return lambda: _one_at_a_time(resolve_name("datasketches.kll_doubles_sketch")(200), values)


# fmt: off
SMALL_CALLS = {
    "robust_zscores, 1,000": Workload(
        _thousand, rb.robust_zscores, {"bottleneck twice": _bottleneck_scores}, 1.2, 3,
        orders=False),
    "median, polars Series of 1,000": Workload(
        lambda: resolve_name("polars.Series")(_thousand()), rb.median,
        {"polars": polars("median")}, 1, 2, orders=False),
    "rolling median, 1,000, window 11": _rolling("median", 1000, 1.5, 4),
    "rolling mean, 1,000, window 11": _rolling("mean", 1000, 0.4, 1),
    "rolling mean, 30,000, window 11": _rolling("mean", 30_000, 1, 2),
    "column medians, pandas 50x5": Workload(
        lambda: resolve_name("pandas.DataFrame")(data.sample((50, 5)), columns=list("abcde")),
        rb.median, {"pandas": lambda frame: frame.median}, 1.2, 4, orders=False),
    "median by a key, pandas, 500 rows": _keyed("pandas", 500, _by_pandas, 2, 5),
    "median by a key, polars, 500 rows": _keyed("polars", 500, _by_polars, 0.6, 1.5),
    "median by a key, polars, 20,000 rows": _keyed("polars", 20_000, _by_polars, 1.1, 3),
    "median by text, pandas, 500 rows": _keyed("pandas", 500, _by_pandas, 2, 5, _texts),
    "median by objects, pandas, 20,000 rows": _keyed("pandas", 20_000, _by_pandas, 2, 5, _objects),
    "median by text, polars, 500 rows": _keyed("polars", 500, _by_polars, 0.6, 1.5, _texts),
    "sketch, 10,000 single updates": Workload(
        lambda: data.sample(10_000).tolist(),
        lambda values: _one_at_a_time(rb.QuantileSketch(rng=0), values),
        {"DataSketches": _kll_updates}, 0.6, 1, None, orders=False),
}
# fmt: on
