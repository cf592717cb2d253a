"""Workloads for ordinary calls: small inputs, weights, scores, groups and a busy machine."""

from functools import partial
from pkgutil import resolve_name

import numpy as np

import robustly as rb

from . import data, measure, peers
from .peers import NORMAL_MAD, calling, polars
from .workload import Workload

_million = partial(data.sample, 1_000_000)


def _each(call, arrays):
    return [call(x) for x in arrays]


def _small(shape, ours, peer, prepare, must, goal, hold=np.asarray):
    """A thousand calls, each on another array, so that no branch predictor learns the data."""

    def make():
        return [hold(x) for x in data.contaminated((1000, *shape))]

    def rival(arrays):
        return partial(_each, prepare(), arrays)

    return Workload(make, partial(_each, ours), {peer: rival}, must, goal, orders=False)


def _named(name, *args, **kwargs):
    def prepare():
        function = resolve_name(name)
        return (lambda x: function(x, *args, **kwargs)) if args or kwargs else function

    return prepare


def _series(x):
    return resolve_name("pandas.Series")(x)


def _quantiles(count, must, goal):
    q = np.linspace(0, 1, count)
    rivals = {"np.sort": partial(peers.sorted_quantiles, q=q)}
    return Workload(_million, partial(rb.quantile, q=q), rivals, must, goal)


def _weighted_data(order="random"):
    x = _million(order)
    return x, np.random.default_rng(5).random(len(x))


def _weighted(ours, peer, theirs, must, goal):
    def call(function, pair):
        return function(pair[0], weights=pair[1])

    rivals = {peer: lambda pair: partial(call, theirs, pair)}
    return Workload(_weighted_data, partial(call, ours), rivals, must, goal)


def _weighted_quantiles(q, must, goal):
    ours, theirs = (partial(f, q=q, method="inverted_cdf") for f in (rb.quantile, np.quantile))
    return _weighted(ours, "np.quantile", theirs, must, goal)


def _robust_scores(x):
    gaps = x - x.median()
    return gaps / (gaps.abs().median() * NORMAL_MAD)


def _winsorized(x):
    return x.clip(x.quantile(0.2, "higher"), x.quantile(0.8, "lower"))


def _scores(ours, formula, must, goal):
    def rival(x):
        return partial(formula, resolve_name("polars.Series")(x))

    return Workload(_million, ours, {"polars": rival}, must, goal, 1e-4)


def _cube(name, must, goal, **options):
    rivals = {
        "reducers": calling(f"reducers.{name}", 0, **options),
        "NumPy": calling(f"numpy.{name}", 0, **options),
    }
    make = partial(data.sample, (365, 100, 100))
    return Workload(make, partial(getattr(rb, name), axis=0), rivals, must, goal)


def _wide_frame():
    return resolve_name("polars.DataFrame")(data.sample((200_000, 20)))


def _grouped(method, rivals, must, goal, groups=1000, relabel=np.asarray):
    def make(order="random"):
        x, labels = data.grouped(1_000_000, groups, order)
        return x, relabel(labels)

    return Workload(make, lambda pair: getattr(rb.groupby(*pair), method)(), rivals, must, goal)


def _numbagg(name):
    def prepare(pair):
        function = resolve_name(f"numbagg.group_nan{name}")
        return partial(function, *pair, num_labels=int(pair[1].max()) + 1)

    return {"numbagg, given codes": prepare}


def _as_text(labels):
    return "customer " + resolve_name("polars.Series")(labels).cast(str)


def _scattered(labels):
    return np.random.default_rng(6).integers(0, 2**62, labels.max() + 1)[labels]


def _pandas_group_median(pair):
    series = _series(pair[0])
    return lambda: series.groupby(pair[1]).median()


def _polars_group_scores(pair):
    x = resolve_name("polars.col")("x")
    frame = resolve_name("polars.DataFrame")({"x": pair[0], "label": pair[1]})
    return lambda: frame.select(_robust_scores(x).over("label"))["x"]


def _rolling(method, window, rivals, must, goal, tolerance=1e-9):
    def ours(x):
        return getattr(rb.rolling(x, window), method)()

    return Workload(_million, ours, rivals, must, goal, tolerance)


def _irregular(order="random"):
    x = _million(order)
    seconds = np.random.default_rng(7).exponential(10, len(x)).cumsum()
    return x, (seconds * 1e6).astype("M8[us]")


def _polars_hourly(pair):
    x, times = map(resolve_name("polars.Series"), pair)
    return lambda: x.rolling_mean_by(times, "1h")


def _mostly_zeros():
    x = _million()
    return np.where(np.random.default_rng(8).random(len(x)) < 0.8, 0.0, x)


