"""Workloads for time series."""

from functools import partial
from pkgutil import resolve_name

import numpy as np

import robustly as rb

from . import data
from .peers import calling
from .workload import Workload

_HALFLIFE = 20
_ALPHA = 1 - 0.5 ** (1 / _HALFLIFE)
_WINDOWS = {"seasonal": 7, "trend": 47}  # statsmodels' own for a period of 24.
_JUMPS = {"seasonal_jump": 1, "trend_jump": 5, "low_pass_jump": 3}  # A tenth of each window.


def _weighted(statistic, peers, must, goal, tolerance=1e-9):
    def ours(x):
        return getattr(rb.ewm(x, halflife=_HALFLIFE), statistic)()

    return Workload(partial(data.sample, 1_000_000), ours, peers, must, goal, tolerance)


def _numbagg(name):
    return lambda x: partial(resolve_name(f"numbagg.move_exp_{name}"), x, alpha=_ALPHA)


def _screamer(x):
    mean = resolve_name("screamer.EwMean")
    return lambda: mean(halflife=_HALFLIFE)(x)


def _daily_cube(order="random"):
    values = data.sample((10_957, 20, 20), order)
    days = np.datetime64("1991-01-01", "ns") + np.arange(len(values)).astype("m8[D]")
    return resolve_name("xarray.DataArray")(values, {"time": days}, ("time", "y", "x"))


def _hourly(count, order="random"):
    rows, count = (240, min(count, 2)) if data.SMALL else (2016, count)
    noise = np.resize(data.sample(rows * count, order), (count, rows))
    return noise + 10 * np.sin(np.arange(rows) * np.pi / 12) + 100


def _statsmodels(x):
    stl = partial(resolve_name("statsmodels.tsa.seasonal.STL"), robust=True, **_WINDOWS, **_JUMPS)
    return lambda: np.array([stl(series, 24).fit().trend for series in x])


def _decomposed(count, must, goal):
    """The peer's jumps make its fit differ a little."""
    return Workload(
        partial(_hourly, count),
        lambda x: rb.decompose(x, 24, axis=1, **_WINDOWS).trend,
        {"statsmodels with jumps": _statsmodels},
        must,
        goal,
        0.02,
    )


# fmt: off
SERIES = {
    "ewm mean, 1e6": _weighted(
        "mean", {"screamer": _screamer, "numbagg": _numbagg("nanmean")}, 1, 3),
    "ewm variance, 1e6": _weighted("var", {"numbagg": _numbagg("nanvar")}, 1.3, 4),
    "ewm median, 1e6, half-life 20": _weighted(
        "median", {"bottleneck's window of 1,001": calling("bottleneck.move_median", 1001)},
        0.3, 1.5, None),
    "monthly median, 10,957x20x20": Workload(
        _daily_cube, lambda cube: rb.resample(cube, "MS").median(),
        {"xarray": lambda cube: lambda: cube.resample(time="MS").median()}, 100, 1000),
    "decompose, 2,016 values": _decomposed(1, 10, 40),
    "decompose, 500 series of 2,016": _decomposed(500, 25, 100),
}
# fmt: on
