"""Workloads for ranks and for statistics of two variables."""

from functools import partial
from pkgutil import resolve_name

import numpy as np

import robustly as rb

from . import data
from .peers import calling, polars
from .workload import Workload

GROUPS, WINDOW = 25 if data.SMALL else 2500, 63


def _pair(size, order="random"):
    x = data.sample(size, order)
    return x, 0.5 * x + data.contaminated(len(x), seed=5)


def _frame(size=1_000_000, order="random"):
    x, y = _pair(size, order)
    keys = np.random.default_rng(3).integers(0, GROUPS, len(x))
    return resolve_name("polars.DataFrame")({"id": keys, "x": x, "y": y})


def _table(order="random"):
    table = data.sample((2520, 300), order).astype(np.float64)
    table[np.random.default_rng(2).random(table.shape) < 0.03] = np.nan
    return table


def _selecting(make):
    """A rival that is an expression, which ``make`` builds from the module."""

    def prepare(frame):
        expression = make(resolve_name("polars"))
        return lambda: frame.select(expression)

    return prepare


def _whole(method, rivals, must, goal):
    def ours(frame):
        return rb.corr(frame["x"], frame["y"], method=method)

    return Workload(partial(_frame, 1_000_000), ours, rivals, must, goal)


def _kendall_tau(_):
    return resolve_name("polars_ds.kendall_tau")("x", "y")


def _scipy_kendall(frame):
    kendalltau = resolve_name("scipy.stats.kendalltau")
    return lambda: kendalltau(frame["x"], frame["y"]).statistic


def _in_groups(method, must, goal):
    def ours(frame):
        return rb.groupby(frame, by="id").corr("y", method=method)["x"]

    def rival(frame):
        wanted = resolve_name("polars.corr")("x", "y", method=method)
        return lambda: frame.group_by("id").agg(r=wanted).sort("id")["r"]

    return Workload(partial(_frame, 1_000_000), ours, {"polars": rival}, must, goal)


def _numbagg_rolling(pair):
    return partial(resolve_name("numbagg.move_corr"), *pair, window=WINDOW)


def _polars_rolling_spearman(frame):
    rows, wanted = frame.with_row_index(), resolve_name("polars.corr")("x", "y", method="spearman")
    return lambda: rows.rolling("index", period=f"{WINDOW}i").agg(r=wanted)["r"]


def _numbagg_matrix(table):
    return partial(resolve_name("numbagg.nancorrmatrix"), np.ascontiguousarray(table.T))


def _pandas_matrix(table):
    return partial(resolve_name("pandas.DataFrame")(table).corr, "spearman")


# fmt: off
PAIRS = {
    "rank, 1e6": Workload(
        partial(data.sample, 1_000_000), rb.rank, {"polars": polars("rank")}, 2, 5),
    "rank in 2,500 groups": Workload(
        partial(_frame, 1_000_000), lambda frame: rb.groupby(frame, by="id")["x"].rank(),
        {"polars": _selecting(lambda pl: pl.col("x").rank().over("id"))}, 2, 6),
    "Spearman, 1e6": _whole(
        "spearman", {"polars": _selecting(lambda pl: pl.corr("x", "y", method="spearman"))}, 2, 6),
    "Kendall, 1e6": _whole(
        "kendall", {"polars-ds": _selecting(_kendall_tau), "SciPy": _scipy_kendall}, 4, 12),
    "Pearson in 2,500 groups": _in_groups("pearson", 2, 6),
    "Spearman in 2,500 groups": _in_groups("spearman", 4, 10),
    "rolling Pearson, window 63": Workload(
        partial(_pair, 1_000_000), lambda pair: rb.rolling(pair[0], WINDOW).corr(pair[1]),
        {"numbagg": _numbagg_rolling}, 1.3, 3),
    "rolling Spearman, 1e5, window 63": Workload(
        partial(_frame, 100_000),
        lambda frame: rb.rolling(frame["x"], WINDOW).corr(frame["y"], method="spearman"),
        {"polars": _polars_rolling_spearman}, 30, 150),
    "Pearson matrix, 2,520x300, 3% NaN": Workload(
        _table, partial(rb.corr, nan_policy="omit"), {"numbagg": _numbagg_matrix}, 5, 20),
    "Spearman matrix, 2,520x300, 3% NaN": Workload(
        _table, partial(rb.corr, method="spearman", nan_policy="omit"),
        {"pandas": _pandas_matrix}, 30, 150),
    "rolling trend, 1e5, window 63": Workload(
        partial(data.sample, 100_000), lambda y: rb.rolling(y, WINDOW).trend().slope,
        {"bottleneck's median": calling("bottleneck.move_median", WINDOW)}, 0.04, 0.15, None),
}
# fmt: on
