"""Threads and compilation."""

import contextlib

import numpy as np

from ._drivers.shards import start_pool
from ._engine import checks
from ._engine.types import Integer
from ._jit import threads as _threads
from .groups import groupby
from .location import huber_location
from .moments import mean, summarize, var
from .outliers import outliers
from .quantiles import iqr, median, quantile
from .rolling import rolling
from .scale import mad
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

    It covers float64, float32 and int64 data, whole and along axes, and medians, MADs, means and
    variances in groups and windows. Returns nothing.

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
