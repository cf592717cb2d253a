"""The table of workloads: our call, its rivals, and the speed-ups that we require and aim for."""

from functools import partial
from pkgutil import resolve_name

import robustly as rb

from . import data, peers
from .cores import CORES
from .everyday import EVERYDAY
from .frames import FRAMES
from .images import IMAGES
from .monitoring import MONITORING
from .narrow import NARROW
from .pairs import PAIRS
from .peers import FIVE, calling, polars, robustbase, rolling_medians
from .series import SERIES
from .small import SMALL_CALLS
from .studies import STUDIES
from .tables import TABLES
from .workload import Workload


def _persisted(order="random"):
    values = data.sample(40_000_000, order)
    return resolve_name("dask.array.from_array")(values, len(values) // 40).persist()


def _rolling(statistic, window, rivals, must, goal, tolerance=1e-9):
    def ours(x):
        return getattr(rb.rolling(x, window), statistic)()

    return Workload(_million, ours, rivals, must, goal, tolerance)


def _against_duckdb(window):
    workload = _rolling("mad", window, {"DuckDB": peers.duckdb_rolling_mad(window)}, 10, 100)
    return workload._replace(make=partial(data.sample, 200_000), orders=False)


def _along(axis):
    rivals = {"bottleneck": calling("bottleneck.median", axis)}
    return Workload(
        partial(data.sample, (2000, 1000)), partial(rb.median, axis=axis), rivals, 4, 25
    )


def _clipped(frames):
    clipped = rb.sigma_clip(frames, axis=0)
    return clipped.mean, clipped.median, clipped.std


def _interval(x):
    result = rb.bootstrap(x, rng=0)
    return result.low, result.high


_million = partial(data.sample, 1_000_000)
_stack = partial(data.stack, 512)
_medians = {"polars": polars("median"), "NumPy": calling("numpy.median")}

# fmt: off
WORKLOADS = {
    "median, 1e6": Workload(_million, rb.median, _medians, 1.8, 6),
    "median, 1e7": Workload(partial(data.sample, 10_000_000), rb.median, _medians, 1.5, 5),
    "five quantiles, 1e6": Workload(
        _million, partial(rb.quantile, q=FIVE),
        {"np.sort": peers.sorted_quantiles, "np.quantile": calling("numpy.quantile", FIVE)}, 5, 15),
    "MAD, 1e6": Workload(_million, rb.mad, {"polars": peers.polars_mad}, 4, 14),
    "trimmed mean, 1e6": Workload(
        _million, rb.trimmed_mean, {"SciPy": calling("scipy.stats.trim_mean", 0.2)}, 15, 70),
    "Huber location, 1e6": Workload(
        _million, rb.huber_location, {"statsmodels": peers.statsmodels_huber}, 60, 300, 1e-5),
    "variance, 1e6": Workload(
        _million, rb.var, {"polars": polars("var"), "NumPy": calling("numpy.var", ddof=1)}, 3, 10),
    "median, 100": Workload(
        partial(data.sample, 100), rb.median, {"NumPy": calling("numpy.median")}, 5, 20),
    "stack median, 25x512x512": Workload(
        _stack, partial(rb.median, axis=0),
        {"bottleneck": calling("bottleneck.median", 0)}, 20, 100),
    "stack median, 2% NaN": Workload(
        partial(_stack, missing=0.02), partial(rb.median, axis=0, nan_policy="omit"),
        {"bottleneck": calling("bottleneck.nanmedian", 0)}, 12, 80, 1e-6),
    "stack MAD": Workload(
        _stack, partial(rb.mad, axis=0),
        {"SciPy": calling("scipy.stats.median_abs_deviation", 0, scale="normal")}, 25, 250, 1e-5),
    "median, 2000x1000, axis 0": _along(0),
    "median, 2000x1000, axis 1": _along(1),
    "group median, 1e6 in 1,000": Workload(
        partial(data.grouped, 1_000_000, 1000), lambda pair: rb.groupby(*pair).median(),
        {"polars": peers.polars_group_median}, 2, 10),
    "rolling median, window 5": _rolling("median", 5, rolling_medians(5), 10, 30),
    "rolling median, window 101": _rolling("median", 101, rolling_medians(101), 4, 15),
    "rolling median, window 1,001": _rolling("median", 1001, rolling_medians(1001), 2.5, 8),
    "rolling median, window 10,001": _rolling("median", 10_001, rolling_medians(10_001), 2.5, 6),
    "rolling MAD, window 101": _rolling(
        "mad", 101, {"bottleneck's median": calling("bottleneck.move_median", 101)}, 2, 8, None),
    "rolling MAD, window 1,001": _rolling(
        "mad", 1001, {"bottleneck's median": calling("bottleneck.move_median", 1001)}, 1, 4, None),
    "rolling variance, window 101": _rolling(
        "var", 101, {"polars": polars("rolling_var", 101)}, 6, 20),
    "sketch, 1e6": Workload(
        _million, lambda x: rb.QuantileSketch(rng=0).update_many(x).quantile(FIVE),
        {"DataSketches": peers.kll}, 3, 15, 0.25),
    "dask median, 4e7": Workload(
        _persisted, lambda x: rb.median(x).compute(),
        {"NumPy": peers.computed_median}, 3, 15),
    "Qn, 1e6": Workload(_million, rb.qn, {"robustbase": robustbase("Qn(x)")}, 3, 25, 1e-6),
    "sigma clip, 25x256x256": Workload(
        partial(data.stack, 256), _clipped,
        {"astropy": calling("astropy.stats.sigma_clipped_stats", axis=0)}, 22, 120, 1e-5),
    "Huber regression, 1e5x10": Workload(
        partial(data.regression, 100_000, 10), lambda pair: rb.regress(*pair, method="huber").coef,
        {"scikit-learn": peers.sklearn_huber}, 4, 20, 0.01, orders=False),
    "MM regression, 1e4x10": Workload(
        partial(data.regression, 10_000, 10), lambda pair: rb.regress(*pair, rng=0).coef,
        {"robustbase": robustbase("coef(lmrob(x[, 11] ~ x[, -11]))[-1]")}, 2, 40, 1e-4,
        orders=False),
    "MM regression, 3,000 rows of 100 levels": Workload(
        partial(data.factor, 3000, 100), lambda pair: rb.regress(*pair, rng=0).coef,
        {"statsmodels' RLM": peers.statsmodels_rlm}, 0.3, 2, 0.5, orders=False),
    "MCD, 1e4x10": Workload(
        partial(data.cloud, 10_000, 10), lambda x: rb.mcd(x, rng=0).location,
        {"robustbase": robustbase("covMcd(x)$center")}, 2, 15, 0.01, orders=False),
    "bootstrap of a median, 1,000": Workload(
        partial(data.sample, 1000), _interval, {"SciPy": peers.scipy_bootstrap}, 6, 400, 0.02),
    "rolling MAD, 2e5, window 101": _against_duckdb(101),
    "rolling MAD, 2e5, window 1,001": _against_duckdb(1001),
    **EVERYDAY,
    **SMALL_CALLS,
    **NARROW,
    **TABLES,
    **IMAGES,
    **MONITORING,
    **PAIRS,
    **SERIES,
    **FRAMES,
    **STUDIES,
    **CORES,
}
# fmt: on
