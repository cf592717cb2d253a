"""Plain arrays that are small, or have one dimension, go to a formula with no box or layout."""

import math

import numpy as np

from .._drivers import vectors
from .._jit.simd import WIDTH
from .layout import lay_out_vector
from .passes.steps import Lane
from .reduction import LONG_SAMPLE, lane_runner
from .statistic import Statistic

SMALL = 1 << 12  # Up to this many values, lanes along an axis are reduced one by one,
MOST_LANES = 512  # if there are at most this many.
FLOAT64 = np.dtype(np.float64)


def reduce_in_place(statistic: Statistic, x: np.ndarray) -> float | None:
    """A lone result for a float64 vector of middling length; None unless all is well."""
    length = len(x)
    if statistic.quick_size < 0 or length >= LONG_SAMPLE or not statistic.borrows(length):
        return None
    return statistic.quick_borrowing(x.ravel(), np.empty(2 * length + vectors.ONE_BORROWED_EXTRA))


def _reduce_vector(
    statistic: Statistic, x: np.ndarray, omit: bool
) -> tuple[np.ndarray, int] | None:
    """The results for a view of our own, and the status; None if it is long and must be sorted."""
    length = len(x)
    if run := lane_runner(statistic, length):
        return run(statistic, Lane(lay_out_vector(x)), omit)
    if not statistic.borrows(length):
        return None if length > 16 * SMALL else _reduce_small(statistic, x, 0, omit)
    job = statistic.borrowing_job(length, omit)
    space = np.empty(vectors.borrowing_space(job, length))
    if x.dtype is not FLOAT64 or not (x.flags.c_contiguous and x.flags.aligned):
        space[:length], x = x, space[:length]
    status = vectors.reduce_borrowed.call(job, x, space)
    return space[length + WIDTH : length + WIDTH + statistic.width].copy(), status


def _reduce_small(
    statistic: Statistic, x: np.ndarray, axis: int, omit: bool
) -> tuple[np.ndarray, int]:
    shape = x.shape
    before, length, after = shape[:axis], shape[axis], shape[axis + 1 :]
    cube = np.asarray(x, FLOAT64).reshape(math.prod(before), length, -1)
    job, planes = statistic.job(length, omit), np.empty((statistic.width, *before, *after))
    space = np.empty(length + job.slots + job.spare)
    return planes, vectors.reduce_cube.call(job, cube, space, planes.ravel())


def _reduce_weighted(
    statistic: Statistic, x: np.ndarray, weights: np.ndarray, omit: bool
) -> tuple[np.ndarray, int]:
    job = statistic.job(len(x), omit, weighted=True)
    space = np.empty(job.slots + 2 * (len(x) + WIDTH) + job.spare)
    x, weights = np.ascontiguousarray(x, FLOAT64), np.ascontiguousarray(weights, FLOAT64)
    return space[: statistic.width], vectors.reduce_weighted.call(job, x, weights, space)


def reduce_plain(
    statistic: Statistic,
    x: np.ndarray,
    axes: tuple[int, ...],
    nan_policy: str,
    weights: np.ndarray | None = None,
) -> np.ndarray | None:
    """Planes in float64, for views of our own; None if the general path must do it."""
    size, omit, found = x.size, nan_policy == "omit", None
    if not (size and statistic.width) or statistic.given or statistic.function:
        return None
    if weights is not None:
        if x.ndim == len(axes) == 1 and size <= 4 * SMALL:
            found = _reduce_weighted(statistic, x, weights, omit)
    elif len(axes) == x.ndim and (x.ndim == 1 or size <= SMALL or x.flags.c_contiguous):
        found = _reduce_vector(statistic, x.reshape(-1), omit)
    elif len(axes) == 1 and size <= SMALL and size <= MOST_LANES * x.shape[axes[0]]:
        found = _reduce_small(statistic, x, axes[0], omit)
    if found is None:
        return None
    planes, status = found
    statistic.report(status, nan_policy)
    return planes
