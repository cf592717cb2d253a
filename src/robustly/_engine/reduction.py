"""Chooses how the lanes of an array in memory are reduced."""

import functools
from collections.abc import Callable, Sequence

import numpy as np

from .._drivers.lanes import MOST_ROWS, Lanes, Segments, lane_space, reduce_lanes, row_pitch
from .._drivers.loading import in_one_block, singles_loader
from .._drivers.shards import workers_for, workspace
from .._drivers.tiles import TILES_PER_SHARD, Tiling, reduce_short_lanes, tile_pitch, tile_space
from .._drivers.vectors import borrowing_space, reduce_long_lanes
from .._jit.interrupts import interruptibly
from .._kernels.networks import block_network
from .._kernels.status import OUT_OF_RANGE
from . import streamed
from .estimator import FOR_EACH
from .layout import Layout, in_axis_order, output_for
from .passes import compiled
from .passes.sample import run_in_passes, runs_in_passes
from .passes.sources import LaneSource
from .passes.steps import Lane
from .passes.weighted import run_weighted, runs_weighted
from .placing import run_placed
from .statistic import NO_FLOATS, NO_INTS, Statistic

LONG_SAMPLE = 1 << 18  # From here, a lane is read in parallel passes,
LONG_WEIGHTED = 1 << 16  # or from here with weights,
MANY_RANKS = compiled.MOST_FRACTIONS  # unless it has more quantiles: then it is partly sorted,
LONG_PLACED = 1 << 15  # in parallel from here.
SHORT_LANE = 256  # Up to here, lanes are sorted side by side,
MANY_LANES = 32  # if there are this many.
ACROSS_LANES, ACROSS_LENGTH = 8, 8  # From here, moments of interleaved lanes are streamed.
_SHARD_VALUES = 1 << 14
_ROWS_VALUES = 1 << 12
_CACHE_LINE_ROWS = 16

LaneRunner = Callable[[Statistic, Lane, bool], tuple[np.ndarray, int]]


@functools.cache
def tiling_for(size: int, must_sort: bool, dtype: np.dtype) -> Tiling:
    network = np.array(block_network(size), np.int64)
    return Tiling(size, tile_pitch(size), network, must_sort, np.can_cast(dtype, np.float32))


def _in_passes(statistic: Statistic, lane: Lane, omit: bool) -> tuple[np.ndarray, int]:
    steered = lane.layout.length <= compiled.LONGEST and statistic.estimator.runs_on(
        compiled.Scanned
    )
    found = compiled.run_compiled(statistic, lane, omit) if steered else None
    return found or run_in_passes(statistic, LaneSource(lane), omit)


def lane_runner(statistic: Statistic, length: int, weighted: bool = False) -> LaneRunner | None:
    """How a lane is reduced if it is long enough to keep all threads busy by itself."""
    many = statistic.estimator.mark == FOR_EACH and statistic.width > MANY_RANKS
    if weighted:
        return run_weighted if length >= LONG_WEIGHTED and runs_weighted(statistic) else None
    if many:
        return run_placed if length >= LONG_PLACED else None
    return _in_passes if length >= LONG_SAMPLE and runs_in_passes(statistic) else None


def _lane_by_lane(
    run: LaneRunner,
    statistic: Statistic,
    layout: Layout,
    omit: bool,
    given: np.ndarray,
    planes: np.ndarray,
) -> int:
    status, flat = 0, planes.reshape(len(planes), layout.lanes)
    for lane in range(layout.lanes):
        own = statistic.with_number(given[lane]) if len(given) else statistic
        results, flags = run(own, Lane(layout, lane), omit)
        with np.errstate(over="ignore"):
            flat[:, lane] = results
        status |= flags
    return status


