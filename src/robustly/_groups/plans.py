"""Plans how the groups of an array in memory are reduced, and runs those plans."""

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from .._core.data.arrays import Array
from .._core.data.layout import MOST_KEPT, Layout, Shape, Storage, lay_out, order_of
from .._core.drivers.binding import NO_FLOATS, NO_INTS, output_for
from .._core.drivers.lanes import SHARD_VALUES, Segments, plan_rows
from .._core.drivers.tiles import MANY_LANES, SHORT_LANE, TILED_VALUES, plan_tiles
from .._core.labels.groups import Grouping, Runs
from .._core.statistic import Form, Statistic
from .._core.user_functions import with_function
from .._jit.interrupts import interruptible, interruptibly
from .._kernels.status import OUT_OF_RANGE
from .._slices import streamed
from .._slices.plans import LONG_SAMPLE, lane_runner, reduce_arrays
from . import dealing
from .sums import by_group

FEW_LANES = 16  # Up to here, lanes that lie side by side are still taken one at a time.
LONG_RUN = 24  # From this mean length, groups that lie together are read one by one.


class _Plan(NamedTuple):
    layout: Layout
    kept: Shape  # The sizes of the other axes, in the order of the lanes.
    order: Shape | None  # What puts planes in the order of their axes.
    streams: bool  # Whether running sums serve, which keep no extremes.
    one_by_one: bool
    tiles: bool  # Whether they serve, if no group is long.
    fill: Callable[..., int]


@functools.lru_cache(MOST_KEPT)
def _plan(form: Form, storage: Storage, axis: int, weights: Storage | None) -> _Plan:
    """What depends on the sizes of the groups is left to `_fill`."""
    layout, sliding = lay_out(storage, (axis,), weights), form.estimator.sliding
    kept, order = tuple(layout.shape[a] for a in layout.kept), order_of((axis, *layout.kept))
    streams = form.estimator.streams and not (sliding and sliding.extremes)
    one_by_one = layout.lanes <= FEW_LANES or (not layout.interleaved and layout.length >= 1024)
    plain = weights is None and not form.estimator.keeps_order
    tiles = plain and layout.lanes >= MANY_LANES
    cost = layout.length * form.sorting_cost
    return _Plan(layout, kept, order, streams, one_by_one, tiles, interruptible(cost, _fill))


def _batches_of(bounds: np.ndarray, rows: int = SHARD_VALUES) -> np.ndarray:
    """The groups at which shards of about this many rows begin, and the end."""
    marks = range(rows, bounds[-1], rows)
    return np.array(sorted({0, *(marks and bounds.searchsorted(marks).tolist()), len(bounds) - 1}))


def deal(layout: Layout, lane: int, groups: Grouping) -> np.ndarray:
    """One lane's values, in the order of their groups."""
    dealt, cursors = np.empty(layout.length), groups.starts.copy()
    arguments = layout.table, lane, groups.codes, cursors, dealt
    dealing.deal_values.run(len(cursors), 0, 2 * len(dealt), *arguments)
    return dealt


_job = functools.lru_cache(MOST_KEPT)(Form.job)


def _in_place(
    dealt: np.ndarray, groups: Grouping, statistic: Statistic, omit: bool, planes: np.ndarray
) -> int:
    """Each group's values stay with it, in some order, unless any value is missing.

    A giant group is a long lane, which all threads share.
    """
    bounds, largest, form = groups.bounds, groups.largest, statistic.form
    batches, giants, shared = _batches_of(bounds), [], largest + 1
    if largest >= LONG_SAMPLE and lane_runner(form, LONG_SAMPLE):
        sizes, shared = groups.sizes, LONG_SAMPLE
        giants = np.flatnonzero(sizes >= shared).tolist()
        largest = int(sizes[sizes < shared].max(initial=0))
        batches = np.union1d(batches, [*giants, *[giant + 1 for giant in giants]])
    job = _job(form, largest | 1023, omit)
    cost = len(dealt) * statistic.estimator.cost + 40 * len(bounds)
    space = dealing.RESULT_BATCH * job.slots + job.spare
    results = planes if planes.flags.c_contiguous else np.empty(planes.shape, planes.dtype)
    arguments = (*job[:-1], statistic.params), dealt, bounds, batches, shared, output_for(results)
    status = dealing.reduce_dealt.run(
        len(batches) - 1, 0, cost, *arguments, even=False, space=space
    )
    for giant in giants:
        own = dealt[bounds[giant] : bounds[giant + 1]]
        results[:, giant], flags = reduce_arrays(statistic, (own,), 0, omit, planes.dtype)
        status |= flags
    planes[...] = results
    return status


