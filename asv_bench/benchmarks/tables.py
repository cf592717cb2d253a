"""Workloads for tables and time series."""

from functools import partial
from pkgutil import resolve_name

import numpy as np

import robustly as rb

from . import data
from .peers import NORMAL_MAD, calling
from .workload import Workload

_million = partial(data.sample, 1_000_000)
_p99 = partial(rb.quantile, q=0.99)


def _frame(groups, order="random", giant=False):
    x, labels = data.grouped(1_000_000, groups, order)
    labels = np.where(np.arange(len(x)) % 2 * giant, 0, labels)
    return resolve_name("polars.DataFrame")({"id": labels, "x": x})


def _two_keys(order="random", giant=False):
    frame = _frame(60_000, order, giant)
    shop = "shop " + (frame["id"] % 300).cast(str)
    return frame.with_columns(shop=shop, id=frame["id"] // 300)


def _three_statistics(frame):
    groups = rb.groupby(frame, by=["shop", "id"])
    return groups.agg(median=("x", "median"), mad=("x", "mad"), p99=("x", _p99))[:, 2:]


def _polars_three_statistics(frame):
    x = resolve_name("polars.col")("x")
    wanted = {
        "median": x.median(),
        "mad": (x - x.median()).abs().median() * NORMAL_MAD,
        "p99": x.quantile(0.99, "linear"),
    }
    return lambda: frame.group_by("shop", "id").agg(**wanted).sort("shop", "id")[:, 2:]


def _by_two_keys(giant):
    rivals = {"polars": _polars_three_statistics}
    return Workload(partial(_two_keys, giant=giant), _three_statistics, rivals, 2, 8)


def _within(groups, window, giant=False):
    groups = groups // 100 if data.SMALL else groups  # So that the windows still fill.

    def ours(frame):
        return rb.groupby(frame, by="id").rolling(window).median()

    def rival(frame):
        median = resolve_name("polars.col")("x").rolling_median(window)
        return lambda: frame.select(median.over("id"))

    return Workload(partial(_frame, groups, giant=giant), ours, {"polars": rival}, 2.5, 6)


def _seconds(order="random"):
    x = _million(order)
    times = np.arange(len(x)).astype("M8[s]").astype("M8[us]")
    return resolve_name("polars.DataFrame")({"time": times, "x": x}).set_sorted("time")


def _five_minutes(frame):
    return rb.resample(frame, "5min", times="time").agg(median="median", p99=_p99)[:, 1:]


def _polars_five_minutes(frame):
    x = resolve_name("polars.col")("x")
    wanted = {"median": x.median(), "p99": x.quantile(0.99, "linear")}
    return lambda: frame.group_by_dynamic("time", every="5m").agg(**wanted)[:, 1:]


def _pandas(method, window):
    return lambda x: getattr(resolve_name("pandas.Series")(x).rolling(window), method)


def _bottleneck_rank(window):
    def prepare(x):
        move_rank = resolve_name("bottleneck.move_rank")
        return lambda: (move_rank(x, window) + 1) * ((window - 1) / 2) + 1

    return prepare


def _rolling(method, window, rivals, must, goal, tolerance=1e-9):
    def ours(x):
        return getattr(rb.rolling(x, window), method)()

    return Workload(_million, ours, rivals, must, goal, tolerance)


def _bottleneck_expanding(x):
    return calling("bottleneck.move_median", len(x), 1)(x)


# fmt: off
TABLES = {
    "median, MAD and p99 by two keys": _by_two_keys(False),
    "median, MAD and p99, one giant group": _by_two_keys(True),
    "rolling median in 400 groups, window 63": _within(400, 63),
    "rolling median in 20,000 groups, window 5": _within(20_000, 5),
    "rolling median in groups, one giant": _within(20_000, 5, giant=True),
    "median and p99 every 5 minutes": Workload(
        _seconds, _five_minutes, {"polars": _polars_five_minutes}, 1.3, 4),
    "rolling rank, window 101": _rolling(
        "rank", 101, {"bottleneck": _bottleneck_rank(101), "pandas": _pandas("rank", 101)}, 10, 30),
    "rolling rank, window 1,001": _rolling("rank", 1001, {"pandas": _pandas("rank", 1001)}, 10, 30),
    "rolling skew, window 101": _rolling("skew", 101, {"pandas": _pandas("skew", 101)}, 3, 8, 1e-6),
    "expanding median": Workload(
        _million, lambda x: rb.expanding(x).median(), {"bottleneck": _bottleneck_expanding},
        1.2, 3),
}
# fmt: on