def in_place(
    statistic: Statistic, layouts: Sequence[Layout], omit: bool, planes: np.ndarray
) -> int:
    """Lanes that are only read: all those of one layout, or the only lane of each of several."""
    length, lanes = layouts[0].length, planes[0].size
    job, per_shard = statistic.borrowing_job(length, omit), max(_SHARD_VALUES // length, 1)
    shards, cost = -(-lanes // per_shard), lanes * length * statistic.estimator.cost // 2
    workers, tables = workers_for(shards, cost), np.array([layout.table for layout in layouts])
    spaces = workspace(workers, borrowing_space(job, length))
    arguments = job, tables, per_shard, spaces, output_for(planes)
    return reduce_long_lanes.run(shards, workers, cost, *arguments)


def _in_tiles(statistic: Statistic, layout: Layout, omit: bool, planes: np.ndarray) -> int:
    dtype, job = layout.arrays[0].dtype, statistic.job(layout.length, omit, tiled=True)
    tiling = tiling_for(layout.length, statistic.estimator.needs_order, dtype)
    if tiling.narrow and tiling.must_sort and job.columns and in_one_block(layout.table, dtype):
        tiling = tiling._replace(singles_loader=singles_loader(dtype))
    shards = -(-layout.lanes // (tiling.pitch * TILES_PER_SHARD))
    cost = layout.lanes * layout.length * statistic.estimator.cost
    workers = workers_for(shards, cost)
    spaces = workspace(workers, tile_space(job, tiling))
    arguments = job, tiling, layout.table, spaces, output_for(planes)
    return reduce_short_lanes.run(shards, workers, cost, *arguments)


def batches_of(bounds: np.ndarray) -> np.ndarray:
    """The segments at which shards begin, and the end."""
    cuts = np.searchsorted(bounds, np.arange(_SHARD_VALUES, bounds[-1], _SHARD_VALUES))
    return np.array(sorted({0, *cuts.tolist(), len(bounds) - 1}))


def in_rows(
    statistic: Statistic,
    layout: Layout,
    omit: bool,
    given: np.ndarray,
    planes: np.ndarray,
    order: np.ndarray,
    bounds: np.ndarray,
) -> int:
    """The general path, which copies out each lane or each segment of one."""
    whole = len(bounds) == 2
    longest = int(bounds[1] if whole else np.diff(bounds).max())
    batches, pitch = np.arange(2) if whole else batches_of(bounds), row_pitch(longest)
    together = min(_ROWS_VALUES // pitch, MOST_ROWS)
    if layout.interleaved:  # Neighbouring lanes share cache lines, so they are read together.
        sharing = min(_CACHE_LINE_ROWS, 4 * LONG_SAMPLE // pitch, -(-layout.lanes // 2))
        together = max(together, sharing)
    together = max(1, min(together, layout.lanes))
    per_shard = together * max(1, _SHARD_VALUES // (together * pitch))
    lanes = Lanes(layout.table, layout.weights, given, layout.lanes, per_shard, together * pitch)
    job = statistic.job(longest, omit, weighted=len(layout.weights) > 0)
    shards = -(-layout.lanes // per_shard) * (len(batches) - 1)
    cost = layout.lanes * layout.length * statistic.estimator.cost
    workers = workers_for(shards, cost)
    spaces, segments = workspace(workers, lane_space(job, lanes)), Segments(order, bounds, batches)
    arguments = job, lanes, segments, spaces, output_for(planes)
    return reduce_lanes.run(shards, workers, cost, *arguments, even=whole)


def sorting_cost(statistic: Statistic) -> int:
    """What a value of one long sample may cost, out of cache and with weights."""
    return 4 * statistic.estimator.cost * min(statistic.width, MANY_RANKS)


def _specially(
    statistic: Statistic, layout: Layout, omit: bool, given: np.ndarray, planes: np.ndarray
) -> int:
    """The status of a path that suits the layout; `OUT_OF_RANGE` leaves it to the general one."""
    estimator, lanes, length = statistic.estimator, layout.lanes, layout.length
    weighted = len(layout.weights) > 0
    plain = not weighted and not len(given) and not estimator.keeps_order
    across = layout.interleaved and lanes >= ACROSS_LANES and length >= ACROSS_LENGTH
    if plain and across and estimator.streams:
        return streamed.across_lanes(statistic, layout, omit, planes, None)
    if run := lane_runner(statistic, length, weighted):
        return _lane_by_lane(run, statistic, layout, omit, given, planes)
    if plain and statistic.borrows(length) and not across:
        return in_place(statistic, [layout], omit, planes)
    if plain and 0 < length <= SHORT_LANE and lanes >= MANY_LANES:
        return _in_tiles(statistic, layout, omit, planes)
    return OUT_OF_RANGE


def reduce_layout(
    statistic: Statistic, layout: Layout, omit: bool, dtype: np.dtype
) -> tuple[np.ndarray, int]:
    """One plane of results a slot, and the status."""
    shape, given = layout.arrays[0].shape, NO_FLOATS
    planes = np.empty((statistic.width, *[shape[axis] for axis in layout.kept]), dtype)
    if statistic.given is not None:
        ascending = sorted(layout.kept)
        given = statistic.given.values.transpose(
            [ascending.index(a) for a in layout.kept]
        ).flatten()
    status = _specially(statistic, layout, omit, given, planes) if planes.size else 0
    if status & OUT_OF_RANGE:
        cost, bounds = layout.length * sorting_cost(statistic), np.array([0, layout.length])
        status = interruptibly(
            cost, in_rows, statistic, layout, omit, given, planes, NO_INTS, bounds
        )
    return in_axis_order(planes, layout.kept), status