def _in_rows(
    statistic: Statistic, layout: Layout, groups: Grouping, omit: bool, planes: np.ndarray
) -> int:
    """The general way, which copies out each group of each lane."""
    order, bounds = NO_INTS if _are_long_runs(groups) else groups.order, groups.bounds
    segments = Segments(order, bounds, _batches_of(bounds))
    launch = plan_rows(statistic.form, layout, omit, groups.largest, len(segments.batches) - 1)
    reading = layout.table, layout.weights, NO_FLOATS
    return launch(statistic.params, *reading, segments, output_for(planes))


def _in_tiles(
    statistic: Statistic, layout: Layout, groups: Grouping, omit: bool, planes: np.ndarray
) -> int:
    """Each group is a stack, whose lanes are sorted side by side."""
    order, bounds = NO_INTS if groups.lie_in_order else groups.order, groups.bounds
    batches = _batches_of(bounds, 1 + TILED_VALUES // layout.lanes)
    sizes, segments = (int(groups.sizes.min()), groups.largest), Segments(order, bounds, batches)
    run = plan_tiles(statistic.form, layout, omit, sizes, segments)
    return run(statistic.params, layout.table, output_for(planes))


def _are_long_runs(groups: Grouping) -> bool:
    return isinstance(groups, Runs) and groups.bounds[-1] >= LONG_RUN * len(groups.keys)


def _fill(
    plan: _Plan,
    statistic: Statistic,
    layout: Layout,
    groups: Grouping,
    omit: bool,
    planes: np.ndarray,
) -> int:
    weighted, streams, one_by_one = len(layout.weights) > 0, plan.streams, plan.one_by_one
    by_lane = planes.reshape(len(planes), len(groups.keys), layout.lanes)
    if streams and not one_by_one and layout.interleaved and not weighted:
        status = streamed.across_lanes(statistic, layout, planes, omit, groups)
        if not status & OUT_OF_RANGE:
            return status
    if plan.tiles and (not one_by_one or groups.lie_in_order) and 0 < groups.largest <= SHORT_LANE:
        return _in_tiles(statistic, layout, groups, omit, planes)
    if not one_by_one or (type(groups) is Runs and _are_long_runs(groups)):
        return _in_rows(statistic, layout, groups, omit, planes)
    status = 0
    for lane in range(layout.lanes):
        own = by_lane[..., lane]
        flags = by_group(statistic, layout, lane, groups, omit, own) if streams else OUT_OF_RANGE
        if flags & OUT_OF_RANGE and weighted:
            return _in_rows(statistic, layout, groups, omit, planes)
        if flags & OUT_OF_RANGE:
            flags = _in_place(deal(layout, lane, groups), groups, statistic, omit, own)
        status |= flags
    return status


def reduce_groups(
    statistic: Statistic,
    axis: int,
    groups: Grouping,
    nan_policy: str,
    dtype: np.dtype,
    data: Array,
    weights: np.ndarray | None = None,
) -> np.ndarray:
    """One plane a slot, with one result along ``axis`` for each group."""
    storage, arrays = data.held()
    if storage[0][axis] != groups.rows:
        raise ValueError("x has changed its length; make its groups again")
    weighting = None if weights is None else (data.shape, weights.dtype, weights.strides, ())
    plan, status = _plan(statistic.form, storage, axis, weighting), 0
    planes = np.empty((statistic.width, len(groups.keys), *plan.kept), dtype)
    arguments = plan.layout.of(arrays, weights), groups, nan_policy == "omit", planes
    if planes.size and statistic.function is None:
        status = plan.fill(plan, statistic, *arguments)
    elif planes.size:
        _, status = with_function(lambda own: (planes, plan.fill(plan, own, *arguments)), statistic)
    if status:
        statistic.report(status, nan_policy)
    return planes if plan.order is None else planes.transpose(plan.order)


def reduce_together(
    statistics: Sequence[Statistic], groups: Grouping, nan_policy: str, data: Array
) -> list[np.ndarray]:
    """`reduce_groups` of a vector for each statistic. Its values are dealt at most once."""
    sharing = [s for s in statistics if not _plan(s.form, data.held()[0], 0, None).streams]
    if len(sharing) < 2 or not len(groups.keys) or _are_long_runs(groups):
        return [reduce_groups(s, 0, groups, nan_policy, data.dtype, data) for s in statistics]
    dealt = deal(data.lay_out((0,)), 0, groups)
    complete, found = not np.isnan(dealt.max(initial=0.0)), []
    for statistic in statistics:
        if statistic not in sharing:
            found.append(reduce_groups(statistic, 0, groups, nan_policy, data.dtype, data))
            continue
        found.append(np.empty((statistic.width, len(groups.keys)), data.dtype))
        values, cost = dealt if complete else dealt.copy(), len(dealt) * statistic.form.sorting_cost
        arguments = values, groups, statistic, nan_policy == "omit", found[-1]
        statistic.report(interruptibly(cost, _in_place, *arguments), nan_policy)
    return found
