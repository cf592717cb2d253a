"""Threads and compilation."""

import contextlib
import functools

import numpy as np

from ._drivers.shards import start_pool
from ._engine import checks
from ._engine.types import Integer
from ._jit import threads as _threads
from .comparison import compare
from .covariance import mcd
from .groups import groupby, resample
from .images import background, median_filter
from .location import huber_location
from .moments import mean, summarize, var
from .online import StreamScorer
from .outliers import outliers, sigma_clip
from .quantiles import iqr, median, quantile
from .regression import regress, trend
from .rolling import expanding, hampel_filter, rolling
from .scale import mad
from .shifts import changepoints
from .sketch import RelativeSketch
from .trimming import trimmed_mean


def threads(n: Integer) -> contextlib.AbstractContextManager[None]:
    """Use at most ``n`` threads in this block, and never more than ``NUMBA_NUM_THREADS``.

    The limit belongs to the calling thread. It changes no result.

    Returns
    -------
    context manager
        For a ``with`` statement.

    Examples
    --------
    >>> with rb.threads(1):
    ...     print(rb.median([1, 2, 3]))
    2.0
    """
    return _threads.limited(checks.integer("n", n, 1))


def warmup() -> None:
    """Compile the common kernels into the disk cache, for instance while building an image.

    It covers float64, float32 and int64 data, whole and along axes, medians, MADs, means and
    variances in groups and windows, and the usual calls on tables, images, streams, benchmarks and
    regressions. Returns nothing.

    Examples
    --------
    >>> rb.warmup()
    """
    start_pool()
    values = np.arange(1 << 19) % 1001.0
    robust = median, iqr, mad, trimmed_mean, huber_location, outliers
    for estimator in (*robust, mean, var, summarize):
        for x in (values, values[:9999], values[:9]):
            estimator(x)
        for x in (values.reshape(8, -1), values[:64].reshape(8, -1)):
            estimator(x, axis=0)
            estimator(x, axis=1)
    for dtype in (np.float64, np.float32, np.int64):
        quantile(values.astype(dtype).reshape(8, -1), [0.1, 0.9], axis=0)
    windows = [rolling(values[:length], size) for length in (99, 9999) for size in (5, 75, 5001)]
    for scope in (*windows, groupby(values, values.astype(int))):
        for method in (scope.median, scope.mad, scope.mean, scope.var):
            method()
    for job in (_tables, _images, _monitoring, _studies):
        job(np.random.default_rng(0).random(1 << 16) + 1)


def _tables(values: np.ndarray) -> None:
    rows = np.arange(len(values))
    groups, times = groupby(values, rows % 99), rows.astype("M8[s]")
    for scope in (groups, resample(values, "5min", times=times)):
        scope.agg(middle="median", spread="mad", top=functools.partial(quantile, q=0.99))
        scope.robust_zscores()
    for window in (5, 63):
        groups.rolling(window).median()
        groups.rolling(window).mad()
    for windows in (rolling(values, 101), rolling(values, "1h", times=times)):
        for method in (windows.median, windows.mean, windows.robust_zscores, windows.rank):
            method()
    expanding(values).median()
    hampel_filter(values, 11)


def _images(values: np.ndarray) -> None:
    for dtype in (np.float32, np.float64, np.uint16):
        image = (999 * values.reshape(256, -1)).astype(dtype)
        for size in (3, 5, 15):
            median_filter(image, size)
        sigma_clip(image.reshape(16, 64, -1), axis=0)
    hampel_filter(image, (5, 5))
    background(image)
    trend(values.reshape(32, -1), axis=0)


def _monitoring(values: np.ndarray) -> None:
    RelativeSketch().update_many(values).quantile(0.99)
    StreamScorer(60).score(values, keys=np.arange(len(values)) % 99)
    for length in (99, 9999):
        changepoints(values[:length] + (np.arange(length) > 50))


def _studies(values: np.ndarray) -> None:
    old, new = values[:400].reshape(2, 10, 20)
    compare(old, new)
    for block in (None, 4):
        compare(old[0], new[0], block=block)
    X, y = values[:3000].reshape(-1, 3), values[-1000:]
    regress(X, y)
    regress(X, y, method="huber")
    mcd(X)