def _long_scores(x):
    return rb.rolling(x, 10_000).robust_zscores()


def _busy(function):
    rivals = {"itself on one thread": partial(measure.OnOneThread, function)}
    return Workload(_million, function, rivals, 0.75, 1, orders=False, race=measure.race_while_busy)


def _rolling_median(window):
    return {"bottleneck's median": calling("bottleneck.move_median", window)}


_by_polars = {"polars": peers.polars_group_median}
_medians = {"polars": polars("median"), "bottleneck": calling("bottleneck.median")}

# fmt: off
EVERYDAY = {
    "median, 100 each call": _small(
        [100], rb.median, "bottleneck", _named("bottleneck.median"), 1, 2),
    "variance, 100 each call": _small(
        [100], lambda x: rb.var(x, ddof=1), "bottleneck", _named("bottleneck.nanvar", ddof=1),
        0.3, 1),
    "median, 10x10 along an axis": _small(
        [10, 10], lambda x: rb.median(x, axis=0), "NumPy", _named("numpy.median", axis=0), 3, 15),
    "median, pandas Series of 100": _small(
        [100], rb.median, "pandas", _named("pandas.Series.median"), 1, 3, _series),
    "rolling median, 100, window 11": _small(
        [100], lambda x: rb.rolling(x, 11).median(), "bottleneck",
        _named("bottleneck.move_median", 11), 0.2, 1),
    "median, 1e4": Workload(partial(data.sample, 10_000), rb.median, _medians, 1.7, 4),
    "median, 1e5": Workload(partial(data.sample, 100_000), rb.median, _medians, 1.7, 4),
    "mean, 1e6": Workload(
        _million, rb.mean, {"polars": polars("mean"), "reducers": calling("reducers.mean")},
        1, 1.5),
    "101 quantiles": _quantiles(101, 2, 5),
    "10,000 quantiles": _quantiles(10_000, 0.9, 2),
    "weighted median": _weighted_quantiles(0.5, 40, 120),
    "1,000 weighted quantiles": _weighted_quantiles(np.linspace(0, 1, 1000), 2, 6),
    "weighted mean": _weighted(rb.mean, "np.average", np.average, 2, 5),
    "zscores": _scores(rb.zscores, lambda x: (x - x.mean()) / x.std(), 2, 4),
    "robust_zscores": _scores(rb.robust_zscores, _robust_scores, 4, 8),
    "winsorize": _scores(rb.winsorize, _winsorized, 3, 6),
    "mean, 365x100x100, axis 0": _cube("mean", 0.8, 1.5),
    "variance, 365x100x100, axis 0": _cube("var", 1.2, 3, ddof=1),
    "column medians, polars 200,000x20": Workload(
        _wide_frame, rb.median, {"polars": lambda frame: frame.median}, 1.5, 4, orders=False),
    "group mean, 1,000 groups": _grouped("mean", _numbagg("mean"), 0.9, 2),
    "group variance, 1,000 groups": _grouped("var", _numbagg("var"), 0.9, 2),
    "group median, polars strings": _grouped("median", _by_polars, 1.2, 3, relabel=_as_text),
    "group median, scattered ids": _grouped("median", _by_polars, 1.5, 3, relabel=_scattered),
    "group median, 500,000 groups": _grouped(
        "median", {"pandas": _pandas_group_median, **_by_polars}, 2.5, 6, 500_000),
    "group robust_zscores": _grouped(
        "robust_zscores", {"polars": _polars_group_scores}, 3.5, 8),
    "rolling mean, window 101": _rolling(
        "mean", 101, {"bottleneck": calling("bottleneck.move_mean", 101)}, 0.8, 1.5),
    "rolling maximum, window 101": _rolling(
        "max", 101,
        {"polars": polars("rolling_max", 101), "bottleneck": calling("bottleneck.move_max", 101)},
        1.1, 2.5),
    "rolling mean, 1 hour": Workload(
        _irregular, lambda pair: rb.rolling(pair[0], "1h", times=pair[1]).mean(),
        {"polars": _polars_hourly}, 2.5, 6),
    "hampel_filter, window 11": Workload(
        _million, partial(rb.hampel_filter, min_scale=1e-9), _rolling_median(11), 4, 10, None),
    "rolling Huber, window 5,001": _rolling(
        "huber_location", 5001, _rolling_median(5001), 0.6, 1, None),
    "rolling robust_zscores, 80% zeros": Workload(
        _mostly_zeros, _long_scores,
        {"itself on normal data": lambda _: partial(_long_scores, _million())}, 0.4, 1, None,
        orders=False),
    "median, one core busy": _busy(rb.median),
    "variance, one core busy": _busy(rb.var),
    "Huber, one core busy": _busy(rb.huber_location),
}
# fmt: on
