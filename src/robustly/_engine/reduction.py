"""Chooses how the lanes of an array in memory are reduced."""

import functools
from typing import Any

import numpy as np

from .._drivers.binding import SPARE_EXTRA
from .._drivers.lanes import (
    MOST_ROWS,
    Lanes,
    Segments,
    lane_space,
    reduce_lanes,
    reduce_one,
    row_pitch,
)
from .._drivers.shards import workers_for, workspace
from .._drivers.tiles import TILES_PER_SHARD, Tiling, reduce_short_lanes, tile_pitch, tile_space
from .._jit.interrupts import interruptibly
from .._kernels.networks import block_network
from .layout import Layout, in_axis_order, lay_out_vector, output_for
from .passes.sample import run_in_passes, runs_in_passes
from .passes.sources import LaneSource
from .passes.steps import Lane
from .statistic import NO_FLOATS, NO_INTS, Statistic

LONG_SAMPLE = 1 << 16  # From here, passes over one lane beat a copy and a quickselect.
LONG_LANE = 1 << 18  # The same, when other lanes keep the threads busy.
SHORT_LANE = 256  # Up to here, lanes are sorted side by side,
MANY_LANES = 32  # if there are this many.
_SHARD_VALUES = 1 << 14
_ROWS_VALUES = 1 << 12
_CACHE_LINE_ROWS = 16


@functools.cache
def tiling_for(size: int, must_sort: bool, dtype: np.dtype) -> Tiling:
    return Tiling(
        size,
        tile_pitch(size),
        np.array(block_network(size), np.int64),
        must_sort,
        np.can_cast(dtype, np.float32),
    )


def reduce_vector(statistic: Statistic, x: np.ndarray, nan_policy: str) -> Any:
    """A shortcut to the first result for a plain vector; None if there is more to say."""
    x = x.view()  # Its own shape and dtype, which the caller could set meanwhile.
    estimator, length = statistic.estimator, len(x)
    if length >= LONG_SAMPLE:
        if not runs_in_passes(statistic):
            return None
        source = LaneSource(Lane(lay_out_vector(x)))
        results, status = run_in_passes(statistic, source, nan_policy == "omit")
        statistic.report(status, nan_policy)
        return results[0]
    spare = estimator.spare * length + SPARE_EXTRA if estimator.spare else 0
    space, x = np.empty(statistic.slots + length + spare), np.asarray(x, np.float64)
    if reduce_one.call(statistic.rows, x, statistic.params, space, statistic.slots):
        return None
    return space[0]


def _in_passes(
    statistic: Statistic, layout: Layout, omit: bool, given: Any, planes: np.ndarray
) -> int:
    status, flat = 0, planes.reshape(len(planes), layout.lanes)
    for lane in range(layout.lanes):
        if len(given):
            statistic = statistic.with_number(given[lane])
        results, flags = run_in_passes(statistic, LaneSource(Lane(layout, lane)), omit)
        with np.errstate(over="ignore"):
            flat[:, lane] = results
        status |= flags
    return status


