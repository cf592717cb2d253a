"""Runs a statistic of two variables on the slices or groups of arrays in memory."""

import functools

import numpy as np

from .._core.data.arrays import Array
from .._core.data.gate import admit
from .._core.data.layout import Layout, Shape, in_axis_order
from .._core.diagnostics import refuse_nan, report
from .._core.drivers.binding import output_for
from .._core.labels.groups import Grouping
from .._core.statistic import cast
from .._jit.interrupts import interruptibly
from .._kernels.missing import ABSENT_BITS, NO_RESULT
from .._kernels.status import HAS_NAN, OK, TOO_FEW
from .declaration import PairStatistic
from .kernels.formulas import Pairs, formula_space
from .kernels.series import Series, reduce_series
from .merging import COMOMENTS, finished, merge_last_axis
from .sharing import read_long, series_of, shared

_PIECE = 1 << 11  # Both variables stay in the first-level cache.


def in_shape(values: np.ndarray, shape: Shape) -> np.ndarray:
    """Broadcast, with any mask."""
    if values.shape == shape:
        return values
    spread = np.broadcast_to(values, shape)
    if not np.ma.is_masked(values):
        return spread
    return np.ma.MaskedArray(spread, np.broadcast_to(np.ma.getmask(values), shape))


def lay_out_pairs(x: Array, y: np.ndarray, axes: Shape) -> tuple[Layout, Layout]:
    """``y`` has the shape of ``x``, and may be masked."""
    other = Array(*admit(y, "y"))
    if other.shape != x.shape:
        raise ValueError("x has changed its shape; make its groups or windows again")
    return x.lay_out_beside(other, axes)


def _in_pieces(
    statistic: PairStatistic, xs: Layout, ys: Layout, omit: bool, series: Series, number: int
) -> tuple[np.ndarray, int]:
    stop = series.stops[number]
    starts = np.arange(series.starts[number], stop, _PIECE)
    pieces = Series(series.order, starts, np.minimum(starts + _PIECE, stop))
    planes, status = reduce_lanes(COMOMENTS, xs, ys, omit, pieces)
    results, few = finished(statistic, merge_last_axis(planes))
    return results, status & HAS_NAN | few


def _long_sample(
    statistic: PairStatistic, omit: bool, x: np.ndarray, y: np.ndarray
) -> tuple[np.ndarray, int]:
    """What `apply_formula` does for a short one."""
    declared, complete = statistic.declared, (x == x) & (y == y)
    size = shown = np.count_nonzero(complete)
    if size < len(x) and not omit:
        shown = np.count_nonzero((x.view("i8") != ABSENT_BITS) & (y.view("i8") != ABSENT_BITS))
    if shown > size or size < statistic.least:
        results = np.full(declared.slots, np.nan if shown > size else NO_RESULT)
        if declared.count_slot >= 0:
            results[declared.count_slot] = shown
        return results, HAS_NAN if shown > size else TOO_FEW
    kept = (x, y) if size == len(x) else (x[complete], y[complete])
    assert declared.long is not None
    results = np.array(
        declared.long(Pairs(kept[0], kept[1], x[:0], x, y), *statistic.arguments), ndmin=1
    )
    return results, TOO_FEW if results[:1].tobytes() == np.float64(NO_RESULT).tobytes() else OK


def reduce_long(
    statistic: PairStatistic, xs: Layout, ys: Layout, omit: bool, series: Series, number: int
) -> tuple[np.ndarray, int]:
    """One series of every lane: a row of results a slot, and the status."""
    if statistic.declared.takes_products:
        return _in_pieces(statistic, xs, ys, omit, series, number)
    results, status = np.empty((statistic.declared.slots, xs.lanes)), OK
    for lane in range(xs.lanes):
        x, y = np.empty((2, series.stops[number] - series.starts[number]))
        read_long(xs, lane, series, number, x)
        read_long(ys, lane, series, number, y)
        results[:, lane], flags = _long_sample(statistic, omit, x, y)
        status |= flags
    return results, status


def reduce_lanes(
    statistic: PairStatistic, xs: Layout, ys: Layout, omit: bool, series: Series | None
) -> tuple[np.ndarray, int]:
    """Float64 results by slot, lane and series; and the status."""
    declared, status = statistic.declared, OK
    planes = np.empty((declared.slots, xs.lanes, 1 if series is None else len(series.starts)))
    if not planes.size:
        return planes, OK
    series, shards, count, cost, room, long = shared(xs, series, statistic.longest, declared.cost)
    if count:
        pitch = room + 7 & -8 | 8  # An odd number of cache lines.
        space = 2 * shards.together * pitch + declared.slots
        space += formula_space(pitch, declared.workspace(room))
        job, output = statistic.job(pitch, omit), output_for(planes)
        run = functools.partial(reduce_series.run, even=len(series.starts) == 1, space=space)
        arguments = count, 0, cost, job, series, shards, xs.table, ys.table, output
        status = interruptibly(declared.cost(room), run, *arguments)
    for number in long:
        planes[:, :, number], flags = reduce_long(statistic, xs, ys, omit, series, number)
        status |= flags
    return planes, status


def reduce_pairs(
    statistic: PairStatistic,
    axes: Shape,
    groups: Grouping | None,
    nan_policy: str,
    quiet: int,
    dtype: np.dtype,
    x: Array,
    y: np.ndarray,
) -> np.ndarray:
    """One plane a slot, without the ``axes`` or with the groups along them."""
    xs, ys = lay_out_pairs(x, y, axes)
    planes, status = reduce_lanes(statistic, xs, ys, nan_policy == "omit", series_of(groups, xs))
    if status & HAS_NAN and nan_policy == "raise":
        refuse_nan("x or y")
    if status & ~quiet:
        report(status & ~quiet, nan_policy)
    planes = cast(planes, dtype)
    shape = len(planes), *[x.shape[axis] for axis in xs.kept]
    if groups is None:
        return in_axis_order(planes.reshape(shape), xs.kept)
    return in_axis_order(planes.reshape(*shape, planes.shape[2]), (*xs.kept, *axes))
