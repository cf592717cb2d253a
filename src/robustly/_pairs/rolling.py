"""Runs a statistic of two variables in the windows of arrays in memory."""

import functools
from collections.abc import Callable

import numpy as np

from .._core.data.arrays import Array
from .._core.data.layout import MOST_KEPT, Layout, in_axis_order
from .._core.drivers.binding import NO_INTS, output_for
from .._jit.interrupts import interruptible
from .._kernels.status import OUT_OF_RANGE
from .._windows import bounds, within
from .._windows.kernels.blocks import Windows
from .._windows.kernels.strips import STRIP_STEP
from .declaration import PairFormula, PairStatistic, Slider
from .kernels.formulas import formula_space
from .kernels.series import Series
from .kernels.windows import Sliding, roll_pairs
from .plans import lay_out_pairs, reduce_long

BLOCK = 2048  # The least windows in a block, if they are cheap.
_BLOCK_COST = 2_000_000
_MOST_BLOCK_COST = 100_000_000


def _bounds_of(windows: Windows, length: int) -> Series:
    places = np.arange(0, length, windows.step)
    if len(windows.listed):
        return Series(NO_INTS, *windows.listed.astype(np.int64))
    if windows.expand:
        return Series(NO_INTS, 0 * places, places + 1)
    ends = places - windows.back, places + windows.ahead + 1
    return Series(NO_INTS, *np.clip(ends, 0, length))


def _block_of(reach: int, step: int, count: int, cost: int, slides: bool) -> int:
    """A block that slides reads its first window too, so it is several windows long."""
    least = min(BLOCK, _BLOCK_COST // cost + 1)
    if not slides:
        return min(max(min(least, 16 * BLOCK // step), 1), count)
    if cost < 10:  # Each of its eight strips is, too.
        least = max(least, STRIP_STEP * reach) | STRIP_STEP
    most = count if cost < 100 else _MOST_BLOCK_COST // cost
    return max(min(max(least, 4 * reach) // step, most, count), 1)


@functools.lru_cache(MOST_KEPT)
def _plan(
    declared: PairFormula,
    slider: Slider | None,
    room: int,
    reach: int,
    step: int,
    lanes: int,
    count: int,
) -> Callable[..., int]:
    """`roll_pairs`, from the job on. ``room`` is for the longest window that it takes."""
    cost = (declared.cost(room) if slider is None else slider.cost(reach)) + 1
    block = _block_of(reach, step, count, cost, slider is not None)
    rows = block * step + reach + 7 & -8
    space = declared.slots + formula_space(room, declared.workspace(room))
    space = max(space, slider.space(block, rows, reach) if slider else 0) + 2 * (rows + block)
    shards, total = lanes * -(-count // block), lanes * count * cost
    sliding = Sliding(slider.entry.address if slider else 0, block, rows)
    launch = roll_pairs.planned(shards, total, space, sliding, even=reach < count * step)
    return interruptible(block * cost, launch)


def _roll_lanes(
    statistic: PairStatistic,
    windows: Windows,
    xs: Layout,
    ys: Layout,
    planes: np.ndarray,
    failures: int = 0,
) -> None:
    """The planes are by slot, lane and window."""
    length = xs.length
    padded = windows.by_count and windows.back + windows.ahead < statistic.longest
    if windows.step > 1 or not (padded or len(windows.listed)):
        windows = bounds.stepped(windows, length)
    reach = length if windows.expand else max(windows.back + windows.ahead + 1, 0)
    slider = statistic.slider(windows.by_count, reach, failures)
    room = min(reach, statistic.longest) if slider is None else reach
    launch = _plan(statistic.declared, slider, room, reach, windows.step, *planes.shape[1:])
    job = statistic.job(room, True)
    if launch(job, windows, xs.table, ys.table, output_for(planes)) & OUT_OF_RANGE:
        _roll_lanes(statistic, windows, xs, ys, planes, failures + 1)
    if room < reach:
        series = _bounds_of(windows, length)
        for number in np.flatnonzero(series.stops - series.starts > room).tolist():
            planes[:, :, number], _ = reduce_long(statistic, xs, ys, True, series, number)


def _roll_arranged(statistic: PairStatistic, windows: Windows, x: Array, y: Array) -> np.ndarray:
    return roll_pairs_along(statistic, 1, windows, None, x.dtype, x, y.values)


def roll_pairs_along(
    statistic: PairStatistic,
    axis: int,
    windows: Windows,
    arrangement: within.Arrangement | None,
    dtype: np.dtype,
    x: Array,
    y: np.ndarray,
) -> np.ndarray:
    """One plane a slot, each with a result for every window."""
    (xs, ys), slots = lay_out_pairs(x, y, (axis,)), statistic.declared.slots
    if arrangement is not None:
        work = functools.partial(_roll_arranged, statistic, windows)
        return within.roll_arranged(work, axis, arrangement, slots, dtype, [xs, ys])
    count = -(-xs.length // windows.step)
    listed = len(windows.times) or windows.listed.shape[1]
    if not (windows.by_count or windows.expand) and xs.length != listed:
        raise ValueError("x has changed its length; make its windows again")
    planes = np.empty((slots, *[x.shape[a] for a in xs.kept], count), dtype)
    if planes.size:
        _roll_lanes(statistic, windows, xs, ys, planes.reshape(slots, xs.lanes, count))
    return in_axis_order(planes, (*xs.kept, axis))