def _in_tiles(statistic: Statistic, layout: Layout, omit: bool, planes: np.ndarray) -> int:
    tiling = tiling_for(layout.length, statistic.estimator.needs_order, layout.arrays[0].dtype)
    job = statistic.job(layout.length, omit, tiled=True)
    shards = -(-layout.lanes // (tiling.pitch * TILES_PER_SHARD))
    cost = layout.lanes * layout.length * statistic.estimator.cost
    workers = workers_for(shards, cost)
    spaces = workspace(workers, tile_space(job, tiling))
    return reduce_short_lanes.run(
        shards, workers, cost, job, tiling, layout.table, spaces, output_for(planes)
    )


def _in_rows(
    statistic: Statistic,
    layout: Layout,
    omit: bool,
    given: Any,
    planes: np.ndarray,
    order: np.ndarray,
    bounds: np.ndarray,
) -> int:
    if len(bounds) == 2:
        longest, batches = int(bounds[1]), np.arange(2)
    else:
        longest = int(np.diff(bounds).max())
        cuts = np.searchsorted(bounds, np.arange(_SHARD_VALUES, bounds[-1], _SHARD_VALUES))
        batches = np.unique(np.concatenate([[0], cuts, [len(bounds) - 1]]))
    pitch, values = row_pitch(longest), layout.arrays[0]
    together = min(_ROWS_VALUES // pitch, MOST_ROWS)
    if layout.kept and 0 < abs(values.strides[layout.kept[-1]]) < abs(layout.table[1, -1]):
        # Neighbouring lanes share cache lines, so they are read together.
        together = max(
            together, min(_CACHE_LINE_ROWS, 4 * LONG_LANE // pitch, -(-layout.lanes // 2))
        )
    together = max(1, min(together, layout.lanes))
    per_shard = together * max(1, _SHARD_VALUES // (together * pitch))
    lanes = Lanes(layout.table, layout.weights, given, layout.lanes, per_shard, together * pitch)
    job = statistic.job(longest, omit, weighted=len(layout.weights) > 0)
    shards = -(-layout.lanes // per_shard) * (len(batches) - 1)
    cost = layout.lanes * layout.length * statistic.estimator.cost
    workers = workers_for(shards, cost)
    spaces, segments = workspace(workers, lane_space(job, lanes)), Segments(order, bounds, batches)
    return reduce_lanes.run(shards, workers, cost, job, lanes, segments, spaces, output_for(planes))


def _sorting_cost(statistic: Statistic) -> int:
    """What a value of one long sample may cost, out of cache and with weights."""
    return 4 * statistic.estimator.cost * statistic.width


def reduce_layout(
    statistic: Statistic, layout: Layout, omit: bool, dtype: np.dtype
) -> tuple[np.ndarray, int]:
    """One plane of results a slot, and the status."""
    shape, given = layout.arrays[0].shape, NO_FLOATS
    planes = np.empty((statistic.width, *[shape[axis] for axis in layout.kept]), dtype)
    if statistic.given is not None:
        ascending = sorted(layout.kept)
        given = statistic.given.values.transpose(
            [ascending.index(axis) for axis in layout.kept]
        ).flatten()
    plain = len(layout.weights) == 0
    long = layout.length >= (LONG_SAMPLE if layout.lanes == 1 else LONG_LANE)
    if planes.size == 0:
        status = 0
    elif plain and long and runs_in_passes(statistic):
        status = _in_passes(statistic, layout, omit, given, planes)
    elif (
        plain
        and not len(given)
        and 0 < layout.length <= SHORT_LANE
        and layout.lanes >= MANY_LANES
        and not statistic.estimator.keeps_order
    ):
        status = _in_tiles(statistic, layout, omit, planes)
    else:
        longest, bounds = layout.length * _sorting_cost(statistic), np.array([0, layout.length])
        status = interruptibly(
            longest, _in_rows, statistic, layout, omit, given, planes, NO_INTS, bounds
        )
    return in_axis_order(planes, layout.kept), status


def reduce_segments(
    statistic: Statistic,
    layout: Layout,
    axis: int,
    omit: bool,
    dtype: np.dtype,
    order: np.ndarray,
    bounds: np.ndarray,
) -> tuple[np.ndarray, int]:
    """Like `reduce_layout`, with one result along ``axis`` for each segment of ``order``."""
    shape = layout.arrays[0].shape
    planes = np.empty((statistic.width, len(bounds) - 1, *[shape[a] for a in layout.kept]), dtype)
    status = 0
    if planes.size:
        longest = np.diff(bounds).max() * _sorting_cost(statistic)
        status = interruptibly(
            longest, _in_rows, statistic, layout, omit, NO_FLOATS, planes, order, bounds
        )
    return in_axis_order(planes, [axis, *layout.kept]), status
