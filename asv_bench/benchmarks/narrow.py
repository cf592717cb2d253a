"""Workloads on data that is not float64, or that has weights or a mask."""

from functools import partial
from pkgutil import resolve_name

import numpy as np

import robustly as rb

from . import data
from .images import filter_rivals, image
from .peers import calling, polars
from .workload import Workload


def _held(shape, dtype, order="random"):
    """Integers have about a thousand levels in a standard deviation, and bytes about sixteen."""
    x = data.sample(shape, order)
    if np.dtype(dtype).kind == "f":
        return x.astype(dtype)
    limits = np.iinfo(dtype)
    middle, spread = (limits.min + limits.max) // 2, min(limits.max / 16, 1000)
    return np.clip(middle + spread * x, limits.min, limits.max).astype(dtype)


def _mean(dtype, must, goal):
    make = partial(_held, 1_000_000, dtype)
    return Workload(make, rb.mean, {"polars": polars("mean")}, must, goal, 1e-6)


def _widened_median(x):
    return partial(rb.median, data.sample(x.shape))


def _median(dtype, must, goal):
    rivals = {"itself on float64": _widened_median}
    return Workload(partial(_held, 1_000_000, dtype), rb.median, rivals, must, goal, None)


def _sorted_rows(x):
    middle = [(x.shape[1] - 1) // 2, x.shape[1] // 2]
    return lambda: np.sort(x)[:, middle].mean(1)


def _weighted_table(axis, order="random"):
    x = data.sample((1000, 1000), order)
    return x, np.random.default_rng(5).random(x.shape[axis])


def _weighted_mean(axis):
    def call(function, pair):
        return function(pair[0], axis=axis, weights=pair[1])

    rivals = {"np.average": lambda pair: partial(call, np.average, pair)}
    return Workload(partial(_weighted_table, axis), partial(call, rb.mean), rivals, 1.2, 3)


def _masked(order="random"):
    x = data.sample(1_000_000, order)
    return np.ma.array(x, mask=np.random.default_rng(2).random(x.shape) < 0.02)


def _nanmean(x):
    return partial(resolve_name("bottleneck.nanmean"), x.astype(float).filled(np.nan))


def _filter(side, dtype, must, goal):
    ours = partial(rb.median_filter, size=side, mode="nearest")
    make = partial(image, (1024, 1024), dtype=dtype)
    return Workload(make, ours, filter_rivals(side, dtype), must, goal, orders=False)


def _box(method, peer, side, must, goal):
    def ours(x):
        return getattr(rb.neighborhood(x, side, mode="reflect"), method)()

    rivals = {"scipy.ndimage": calling(f"scipy.ndimage.{peer}_filter", side)}
    return Workload(partial(image, (1024, 1024)), ours, rivals, must, goal, 1e-5)


def _rolling_median(dtype):
    def ours(x):
        return rb.rolling(x, 101).median()

    rivals = {"itself on float64": lambda x: partial(ours, x.astype(float))}
    return Workload(partial(_held, 1_000_000, dtype), ours, rivals, 1.2, 3, 1e-6)


# fmt: off
NARROW = {
    "mean, uint16": _mean(np.uint16, 1.2, 3),
    "mean, int32": _mean(np.int32, 1, 2),
    "mean, float32": _mean(np.float32, 1, 2),
    "median, uint8": _median(np.uint8, 1.5, 4),
    "median, uint16": _median(np.uint16, 1.5, 4),
    "median, float32": _median(np.float32, 1.4, 2),
    "stack mean, uint16 15x1024x1024": Workload(
        partial(_held, (15, 1024, 1024), np.uint16), partial(rb.mean, axis=0),
        {"NumPy": calling("numpy.mean", 0)}, 2, 4),
    "row medians, int16 30,000x384": Workload(
        partial(_held, (30_000, 384), np.int16), partial(rb.median, axis=1),
        {"np.sort": _sorted_rows, "NumPy": calling("numpy.median", 1)}, 1.5, 5),
    "weighted mean, 1000x1000, axis 0": _weighted_mean(0),
    "weighted mean, 1000x1000, axis 1": _weighted_mean(1),
    "masked mean": Workload(_masked, rb.mean, {"bottleneck on NaN": _nanmean}, 1.2, 3),
    "median, polars Series with 2% null": Workload(
        lambda order="random": data.with_nulls(data.sample(1_000_000, order)), rb.median,
        {"polars": lambda series: series.median}, 1, 3),
    "rolling median, int16, window 101": _rolling_median(np.int16),
    "rolling median, float32, window 101": _rolling_median(np.float32),
    "median filter 3x3, uint8": _filter(3, np.uint8, 1, 2),
    "median filter 21x21, uint8": _filter(21, np.uint8, 1.2, 3),
    "median filter 3x3, uint16": _filter(3, np.uint16, 1, 2),
    "box mean 15x15": _box("mean", "uniform", 15, 2, 6),
    "box mean 101x101": _box("mean", "uniform", 101, 2, 6),
    "box maximum 15x15": _box("max", "maximum", 15, 3, 10),
    "box maximum 101x101": _box("max", "maximum", 101, 3, 10),
}
# fmt: on
